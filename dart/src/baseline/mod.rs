//! The schemes that the adaptive tree is compared with. They place single keys, and change in place.

mod layout;
mod tree;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use layout::Layout;
pub use layout::Rule;
pub use tree::{Formula, Tree};

use crate::key::{self, Direction};
use crate::scheme::indices;
use crate::{Error, Found, Lookup, Member, Probe, Scheme, Visit, fold};

/// DART as published, or one of the two kinds of hashing, as its [`Rule`] says.
#[derive(Clone, Debug)]
pub struct Baseline<V> {
    members: Vec<Member>,
    layout: Layout,
    /// Every key with its slot and value. A node's share is the keys of the slots that it holds.
    keys: BTreeMap<Key, (u64, V)>,
    loads: Vec<u64>,
    /// The layout that the asker believes in, if it knows of any peer.
    view: Option<Layout>,
    /// The index among the members of each peer of the view.
    reached: Vec<Option<usize>>,
}

impl<V> Baseline<V> {
    /// An empty index.
    ///
    /// # Panics
    /// If there are no members, or `copies` is 0.
    pub fn new(rule: Rule, members: &[Member], copies: usize) -> Self {
        assert!(!members.is_empty() && copies > 0, "an index needs a peer and a copy");
        let layout = Layout::new(rule, members.len(), copies);
        Self {
            members: members.to_vec(),
            layout,
            keys: BTreeMap::new(),
            loads: vec![0; members.len()],
            view: Some(layout),
            reached: indices(members, members),
        }
    }

    /// Both keys of a keyword, each with the slots that it may lie in.
    fn keys_of(&self, keyword: &str) -> [(Key, [u64; 2]); 2] {
        let folded = fold(keyword);
        Direction::BOTH.map(|direction| {
            let mut key = Vec::with_capacity(folded.len() + keyword.len() + 2);
            direction.write_key(&folded, keyword, &mut key);
            (headed(key), self.layout.slots(direction, &folded))
        })
    }

    /// One message to each node that holds any of `slots`.
    fn messages(&self, slots: impl IntoIterator<Item = u64>) -> Vec<usize> {
        distinct(slots.into_iter().flat_map(|slot| self.layout.holders(slot)).collect())
    }

    /// The probe, and the members that it is sent to, in order.
    fn plan(&self, lookup: &Lookup, turn: usize) -> (Probe, Vec<usize>) {
        let route = |probe: &Probe| self.view.map_or(Vec::new(), |view| view.route(probe, turn));
        let (probe, nodes) = Probe::cheapest(lookup, route, Vec::len);
        (probe, distinct(nodes.into_iter().filter_map(|node| self.reached[node]).collect()))
    }
}

/// A key after its first eight bytes as a number. It sorts as the key does, and most comparisons
/// follow no pointer.
type Key = (u64, Vec<u8>);

fn headed(key: Vec<u8>) -> Key {
    (u64::from_be_bytes(std::array::from_fn(|at| key.get(at).copied().unwrap_or(0))), key)
}

fn distinct(mut nodes: Vec<usize>) -> Vec<usize> {
    nodes.sort_unstable();
    nodes.dedup();
    nodes
}

impl<V: Clone> Scheme<V> for Baseline<V> {
    /// Where a key has two slots, their nodes are first asked for their loads and whether they
    /// have it. A new key goes to the lighter one, and to the first on a tie.
    fn insert(&mut self, keyword: &str, value: V) -> Vec<usize> {
        let mut polled = Vec::new();
        let chosen = self.keys_of(keyword).map(|(key, slots)| {
            let nodes = slots.map(|slot| self.layout.node(slot, 0));
            if nodes[0] != nodes[1] {
                polled.extend(nodes);
            }
            match self.keys.entry(key) {
                Entry::Occupied(mut entry) => {
                    entry.get_mut().1 = value.clone();
                    entry.get().0
                }
                Entry::Vacant(entry) => {
                    let slot = slots[usize::from(self.loads[nodes[1]] < self.loads[nodes[0]])];
                    self.layout.holders(slot).for_each(|node| self.loads[node] += 1);
                    entry.insert((slot, value.clone())).0
                }
            }
        });
        [distinct(polled), self.messages(chosen)].concat()
    }

