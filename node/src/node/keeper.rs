//! A node's small chores: staying in touch, passing news on, and clearing out parts.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use sirenia_corpus::Result;

use super::Running;
use crate::codec::Id;
use crate::mesh::Card;

/// The steps in a second.
const SECOND: u64 = 1000 / super::TICK.as_millis() as u64;
/// A larger mesh is greeted less often, so that a node sends about this many greetings a second.
const GREETINGS: u64 = 16;

pub(super) struct Keeper {
    node: Arc<Running>,
    steps: u64,
    announced: (Id, u64),
    remembered: Vec<Card>,
    swept: Option<Id>,
    requests: u64,
}

impl Keeper {
    pub fn new(node: Arc<Running>) -> Self {
        let (announced, remembered) = Default::default();
        Self { node, steps: 0, announced, remembered, swept: None, requests: 0 }
    }

    pub fn step(&mut self) -> Result<()> {
        self.steps += 1;
        let every = |seconds: u64| self.steps.is_multiple_of(seconds * SECOND);
        let Running { link, answers, state, .. } = &*self.node;
        let members = link.members();
        if every((members.len() as u64 / GREETINGS).max(2)) {
            members.iter().for_each(|member| link.greet_soon(member.peer_id));
        }
        if every(1) {
            link.visit_neighbours()?;
        }
        if every(10) {
            link.visit_known()?;
            let requests = answers.requests.load(Relaxed);
            if std::mem::replace(&mut self.requests, requests) != requests {
                state.put("requests", &requests);
            }
        }
        let digest = answers.folder.catalogue.read()?.digest;
        let news = (digest, answers.shelf.revision());
        if std::mem::replace(&mut self.announced, news) != news {
            link.hint();
        }
        if every(1)
            && self.swept != Some(digest)
            && let Some(lock) = answers.folder.try_lock()?
        {
            self.swept = answers.folder.sweep(&lock)?.then_some(digest);
        }
        if members != self.remembered {
            link.remember()?;
            self.remembered = members;
        }
        if every(1) {
            self.node.renew_run_file()?;
        }
        Ok(())
    }
}
