//! From input files to parts, on all cores and in bounded memory.

use std::ops::Range;
use std::path::PathBuf;

use crate::input::{Inputs, Note, Options};
use crate::{Budget, Encoded, Error, Part, PartId, Result, Schema, Summary};

/// How far a build has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The bytes of input that are read, out of [`Inputs::bytes`].
    pub bytes: u64,
    /// The tokens in them.
    pub tokens: u64,
}

/// What a build made.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Built {
    /// The parts in corpus order. Equal documents make equal parts, so an id can repeat.
    pub parts: Vec<(PartId, Summary)>,
    /// The files that held tokens, in order.
    pub sources: Vec<Source>,
    /// What the user should know.
    pub notes: Vec<Note>,
}

/// One input file, as it was indexed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// Its name as the user gave it.
    pub name: String,
    /// Its absolute path. A pipe has none.
    pub path: Option<PathBuf>,
    /// The hash of its tokens and structures, however they were stored or split into parts.
    pub hash: [u8; 16],
    /// Its size.
    pub tokens: u64,
    /// The number of its documents.
    pub documents: u64,
    /// Where it lies, in order.
    pub extents: Vec<Extent>,
}

/// The whole documents that one source has in one part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extent {
    /// An index into [`Built::parts`].
    pub part: usize,
    /// The positions in that part.
    pub tokens: Range<u32>,
    /// The number of documents.
    pub documents: u32,
}

/// Builds parts on as many threads as the current rayon pool has, and hands each to `store`, in
/// any order. After an error, the caller discards what it has stored.
pub fn build(
    _inputs: Inputs,
    _budget: &Budget,
    _store: impl Fn(Encoded) -> Result<()> + Sync,
    _progress: impl Fn(Progress) + Sync,
) -> Result<Built> {
    Err(Error::Usage("no format is read yet".into()))
}

/// Builds the parts of files that lie in memory, each a name and its content.
pub fn from_texts(_files: &[(&str, &str)], _options: &Options) -> Result<(Schema, Vec<Encoded>)> {
    Err(Error::Usage("no format is read yet".into()))
}

/// Builds the part `id` again without `ranges`, each of which covers whole documents. Returns
/// `None` if nothing is left.
pub fn without(
    _schema: &Schema,
    _part: &Part,
    _id: PartId,
    _ranges: &[Range<u32>],
) -> Result<Option<Encoded>> {
    Err(Error::Usage("no format is read yet".into()))
}
