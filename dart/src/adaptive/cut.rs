//! Cutting the trie of keys into leaves of about equal weight.

use std::marker::PhantomData;
use std::ops::Range;

use serde::Serialize;

use super::leaf::{Leaf, Writer};
use super::table::{LeafInfo, LeafTable};
use crate::key::{self, Direction};
use crate::{Error, fold};

/// A tree is cut for this many leaves a node, which is enough to even out their load.
pub const LEAVES_PER_NODE: usize = 8;
/// Leaves are not made smaller than this, however few the keys.
const LEAST_CAPACITY: usize = 64;

/// A key at `start..middle` of the arena, and its encoded value at `middle..end`.
#[derive(Clone, Copy, Debug)]
struct Slot {
    start: usize,
    middle: usize,
    end: usize,
}

impl Slot {
    fn key(self, arena: &[u8]) -> &[u8] {
        &arena[self.start..self.middle]
    }
}

/// Gathers keywords with their values, and cuts them into leaves.
///
/// The leaves depend on the keywords, the values and the number of nodes, and not on the order of
/// the calls. Any string is a keyword, the empty one and those with U+0000 included.
#[derive(Clone, Debug)]
pub struct Cutter<V> {
    arena: Vec<u8>,
    slots: Vec<Slot>,
    value: PhantomData<fn(V)>,
}

impl<V> Default for Cutter<V> {
    fn default() -> Self {
        Self { arena: Vec::new(), slots: Vec::new(), value: PhantomData }
    }
}

impl<V: Serialize> Cutter<V> {
    /// A cutter with no keywords.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a keyword. The value must always serialise to the same bytes, as a hash map does not.
    pub fn push(&mut self, keyword: &str, value: &V) -> Result<(), Error> {
        let folded = fold(keyword);
        for direction in Direction::BOTH {
            let start = self.arena.len();
            direction.write_key(&folded, keyword, &mut self.arena);
            let middle = self.arena.len();
            postcard::to_io(value, &mut self.arena)?;
            self.slots.push(Slot { start, middle, end: self.arena.len() });
        }
        Ok(())
    }

    /// The table and its leaves, in the table's order, for a mesh of `nodes`.
    ///
    /// `scope` tells this index from the others on the same peers (a corpus id followed by an
    /// attribute, say), so that their leaves are placed independently.
    pub fn cut(&mut self, scope: &[u8], nodes: usize) -> Result<(LeafTable, Vec<Leaf<V>>), Error> {
        self.sort()?;
        let target = nodes.max(1).saturating_mul(LEAVES_PER_NODE);
        let capacity = self.slots.len().div_ceil(target).max(LEAST_CAPACITY);
        let mut infos = Vec::new();
        let mut leaves = Vec::new();
        for range in self.leaf_ranges(capacity) {
            let separator = self.separator(range.start);
            let leaf = self.encode(range)?;
            infos.push(LeafInfo { separator, keys: leaf.keys() as u64, hash: leaf.hash() });
            leaves.push(leaf);
        }
        Ok((LeafTable::new(scope, target as u64, infos)?, leaves))
    }

    fn key(&self, index: usize) -> &[u8] {
        self.slots[index].key(&self.arena)
    }

    fn sort(&mut self) -> Result<(), Error> {
        let arena = &self.arena;
        self.slots.sort_unstable_by_key(|slot| slot.key(arena));
        match (1..self.slots.len()).find(|&index| self.key(index - 1) == self.key(index)) {
            Some(index) => {
                let keyword = key::keyword(self.key(index)).unwrap_or_default();
                Err(Error::DuplicateKeyword(keyword.to_owned()))
            }
            None => Ok(()),
        }
    }

