//! The commands `list`, `info`, `history` and `verify`.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use clap::Args;
use indicatif::DecimalBytes;
use serde_json::{Value, json};
use sirenia_corpus::{Cell, Error};
use sirenia_node::{CorpusInfo, Event, PartInfo, Session};

use super::{MOST_SHOWN, source_lines, sources_json, synced};
use crate::output::text::{counted, grouped};
use crate::output::{Output, Report};
use crate::progress::{note, while_waiting};

/// The end of the year 9999, past which a time cannot be written.
const LAST_SECOND: u64 = 253_402_300_799;

#[derive(Args)]
pub struct List {}

impl List {
    pub fn run(self, session: &Session, output: Output) -> Result<()> {
        let corpora = session.list()?;
        let mut problems: Vec<_> = corpora.iter().filter_map(|it| it.problem.as_ref()).collect();
        problems.dedup();
        problems.into_iter().for_each(note);
        if corpora.is_empty() {
            note("there is no corpus yet; `sirenia add NAME FILE` makes one");
        }
        let columns = ["corpus", "tokens", "documents", "sources", "parts", "bytes", "version"];
        let rows = corpora.into_iter().map(|it| {
            let (sources, parts) = (it.sources.len() as u64, it.parts.len() as u64);
            let figures = [it.tokens, it.documents, sources, parts, it.bytes].map(Cell::Int);
            [&[Cell::Text(it.name)], &figures[..], &[Cell::Text(it.version)]].concat()
        });
        output.print(Report::list(&columns, rows).field("synced", synced(session)?))
    }
}

#[derive(Args)]
pub struct Info {
    /// A corpus, or CORPUS@VERSION
    corpus: String,
}

impl Info {
    pub fn run(self, session: &Session, output: Output) -> Result<()> {
        let info = session.info(&self.corpus)?;
        info.problem.iter().for_each(note);
        let schema = &info.shape.schema;
        let structures = info.shape.structures.iter().map(|(name, attributes)| {
            json!({"name": name, "count": info.instances.get(name), "attributes": attributes})
        });
        let parts = info.parts.iter().map(|PartInfo { id, tokens, bytes, holders }| {
            let holders: Vec<_> = holders.iter().map(|it| it.peer_id.to_string()).collect();
            json!({"id": id.to_string(), "tokens": tokens, "bytes": bytes, "holders": holders})
        });
        let report = Report { above: in_words(&info), ..Report::default() }
            .field("corpus", &*info.name)
            .field("id", &*info.id)
            .field("version", &*info.version)
            .field("synced", synced(session)?)
            .field("tokens", info.tokens)
            .field("words", info.words)
            .field("documents", info.documents)
            .field("bytes", info.bytes)
            .field("indexed_tokens", info.indexed_tokens)
            .field("attributes", attributes(&info))
            .field("separators", json!(schema.separators))
            .field("document_structure", schema.document.clone())
            .field("locale", schema.locale.clone())
            .field("structures", structures.collect::<Value>())
            .field("saved", info.saved.clone())
            .field("sources", sources_json(&info.sources))
            .field("parts", parts.collect::<Value>());
        output.print(report)
    }
}

fn attributes(info: &CorpusInfo) -> Vec<String> {
    info.shape.schema.attributes().into_iter().map(|attribute| attribute.name).collect()
}

fn in_words(info: &CorpusInfo) -> Vec<String> {
    let sizes = [(info.tokens, "token"), (info.words, "word"), (info.documents, "document")];
    let sizes = sizes.map(|(count, noun)| counted(count, noun)).join(", ");
    let mut lines = vec![
        format!("{}, version {}", info.name, info.version),
        format!("{sizes}, {}", DecimalBytes(info.bytes)),
        format!("attributes: {}", attributes(info).join(", ")),
    ];
    if !info.saved.is_empty() {
        lines.push(format!("saved queries: @{}", info.saved.join(", @")));
    }
    if info.indexed_tokens > 0 {
        lines.push(format!("the keyword index covers {}", counted(info.indexed_tokens, "token")));
    }
    lines.push(format!("{}:", counted(info.instances.len() as u64, "structure")));
    for (name, attributes) in &info.shape.structures {
        let tag: Vec<&str> = [name].into_iter().chain(attributes).map(String::as_str).collect();
        let count = info.instances.get(name).copied().unwrap_or_default();
        lines.push(format!("  <{}> ({})", tag.join(" "), grouped(count)));
    }
    lines.push(format!("{}:", counted(info.sources.len() as u64, "source")));
    lines.extend(source_lines(&info.sources, MOST_SHOWN));
    lines.push(format!("{}:", counted(info.parts.len() as u64, "part")));
    // A part that is missing is always shown, since its id is what `remove --part` takes.
    let shown = |(at, part): &(usize, &PartInfo)| *at < MOST_SHOWN || part.holders.is_empty();
    let shown: Vec<_> = info.parts.iter().enumerate().filter(shown).map(|(_, it)| it).collect();
    lines.extend(shown.iter().map(|part| {
        let names: Vec<_> = part.holders.iter().map(|holder| holder.name.as_str()).collect();
        let names = if names.is_empty() { "no reachable peer".into() } else { names.join(", ") };
        format!("  {} ({}) held by {names}", part.id, counted(part.tokens, "token"))
    }));
    if shown.len() < info.parts.len() {
        lines.push(format!("  and {} more", info.parts.len() - shown.len()));
    }
    lines
}

#[derive(Args)]
pub struct History {
    /// A corpus
    corpus: String,
}

impl History {
    pub fn run(self, session: &Session, output: Output) -> Result<()> {
        let rows = session.history(&self.corpus)?.into_iter().map(|event| {
            let Event { number, time, folder, change, version, tokens } = event;
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(time.min(LAST_SECOND));
            vec![
                Cell::Int(number),
                Cell::Text(humantime::format_rfc3339_seconds(time).to_string()),
                Cell::Text(change),
                Cell::Int(tokens),
                version.map_or(Cell::Null, Cell::Text),
                Cell::Text(folder.to_string()),
            ]
        });
        let columns = ["number", "time", "change", "tokens", "version", "folder"];
        let report = Report::list(&columns, rows).field("corpus", self.corpus);
        output.print(report.field("synced", synced(session)?))
    }
}

#[derive(Args)]
pub struct Verify {
    /// A corpus [default: all]
    corpus: Option<String>,
}

impl Verify {
    pub fn run(self, session: &Session, output: Output) -> Result<()> {
        let checked = while_waiting("verifying", || session.verify(self.corpus.as_deref()))?;
        let faults = checked.iter().filter_map(|it| Some((&it.corpus, it.fault.as_ref()?)));
        let faults: Vec<_> =
            faults.map(|(corpus, fault)| format!("\n  {corpus}: {fault}")).collect();
        let all = counted(checked.len() as u64, "part");
        if !faults.is_empty() {
            let message = format!("{} of {all} failed the check:{}", faults.len(), faults.concat());
            return Err(Error::damaged("this folder", message).into());
        }
        let report = Report::default().line(format!("checked {all} and the catalogue: all intact"));
        output.print(report.field("parts", checked.len()).field("intact", true))
    }
}
