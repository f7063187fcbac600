//! The questions that a keyword index answers.

use serde::{Deserialize, Serialize};

use crate::fold;

/// Which keywords are wanted. Both sides are compared after [`fold`], so a caller who minds case
/// filters the answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Lookup {
    /// Keywords equal to the text.
    Exact(String),
    /// Keywords that start with the text. The empty prefix finds them all.
    Prefix(String),
    /// Keywords that end with the text.
    Suffix(String),
    /// Keywords that contain the text.
    Infix(String),
    /// Keywords with both ends fixed. The two may overlap in the keyword.
    Ends {
        /// How the keywords start.
        prefix: String,
        /// How they end.
        suffix: String,
    },
}

impl Lookup {
    /// Whether the look-up finds `keyword`.
    pub fn matches(&self, keyword: &str) -> bool {
        self.folded().matches_folded(&fold(keyword))
    }

    pub(crate) fn folded(&self) -> Self {
        match self {
            Self::Exact(text) => Self::Exact(fold(text)),
            Self::Prefix(text) => Self::Prefix(fold(text)),
            Self::Suffix(text) => Self::Suffix(fold(text)),
            Self::Infix(text) => Self::Infix(fold(text)),
            Self::Ends { prefix, suffix } => {
                Self::Ends { prefix: fold(prefix), suffix: fold(suffix) }
            }
        }
    }

    /// Like [`Self::matches`], when both the look-up and the keyword are folded already.
    pub(crate) fn matches_folded(&self, keyword: &str) -> bool {
        match self {
            Self::Exact(text) => keyword == text,
            Self::Prefix(text) => keyword.starts_with(text),
            Self::Suffix(text) => keyword.ends_with(text),
            Self::Infix(text) => keyword.contains(text),
            Self::Ends { prefix, suffix } => {
                keyword.starts_with(prefix) && keyword.ends_with(suffix)
            }
        }
    }
}
