//! Files that only their owner can read, and that appear whole or not at all.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use sirenia_corpus::{Error, Result};
use tempfile::NamedTempFile;

/// Turns a failure to `verb` a file into an error that names it.
pub(crate) fn cannot(verb: &str, path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::io(format_args!("cannot {verb} {}", path.display()), error)
}

pub(crate) fn create_dir(dir: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir).map_err(cannot("create", dir))
}

fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    if_present(fs::read(path)).map_err(cannot("read", path))
}

pub(crate) fn remove(path: &Path) -> Result<()> {
    if_present(fs::remove_file(path)).map(drop).map_err(cannot("delete", path))
}

/// The names in `dir` that end in `suffix`, without it. A folder that is absent is empty.
pub(crate) fn stems(dir: &Path, suffix: &str) -> Result<Vec<String>> {
    let mut stems = Vec::new();
    for entry in if_present(fs::read_dir(dir)).map_err(cannot("read", dir))?.into_iter().flatten() {
        let name = entry.map_err(cannot("read", dir))?.file_name();
        stems.extend(name.to_str().and_then(|name| name.strip_suffix(suffix)).map(String::from));
    }
    Ok(stems)
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A synced file beside `path`, ready to be renamed to it.
pub(crate) fn prepare(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    create_dir(parent(path))?;
    let written = NamedTempFile::new_in(parent(path)).and_then(|mut file| {
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        Ok(file)
    });
    written.map_err(cannot("write", path))
}

pub(crate) fn sync_dir(dir: &Path) -> Result<()> {
    File::open(dir).and_then(|dir| dir.sync_all()).map_err(cannot("sync", dir))
}

/// Writes a file in place of any other of that name. A crash may still lose the name.
pub(crate) fn place(path: &Path, bytes: &[u8]) -> Result<()> {
    prepare(path, bytes)?.persist(path).map(drop).map_err(|it| cannot("write", path)(it.error))
}

/// Like [`place`], for good.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    place(path, bytes)?;
    sync_dir(parent(path))
}

/// Reads a file, first making it if it is absent. Processes that race all get the same content.
pub(crate) fn read_or_make(path: &Path, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    if let Some(bytes) = read(path)? {
        return Ok(bytes);
    }
    match prepare(path, &make()?)?.persist_noclobber(path) {
        Err(error) if error.error.kind() != ErrorKind::AlreadyExists => {
            return Err(cannot("write", path)(error.error));
        }
        _ => sync_dir(parent(path))?,
    }
    fs::read(path).map_err(cannot("read", path))
}

/// Moves a file into a folder that need not exist yet. The caller syncs that folder.
pub(crate) fn rename(from: &Path, to: &Path) -> Result<()> {
    create_dir(parent(to))?;
    fs::rename(from, to).map_err(cannot("move", from))
}

/// Opens a file that exists to be locked.
pub(crate) fn lock_file(path: &Path) -> Result<File> {
    create_dir(parent(path))?;
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).mode(0o600);
    options.open(path).map_err(cannot("open", path))
}

/// Whether a lock was taken. False means that another holds it.
pub(crate) fn taken(attempt: Result<(), fs::TryLockError>, path: &Path) -> Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(fs::TryLockError::WouldBlock) => Ok(false),
        Err(fs::TryLockError::Error(error)) => Err(cannot("lock", path)(error)),
    }
}
