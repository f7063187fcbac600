//! Questions to the keyword index.

use serde::{Deserialize, Serialize};

use crate::cql::{Pattern, PatternSpec};
use crate::{PartId, Result, lower_case};

/// The columns that have leaves.
pub const INDEXED: [&str; 2] = ["word", "lemma"];

/// A search for keywords.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lookup {
    /// One of [`INDEXED`].
    pub column: String,
    /// Whether the pattern is tried on the keyword's lower case.
    pub lower: bool,
    /// What decides whether a keyword matches.
    pub pattern: PatternSpec,
    /// Whether the keywords are wanted, or only the sum of their counts in each part.
    pub keywords: bool,
}

/// Where the matching keywords lie, up to letter case. Each list gives alternatives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Probes {
    /// They are among these.
    Exact(Vec<String>),
    /// They start with one of `prefixes` and end with one of `suffixes`. At least one is given.
    Ends {
        /// How they start, if that is known.
        prefixes: Option<Vec<String>>,
        /// How they end, if that is known.
        suffixes: Option<Vec<String>>,
    },
    /// They can lie in any leaf.
    Infix,
}

impl Probes {
    pub(crate) fn of(pattern: &Pattern) -> Self {
        let narrowing = pattern.narrowing();
        let [prefixes, suffixes] = [&narrowing.prefixes, &narrowing.suffixes]
            .map(|end| end.as_ref().map(|end| end.affixes.clone()));
        match &narrowing.values {
            Some(values) => Self::Exact(values.clone()),
            None if prefixes.is_none() && suffixes.is_none() => Self::Infix,
            None => Self::Ends { prefixes, suffixes },
        }
    }
}

/// A compiled [`Lookup`].
#[derive(Clone, Debug)]
pub struct KeywordTest {
    pattern: Pattern,
    lower: bool,
}

impl Lookup {
    /// Compiles the pattern.
    pub fn compile(&self) -> Result<KeywordTest> {
        Ok(KeywordTest { pattern: Pattern::new(self.pattern.clone())?, lower: self.lower })
    }
}

impl KeywordTest {
    /// Where to look.
    pub fn probes(&self) -> Probes {
        Probes::of(&self.pattern)
    }

    /// Whether a keyword, as it is stored, matches.
    pub fn matches(&self, keyword: &str) -> Result<bool> {
        if self.lower {
            self.pattern.matches(&lower_case(keyword))
        } else {
            self.pattern.matches(keyword)
        }
    }
}

/// What the leaves say. No keyword is counted twice.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Found {
    /// The parts that the leaves cover, which need not all be in the corpus any more.
    pub parts: Vec<PartId>,
    /// The matching keywords in any order, each with (index into `parts`, tokens) pairs. Where only
    /// sums were wanted, several may be added up under any name.
    pub entries: Vec<(String, Vec<(u32, u64)>)>,
}
