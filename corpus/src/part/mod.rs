//! A part: an immutable index of whole documents, in one file that is read in place.
//!
//! The file is a magic number and a format version, the sections, a table of contents, the
//! table's length and its checksum. `docs/formats.md` describes the sections.

mod column;
mod draft;
mod encode;
mod id;
mod lexicon;
mod packed;
mod postings;
mod searchable;
mod structure;

use std::fs::File;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use serde::{Deserialize, Serialize};

pub(crate) use column::Column;
pub use draft::{Draft, Instance, Strings, StructureDraft};
pub use encode::{Encoded, encode};
pub use id::PartId;
pub(crate) use lexicon::{Lexicon, leading};
pub(crate) use packed::Packed;
pub(crate) use postings::Postings;
pub(crate) use structure::{Structure, gap};

use crate::{Error, Result, Structures};

/// The most tokens in a part, and so in a document.
pub const MAX_PART_TOKENS: u32 = 256_000_000;

const MAGIC: [u8; 8] = *b"SIRNPART";
const VERSION: u32 = 1;

type Checksum = [u8; 16];

fn checksum(bytes: &[u8]) -> Checksum {
    PartId::of(bytes).0
}

/// What a part holds, as the catalogue records it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// Its size.
    pub tokens: u32,
    /// The tokens whose word holds a letter.
    pub words: u32,
    /// The number of documents.
    pub documents: u32,
    /// The structures, by name.
    pub structures: Vec<StructureSummary>,
}

/// One structure of a part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StructureSummary {
    /// Its name.
    pub name: String,
    /// The number of instances.
    pub count: u32,
    /// The names of its attributes.
    pub attributes: Vec<String>,
}

impl Summary {
    /// The attribute names of each structure.
    pub fn structure_names(&self) -> Structures {
        self.structures.iter().map(|it| (it.name.clone(), it.attributes.clone())).collect()
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Contents {
    summary: Summary,
    /// Where each document starts, and the last one ends.
    documents: searchable::SearchableAt,
    layers: Vec<LayerAt>,
    structures: Vec<structure::StructureAt>,
    /// Of everything before the table of contents.
    body_checksum: Checksum,
}

#[derive(Debug, Serialize, Deserialize)]
struct LayerAt {
    columns: Vec<column::ColumnAt>,
    text: packed::PackedAt,
    postings: postings::PostingsAt,
}

/// A dictionary of whole rows, with the text and postings that all its attributes share.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layer<'a> {
    /// Which of the part's layers this is.
    pub index: usize,
    /// The row at each position.
    pub text: Packed<'a>,
    pub postings: Postings<'a>,
}

/// An attribute of a part's tokens.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TokenColumn<'a> {
    pub layer: Layer<'a>,
    pub column: Column<'a>,
}

impl<'a> TokenColumn<'a> {
    /// The id of the value at a position.
    #[inline(always)]
    pub fn id(&self, position: u32) -> u32 {
        self.column.value_of.get(self.layer.text.get(position))
    }

    /// The value at a position.
    pub fn value(&self, position: u32) -> &'a str {
        self.column.lexicon.get(self.id(position))
    }

    /// How many tokens have a value.
    pub fn count(&self, id: u32) -> u64 {
        self.column.rows_of.get(id).map(|row| u64::from(self.layer.postings.count(row))).sum()
    }
}

/// The documents of a part.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Documents<'a>(searchable::Searchable<'a>);

impl Documents<'_> {
    /// The document that holds the token at `position`.
    #[inline]
    pub fn around(&self, position: u32) -> Range<u32> {
        self.0.values.span(self.0.below(position + 1) - 1)
    }

    /// Cuts a range at the edges of documents. Gives each piece with its document.
    pub fn cut(self, range: Range<u32>) -> impl Iterator<Item = (Range<u32>, Range<u32>)> {
        let first = self.0.below(range.start + 1) - 1;
        let documents = first..if range.is_empty() { first } else { self.0.below(range.end) };
        documents.map(move |index| {
            let document = self.0.values.span(index);
            (document.start.max(range.start)..document.end.min(range.end), document)
        })
    }

    /// Cuts whole documents into runs of them, each but the last of `tokens` or more.
    pub fn runs(self, range: Range<u32>, tokens: u32) -> impl Iterator<Item = Range<u32>> {
        let run = move |start: u32| {
            (start < range.end).then(|| {
                start..self.around(start.saturating_add(tokens.max(1)).min(range.end) - 1).end
            })
        };
        std::iter::successors(run(range.start), move |before| run(before.end))
    }
}

