//! Criteria, places and bounds: which tokens around a hit make a key, a context or a window.

use serde::{Deserialize, Serialize};

/// What a value is read from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Field {
    /// An attribute of tokens: `lemma`.
    Token(String),
    /// A structure and one of its attributes, a text type: `doc.year`.
    Structure(String, String),
    /// Which of so many equal stretches of the corpus the token lies in: `position/100`.
    Position(u32),
}

/// The token that a place counts from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Anchor {
    /// The hit's first token.
    First,
    /// The hit's last token.
    Last,
    /// The token with this label, as written in the query.
    Label(String),
}

/// One token, relative to a hit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// Where to count from.
    pub anchor: Anchor,
    /// How many tokens later.
    pub offset: i32,
}

/// One criterion: `word/i 1>0~3>0`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Level {
    /// What is read.
    pub field: Field,
    /// `/i`.
    pub lower: bool,
    /// `/r`.
    pub reverse: bool,
    /// The first token read.
    pub from: Place,
    /// The last; the same as `from` for a single place.
    pub to: Place,
}

/// One end of a context or of a filter's window.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Bound {
    /// The last token that is still inside.
    Token(Place),
    /// `40#`: whole tokens outwards, up to so many characters.
    Characters(u32),
    /// `-1:s`, `2:s`: the start (below 0) or end (above 0) of the nth structure outwards. Never 0.
    Structure(String, i32),
}
