//! Verticals: one token a line, with tags on lines of their own.
//!
//! Most lines repeat, so each is looked up whole and only a new one is taken apart.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::tag::{Line, TagLine, classify, decode_entities};
use super::{Block, File, MAX_LINE};
use crate::{Result, nfc};

/// What can be odd about a line. Each has one bit in [`Meaning::remarks`].
const REMARKS: [&str; 4] = [
    "a token with a missing or empty column has an empty value there",
    "a token has more columns than there are attributes, and the rest is not indexed",
    "an entity such as &amp; is kept as it stands; --entities decode reads it as a character",
    "a tag repeats an attribute, whose last value is kept",
];
const MISSING: u8 = 1;
const EXTRA: u8 = 2;
const ENTITY: u8 = 4;
const REPEATED: u8 = 8;

#[derive(Clone, Copy)]
enum Kind {
    Token,
    Tag,
    Nothing,
}

#[derive(Clone, Copy)]
struct Meaning {
    kind: Kind,
    /// The block's number for the token line or the tag.
    number: u32,
    remarks: u8,
}

struct Parser {
    block: Block,
    columns: usize,
    decode: bool,
    buffer: String,
}

/// Parses whole lines, of which the first is line `first` of `file`.
pub fn parse(text: &str, first: u64, file: &File, columns: usize, decode: bool) -> Result<Block> {
    let mut parser = Parser { block: Block::default(), columns, decode, buffer: String::new() };
    let hasher = RandomState::default();
    let mut seen = HashTable::<(&[u8], Meaning)>::with_capacity(text.len() / 100);
    let mut start = 0;
    for (end, line) in memchr::memchr_iter(b'\n', text.as_bytes()).zip(first..) {
        let bytes = &text.as_bytes()[start..end];
        let hash = hasher.hash_one(bytes);
        let meaning = match seen.find(hash, |it| it.0 == bytes) {
            Some(known) => known.1,
            None => {
                let meaning =
                    parser.read(&text[start..end]).map_err(|fault| file.error(line, fault))?;
                seen.insert_unique(hash, (bytes, meaning), |it| hasher.hash_one(it.0));
                meaning
            }
        };
        match meaning.kind {
            Kind::Token => parser.block.text.push(meaning.number),
            Kind::Tag => parser.block.place(meaning.number, line),
            Kind::Nothing => {}
        }
        if meaning.remarks != 0 {
            let remarks =
                REMARKS.iter().enumerate().filter(|(bit, _)| meaning.remarks >> bit & 1 == 1);
            remarks.for_each(|(_, remark)| parser.block.notes.add(remark, &file.name, Some(line)));
        }
        start = end + 1;
    }
    Ok(parser.block)
}

impl Parser {
    #[inline(never)]
    fn read(&mut self, line: &str) -> Result<Meaning, &'static str> {
        // Files that were joined end to end have byte order marks inside.
        let line = line.trim_start_matches('\u{feff}').trim_end_matches('\r');
        if line.len() > MAX_LINE {
            return Err("the line is longer than 1 MiB");
        }
        if line.contains('\r') {
            return Err("a carriage return stands inside the line");
        }
        match classify(line) {
            Line::Token => Ok(self.token(line)),
            Line::Tag(tag) => Ok(self.tag(tag)),
            Line::Nothing => Ok(Meaning { kind: Kind::Nothing, number: 0, remarks: 0 }),
            Line::Faulty(reason) => Err(reason),
        }
    }

    fn token(&mut self, line: &str) -> Meaning {
        let mut remarks = 0;
        let line = self.entities(line, &mut remarks);
        let mut values = line.split('\t').map(str::trim_ascii);
        self.buffer.clear();
        for column in 0..self.columns {
            let value = values.next().unwrap_or("");
            remarks |= if value.is_empty() { MISSING } else { 0 };
            self.buffer.push_str(if column == 0 { "" } else { "\t" });
            self.buffer.push_str(value);
        }
        remarks |= if values.all(str::is_empty) { 0 } else { EXTRA };
        self.block.lines.push(&nfc(&self.buffer));
        Meaning { kind: Kind::Token, number: self.block.lines.len() as u32 - 1, remarks }
    }

    fn tag(&mut self, tag: TagLine<'_>) -> Meaning {
        let mut remarks = 0;
        let mut attributes: Vec<(Cow<'_, str>, Cow<'_, str>)> = Vec::new();
        for (name, value) in &tag.attributes {
            let (name, value) = (nfc(name), self.entities(value, &mut remarks));
            match attributes.iter_mut().find(|known| known.0 == name) {
                Some(known) => (known.1, remarks) = (value, remarks | REPEATED),
                None => attributes.push((name, value)),
            }
        }
        Meaning {
            kind: Kind::Tag,
            number: self.block.tag(tag.kind, tag.name, &attributes),
            remarks,
        }
    }

    fn entities<'a>(&self, text: &'a str, remarks: &mut u8) -> Cow<'a, str> {
        match decode_entities(text) {
            Cow::Owned(_) if !self.decode => {
                *remarks |= ENTITY;
                text.into()
            }
            decoded => decoded,
        }
    }
}