/// An open part.
pub struct Part {
    bytes: Box<dyn AsRef<[u8]> + Send + Sync>,
    contents: Contents,
    body: usize,
    /// What errors call it.
    name: String,
}

impl Part {
    /// Maps a part's file. Only its table of contents is read and checked.
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |error| Error::io(format_args!("cannot open {}", path.display()), error);
        let file = File::open(path).map_err(failed)?;
        #[expect(unsafe_code)]
        // SAFETY: a part's file appears by rename and is never written or truncated afterwards.
        let map = unsafe { memmap2::Mmap::map(&file) }.map_err(failed)?;
        Self::read(Box::new(map), path.display().to_string())
    }

    /// Opens a part that lies in memory.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Self::read(Box::new(bytes), "a part".into())
    }

    fn read(bytes: Box<dyn AsRef<[u8]> + Send + Sync>, name: String) -> Result<Self> {
        let file = (*bytes).as_ref();
        let damaged = |message: &str| Error::damaged(&name, message);
        let version = file.strip_prefix(&MAGIC).and_then(<[u8]>::first_chunk);
        match version.map(|version| u32::from_le_bytes(*version)) {
            Some(VERSION) => {}
            Some(other) => {
                return Err(Error::io(&name, format!("part format {other} needs a newer Sirenia")));
            }
            None => return Err(damaged("it does not start like a part")),
        }
        let table = file.split_last_chunk().and_then(|(rest, sum): (_, &Checksum)| {
            let (rest, len) = rest.split_last_chunk()?;
            let table =
                &rest[rest.len().checked_sub(u64::from_le_bytes(*len).try_into().ok()?)?..];
            (checksum(table) == *sum).then_some((table, rest.len() - table.len()))
        });
        let (table, body) = table.ok_or_else(|| damaged("its end is cut off or changed"))?;
        let contents = postcard::from_bytes(table).map_err(|error| damaged(&error.to_string()))?;
        Ok(Self { bytes, contents, body, name })
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    /// What it holds.
    pub fn summary(&self) -> &Summary {
        &self.contents.summary
    }

    /// Reads the whole part, and checks that it is intact and is the part `id`.
    pub fn verify(&self, id: PartId) -> Result<()> {
        if PartId::of(self.bytes()) == id {
            return Ok(());
        }
        let intact = checksum(&self.bytes()[..self.body]) == self.contents.body_checksum;
        Err(Error::damaged(
            &self.name,
            if intact { "it is another part" } else { "its checksum does not match" },
        ))
    }

    /// Runs `work`, which reads this part. Every read is bounds-checked, so damage that opening
    /// did not see can end in a panic; that becomes an error which names the file.
    pub(crate) fn guard<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            if checksum(&self.bytes()[..self.body]) == self.contents.body_checksum {
                std::panic::resume_unwind(panic);
            }
            Err(Error::damaged(&self.name, "its checksum does not match"))
        })
    }

    pub(crate) fn documents(&self) -> Documents<'_> {
        Documents(self.contents.documents.open(self.bytes()))
    }

    /// An attribute of tokens. Every part of a corpus has all that its schema names.
    pub(crate) fn attribute(&self, name: &str) -> Result<TokenColumn<'_>> {
        let file = self.bytes();
        let found = self.contents.layers.iter().enumerate().find_map(|(index, layer)| {
            let column = layer.columns.iter().find(|column| column.name == name)?.open(file);
            let layer =
                Layer { index, text: layer.text.open(file), postings: layer.postings.open(file) };
            Some(TokenColumn { layer, column })
        });
        found.ok_or_else(|| {
            Error::damaged(&self.name, format_args!("it lacks the attribute {name}"))
        })
    }

    pub(crate) fn structures(&self) -> impl Iterator<Item = Structure<'_>> {
        self.contents.structures.iter().map(|structure| structure.open(self.bytes()))
    }

    pub(crate) fn structure(&self, name: &str) -> Option<Structure<'_>> {
        self.contents.structures.iter().find(|it| it.name == name).map(|it| it.open(self.bytes()))
    }
}
