//! The catalogue: a set of immutable records, one file each, merged by union.

mod ledger;
mod listing;
mod record;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use libp2p::PeerId;
use parking_lot::Mutex;
use sirenia_corpus::{Error, Result};

pub(crate) use ledger::{Fate, Ledger};
pub(crate) use listing::{Added, Listing, Slot};
pub(crate) use record::{Batch, Change, Host, Placed, Places, Record, Removal, Source, Wish};

use crate::codec::{self, Id};
use crate::disk;

const SUFFIX: &str = ".record";

/// The records in a folder, which other processes may add to at any time.
pub(crate) struct Catalogue {
    dir: PathBuf,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    records: BTreeMap<Id, Arc<Record>>,
    ledger: Arc<Ledger>,
}

impl Catalogue {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, seen: Mutex::default() }
    }

    fn path(&self, id: Id) -> PathBuf {
        self.dir.join(format!("{id}{SUFFIX}"))
    }

    /// What the records on disk add up to now. Only new files are read.
    pub fn read(&self) -> Result<Arc<Ledger>> {
        let mut seen = self.seen.lock();
        let stems = disk::stems(&self.dir, SUFFIX)?;
        let mut new = Vec::new();
        for id in stems.iter().filter_map(|stem| Id::parse(stem)) {
            if !seen.records.contains_key(&id) {
                new.push((id, Arc::new(self.load(id)?)));
            }
        }
        if !new.is_empty() {
            seen.records.extend(new);
            seen.ledger = Arc::new(Ledger::of(&seen.records));
        }
        Ok(seen.ledger.clone())
    }

    fn load(&self, id: Id) -> Result<Record> {
        let path = self.path(id);
        let file = std::fs::read(&path).map_err(disk::cannot("read", &path))?;
        if Id::of(&file) != id {
            let remedy = "its checksum does not match; restore it from a backup, or delete it if \
                          another node has the catalogue";
            return Err(Error::damaged(path.display(), remedy));
        }
        Record::from_file(path.display(), &file)
    }

    /// Records a change after all that are known.
    pub fn append(&self, author: PeerId, corpus: Id, change: &Change) -> Result<()> {
        let last = self.read()?.records.last().map_or(0, |(_, record)| record.number);
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let change = codec::encode(change)?;
        let record = Record { number: last.saturating_add(1), author, time, corpus, change };
        self.insert(&record.to_file()?)
    }

    /// Stores a record's file. Peers send them in order, so a reader never sees one without those
    /// that its author had seen.
    pub fn insert(&self, file: &[u8]) -> Result<()> {
        Record::from_file("a record from a peer", file)?;
        let path = self.path(Id::of(file));
        if path.exists() { Ok(()) } else { disk::write(&path, file) }
    }

    /// The files of the records that are not among `known`, in order.
    pub fn files_except(&self, known: &[Id]) -> Result<Vec<Vec<u8>>> {
        let known: HashSet<&Id> = known.iter().collect();
        let ledger = self.read()?;
        let others = ledger.records.iter().filter(|(id, _)| !known.contains(id));
        others.map(|(_, record)| record.to_file()).collect()
    }
}
