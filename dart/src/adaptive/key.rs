//! The key space. A keyword `w` has the keys `F fold(w) 0x00 w` and `R reverse(fold(w)) 0x00 w`.

use serde::{Deserialize, Serialize};

use crate::{Lookup, fold};

/// Ends the folded text of a key.
const END: u8 = 0;
/// Stands for U+0000 in the folded text. UTF-8 never uses this byte.
const ESCAPED_NUL: u8 = 0xff;

/// The half of the key space that a key lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Direction {
    Forward,
    Reverse,
}

impl Direction {
    pub(crate) const BOTH: [Self; 2] = [Self::Forward, Self::Reverse];

    fn tag(self) -> u8 {
        match self {
            Self::Forward => b'F',
            Self::Reverse => b'R',
        }
    }

    /// Appends what the keys of all keywords share that start (or, in reverse, end) with `folded`.
    fn write_stem(self, folded: &str, out: &mut Vec<u8>) {
        out.push(self.tag());
        let start = out.len();
        match self {
            Self::Forward => out.extend_from_slice(folded.as_bytes()),
            Self::Reverse => folded.chars().rev().for_each(|c| {
                out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
            }),
        }
        out[start..].iter_mut().filter(|byte| **byte == END).for_each(|byte| *byte = ESCAPED_NUL);
    }

    /// Appends the key of `keyword`, whose fold is `folded`.
    pub(crate) fn write_key(self, folded: &str, keyword: &str, out: &mut Vec<u8>) {
        self.write_stem(folded, out);
        out.push(END);
        out.extend_from_slice(keyword.as_bytes());
    }
}

/// The keyword at the end of a key.
pub(crate) fn keyword(key: &[u8]) -> Option<&str> {
    let end = key.iter().position(|&byte| byte == END)?;
    str::from_utf8(&key[end + 1..]).ok()
}

/// Whether `key` is one of the two keys of its keyword.
pub(crate) fn is_valid(key: &[u8]) -> bool {
    let direction = Direction::BOTH.into_iter().find(|d| key.first() == Some(&d.tag()));
    direction.zip(keyword(key)).is_some_and(|(direction, keyword)| {
        let mut expected = Vec::with_capacity(key.len());
        direction.write_key(&fold(keyword), keyword, &mut expected);
        expected == key
    })
}

/// How many leading bytes two keys share.
pub(crate) fn shared_len(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// A look-up as it is sent to the holders of its leaves. It comes from
/// [`LeafTable::route`](crate::LeafTable::route), which chooses the end to search from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Probe {
    direction: Direction,
    folded: Lookup,
}

impl Probe {
    pub(crate) fn new(lookup: &Lookup, direction: Direction) -> Self {
        Self { direction, folded: lookup.folded() }
    }

    /// What the key of every match starts with.
    pub(crate) fn stem(&self) -> Vec<u8> {
        use {Direction::*, Lookup::*};
        let text = match (&self.folded, self.direction) {
            (Exact(text), _)
            | (Prefix(text) | Ends { prefix: text, .. }, Forward)
            | (Suffix(text) | Ends { suffix: text, .. }, Reverse) => text,
            _ => "",
        };
        let mut stem = Vec::with_capacity(text.len() + 2);
        self.direction.write_stem(text, &mut stem);
        if matches!(self.folded, Exact(_)) {
            stem.push(END);
        }
        stem
    }

    /// Whether the keyword of a key that starts with the stem is a match.
    pub(crate) fn accepts(&self, key: &[u8], keyword: &str) -> bool {
        // A forward key spells out the fold, unless a character had to be escaped.
        let spelled = &key[1..key.len() - keyword.len() - 1];
        match (self.direction, str::from_utf8(spelled)) {
            (Direction::Forward, Ok(folded)) => self.folded.matches_folded(folded),
            _ => self.folded.matches_folded(&fold(keyword)),
        }
    }
}
