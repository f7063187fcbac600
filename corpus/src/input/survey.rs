//! What the start of a file shows: its format and, for a vertical, its columns and documents.

use super::detect::{Head, detect, refuse_binary};
use super::tag::{Line, classify};
use super::text::is_wrapped;
use super::{Entities, File, Format, Options, TagKind, conllu, tei};
use crate::Result;

/// How a file is parsed.
#[derive(Clone, Debug)]
pub enum Reading {
    Vertical { decode: bool },
    Text { wrapped: bool },
    Conllu(conllu::Layout),
    Jsonl { field: String },
    Tei { tokenised: bool },
}

/// The columns of a file's tokens.
#[derive(Clone, Debug)]
pub enum Columns {
    /// No token was seen.
    Unknown,
    /// The format names them, and a corpus may take any of them.
    Offered(Vec<String>),
    /// A vertical's.
    Counted {
        /// The names that it gives them. One that ends in `/` holds a set.
        names: Option<Vec<String>>,
        /// How many at least half of the tokens fill.
        usual: usize,
        /// The most that a token fills.
        filled: usize,
        /// The most that a token has, with empty ones at its end.
        widest: usize,
    },
}

/// Where `name` is among the attributes that a format offers. `tag` and `pos` stand in for the
/// names that it has for those.
pub fn offered(names: &[String], name: &str) -> Option<usize> {
    let others: &[&str] = match name {
        "tag" => &["xpos", "pos"],
        "pos" => &["upos"],
        _ => &[],
    };
    [name].iter().chain(others).find_map(|name| names.iter().position(|it| it == name))
}

#[derive(Clone, Debug)]
pub struct Survey {
    pub reading: Reading,
    pub columns: Columns,
    /// The `doc` or `text` that is open at the first token.
    pub document: Option<String>,
}

impl Survey {
    /// Looks at `head`, the first lines of `file`.
    pub fn of(file: &File, head: &[u8], options: &Options) -> Result<Self> {
        refuse_binary(file, head)?;
        let text = String::from_utf8_lossy(head);
        let head = Head::new(&text);
        let format = match options.format {
            Some(format) => format,
            None => detect(&head, &file.extension(), options)
                .map_err(|message| file.error(None, message))?,
        };
        let word = vec!["word".into()];
        let (reading, attributes) = match format {
            Format::Vertical => return Ok(vertical(&head, options)),
            Format::Text => (Reading::Text { wrapped: is_wrapped(&head.lines) }, word),
            Format::Jsonl => (
                Reading::Jsonl { field: options.text_field.clone().unwrap_or("text".into()) },
                word,
            ),
            Format::Conllu => {
                let layout =
                    conllu::Layout::of(&head.lines).map_err(|message| file.error(None, message))?;
                let attributes = layout.attributes();
                (Reading::Conllu(layout), attributes)
            }
            Format::Tei => {
                let tokenised = tei::is_tokenised(&text);
                (Reading::Tei { tokenised }, tei::attributes(tokenised))
            }
        };
        if head.lines.is_empty() {
            return Ok(Self { reading, columns: Columns::Unknown, document: None });
        }
        Ok(Self { reading, columns: Columns::Offered(attributes), document: Some("doc".into()) })
    }
}

fn vertical(head: &Head<'_>, options: &Options) -> Survey {
    let (mut open, mut names, mut declared) = (Vec::new(), None, false);
    for line in &head.lines {
        match classify(line) {
            Line::Token | Line::Faulty(_) => break,
            Line::Tag(tag) if tag.kind == TagKind::Open => open.push(tag.name),
            Line::Tag(_) => {}
            Line::Nothing => {
                let line = line.trim().trim_end_matches("-->");
                declared |= line.starts_with("<?xml") || line.contains("#vrt");
                let listed = line.split_once("#vrt positional-attributes:");
                names =
                    names
                        .or(listed
                            .map(|(_, list)| list.split_whitespace().map(String::from).collect()));
            }
        }
    }
    let opened = |name: &str| open.iter().find(|it| it.eq_ignore_ascii_case(name));
    let width = |line: &str| line.split('\t').count();
    let mut widths: Vec<usize> =
        head.content.iter().map(|line| width(line.trim_ascii_end())).collect();
    widths.sort_unstable();
    let columns = match (widths.last(), head.content.iter().map(|line| width(line)).max()) {
        (Some(&filled), Some(widest)) => {
            Columns::Counted { names, usual: widths[widths.len() / 2], filled, widest }
        }
        _ => Columns::Unknown,
    };
    Survey {
        reading: Reading::Vertical {
            decode: options.entities.map_or(declared, |it| it == Entities::Decode),
        },
        columns,
        document: opened("doc").or(opened("text")).map(|name| name.to_string()),
    }
}
