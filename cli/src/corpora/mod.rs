//! The commands that change corpora or describe them.

mod add;
mod describe;
mod remove;

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};
use sirenia_node::{Session, SourceInfo};

pub use self::add::Add;
use crate::options::Options;
use crate::output::Output;
use crate::output::text::counted;
use crate::progress::note;

/// The sources that a table names before it counts the rest.
const MOST_SHOWN: usize = 20;

#[derive(Subcommand)]
pub enum Command {
    /// Add files to a corpus, or make one of them
    Add(Box<Add>),
    /// List the corpora
    List(describe::List),
    /// Describe a corpus: its size, attributes, structures, sources and parts
    Info(describe::Info),
    /// Remove what this folder added to a corpus
    Remove(remove::Remove),
    /// Put back sources of this folder that were dropped as lost
    Restore(remove::Restore),
    /// List the changes to a corpus, with its versions
    History(describe::History),
    /// Check this folder's parts against their hashes
    Verify(describe::Verify),
    /// Join corpora that were made apart under one name
    Merge(remove::Merge),
}

impl Command {
    pub fn run(self, options: &Options, output: Output) -> Result<()> {
        let session = options.session()?;
        match self {
            Self::Add(command) => command.run(&session, output),
            Self::List(command) => command.run(&session, output),
            Self::Info(command) => command.run(&session, output),
            Self::Remove(command) => command.run(&session, output),
            Self::Restore(command) => command.run(&session, output),
            Self::History(command) => command.run(&session, output),
            Self::Verify(command) => command.run(&session, output),
            Self::Merge(command) => command.run(&session, output),
        }
    }
}

/// Whether the catalogue is the mesh's, with a note if it may not be.
fn synced(session: &Session) -> Result<bool> {
    let synced = session.synced()?;
    if !synced {
        note("no other node answered, so this folder's catalogue may be out of date");
    }
    Ok(synced)
}

fn sources_json(sources: &[SourceInfo]) -> Value {
    let describe = |SourceInfo { label, folder, hash, tokens, documents }: &SourceInfo| {
        let folder = folder.to_string();
        json!({"label": label, "folder": folder, "hash": hash, "tokens": tokens, "documents": documents})
    };
    sources.iter().map(describe).collect()
}

/// `2 sources with 1,500 tokens`.
fn sized(sources: &[SourceInfo]) -> String {
    let tokens = sources.iter().map(|source| source.tokens).sum();
    format!("{} with {}", counted(sources.len() as u64, "source"), counted(tokens, "token"))
}

/// An indented line for each of the first `most` sources, and one that counts the rest.
fn source_lines(sources: &[SourceInfo], most: usize) -> Vec<String> {
    let line = |it: &SourceInfo| format!("  {} ({})", it.label, counted(it.tokens, "token"));
    let rest = sources.len().saturating_sub(most);
    let rest = (rest > 0).then(|| format!("  and {rest} more, which --format json lists"));
    sources.iter().take(most).map(line).chain(rest).collect()
}
