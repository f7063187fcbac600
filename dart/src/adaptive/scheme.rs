//! The pieces of the adaptive tree, put together as a [`Scheme`].

use std::collections::HashMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Cutter, Leaf, LeafTable, Placement};
use crate::scheme::indices;
use crate::{Error, Found, Lookup, Member, Probe, Scheme, Visit};

/// The adaptive tree. Leaves are immutable, so [`Scheme::commit`] cuts them all anew.
#[derive(Debug)]
pub struct Adaptive<V> {
    scope: Vec<u8>,
    members: Vec<Member>,
    copies: usize,
    keywords: HashMap<String, V>,
    view: Vec<Member>,
    /// The index among the members of each peer of the view.
    reached: Vec<Option<usize>>,
    /// Absent before the first commit.
    cut: Option<Cut<V>>,
}

#[derive(Debug)]
struct Cut<V> {
    table: LeafTable,
    leaves: Vec<Leaf<V>>,
    /// Where the leaves are.
    placement: Placement,
    /// Where the asker believes that they are.
    believed: Placement,
}

impl<V: Serialize + DeserializeOwned> Adaptive<V> {
    /// An empty index. `scope` is that of [`Cutter::cut`].
    ///
    /// # Panics
    /// If there are no members, or `copies` is 0.
    pub fn new(scope: &[u8], members: &[Member], copies: usize) -> Self {
        assert!(!members.is_empty() && copies > 0, "an index needs a peer and a copy");
        Self {
            scope: scope.to_vec(),
            members: members.to_vec(),
            copies,
            keywords: HashMap::new(),
            view: members.to_vec(),
            reached: indices(members, members),
            cut: None,
        }
    }

    /// Sends one request to a peer of the view, and returns the leaves that it did not answer.
    fn ask(
        &self,
        cut: &Cut<V>,
        probe: &Probe,
        (peer, leaves): (usize, Vec<usize>),
        found: &mut Found<V>,
    ) -> Result<Vec<usize>, Error> {
        let Some(peer) = self.reached[peer] else { return Ok(leaves) };
        let (held, lacking): (Vec<_>, _) =
            leaves.into_iter().partition(|&leaf| cut.placement.holders(leaf).contains(&peer));
        let mut visit = Visit::idle(peer);
        for leaf in held {
            let (keywords, tested) = cut.leaves[leaf].scan(probe, |_| true)?;
            visit.tested += tested;
            visit.returned += keywords.len();
            found.keywords.extend(keywords);
        }
        found.visits.push(visit);
        Ok(lacking)
    }

    /// Tries the candidates of a leaf, but for the one that `failed`, until one answers.
    fn retry(
        &self,
        cut: &Cut<V>,
        probe: &Probe,
        (failed, leaf): (usize, usize),
        found: &mut Found<V>,
    ) -> Result<(), Error> {
        found.retried = true;
        for &peer in cut.believed.candidates(leaf) {
            if peer != failed && self.ask(cut, probe, (peer, vec![leaf]), found)?.is_empty() {
                return Ok(());
            }
        }
        found.incomplete = true;
        Ok(())
    }
}

impl<V: Serialize + DeserializeOwned> Scheme<V> for Adaptive<V> {
    fn insert(&mut self, keyword: &str, value: V) -> Vec<usize> {
        self.keywords.insert(keyword.to_owned(), value);
        Vec::new()
    }

    fn update(&mut self, keyword: &str, value: V) -> Vec<usize> {
        if let Some(old) = self.keywords.get_mut(keyword) {
            *old = value;
        }
        Vec::new()
    }

    fn delete(&mut self, keyword: &str) -> Vec<usize> {
        self.keywords.remove(keyword);
        Vec::new()
    }

    fn commit(&mut self) -> Result<(), Error> {
        let mut cutter = Cutter::new();
        self.keywords.iter().try_for_each(|(keyword, value)| cutter.push(keyword, value))?;
        let (table, leaves) = cutter.cut(&self.scope, self.members.len())?;
        let [placement, believed] =
            [&self.members, &self.view].map(|peers| Placement::new(&table, peers, self.copies));
        self.cut = Some(Cut { table, leaves, placement, believed });
        Ok(())
    }

    fn route(&self, lookup: &Lookup, turn: usize) -> Result<Vec<usize>, Error> {
        let Some(cut) = &self.cut else { return Ok(Vec::new()) };
        let requests = cut.believed.requests(cut.table.route(lookup)?.leaves, turn);
        Ok(requests.iter().filter_map(|request| self.reached[request.peer]).collect())
    }

    fn look_up(&self, lookup: &Lookup, turn: usize) -> Result<Found<V>, Error> {
        let mut found =
            Found { keywords: Vec::new(), visits: Vec::new(), retried: false, incomplete: false };
        let Some(cut) = &self.cut else { return Ok(found) };
        let route = cut.table.route(lookup)?;
        found.incomplete = self.view.is_empty();
        for request in cut.believed.requests(route.leaves, turn) {
            for leaf in self.ask(cut, &route.probe, (request.peer, request.leaves), &mut found)? {
                self.retry(cut, &route.probe, (request.peer, leaf), &mut found)?;
            }
        }
        Ok(found)
    }

    fn loads(&self) -> Vec<u64> {
        match &self.cut {
            Some(cut) => cut.placement.loads().to_vec(),
            None => vec![0; self.members.len()],
        }
    }

    /// The table stays as it was cut, as it does in a mesh that has not doubled or halved.
    fn copies_moved(&self, members: &[Member]) -> u64 {
        let Some(cut) = &self.cut else { return 0 };
        let next = Placement::new(&cut.table, members, self.copies);
        let was = indices(members, &self.members);
        let moved = cut.table.leaves().iter().enumerate().map(|(leaf, info)| {
            let holds = |peer: &usize| cut.placement.holders(leaf).contains(peer);
            let new = next.holders(leaf).iter().filter(|&&p| !was[p].as_ref().is_some_and(holds));
            info.keys * new.count() as u64
        });
        moved.sum()
    }

    fn set_view(&mut self, view: &[Member]) {
        self.view = view.to_vec();
        self.reached = indices(view, &self.members);
        if let Some(cut) = &mut self.cut {
            cut.believed = Placement::new(&cut.table, view, self.copies);
        }
    }
}
