//! The arithmetic of DART as published: a tree of fixed height over `k` characters.

use std::ops::Range;

/// Where the poster and its authors' code (`hpc-io/pdc`) disagree, which to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formula {
    /// The alternative leaf lies half a turn of the root regions on, at an offset from the base.
    Poster,
    /// The base is added once more, and the minor offset is subtracted.
    Code,
}

/// The virtual leaves of DART for a number of nodes. A character is a byte modulo `k`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tree {
    k: u64,
    nodes: u64,
    height: usize,
    leaves: u64,
    formula: Formula,
}

impl Tree {
    /// The lowest tree over `characters` (2 to 256) with that many leaves for each of `nodes`.
    pub fn new(characters: u16, nodes: usize, formula: Formula) -> Self {
        let (k, nodes) = (u64::from(characters.clamp(2, 256)), nodes.max(1) as u64);
        let height = (nodes - 1).checked_ilog(k).map_or(1, |log| log + 2);
        Self { k, nodes, height: height as usize, leaves: k.pow(height), formula }
    }

    /// `ceil(log_k nodes) + 1`: how many characters choose the base leaf.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The first characters read as a number. A short keyword repeats its last one.
    pub fn base(&self, keyword: &[u8]) -> u64 {
        let last = keyword.len().saturating_sub(1);
        (0..self.height).fold(0, |leaf, at| leaf * self.k + self.character(keyword, at.min(last)))
    }

    /// The second choice, in another root region. It depends on one character more than the base.
    pub fn alternative(&self, keyword: &[u8]) -> u64 {
        let base = self.base(keyword);
        if self.height == 1 {
            return base;
        }
        let end = keyword.len().min(self.height);
        let back = |by| end.checked_sub(by).map_or(0, |at| self.character(keyword, at));
        let (x, y, z) = (back(2), back(1), self.character(keyword, self.height));
        let major = base + (x + y + z) % self.k * (self.region() / self.k);
        let minor = z.abs_diff(x + y);
        let start = self.far_region(keyword);
        match self.formula {
            Formula::Poster => start + (major + minor % self.k) % self.region(),
            // The authors' subtraction is on unsigned 64-bit numbers, and wraps.
            Formula::Code => {
                (base + start + major.wrapping_sub(minor) % self.region()) % self.leaves
            }
        }
    }

    /// The leaf of a copy, counted from 0: the same place in a later root region.
    pub fn replica(&self, leaf: u64, copy: usize) -> u64 {
        (leaf + copy as u64 % self.k * self.region()) % self.leaves
    }

    /// The node of a leaf. Each takes a block of leaves, and the remainder wraps round.
    pub fn node(&self, leaf: u64) -> usize {
        (leaf / self.block() % self.nodes) as usize
    }

