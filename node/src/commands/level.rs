//! The levels of the keys that `--only` and `--except` name.

use sirenia_corpus::cql::{self, Field};
use sirenia_corpus::{Result, lower_case, nfc};

use crate::Pinned;

/// One level of a list's keys.
pub struct Level {
    /// Its attribute or text type.
    pub name: String,
    /// Whether its values are in lower case, so that the user's must be.
    lower: bool,
}

impl Level {
    fn named(name: &str) -> Self {
        Self { name: name.into(), lower: matches!(name, "lc" | "lemma_lc") }
    }

    /// The levels of a list of these attributes, or with none of `lc`.
    pub fn of_attributes(names: &[String]) -> Vec<Self> {
        if names.is_empty() {
            return vec![Self::named("lc")];
        }
        names.iter().map(|name| Self::named(name)).collect()
    }

    /// A value as the list would have it.
    pub fn value(&self, typed: &str) -> String {
        if self.lower { lower_case(&nfc(typed)) } else { nfc(typed).into_owned() }
    }

    pub(super) fn of_criteria(criteria: Option<&str>, corpus: &Pinned) -> Result<Vec<Self>> {
        let Some(criteria) = criteria else { return Ok(Self::of_attributes(&[])) };
        let level = |criterion: cql::Level| {
            let level = match &criterion.field {
                Field::Token(name) => Self::named(name),
                Field::Structure(structure, name) => Self::named(&format!("{structure}.{name}")),
                Field::Position(_) => Self::named("position"),
            };
            Self { lower: level.lower || criterion.lower, ..level }
        };
        Ok(cql::criteria(criteria, &corpus.engine().corpus.shape)?.into_iter().map(level).collect())
    }
}
