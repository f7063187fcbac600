//! Tests on one value, and what they tell a sorted lexicon about where to look.

use serde::{Deserialize, Serialize};

use crate::Result;

/// A test on one value, as it travels between peers. Its text is in NFC.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PatternSpec {
    /// A regular expression that must match the whole value; `.` matches any character.
    Regex {
        /// The expression, in PCRE's spelling.
        text: String,
        /// `%c`.
        ignore_case: bool,
        /// `%d`.
        ignore_diacritics: bool,
    },
    /// Any of these values, which are sorted and distinct.
    OneOf(Vec<String>),
    /// `<=`, with runs of digits compared as numbers. The empty value never passes.
    AtMost(String),
    /// `>=`, likewise.
    AtLeast(String),
}

/// Byte strings, one of which every matching value starts with (or ends with).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Affixes {
    /// Sorted, never empty strings, and none is an affix of another. Each is whole characters.
    pub affixes: Vec<String>,
    /// Whether every value with one of them matches, so that the pattern need not be run.
    pub sufficient: bool,
}

/// What is known of the matching values without looking at any.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Narrowing {
    /// Every value matches.
    pub everything: bool,
    /// Exactly these values match. Sorted and distinct.
    pub values: Option<Vec<String>>,
    /// How they start.
    pub prefixes: Option<Affixes>,
    /// How they end.
    pub suffixes: Option<Affixes>,
    /// Strings, none empty, one of which every matching value holds somewhere.
    pub infixes: Option<Vec<String>>,
}

/// A compiled [`PatternSpec`]. A clone is cheap and has scratch space of its own, so each thread
/// should use one.
#[derive(Clone, Debug)]
pub struct Pattern {
    spec: PatternSpec,
    narrowing: Narrowing,
}

impl Pattern {
    /// Compiles a pattern.
    pub fn new(spec: PatternSpec) -> Result<Self> {
        Ok(Self { spec, narrowing: Narrowing::default() })
    }

    /// What it was compiled from.
    pub fn spec(&self) -> &PatternSpec {
        &self.spec
    }

    /// Where matching values can lie.
    pub fn narrowing(&self) -> &Narrowing {
        &self.narrowing
    }

    /// Whether `value` matches. Fails if an expression backtracks too much on it.
    pub fn matches(&self, value: &str) -> Result<bool> {
        match &self.spec {
            PatternSpec::OneOf(values) => {
                Ok(values.binary_search_by(|known| known.as_str().cmp(value)).is_ok())
            }
            _ => Err(crate::Error::Usage("only literal patterns are supported".into())),
        }
    }
}