    /// Walks the trie in order, and packs the largest subtrees that fit into leaves. So keys with
    /// a common prefix are parted only if they are more than `capacity`.
    fn leaf_ranges(&self, capacity: usize) -> Vec<Range<usize>> {
        let mut leaves: Vec<Range<usize>> = Vec::new();
        let mut pending = Vec::new();
        pending.push(0..self.slots.len());
        while let Some(subtree) = pending.pop() {
            match leaves.last_mut() {
                _ if subtree.len() > capacity => {
                    pending.extend(self.children(subtree).into_iter().rev());
                }
                Some(leaf) if leaf.len() + subtree.len() <= capacity => leaf.end = subtree.end,
                _ => leaves.push(subtree),
            }
        }
        leaves
    }

    /// Divides two or more keys by the first byte in which they are not all alike.
    fn children(&self, mut keys: Range<usize>) -> Vec<Range<usize>> {
        let depth = key::shared_len(self.key(keys.start), self.key(keys.end - 1));
        let mut children = Vec::new();
        while !keys.is_empty() {
            let byte = self.key(keys.start).get(depth);
            let alike = self.slots[keys.clone()]
                .partition_point(|slot| slot.key(&self.arena).get(depth) == byte);
            children.push(keys.start..keys.start + alike);
            keys.start += alike;
        }
        children
    }

    /// The shortest prefix of the key at `first` that sorts after the previous key.
    fn separator(&self, first: usize) -> Vec<u8> {
        let Some(previous) = first.checked_sub(1) else { return Vec::new() };
        let key = self.key(first);
        key[..=key::shared_len(self.key(previous), key)].to_vec()
    }

    fn encode(&self, keys: Range<usize>) -> Result<Leaf<V>, Error> {
        let mut writer = Writer::new()?;
        for slot in &self.slots[keys] {
            writer.push(slot.key(&self.arena), &self.arena[slot.middle..slot.end])?;
        }
        Ok(writer.finish())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Lookup;

    fn cut(keywords: &[String]) -> Result<(LeafTable, Vec<Leaf<()>>), Error> {
        let mut cutter = Cutter::new();
        keywords.iter().try_for_each(|keyword| cutter.push(keyword, &()))?;
        cutter.cut(b"test", 4)
    }

    fn squares() -> Vec<String> {
        (0..3000_u32).map(|n| (n * n).to_string()).collect()
    }

    #[test]
    fn a_prefix_that_fits_a_leaf_lies_in_one() {
        let keywords = squares();
        let (table, leaves) = cut(&keywords).unwrap();
        let capacity = 6000_usize.div_ceil(32);
        assert!(leaves.iter().all(|leaf| leaf.keys() <= capacity));
        for prefix in (0..300).map(|n| n.to_string()) {
            let matches = keywords.iter().filter(|keyword| keyword.starts_with(&prefix)).count();
            let route = table.route(&Lookup::Prefix(prefix.clone())).unwrap();
            assert_eq!(route.leaves.len() == 1, matches <= capacity, "{prefix}");
            let search = |leaf: &Leaf<()>| leaf.search(&route.probe, |_| true).unwrap().len();
            assert_eq!(leaves[route.leaves.clone()].iter().map(search).sum::<usize>(), matches);
        }
    }

    #[test]
    fn the_order_of_the_keywords_does_not_matter() {
        let mut keywords = squares();
        let first = cut(&keywords).unwrap().0;
        keywords.reverse();
        assert_eq!(cut(&keywords).unwrap().0.hash(), first.hash());
    }

    #[test]
    fn no_keywords_make_one_empty_leaf() {
        let (table, leaves) = cut(&[]).unwrap();
        let route = table.route(&Lookup::Suffix("a".into())).unwrap();
        assert_eq!(route.leaves, 0..1);
        assert_eq!(leaves[0].search(&route.probe, |_| true).unwrap(), []);
    }

    #[test]
    fn a_repeated_keyword_is_refused() {
        let error = cut(&["a".into(), "A".into(), "a".into()]).unwrap_err();
        assert_eq!(error, Error::DuplicateKeyword("a".into()));
    }
}
