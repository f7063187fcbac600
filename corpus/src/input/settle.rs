//! All that is decided before a build starts.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use rayon::prelude::*;

use super::evidence::Evidence;
use super::files::{self, Origin, mend_line_ends};
use super::open::unreadable;
use super::registry::Registry;
use super::survey::{Reading, Survey};
use super::{Chunks, File, Meta, Notes, Options};
use crate::{Error, MAX_PART_TOKENS, Result, Schema};

const DEFAULT_PART_TOKENS: u32 = 16_000_000;

/// Files that are ready to be built, and their schema.
pub struct Inputs {
    pub(crate) plan: Plan,
    pub(crate) chunks: Chunks,
    pub(crate) meta: Option<Meta>,
    pub(crate) notes: Notes,
    supplements: BTreeMap<String, String>,
}

/// All that is settled before the files are read.
#[derive(Debug)]
pub struct Plan {
    pub schema: Schema,
    pub(super) files: Vec<(File, Reading)>,
    /// The files' encoding, if it is not UTF-8.
    pub(super) encoding: Option<&'static Encoding>,
    /// The structures that may lie inside themselves.
    pub nested: Vec<String>,
    /// The structures of the registry, if there is one.
    pub declared: Option<Vec<String>>,
    pub part_tokens: u32,
}

impl Plan {
    pub fn file(&self, index: usize) -> &File {
        &self.files[index].0
    }

    pub fn only_file(&self) -> Option<&File> {
        (self.files.len() == 1).then(|| self.file(0))
    }

    pub fn is_last(&self, index: usize) -> bool {
        index + 1 == self.files.len()
    }
}

impl Inputs {
    /// Finds the files that `paths` name (files, folders in sorted order, `-`), looks at the start
    /// of each, and settles the schema. What does not fit `existing`, the schema of the corpus
    /// that they are to join, is refused.
    pub fn settle(paths: &[PathBuf], options: &Options, existing: Option<&Schema>) -> Result<Self> {
        let mut notes = Notes::default();
        Self::of(files::find(paths, &mut notes)?, options, existing, notes)
    }

    /// Settles files that lie in memory, each a name and its content.
    pub fn from_texts(
        files: &[(&str, &str)],
        options: &Options,
        existing: Option<&Schema>,
    ) -> Result<Self> {
        let files = files.iter().map(|(name, text)| files::in_memory(name, text)).collect();
        Self::of(files, options, existing, Notes::default())
    }

    fn of(
        files: Vec<(File, Origin)>,
        options: &Options,
        existing: Option<&Schema>,
        mut notes: Notes,
    ) -> Result<Self> {
        let part_tokens = options.part_tokens.unwrap_or(DEFAULT_PART_TOKENS);
        if !(1..=MAX_PART_TOKENS / 2).contains(&part_tokens) {
            return Err(Error::Usage(format!(
                "--part-tokens must lie between 1 and {}",
                MAX_PART_TOKENS / 2
            )));
        }
        let registry = options.registry.as_ref().map(|path| Registry::read(path, &mut notes));
        let registry = registry.transpose()?.unwrap_or_default();
        let encoding = encoding(options.encoding.as_ref().or(registry.encoding.as_ref()))?;
        let done = Arc::default();
        let survey = |(mut file, origin): (File, Origin)| {
            let (mut head, origin) =
                origin.head(encoding, &done).map_err(|error| unreadable(&file.name, &error))?;
            file.bare_returns =
                !head.trim_ascii_end().contains(&b'\n') && head.trim_ascii_end().contains(&b'\r');
            if file.bare_returns {
                mend_line_ends(&mut head);
            }
            let survey = Survey::of(&file, &head, options)?;
            Ok(((file, survey), origin))
        };
        let surveyed: Vec<Result<_>> = files.into_par_iter().map(survey).collect();
        let (files, origins): (Vec<_>, Vec<_>) = surveyed.into_iter().collect::<Result<_>>()?;

        let evidence = Evidence { options, registry: &registry, existing, files: &files };
        let schema = evidence.schema(&mut notes)?;
        let nested = [&options.nested[..], &registry.nested].concat();
        if let Some(document) = schema.document.as_ref().filter(|name| nested.contains(name)) {
            return Err(Error::Usage(format!(
                "<{document}> is the document structure, which cannot be nested; see --doc-structure"
            )));
        }
        let files = files.into_iter().map(|(file, survey)| (file, survey.reading)).collect();
        let declared = options.registry.is_some().then_some(registry.structures);
        let meta = options
            .meta
            .as_ref()
            .map(|path| Meta::read(path, schema.document.as_ref()))
            .transpose()?;
        let plan = Plan { schema, files, encoding, nested, declared, part_tokens };
        let supplements =
            options.meta.iter().map(|path| ("--meta".into(), path.display().to_string())).collect();
        Ok(Self { plan, chunks: Chunks::new(origins, done), meta, notes, supplements })
    }

    /// Each option that names a file with values that the sources lack, and that file.
    pub fn supplements(&self) -> &BTreeMap<String, String> {
        &self.supplements
    }

    /// The schema of the parts.
    pub fn schema(&self) -> &Schema {
        &self.plan.schema
    }

    /// The absolute path of each file, in order. A pipe has none.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.plan.files.iter().filter_map(|(file, _)| file.path.clone()).collect()
    }

    /// The size of all files as they are stored, unless one is a pipe.
    pub fn bytes(&self) -> Option<u64> {
        self.plan.files.iter().map(|(file, _)| file.size).sum()
    }
}

fn encoding(label: Option<&String>) -> Result<Option<&'static Encoding>> {
    let Some(label) = label else { return Ok(None) };
    let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::Usage(format!("{label:?} is not a known encoding; give --encoding a label such as utf-8, iso-8859-2 or windows-1250"))
    })?;
    Ok((encoding != UTF_8).then_some(encoding))
}
