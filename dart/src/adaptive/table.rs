//! The leaf table, which every peer holds and which leads from a look-up to its leaves.

use std::ops::Range;

use serde::{Deserialize, Serialize, Serializer};

use super::{Digest, FORMAT, check_format};
use crate::key::Probe;
use crate::{Error, FOLD_VERSION, Lookup, fold};

/// More keys than this are refused, which keeps the sums in placement far from overflow.
const MOST_KEYS: u64 = 1 << 48;

/// One row of a [`LeafTable`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeafInfo {
    /// The leaf holds the keys from this one up to the next leaf's separator.
    pub separator: Vec<u8>,
    /// How many keys it holds.
    pub keys: u64,
    /// The hash of its blob.
    pub hash: Digest,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Stored {
    format: u32,
    fold_version: u32,
    scope: Vec<u8>,
    target: u64,
    leaves: Vec<LeafInfo>,
}

/// The leaves of one index, in key order. Deserialising checks it, so it may come from a peer.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Stored")]
pub struct LeafTable {
    stored: Stored,
    hash: Digest,
}

/// Where the answer to a look-up lies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    /// What to ask of each leaf.
    pub probe: Probe,
    /// The leaves, as indices into the table. The answer is whole once all have been searched.
    pub leaves: Range<usize>,
}

impl Serialize for LeafTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.stored.serialize(serializer)
    }
}

impl TryFrom<Stored> for LeafTable {
    type Error = Error;

    fn try_from(stored: Stored) -> Result<Self, Error> {
        check_format(stored.format)?;
        let leaves = &stored.leaves;
        if !leaves.first().is_some_and(|first| first.separator.is_empty()) {
            return Err(Error::DamagedTable("no leaf for the first keys"));
        }
        if !leaves.is_sorted_by(|a, b| a.separator < b.separator) {
            return Err(Error::DamagedTable("separators out of order"));
        }
        if leaves.iter().fold(0, |sum, leaf| leaf.keys.saturating_add(sum)) > MOST_KEYS {
            return Err(Error::DamagedTable("too many keys"));
        }
        Ok(Self { hash: Digest::of(&postcard::to_stdvec(&stored)?), stored })
    }
}

impl LeafTable {
    pub(super) fn new(scope: &[u8], target: u64, leaves: Vec<LeafInfo>) -> Result<Self, Error> {
        let scope = scope.to_vec();
        Stored { format: FORMAT, fold_version: FOLD_VERSION, scope, target, leaves }.try_into()
    }

    /// Names the table and, through their hashes, the content of its leaves.
    pub fn hash(&self) -> Digest {
        self.hash
    }

    /// The scope given to [`Cutter::cut`](crate::Cutter::cut).
    pub fn scope(&self) -> &[u8] {
        &self.stored.scope
    }

    /// T, the number of leaves aimed at: [`LEAVES_PER_NODE`](crate::LEAVES_PER_NODE) times the
    /// nodes that the table was cut for.
    pub fn target(&self) -> u64 {
        self.stored.target
    }

    /// The [`FOLD_VERSION`] of the release that cut the table.
    pub fn fold_version(&self) -> u32 {
        self.stored.fold_version
    }

    /// The leaves in key order. There is at least one.
    pub fn leaves(&self) -> &[LeafInfo] {
        &self.stored.leaves
    }

    /// The leaves that a look-up needs. With both ends fixed, it takes the end that needs fewer.
    /// Fails only if the table was cut under another fold version.
    pub fn route(&self, lookup: &Lookup) -> Result<Route, Error> {
        fold::check_version(self.fold_version())?;
        let (probe, leaves) =
            Probe::cheapest(lookup, |probe| self.leaves_under(&probe.stem()), Range::len);
        Ok(Route { probe, leaves })
    }

    fn leaves_under(&self, stem: &[u8]) -> Range<usize> {
        let leaves = self.leaves();
        let after = leaves.partition_point(|leaf| leaf.separator.as_slice() <= stem);
        let inside = leaves[after..].partition_point(|leaf| leaf.separator.starts_with(stem));
        after - 1..after + inside
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(separators: &[&str]) -> Result<LeafTable, Error> {
        let info = |separator: &&str| LeafInfo {
            separator: separator.as_bytes().to_vec(),
            keys: 1,
            hash: Digest::of(separator.as_bytes()),
        };
        LeafTable::new(b"test", 8, separators.iter().map(info).collect())
    }

    #[test]
    fn routes_to_the_leaves_that_can_match() {
        let table = table(&["", "Fc", "Fco", "Fcu", "Fd", "R", "Rs", "Rss"]).unwrap();
        let leaves = |lookup| table.route(&lookup).unwrap().leaves;
        let ends = |prefix: &str, suffix: &str| Lookup::Ends {
            prefix: prefix.into(),
            suffix: suffix.into(),
        };
        assert_eq!(leaves(Lookup::Exact("C".into())), 1..2);
        assert_eq!(leaves(Lookup::Prefix("C".into())), 1..4);
        assert_eq!(leaves(Lookup::Suffix("s".into())), 6..8);
        assert_eq!(leaves(Lookup::Infix("x".into())), 0..5);
        assert_eq!(leaves(ends("c", "ness")), 7..8);
        assert_eq!(leaves(ends("con", "s")), 2..3);
    }

    #[test]
    fn a_table_from_a_peer_is_checked() {
        let sent = |stored: &Stored| {
            postcard::from_bytes::<LeafTable>(&postcard::to_stdvec(stored).unwrap())
        };
        let good = table(&["", "Fm", "R"]).unwrap();
        assert_eq!(sent(&good.stored).unwrap(), good);
        let faults: [fn(&mut Stored); 5] = [
            |stored| stored.format += 1,
            |stored| stored.leaves.clear(),
            |stored| stored.leaves[0].separator.push(b'F'),
            |stored| stored.leaves.swap(1, 2),
            |stored| stored.leaves[1].keys = u64::MAX,
        ];
        for fault in faults {
            let mut stored = good.stored.clone();
            fault(&mut stored);
            assert!(sent(&stored).is_err());
        }
        let older = sent(&Stored { fold_version: 1, ..good.stored }).unwrap();
        assert!(matches!(older.route(&Lookup::Exact("a".into())), Err(Error::Fold { .. })));
    }
}
