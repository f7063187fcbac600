//! The requesting peer's side of a question.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::question::{Question, Selection};
use crate::{Answer, Budget, Corpus, Error, Holders, Lookup, Part, PartId, PartRef, Reply, Result};

/// Asks questions of one version of a corpus.
#[derive(Clone, Copy)]
pub struct Engine<'a> {
    /// The version.
    pub corpus: &'a Corpus,
    /// Where its parts and leaves are.
    pub holders: &'a dyn Holders,
    /// The limits of the merging done here.
    pub budget: &'a Budget,
}

/// How a query would be answered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    /// The query as CQL.
    pub cql: String,
    /// The look-ups that were put to the leaves.
    pub lookups: Vec<Lookup>,
    /// The parts that would be asked, each with its plan, a line a step.
    pub asked: Vec<(PartRef, Vec<String>)>,
    /// The parts where the leaves show that nothing can match.
    pub skipped: Vec<PartRef>,
}

fn unwritten<T>() -> Result<T> {
    Err(Error::Usage("the engine does not answer this yet".into()))
}

impl<'a> Engine<'a> {
    /// Answers a question.
    pub fn ask(self, _question: &Question) -> Result<Answer<'a>> {
        unwritten()
    }

    /// Answers a question about keywords, with another corpus as the reference.
    pub fn compare(self, _question: &Question, _reference: Engine<'a>) -> Result<Answer<'a>> {
        unwritten()
    }

    /// Checks that a selection could be asked, without asking it.
    pub fn check(self, _selection: &Selection) -> Result<()> {
        unwritten()
    }

    /// Plans a query without running it.
    pub fn explain(self, _selection: &Selection) -> Result<Explanation> {
        unwritten()
    }

    /// Every keyword of a column in the distinct `parts`, in byte order, each with its
    /// (index into `parts`, tokens) pairs. This is what leaves are cut from.
    pub fn keywords(self, _column: &str, _parts: &[PartId]) -> Result<KeywordStream<'a>> {
        unwritten()
    }
}

/// Keywords with their counts in each part.
pub type KeywordStream<'a> = Box<dyn Iterator<Item = Result<(String, Vec<(u32, u64)>)>> + 'a>;

/// One stateless step of a question, which any holder of a part can answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Round {}

/// Answers a round on parts that are held here. Nothing is done until the reply is read; the work
/// then runs on the current rayon pool, and no thread waits while the reply lies unread.
pub fn serve(_round: Arc<Round>, _parts: Vec<(PartRef, Arc<Part>)>, _budget: Budget) -> Reply {
    Box::new(std::iter::once(unwritten()))
}
