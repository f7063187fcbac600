//! The format of a file. A doubt is an error, since a wrong guess would index nonsense.

use super::tag::{Line, classify};
use super::{File, Format, Options};
use crate::Result;

/// How many lines are looked at.
const LINES: usize = 1000;

/// The first lines of a file, sorted as a vertical's would be.
pub struct Head<'a> {
    pub lines: Vec<&'a str>,
    /// The lines that are neither blank nor whole tags.
    pub content: Vec<&'a str>,
    tags: usize,
}

impl<'a> Head<'a> {
    pub fn new(text: &'a str) -> Self {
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

/// Refuses a file that is not text.
pub fn refuse_binary(file: &File, head: &[u8]) -> Result<()> {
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
pub fn detect(head: &Head<'_>, extension: &str, options: &Options) -> Result<Format, String> {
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
