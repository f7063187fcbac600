//! Running text: a document of paragraphs and sentences.

use super::words::{Language, tokens};
use super::{Block, Chunk, Dictionary, File, TagKind};
use crate::{Schema, nfc};

/// Lines of more characters than this were not wrapped.
const WIDEST_WRAP: usize = 160;

/// Whether line breaks in text that starts with `lines` are mere spaces, so that only a blank line
/// ends a paragraph. Otherwise every line is a paragraph.
pub fn is_wrapped(lines: &[&str]) -> bool {
    let width = |line: &str| line.trim_end().chars().count();
    let widths: Vec<usize> = lines.iter().map(|line| width(line)).collect();
    let filled = widths.iter().filter(|&&width| width > 0).count();
    if widths.iter().filter(|&&width| width > WIDEST_WRAP).count() * 10 > filled {
        return false;
    }
    // Text with hardly any blank line was wrapped if most lines fill the width and break off.
    let paragraphs = widths.windows(2).filter(|pair| pair[0] == 0 && pair[1] > 0).count();
    let widest = widths.iter().copied().filter(|&width| width <= WIDEST_WRAP).max().unwrap_or(0);
    let ends = |line: &str| {
        line.trim_end()
            .trim_end_matches(['"', '\'', '”', '’', '»', ')'])
            .ends_with(['.', '!', '?', '…', '。', '।'])
    };
    let broken = lines.iter().filter(|line| width(line) * 3 >= widest * 2 && !ends(line)).count();
    paragraphs * 50 > filled || broken * 2 >= filled
}

/// Parses whole paragraphs.
pub fn parse(text: &str, chunk: &Chunk, file: &File, wrapped: bool, schema: &Schema) -> Block {
    let mut writer = Writer::new(file, schema);
    if chunk.line == 1 {
        writer.open("doc", &[("id", &file.id()), ("file", &file.short)], 1);
    }
    writer.paragraphs(text, chunk.line, wrapped);
    if chunk.last {
        writer.close("doc", chunk.line);
    }
    writer.finish()
}

/// Makes a block of running text.
pub struct Writer<'a> {
    block: Block,
    words: Dictionary,
    file: &'a File,
    language: Language,
    /// The tags that open and close a paragraph.
    paragraph: [u32; 2],
    sentence: [u32; 2],
    glue: u32,
}

impl<'a> Writer<'a> {
    pub fn new(file: &'a File, schema: &Schema) -> Self {
        let mut block = Block::default();
        let mut pair =
            |name| [TagKind::Open, TagKind::Close].map(|kind| block.bare_tag(kind, name));
        let (paragraph, sentence) = (pair("p"), pair("s"));
        let glue = block.bare_tag(TagKind::Empty, "g");
        let language = Language::of(schema.locale.as_deref());
        Self { block, words: Dictionary::default(), file, language, paragraph, sentence, glue }
    }

    pub fn open(
        &mut self,
        name: &str,
        attributes: &[(impl AsRef<str>, impl AsRef<str>)],
        line: u64,
    ) {
        let tag = self.block.tag(TagKind::Open, name, attributes);
        self.block.place(tag, line);
    }

    pub fn close(&mut self, name: &str, line: u64) {
        let tag = self.block.bare_tag(TagKind::Close, name);
        self.block.place(tag, line);
    }

    /// Adds text that starts at line `first`. See [`is_wrapped`].
    pub fn paragraphs(&mut self, text: &str, first: u64, wrapped: bool) {
        let (mut paragraph, mut start) = (String::new(), first);
        for (line, number) in text.lines().map(str::trim).chain([""]).zip(first..) {
            if !line.is_empty() {
                self.join(&mut paragraph, line, number);
            }
            if line.is_empty() || !wrapped {
                self.paragraph(&paragraph, start);
                paragraph.clear();
                start = number + 1;
            }
        }
    }

    /// Appends a line. Whether a hyphen before the break belongs to the word cannot be known, so
    /// it stays, unless it is a soft one.
    fn join(&mut self, paragraph: &mut String, line: &str, number: u64) {
        let hyphen =
            paragraph.strip_suffix('-').is_some_and(|rest| rest.ends_with(char::is_alphabetic));
        if hyphen && line.starts_with(char::is_alphabetic) {
            let message =
                "a word that a hyphen breaks over two lines is one token, with the hyphen";
            self.block.notes.add(message, &self.file.name, Some(number - 1));
        } else if !paragraph.is_empty() && !paragraph.ends_with('\u{ad}') {
            paragraph.push(' ');
        }
        paragraph.push_str(line);
    }

    fn paragraph(&mut self, text: &str, line: u64) {
        let visible = text.chars().filter(|c| !matches!(c, '\u{ad}' | '\u{feff}'));
        let spaced = visible
            .map(|c| if c.is_whitespace() || c.is_control() || c == '\u{200b}' { ' ' } else { c });
        let text: String = spaced.collect();
        let text = nfc(&text);
        let tokens = tokens(&text, self.language);
        if tokens.is_empty() {
            return;
        }
        self.block.place(self.paragraph[0], line);
        for sentence in tokens.chunk_by(|_, next| !next.starts_sentence) {
            self.block.place(self.sentence[0], line);
            for token in sentence {
                if token.glued {
                    self.block.place(self.glue, line);
                }
                self.block.text.push(self.words.number(&text[token.span.clone()]));
            }
            self.block.place(self.sentence[1], line);
        }
        self.block.place(self.paragraph[1], line);
    }

    pub fn finish(self) -> Block {
        Block { lines: self.words.strings, ..self.block }
    }
}