    fn update(&mut self, keyword: &str, value: V) -> Vec<usize> {
        let keys = self.keys_of(keyword);
        for (key, _) in &keys {
            if let Some((_, old)) = self.keys.get_mut(key) {
                *old = value.clone();
            }
        }
        self.messages(keys.into_iter().flat_map(|(_, slots)| slots))
    }

    fn delete(&mut self, keyword: &str) -> Vec<usize> {
        let keys = self.keys_of(keyword);
        for (key, _) in &keys {
            if let Some((slot, _)) = self.keys.remove(key) {
                self.layout.holders(slot).for_each(|node| self.loads[node] -= 1);
            }
        }
        self.messages(keys.into_iter().flat_map(|(_, slots)| slots))
    }

    fn commit(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn route(&self, lookup: &Lookup, turn: usize) -> Result<Vec<usize>, Error> {
        Ok(self.plan(lookup, turn).1)
    }

    /// Of the asked nodes that hold a key, one answers for it: by choice the one whose turn it is.
    fn look_up(&self, lookup: &Lookup, turn: usize) -> Result<Found<V>, Error> {
        let (probe, asked) = self.plan(lookup, turn);
        let mut visits: Vec<_> = asked.iter().copied().map(Visit::idle).collect();
        let mut keywords = Vec::new();
        let stem = probe.stem();
        let under = self
            .keys
            .range(headed(stem.clone())..)
            .take_while(|((_, key), _)| key.starts_with(&stem));
        for ((_, key), &(slot, ref value)) in under {
            let holders =
                [self.layout.node(slot, turn)].into_iter().chain(self.layout.holders(slot));
            let visit = holders.filter_map(|node| asked.binary_search(&node).ok()).next();
            let Some((visit, keyword)) = visit.zip(key::keyword(key)) else { continue };
            visits[visit].tested += 1;
            if probe.accepts(key, keyword) {
                visits[visit].returned += 1;
                keywords.push((keyword.to_owned(), value.clone()));
            }
        }
        Ok(Found { keywords, visits, retried: false, incomplete: false })
    }

    fn loads(&self) -> Vec<u64> {
        self.loads.clone()
    }

    /// A best case: a key with two slots takes the one that moves less, whatever the loads.
    fn copies_moved(&self, members: &[Member]) -> u64 {
        let Some(next) = self.layout.resized(members.len()) else { return 0 };
        let was = indices(members, &self.members);
        let moved = self.keys.iter().filter_map(|((_, key), &(slot, _))| {
            let has = |node| self.layout.holders(slot).any(|holder| was[node] == Some(holder));
            let slots = next.slots(key::direction(key)?, &fold(key::keyword(key)?));
            slots.into_iter().map(|slot| next.holders(slot).filter(|&n| !has(n)).count()).min()
        });
        moved.sum::<usize>() as u64
    }

    fn set_view(&mut self, view: &[Member]) {
        self.view = self.layout.resized(view.len());
        self.reached = indices(view, &self.members);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dart(nodes: u8) -> Baseline<()> {
        let members: Vec<_> = (0..nodes).map(|id| vec![id]).collect();
        Baseline::new(Rule::Dart { characters: 27, formula: Formula::Code }, &members, 3)
    }

    #[test]
    fn keywords_with_one_start_share_two_leaves_evenly() {
        let mut index = dart(200);
        let keywords: Vec<_> = (0..100).map(|n| format!("confusion{n}fish")).collect();
        keywords.iter().for_each(|keyword| drop(index.insert(keyword, ())));
        let found = index.look_up(&Lookup::Prefix("confus".into()), 0).unwrap();
        assert_eq!(found.visits.iter().map(|visit| visit.returned).collect::<Vec<_>>(), [50, 50]);
        keywords.iter().for_each(|keyword| drop(index.delete(keyword)));
        assert_eq!(index.loads(), [0; 200]);
    }

    #[test]
    fn replicas_are_read_in_turn() {
        let index = dart(200);
        let route = |turn| index.route(&Lookup::Exact("confusion".into()), turn).unwrap();
        assert_eq!(distinct((0..3).flat_map(route).collect()).len(), 6);
        assert_eq!(route(3), route(0));
    }
}
