//! What the catalogue says about corpora, and whether the folder's parts are intact.

use std::collections::{BTreeMap, HashSet};

use libp2p::PeerId;
use rayon::prelude::*;
use sirenia_corpus::{Error, PartId, Result, Shape, nfc};

use super::Session;
use crate::Holder;
use crate::catalogue::{Added, Change, Listing, Source};

/// One version of a corpus in figures.
#[derive(Clone, Debug)]
pub struct CorpusInfo {
    /// Its name.
    pub name: String,
    /// The random id that tells it from another of that name.
    pub id: String,
    /// The version, in hexadecimal.
    pub version: String,
    /// Its attributes and structures.
    pub shape: Shape,
    /// The number of instances of each structure.
    pub instances: BTreeMap<String, u64>,
    /// Its size.
    pub tokens: u64,
    /// The tokens whose word holds a letter.
    pub words: u64,
    /// The number of documents.
    pub documents: u64,
    /// The size of its parts' files.
    pub bytes: u64,
    /// Its sources, in order.
    pub sources: Vec<SourceInfo>,
    /// Its parts, in order.
    pub parts: Vec<PartInfo>,
    /// The names of its saved queries.
    pub saved: Vec<String>,
    /// The tokens that the leaves cover. Only [`Session::info`] finds this out.
    pub indexed_tokens: u64,
    /// Why questions about it fail, if they do.
    pub problem: Option<Error>,
}

/// One input file of a corpus.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceInfo {
    /// Its absolute path, or a pipe's hash.
    pub label: String,
    /// The folder that added it.
    pub folder: PeerId,
    /// The hash of its tokens and structures, in hexadecimal.
    pub hash: String,
    /// Its size.
    pub tokens: u64,
    /// The number of its documents.
    pub documents: u64,
}

/// One part of a corpus.
#[derive(Clone, Debug)]
pub struct PartInfo {
    /// Its id.
    pub id: PartId,
    /// Its size.
    pub tokens: u64,
    /// The size of its file.
    pub bytes: u64,
    /// Who can be asked for it. Only [`Session::info`] finds this out.
    pub holders: Vec<Holder>,
}

/// One record about a corpus.
#[derive(Clone, Debug)]
pub struct Event {
    /// Its place in the catalogue's order.
    pub number: u64,
    /// Seconds since 1970, by its author's clock.
    pub time: u64,
    /// The folder that wrote it.
    pub folder: PeerId,
    /// What it did, in words.
    pub change: String,
    /// The version after it, unless it left nothing.
    pub version: Option<String>,
    /// The size of the corpus after it.
    pub tokens: u64,
}

/// The outcome of checking one of this folder's parts.
#[derive(Clone, Debug)]
pub struct Checked {
    /// The corpus that it belongs to.
    pub corpus: String,
    /// The part.
    pub part: PartId,
    /// What is wrong with it, if anything.
    pub fault: Option<Error>,
}

impl SourceInfo {
    pub(super) fn new(folder: PeerId, source: &Source) -> Self {
        let (tokens, documents) = (source.tokens, source.documents);
        Self { label: source.label(), folder, hash: source.hash.to_string(), tokens, documents }
    }

    /// The sources that `chosen` picks by their batch and number.
    pub(super) fn chosen(listing: &Listing, chosen: impl Fn(&Added, u32) -> bool) -> Vec<Self> {
        let mut sources = Vec::new();
        for added in &listing.batches {
            let picked = added.batch.sources.iter().filter(|(number, _)| chosen(added, **number));
            sources.extend(picked.map(|(_, source)| Self::new(added.owner, source)));
        }
        sources
    }
}

impl CorpusInfo {
    pub(super) fn new(listing: &Listing) -> Self {
        let mut instances = BTreeMap::new();
        for structure in listing.parts().flat_map(|part| &part.summary.structures) {
            *instances.entry(structure.name.clone()).or_default() += u64::from(structure.count);
        }
        let parts = listing.parts().map(|part| {
            let tokens = part.summary.tokens.into();
            PartInfo { id: part.id, tokens, bytes: part.bytes, holders: Vec::new() }
        });
        Self {
            name: listing.name.clone(),
            id: listing.id.to_string(),
            version: listing.version().to_string(),
            shape: listing.corpus().shape,
            instances,
            tokens: listing.tokens(),
            words: listing.parts().map(|part| u64::from(part.summary.words)).sum(),
            documents: listing.parts().map(|part| u64::from(part.summary.documents)).sum(),
            bytes: listing.parts().fold(0, |sum, part| part.bytes.saturating_add(sum)),
            sources: SourceInfo::chosen(listing, |_, _| true),
            parts: parts.collect(),
            saved: listing.saved.keys().cloned().collect(),
            indexed_tokens: 0,
            problem: listing.check().err(),
        }
    }
}

