//! Run files, by which the nodes of one machine find each other. One counts only while the process
//! that wrote it holds a lock on it.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sirenia_corpus::{Error, Result};

use super::{Card, is_loopback};
use crate::codec::{self, Id, Magic};
use crate::folder::MeshKey;
use crate::{Config, disk};

const MAGIC: Magic = *b"SIRNNODE";
const SUFFIX: &str = ".run";

/// This node's run file, which is deleted when this is dropped.
pub(crate) struct RunFile {
    path: PathBuf,
    _locked: File,
}

impl RunFile {
    pub fn publish(config: &Config, key: MeshKey, card: &Card) -> Result<Self> {
        disk::create_dir(&base(config))?;
        let path = dir(config, key)?.join(format!("{}{SUFFIX}", Id(rand::random())));
        let file = disk::prepare(&path, &codec::seal(MAGIC, card)?)?;
        // Locked before it has its name, so that nobody takes it for one that was left behind.
        file.as_file().lock().map_err(disk::cannot("lock", &path))?;
        let locked = file.persist(&path).map_err(|it| disk::cannot("write", &path)(it.error))?;
        Ok(Self { path, _locked: locked })
    }

    /// Whether it was deleted, as the runtime directory is when its user logs out.
    pub fn is_gone(&self) -> bool {
        !self.path.exists()
    }
}

impl Drop for RunFile {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

/// The nodes with this key that run on this machine.
pub(crate) fn live(config: &Config, key: MeshKey) -> Result<Vec<Card>> {
    let dir = dir(config, key)?;
    let paths = disk::stems(&dir, SUFFIX)?.into_iter().map(|stem| dir.join(stem + SUFFIX));
    Ok(paths.filter_map(|path| read(&path)).collect())
}

fn read(path: &Path) -> Option<Card> {
    let mut file = File::open(path).ok()?;
    if file.try_lock_shared().is_ok() {
        fs::remove_file(path).ok();
        return None;
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    let mut card: Card = codec::unseal(MAGIC, path.display(), &bytes).ok()?;
    if card.addresses.iter().any(is_loopback) {
        card.addresses.retain(is_loopback);
    }
    Some(card)
}

fn base(config: &Config) -> PathBuf {
    let user = rustix::process::geteuid().as_raw();
    config.runtime_dir.clone().unwrap_or(std::env::temp_dir().join(format!("sirenia-{user}")))
}

/// Anyone can make a folder of our name in the temporary directory, so that one is checked.
fn dir(config: &Config, key: MeshKey) -> Result<PathBuf> {
    let base = base(config);
    let user = rustix::process::geteuid().as_raw();
    let private = |it: fs::Metadata| it.is_dir() && it.uid() == user && it.mode() & 0o077 == 0;
    if config.runtime_dir.is_none() && !fs::symlink_metadata(&base).map_or(true, private) {
        let remedy = "it is not a private folder of this user; set SIRENIA_RUNTIME_DIR to one";
        return Err(Error::io(format_args!("cannot use {}", base.display()), remedy));
    }
    Ok(base.join(Id::of(&key.derive("run files")).to_string()))
}
