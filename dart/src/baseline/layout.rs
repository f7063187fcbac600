//! Where the baselines put a key, and whom they ask for it.

use super::{Formula, Tree};
use crate::Probe;
use crate::adaptive::seed;
use crate::key::Direction;

/// How a [`Baseline`](super::Baseline) places keys on its members, which it numbers in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// DART as published: the lighter of two virtual leaves of a [`Tree`].
    Dart {
        /// `k`: 27 in the authors' code, 128 on the poster.
        characters: u16,
        /// Which arithmetic.
        formula: Formula,
    },
    /// The hash of the whole keyword, modulo the members. Copies go to the next members.
    Hash,
    /// Likewise by the first letter, or by the last for the reversed key.
    Initial,
}

/// A rule for a number of nodes. A key lies in a *slot*: a virtual leaf, or the first of its nodes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    rule: Rule,
    tree: Option<Tree>,
    nodes: usize,
    copies: usize,
}

impl Layout {
    pub(super) fn new(rule: Rule, nodes: usize, copies: usize) -> Self {
        let tree = match rule {
            Rule::Dart { characters, formula } => Some(Tree::new(characters, nodes, formula)),
            Rule::Hash | Rule::Initial => None,
        };
        Self { rule, tree, nodes, copies }
    }

    /// The same rule for another number of nodes, unless that is none.
    pub(super) fn resized(&self, nodes: usize) -> Option<Self> {
        (nodes > 0).then(|| Self::new(self.rule, nodes, self.copies))
    }

    /// The two slots that a key may lie in. They are equal where a rule leaves no choice.
    pub(super) fn slots(&self, direction: Direction, folded: &str) -> [u64; 2] {
        let hashed = |text: &str| [seed(&[text.as_bytes()]) % self.nodes as u64; 2];
        if self.rule == Rule::Hash {
            return hashed(folded);
        }
        let text = direction.read(folded);
        match &self.tree {
            Some(tree) => [tree.base(text.as_bytes()), tree.alternative(text.as_bytes())],
            None => hashed(&text[..text.ceil_char_boundary(1)]),
        }
    }

    /// The node with the copy of a slot whose `turn` it is.
    pub(super) fn node(&self, slot: u64, turn: usize) -> usize {
        let copy = turn % self.copies;
        match &self.tree {
            Some(tree) => tree.node(tree.replica(slot, copy)),
            None => (slot as usize + copy) % self.nodes,
        }
    }

    /// The nodes of a slot. Copies that fall on one node are one.
    pub(super) fn holders(&self, slot: u64) -> impl Iterator<Item = usize> {
        (0..self.copies).filter_map(move |copy| {
            let node = self.node(slot, copy);
            (0..copy).all(|earlier| self.node(slot, earlier) != node).then_some(node)
        })
    }

    /// The nodes that a probe is sent to, each once.
    pub(super) fn route(&self, probe: &Probe, turn: usize) -> Vec<usize> {
        let (direction, affix) = (probe.direction(), probe.affix());
        if probe.is_exact() || self.rule == Rule::Initial && !affix.is_empty() {
            let mut nodes = self.slots(direction, affix).map(|slot| self.node(slot, turn)).to_vec();
            nodes.dedup();
            return nodes;
        }
        match &self.tree {
            Some(tree) => tree.nodes_under(direction.read(affix).as_bytes(), turn % self.copies),
            None => (0..self.nodes).collect(),
        }
    }
}