impl Session {
    /// The corpora, by name.
    pub fn list(&self) -> Result<Vec<CorpusInfo>> {
        let ledger = self.sync(|ledger| ledger.live().next().is_some())?;
        let describe = |listing: &Listing| {
            let info = CorpusInfo::new(listing);
            CorpusInfo { problem: ledger.lookup(&info.name).err().or(info.problem), ..info }
        };
        let mut corpora: Vec<_> = ledger.live().map(describe).collect();
        corpora.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(corpora)
    }

    /// Describes `CORPUS` or `CORPUS@VERSION`, and finds out who holds it.
    pub fn info(&self, corpus: &str) -> Result<CorpusInfo> {
        let pinned = self.pin_unchecked(corpus)?;
        let mut info = CorpusInfo::new(&pinned.listing);
        info.indexed_tokens = pinned.indexed_tokens();
        info.parts.iter_mut().for_each(|part| part.holders = pinned.holders(part.id));
        Ok(info)
    }

    /// The records about a corpus, oldest first.
    pub fn history(&self, corpus: &str) -> Result<Vec<Event>> {
        let name = nfc(corpus);
        let ledger = self.sync_on(&name)?;
        let mut events = Vec::new();
        ledger.replay(&name, |record, listing| {
            events.push(Event {
                number: record.number,
                time: record.time,
                folder: record.author,
                change: describe(record.change()),
                version: listing.schema().map(|_| listing.version().to_string()),
                tokens: listing.tokens(),
            });
        });
        if events.is_empty() { Err(ledger.unknown(&name)) } else { Ok(events) }
    }

    /// Reads through every record, and every part that this folder added or holds, of one corpus
    /// or of all. It asks no node.
    pub fn verify(&self, corpus: Option<&str>) -> Result<Vec<Checked>> {
        let _hold = self.folder.hold_parts();
        let (ledger, held) = (self.folder.catalogue.read()?, self.folder.parts.held()?);
        let name = corpus.map(nfc);
        let listings = ledger.live().filter(|it| name.as_ref().is_none_or(|name| it.name == *name));
        let listings: Vec<_> = listings.collect();
        if listings.is_empty() {
            return name.map_or(Ok(Vec::new()), |name| Err(ledger.unknown(&name)));
        }
        let (me, mut seen, mut parts) = (self.folder.id()?, HashSet::new(), Vec::new());
        for listing in listings {
            for added in &listing.batches {
                let ids = added.batch.parts.values().map(|part| part.id);
                let ours = ids.filter(|id| added.owner == me || held.contains(id));
                parts.extend(ours.map(|id| (&listing.name, id)).filter(|it| seen.insert(*it)));
            }
        }
        let check = |(corpus, part): (&String, PartId)| {
            let fault = self.folder.parts.verify(part).err().map(|error| match error {
                Error::Missing(_) => {
                    Error::damaged(format_args!("part {part}"), "its file is gone")
                }
                error => error,
            });
            Checked { corpus: corpus.clone(), part, fault }
        };
        Ok(parts.into_par_iter().map(check).collect())
    }
}

fn describe(change: Option<Change>) -> String {
    let sources = |count: usize| format!("{count} source{}", if count == 1 { "" } else { "s" });
    match change {
        Some(Change::Edit { removals, addition, .. }) => {
            let removed = removals.iter().map(|removal| removal.sources.len()).sum();
            match (removed, addition.map_or(0, |batch| batch.sources.len())) {
                (0, added) => format!("add {}", sources(added)),
                (removed, 0) => format!("remove {}", sources(removed)),
                (removed, added) => format!("replace {} with {added}", sources(removed)),
            }
        }
        Some(Change::Drop { sources: dropped, .. }) => format!("drop {}", sources(dropped.len())),
        Some(Change::Merge { from }) => format!("merge with {from}"),
        Some(Change::Save { name, .. }) => format!("save @{name}"),
        None => "a change that needs a newer Sirenia".into(),
    }
}
