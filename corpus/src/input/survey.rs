//! What the start of a file shows: its format and, for a vertical, its columns and documents.

use super::tag::{Line, classify};
use super::text::is_wrapped;
use super::{Entities, File, Format, Options, TagKind, conllu, tei};
use crate::Result;

/// How many lines are looked at.
const LINES: usize = 1000;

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

/// The first lines of a file, sorted as a vertical's would be.
struct Head<'a> {
    lines: Vec<&'a str>,
    /// The lines that are neither blank nor whole tags.
    content: Vec<&'a str>,
    tags: usize,
}

impl<'a> Head<'a> {
    fn new(text: &'a str) -> Self {
        let lines: Vec<&str> =
            text.lines().skip_while(|line| line.trim().is_empty()).take(LINES).collect();
        let (mut content, mut tags) = (Vec::new(), 0);
        for line in &lines {
            match classify(line) {
                Line::Token | Line::Faulty(_) => content.push(*line),
                Line::Tag(_) => tags += 1,
                Line::Nothing => {}
            }
        }
        Self { lines, content, tags }
    }

    /// Whether more than half of the content is so.
    fn mostly(&self, test: impl Fn(&str) -> bool) -> bool {
        self.content.iter().filter(|line| test(line.trim_ascii())).count() * 2 > self.content.len()
    }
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

fn refuse_binary(file: &File, head: &[u8]) -> Result<()> {
    const KNOWN: [(&[u8], &str); 7] = [
        (b"%PDF-", "a PDF file; save it as plain text"),
        (b"{\\rtf", "an RTF file; save it as plain text"),
        (b"PK\x03\x04", "a zip archive or an office document; unpack it, or save it as plain text"),
        (b"\xd0\xcf\x11\xe0", "an office document; save it as plain text"),
        (b"\xfd7zXZ", "packed with xz; pipe it through xz -dc"),
        (b"BZh91AY", "packed with bzip2; pipe it through bzip2 -dc"),
        (b"\x89PNG", "an image"),
    ];
    if let Some((_, what)) = KNOWN.iter().find(|(magic, _)| head.starts_with(magic)) {
        return Err(file.error(None, format!("it is {what}")));
    }
    match memchr::memchr(0, head) {
        Some(at) => {
            let line = memchr::memchr_iter(b'\n', &head[..at]).count() as u64 + 1;
            Err(file.error(
                line,
                "a NUL byte cannot be indexed; if the file is UTF-16 text, say --encoding utf-16le",
            ))
        }
        None => Ok(()),
    }
}

/// Tells the format by the content, and by the name where that leaves a doubt.
fn detect(head: &Head<'_>, extension: &str, options: &Options) -> Result<Format, String> {
    let unread = |what: &str| {
        Err(format!(
            "it looks like {what}, which is not read; if it is something else, name that with --input-format"
        ))
    };
    let doubt =
        |what: &str| Err(format!("{what}; say --input-format vertical or --input-format text"));
    let named = options.attrs.is_some()
        || options.registry.is_some()
        || ["vert", "vrt", "vertical", "wpl"].contains(&extension);
    let tabbed = head.mostly(|line| line.contains('\t'));
    let spaced = head.mostly(|line| line.contains(' ') || line.contains("</"));
    let first = head.lines.first().map_or("", |line| line.trim());
    let markup = first.starts_with('<') && classify(first) != Line::Token;
    let has_root = |roots: &[&str]| {
        markup
            && head
                .lines
                .iter()
                .flat_map(|line| line.split('<').skip(1))
                .any(|tag| roots.contains(&tag.split([' ', '\t', '>']).next().unwrap_or("")))
    };
    if is_conllu(head, options) || ["conllu", "conllup"].contains(&extension) {
        Ok(Format::Conllu)
    } else if is_json(head) || ["jsonl", "ndjson", "json"].contains(&extension) {
        Ok(Format::Jsonl)
    } else if !(tabbed && head.mostly(|line| !line.contains("</")))
        && has_root(&["TEI", "teiCorpus", "TEI.2"])
    {
        Ok(Format::Tei)
    } else if !tabbed && has_root(&["html", "HTML"]) || ["html", "htm"].contains(&extension) {
        unread("HTML")
    } else if extension == "csv" && !tabbed {
        unread("a CSV table")
    } else if tabbed
        && !named
        && head.tags == 0
        && (extension == "txt" && spaced || head.mostly(has_prose))
    {
        doubt("its lines hold both tabs and running text")
    } else if tabbed || !spaced && (named || head.tags > 0) || head.content.is_empty() {
        Ok(Format::Vertical)
    } else if markup || head.tags * 10 > head.lines.len() {
        doubt("it holds tags, but not one token a line with tabs between its columns")
    } else if named && options.attrs.as_ref().is_none_or(|attrs| attrs.len() > 1) {
        doubt("its lines hold spaces, but a vertical has tabs between its columns")
    } else {
        Ok(Format::Text)
    }
}

/// Whether a column holds several words in a row, as no token's does.
fn has_prose(line: &str) -> bool {
    let is_word = |word: &&str| word.chars().all(char::is_alphabetic) && !word.is_empty();
    line.split('\t').any(|column| column.split(' ').filter(is_word).count() >= 3)
}

fn is_conllu(head: &Head<'_>, options: &Options) -> bool {
    // With ten names, or a registry, the user describes a vertical that only looks like it.
    let described =
        options.registry.is_some() || options.attrs.as_ref().is_some_and(|it| it.len() == 10);
    let is_word = |line: &str| {
        line.split('\t').count() == 10
            && line.starts_with(['0', '1'])
            && line.split(['\t', '-', '.']).next().is_some_and(|id| id.len() == 1)
    };
    let is_comment = |line: &&str| {
        ["# global.columns", "# sent_id =", "# newdoc", "# text ="]
            .iter()
            .any(|it| line.starts_with(it))
    };
    head.lines.iter().take_while(|line| line.starts_with('#')).any(is_comment)
        || head.tags == 0
            && !described
            && head
                .lines
                .iter()
                .find(|line| !line.starts_with('#'))
                .is_some_and(|line| is_word(line))
}

fn is_json(head: &Head<'_>) -> bool {
    let start: String =
        head.lines.iter().flat_map(|line| line.chars()).filter(|c| *c != ' ').take(200).collect();
    let inner =
        start.strip_prefix('[').unwrap_or(&start).trim_start_matches('\t').strip_prefix('{');
    inner.is_some_and(|inner| {
        inner.trim_start_matches('\t').starts_with('"') && inner.contains("\":")
    })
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