    /// The nodes, in order, that hold one `copy` of every keyword that can start with `prefix`.
    ///
    /// The authors' code asks only the base's side for a prefix no longer than the height, and
    /// so misses the keywords that went to their alternative. This covers both.
    pub fn nodes_under(&self, prefix: &[u8], copy: usize) -> Vec<usize> {
        let open = (self.height + 1).saturating_sub(prefix.len());
        let mut nodes = Vec::new();
        if prefix.is_empty() {
            nodes.extend(0..self.nodes as usize);
        } else if open <= 2 {
            self.add_completions(&mut prefix.to_vec(), copy, &mut nodes);
        } else {
            for leaves in self.spans(prefix) {
                self.add_span(leaves, copy, &mut nodes);
            }
        }
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// Adds the nodes of `keyword`, and of its continuations as far as the leaves depend on them.
    fn add_completions(&self, keyword: &mut Vec<u8>, copy: usize, nodes: &mut Vec<usize>) {
        let leaves = [self.base(keyword), self.alternative(keyword)];
        nodes.extend(leaves.map(|leaf| self.node(self.replica(leaf, copy))));
        if keyword.len() <= self.height {
            for character in 0..self.k {
                keyword.push(character as u8);
                self.add_completions(keyword, copy, nodes);
                keyword.pop();
            }
        }
    }

    /// Bounds on the bases and the alternatives under a prefix so short that the offset of the
    /// alternative can be anything. They may run past the last leaf, and wrap round.
    fn spans(&self, prefix: &[u8]) -> [Range<u64>; 2] {
        let width = self.k.pow((self.height - prefix.len()) as u32);
        let first = self.base(prefix) / width * width;
        let far = self.far_region(prefix);
        let alternatives = match self.formula {
            Formula::Poster => far..far + self.region(),
            Formula::Code => first + far..first + far + width + self.region() - 1,
        };
        [first..first + width, alternatives]
    }

    fn add_span(&self, mut leaves: Range<u64>, copy: usize, nodes: &mut Vec<usize>) {
        while !leaves.is_empty() {
            let leaf = self.replica(leaves.start, copy);
            nodes.push(self.node(leaf));
            leaves.start += (self.block() - leaf % self.block()).min(self.leaves - leaf);
        }
    }

    fn character(&self, keyword: &[u8], at: usize) -> u64 {
        keyword.get(at).map_or(0, |&byte| u64::from(byte) % self.k)
    }

    /// The leaves under one first character.
    fn region(&self) -> u64 {
        self.leaves / self.k
    }

    fn block(&self) -> u64 {
        self.leaves / self.nodes
    }

    /// The first leaf of the root region half a turn from the keyword's own.
    fn far_region(&self, keyword: &[u8]) -> u64 {
        let half = match self.formula {
            Formula::Poster => self.k.div_ceil(2),
            Formula::Code => self.k / 2,
        };
        (self.character(keyword, 0) + half) % self.k * self.region()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_height_follows_the_nodes() {
        let height = |nodes| Tree::new(27, nodes, Formula::Code).height();
        assert_eq!([1, 2, 27, 28, 729, 730].map(height), [1, 2, 2, 3, 3, 4]);
    }

    #[test]
    fn leaves_worked_out_from_the_formulas() {
        // With k = 10 the characters of "abcd" are 7, 8, 9 and 0, so w1 = 7 and w2 = 17.
        let [poster, code] = [Formula::Poster, Formula::Code].map(|f| Tree::new(10, 50, f));
        assert_eq!(code.base(b"abcd"), 789);
        assert_eq!(code.base(b"ab"), 788);
        assert_eq!(poster.alternative(b"abcd"), 200 + (789 + 70 + 7) % 100);
        assert_eq!(code.alternative(b"abcd"), (789 + 200 + (789 + 70 - 17) % 100) % 1000);
        assert_eq!([0, 1, 3].map(|copy| code.node(code.replica(789, copy))), [39, 44, 4]);
    }

    /// Every keyword over a small alphabet, under each of its prefixes.
    #[test]
    fn a_prefix_reaches_both_leaves_of_all_its_keywords() {
        let shapes = [(2, 9), (3, 1), (3, 7), (3, 28), (4, 17), (5, 26)];
        for ((k, nodes), formula) in
            shapes.into_iter().flat_map(|s| [(s, Formula::Code), (s, Formula::Poster)])
        {
            let tree = Tree::new(k, nodes, formula);
            let mut pending = vec![(Vec::new(), Vec::from_iter(0..nodes))];
            while let Some((keyword, mut reached)) = pending.pop() {
                let under = tree.nodes_under(&keyword, 1);
                reached.retain(|node| under.contains(node));
                for leaf in [tree.base(&keyword), tree.alternative(&keyword)] {
                    let node = tree.node(tree.replica(leaf, 1));
                    assert!(reached.contains(&node), "{tree:?} {keyword:?}");
                }
                if keyword.len() <= tree.height() {
                    let longer = |c| ([&keyword[..], &[c]].concat(), reached.clone());
                    pending.extend((0..k as u8).map(longer));
                }
            }
        }
    }
}
