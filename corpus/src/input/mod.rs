//! Users' files: which there are, what they hold, and the schema that they give.

mod open;
mod options;

use std::fmt;
use std::path::PathBuf;

pub use open::open;
pub use options::{Entities, Format, Options};

use crate::{Error, Result, Schema};

/// Something that the user should know about the input, however often it occurred.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// What was found, and what was done about it.
    pub message: String,
    /// How often.
    pub count: u64,
    /// The first file, as the user named it.
    pub file: String,
    /// The first line in that file.
    pub line: Option<u64>,
}

impl fmt::Display for Note {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.file, self.message)
    }
}

/// Files that are ready to be built, and their schema.
pub struct Inputs {
    schema: Schema,
}

impl Inputs {
    /// Finds the files that `paths` name (files, folders in sorted order, `-`), looks at the start
    /// of each, and settles the schema. What does not fit `existing`, the schema of the corpus
    /// that they are to join, is refused.
    pub fn settle(
        _paths: &[PathBuf],
        _options: &Options,
        _existing: Option<&Schema>,
    ) -> Result<Self> {
        Err(Error::Usage("no format is read yet".into()))
    }

    /// The schema of the parts.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The absolute path of each file, in order. A pipe has none.
    pub fn paths(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The size of all files as they are stored, unless one is a pipe.
    pub fn bytes(&self) -> Option<u64> {
        None
    }
}

/// The absolute path of each file that `paths` name, as [`Inputs::paths`] will give them.
pub fn list(_paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    Err(Error::Usage("no format is read yet".into()))
}
