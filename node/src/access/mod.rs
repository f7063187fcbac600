//! What a caller may see of a session. Every command and every HTTP route asks through this.

use sirenia_corpus::question::Question;
use sirenia_corpus::{Answer, Result};

use crate::{CorpusInfo, Event, Pinned, Session};

/// A session, as its owner or a public reader sees it.
pub struct Access {
    session: Session,
}

/// An answer within the caller's limits.
pub struct Limited<'a> {
    /// The head and the rows.
    pub answer: Answer<'a>,
    /// How the limits narrowed it, in words. The reply must pass these on.
    pub notes: Vec<String>,
}

impl From<Session> for Access {
    /// The owner's access, which has no limits.
    fn from(session: Session) -> Self {
        Self { session }
    }
}

impl Access {
    /// The whole session, for what only the owner may do: `to` says what.
    pub fn owner(&self, _to: &str) -> Result<&Session> {
        Ok(&self.session)
    }

    /// Pins `CORPUS` or `CORPUS@VERSION`. Questions about it go through [`ask`](Self::ask), never
    /// straight to its engine, which knows no limits.
    pub fn pin(&self, corpus: &str) -> Result<Pinned> {
        self.session.pin(corpus)
    }

    /// Answers a question. A `reference` is what keywords are compared with.
    pub fn ask<'a>(
        &self,
        focus: &'a Pinned,
        reference: Option<&'a Pinned>,
        question: &Question,
    ) -> Result<Limited<'a>> {
        let answer = match reference {
            Some(reference) => focus.engine().compare(question, reference.engine()),
            None => focus.engine().ask(question),
        }?;
        Ok(Limited { answer, notes: Vec::new() })
    }

    /// The corpora, by name.
    pub fn list(&self) -> Result<Vec<CorpusInfo>> {
        self.session.list()
    }

    /// Describes `CORPUS` or `CORPUS@VERSION`.
    pub fn info(&self, corpus: &str) -> Result<CorpusInfo> {
        self.session.info(corpus)
    }

    /// The records about a corpus, oldest first.
    pub fn history(&self, corpus: &str) -> Result<Vec<Event>> {
        self.session.history(corpus)
    }

    /// False if the folder belongs to a mesh and no other node has answered.
    pub fn synced(&self) -> Result<bool> {
        self.session.synced()
    }
}
