//! The files that the user's paths name.

use std::collections::HashSet;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use encoding_rs::Encoding;
use walkdir::WalkDir;

use super::Notes;
use super::open::{Bytes, decode, unreadable};
use crate::{Error, Result};

/// How much of a file is looked at before it is read.
const HEAD: usize = 256 << 10;

/// One input file.
#[derive(Clone, Debug)]
pub struct File {
    /// What messages call it.
    pub name: String,
    /// Its absolute path. A pipe has none.
    pub path: Option<PathBuf>,
    /// Its name, or its path below the folder that was given, without `.gz` or `.zst`.
    pub(super) short: String,
    /// Its stored size, if that is known.
    pub(super) size: Option<u64>,
    /// Whether its lines end in a carriage return alone.
    pub(super) bare_returns: bool,
}

impl File {
    fn new(name: String, short: &Path, path: Option<PathBuf>, size: Option<u64>) -> Self {
        let packed = matches!(&*extension(short), "gz" | "zst" | "zstd");
        let short = if packed { short.with_extension("") } else { short.into() };
        Self { name, path, short: short.to_string_lossy().into(), size, bare_returns: false }
    }

    /// The end of its name, in lower case.
    pub(super) fn extension(&self) -> String {
        extension(Path::new(&self.short))
    }

    /// Its short name without the extension.
    pub(super) fn id(&self) -> String {
        Path::new(&self.short).with_extension("").to_string_lossy().into()
    }

    /// A fault in it.
    pub fn error(&self, line: impl Into<Option<u64>>, message: impl Into<String>) -> Error {
        Error::Input { file: self.name.clone(), line: line.into(), message: message.into() }
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Turns carriage returns into line feeds.
pub fn mend_line_ends(bytes: &mut [u8]) {
    bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
}

/// Where a file's text comes from.
pub enum Origin {
    /// A file that can be opened again and again.
    Stored(PathBuf),
    /// Bytes that can be read once.
    Stream(Bytes),
    /// The text of a stream whose start has been looked at.
    Started(Bytes),
}

impl Origin {
    /// Opens the text. The stored bytes that are read are counted in `done`.
    pub fn open(
        self,
        encoding: Option<&'static Encoding>,
        done: &Arc<AtomicU64>,
    ) -> io::Result<Bytes> {
        let bytes: Bytes = match self {
            Self::Stored(path) => Box::new(std::fs::File::open(path)?),
            Self::Stream(bytes) => bytes,
            Self::Started(text) => return Ok(text),
        };
        decode(Box::new(Counted { bytes, done: done.clone() }), encoding)
    }

    /// Returns the first lines of the text, and an origin that still gives all of it.
    pub fn head(
        self,
        encoding: Option<&'static Encoding>,
        done: &Arc<AtomicU64>,
    ) -> io::Result<(Vec<u8>, Self)> {
        let again = if let Self::Stored(path) = &self { Some(path.clone()) } else { None };
        let done = if again.is_some() { &Arc::default() } else { done };
        let (mut text, mut head) = (self.open(encoding, done)?, Vec::new());
        text.by_ref().take(HEAD as u64).read_to_end(&mut head)?;
        let started = || Self::Started(Box::new(Cursor::new(head.clone()).chain(text)));
        let origin = again.map_or_else(started, Self::Stored);
        if head.len() == HEAD {
            head.truncate(memchr::memrchr2(b'\n', b'\r', &head).unwrap_or(HEAD));
        }
        Ok((head, origin))
    }
}

struct Counted {
    bytes: Bytes,
    done: Arc<AtomicU64>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.bytes.read(buffer)?;
        self.done.fetch_add(read as u64, Relaxed);
        Ok(read)
    }
}

/// The absolute path of each file that `paths` name, as [`Inputs::paths`](super::Inputs::paths)
/// will give them.
pub fn list(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let files = find(paths, &mut Notes::default())?;
    Ok(files.into_iter().filter_map(|(file, _)| file.path).collect())
}

/// The files that `paths` name, each once.
pub fn find(paths: &[PathBuf], notes: &mut Notes) -> Result<Vec<(File, Origin)>> {
    if paths.iter().filter(|path| *path == "-").count() > 1 {
        return Err(Error::Usage("standard input can be read only once".into()));
    }
    let mut files = Vec::new();
    for path in paths {
        if path == "-" {
            let file = File::new("standard input".into(), Path::new("stdin"), None, None);
            files.push((file, Origin::Stream(Box::new(io::stdin()))));
        } else if path.is_dir() {
            walk(path, &mut files, notes)?;
        } else {
            files.push(at(path, path.file_name().map_or(path, Path::new))?);
        }
    }
    let mut seen = HashSet::new();
    files.retain(|(file, _)| {
        let first = file.path.clone().is_none_or(|path| seen.insert(path));
        if !first {
            notes.add("a file that is named twice is read once", &file.name, None);
        }
        first
    });
    Ok(files)
}

/// A file that lies in memory.
pub fn in_memory(name: &str, text: &str) -> (File, Origin) {
    let file = File::new(name.into(), Path::new(name), None, Some(text.len() as u64));
    (file, Origin::Stream(Box::new(Cursor::new(text.to_owned()))))
}

fn walk(folder: &Path, files: &mut Vec<(File, Origin)>, notes: &mut Notes) -> Result<()> {
    let before = files.len();
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let visible = entries.filter_entry(|entry| {
        let hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        if hidden {
            let name = entry.path().display().to_string();
            notes.add("a hidden file or folder is left out", &name, None);
        }
        !hidden
    });
    for entry in visible {
        let entry = entry.map_err(|error| {
            let file = error.path().unwrap_or(folder).display().to_string();
            match error.io_error() {
                Some(error) => unreadable(&file, error),
                None => Error::Input {
                    file,
                    line: None,
                    message: "it links to a folder that holds it".into(),
                },
            }
        })?;
        if entry.file_type().is_file() {
            files
                .push(at(entry.path(), entry.path().strip_prefix(folder).unwrap_or(entry.path()))?);
        }
    }
    if files.len() == before {
        let (file, message) = (folder.display().to_string(), "the folder holds no files".into());
        return Err(Error::Input { file, line: None, message });
    }
    Ok(())
}

fn at(path: &Path, short: &Path) -> Result<(File, Origin)> {
    let name = path.display().to_string();
    let found = || {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            let stream = Origin::Stream(Box::new(std::fs::File::open(path)?));
            return Ok((File::new(name.clone(), short, None, None), stream));
        }
        let file = File::new(name.clone(), short, Some(path.canonicalize()?), Some(metadata.len()));
        Ok((file, Origin::Stored(path.into())))
    };
    found().map_err(|error| unreadable(&name, &error))
}
