//! What a node keeps between runs and could do without, in sled.

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sirenia_corpus::{Error, Result};

use crate::{codec, disk};

/// One version of sled opens another's files as empty, so its version is in the name.
const DIR: &str = "state-1-sled-0.34";

#[derive(Clone)]
pub(super) struct State(sled::Db);

impl State {
    /// Starts afresh if the database does not open. The caller holds the node's lock.
    pub fn open(data: &Path) -> Result<Self> {
        let dir = data.join(DIR);
        let open = || {
            disk::create_dir(&dir)?;
            let opened = sled::Config::new().path(&dir).cache_capacity(16 << 20);
            // Every write is flushed at once, so no thread need wake for that.
            let opened = opened.flush_every_ms(None).open();
            opened
                .map(Self)
                .map_err(|it| Error::io(format_args!("cannot open {}", dir.display()), it))
        };
        // The last run's lock can outlast it by a moment.
        for _ in 0..20 {
            if let Ok(state) = open() {
                return Ok(state);
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        fs::remove_dir_all(&dir).map_err(disk::cannot("delete", &dir))?;
        open()
    }

    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        codec::decode(name, &self.0.get(name).ok()??).ok()
    }

    /// A failure costs only the work of finding the value again.
    pub fn put(&self, name: &str, value: &impl Serialize) {
        let stored = codec::encode(value).is_ok_and(|bytes| self.0.insert(name, bytes).is_ok());
        if !stored || self.0.flush().is_err() {
            tracing::warn!("cannot store the node's {name}");
        }
    }
}
