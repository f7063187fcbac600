//! The `add` command.

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Result;
use clap::Args;
use sirenia_corpus::build::Progress;
use sirenia_corpus::input::{self, Entities, Format};
use sirenia_node::{AddOptions, Addition, Session};

use super::{MOST_SHOWN, sized, source_lines, sources_json, with_synced};
use crate::output::text::counted;
use crate::output::{Output, Report};
use crate::progress::{Unit, bar, note};

#[derive(Args)]
pub struct Add {
    /// The corpus, which is made if there is none of this name
    corpus: String,
    /// Verticals, plain text, CoNLL-U, TEI or JSON Lines; folders of them; or - for stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The names of a vertical's columns, such as word,lemma,tag
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    attrs: Option<Vec<String>>,
    /// A Manatee or CWB registry file that describes the vertical
    #[arg(long, value_name = "FILE")]
    registry: Option<PathBuf>,
    /// A CSV, TSV or xlsx table with a row of attributes for each document
    #[arg(long, value_name = "TABLE")]
    meta: Option<PathBuf>,
    /// Swap out the sources that this folder added from the same paths
    #[arg(long)]
    replace: bool,
    /// Read the files and say what would be added, but add nothing
    #[arg(long)]
    dry_run: bool,
    /// vertical, text, conllu, tei or jsonl [default: by each file's name and content]
    #[arg(long, value_name = "FORMAT", hide_short_help = true)]
    input_format: Option<Format>,
    /// The field of JSON Lines that holds the text [default: text]
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    text_field: Option<String>,
    /// The files' encoding, such as latin2 [default: UTF-8]
    #[arg(long, value_name = "LABEL", hide_short_help = true)]
    encoding: Option<String>,
    /// decode or keep &amp; and its kin in a vertical [default: decode if it says it is XML]
    #[arg(long, value_name = "WHAT", hide_short_help = true)]
    entities: Option<Entities>,
    /// The structure that nothing crosses, or none [default: doc or text]
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    doc_structure: Option<String>,
    /// A structure that may lie inside itself; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', hide_short_help = true)]
    nested: Vec<String>,
    /// An attribute with several values a token, such as 'lemma=|'; may be repeated
    #[arg(long, value_name = "ATTR=SEPARATOR", hide_short_help = true)]
    multi: Vec<String>,
    /// The language that concordances are sorted by, such as cs
    #[arg(long, value_name = "TAG", hide_short_help = true)]
    locale: Option<String>,
    /// The size at which a part ends [default: 16 million]
    #[arg(long, value_name = "N", hide_short_help = true)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    part_tokens: Option<u32>,
}

impl Add {
    pub fn run(self, session: &Session, output: Output) -> Result<()> {
        let input = input::Options {
            attrs: self.attrs,
            registry: self.registry,
            meta: self.meta,
            text_field: self.text_field,
            format: self.input_format,
            encoding: self.encoding,
            entities: self.entities,
            doc_structure: self.doc_structure,
            nested: self.nested,
            multi: self.multi,
            locale: self.locale,
            part_tokens: self.part_tokens,
        };
        let options = AddOptions { input, replace: self.replace, dry_run: self.dry_run };
        let shown = OnceLock::new();
        let addition = session.add(&self.corpus, &self.files, &options, |done: Progress, bytes| {
            let bar = shown.get_or_init(|| bar("reading", Unit::Bytes, bytes));
            bar.set_position(done.bytes);
            bar.set_message(counted(done.tokens, "token"));
        });
        drop(shown);
        let addition = addition?;
        addition.notes.iter().for_each(note);
        if addition.unserved {
            note("others in the mesh can ask these parts only while `sirenia node` runs here");
        }
        let mut report = describe(&self.corpus, &addition, self.dry_run);
        report = with_synced(report, session.synced()?);
        output.print(report)
    }
}

fn describe(corpus: &str, addition: &Addition, dry_run: bool) -> Report<'static> {
    let Addition { added, skipped, replaced, .. } = addition;
    let say = |done, wish| if dry_run { wish } else { done };
    let mut above = Vec::new();
    if !replaced.is_empty() {
        above.push(format!("{} {}:", say("took out", "would take out"), sized(replaced)));
        above.extend(source_lines(replaced, MOST_SHOWN));
    }
    if !skipped.is_empty() {
        let verb = say("skipped", "would skip");
        above.push(format!("{verb} {} that {corpus} has already:", sized(skipped)));
        above.extend(source_lines(skipped, MOST_SHOWN));
    }
    if !added.is_empty() {
        let (verb, parts) = (say("added", "would add"), counted(addition.parts as u64, "part"));
        let columns = addition.schema.columns.join(", ");
        above.push(format!("{verb} {}, in {parts} ({columns})", sized(added)));
    }
    above.push(format!(
        "{corpus} {} {}",
        say("has", "would have"),
        counted(addition.tokens, "token")
    ));
    Report { above, ..Report::default() }
        .field("corpus", corpus)
        .field("version", addition.version.clone())
        .field("dry_run", dry_run)
        .field("tokens", addition.tokens)
        .field("attributes", addition.schema.columns.clone())
        .field("parts_added", addition.parts)
        .field("added", sources_json(added))
        .field("skipped", sources_json(skipped))
        .field("replaced", sources_json(replaced))
}
