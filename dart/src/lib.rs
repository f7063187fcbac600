//! Partition trees that place keywords on peers for exact, prefix, suffix and infix search.
//!
//! The crate does no I/O. It has four ways to place keywords, behind the one interface [`Scheme`]:
//!
//! | [`Kind`] | A keyword goes to | A prefix or suffix asks |
//! |---|---|---|
//! | `adaptive` | the holders of its leaf, in a trie cut by weight | one peer, if it fits a leaf |
//! | `dart` | the lighter of two leaves of a fixed [`Tree`] | two peers, if it is long enough |
//! | `hash` | the hash of its text | every peer |
//! | `initial` | the hash of its first letter | one peer |
//!
//! `dart` is the Distributed Adaptive Radix Tree of Zhang, Tang, Byna and Chen (SC'18 poster).
//!
//! The module `adaptive` has the tree that Sirenia uses, and `baseline` the other three. They share
//! `scheme` (the interface), `lookup`, `key` and `fold` (a keyword's keys), and `cache`.
//!
//! ```
//! use sirenia_dart::{Kind, Lookup};
//!
//! let members: Vec<Vec<u8>> = (0..16).map(|id| vec![id]).collect();
//! let mut index = Kind::Dart.build::<u32>(&members, 3);
//! index.insert("confusion", 7);
//! index.insert("Confused", 2);
//! index.update("confusion", 8);
//! index.delete("Confused");
//! index.commit()?;
//!
//! let found = index.look_up(&Lookup::Suffix("SION".into()), 0)?;
//! assert_eq!(found.keywords, [("confusion".into(), 8)]);
//! assert!(found.visits.len() <= 2);
//! # Ok::<(), sirenia_dart::Error>(())
//! ```
//!
//! A [`Scheme`] keeps all its peers' shares in one process. On a real network, use the pieces of
//! the adaptive tree and carry the table, the blobs and the probes yourself:
//!
//! ```
//! use sirenia_dart::{COPIES, Cutter, Leaf, Lookup, Placement};
//!
//! // One peer cuts the keywords into leaves, and publishes their table.
//! let mut cutter = Cutter::new();
//! for (keyword, count) in [("Confused", 2_u64), ("confusion", 7), ("kindness", 4)] {
//!     cutter.push(keyword, &count)?;
//! }
//! let peers = ["ada", "bo", "cy", "di"];
//! let (table, leaves) = cutter.cut(b"novels/word", peers.len())?;
//!
//! // Any peer works out from the table and the members whom to ask.
//! let placement = Placement::new(&table, &peers, COPIES);
//! let route = table.route(&Lookup::Prefix("confus".into()))?;
//! let requests = placement.requests(route.leaves.clone(), 0);
//! assert_eq!(requests.len(), 1);
//!
//! // A holder checks the blob that it is sent, and searches it.
//! let index = requests[0].leaves[0];
//! let leaf = Leaf::<u64>::decode(leaves[index].blob().to_vec())?;
//! assert_eq!(leaf.hash(), table.leaves()[index].hash);
//! let found = leaf.search(&route.probe, |_| true)?;
//! assert_eq!(found, [("Confused".into(), 2), ("confusion".into(), 7)]);
//! # Ok::<(), sirenia_dart::Error>(())
//! ```

mod adaptive;
mod baseline;
mod cache;
mod error;
mod fold;
mod key;
mod lookup;
mod scheme;

pub use adaptive::{
    Adaptive, COPIES, Cutter, Digest, LEAVES_PER_NODE, Leaf, LeafInfo, LeafTable, Placement,
    Request, Route,
};
pub use baseline::{Baseline, Formula, Rule, Tree};
pub use cache::AnswerCache;
pub use error::Error;
pub use fold::{FOLD_VERSION, fold};
pub use key::Probe;
pub use lookup::Lookup;
pub use scheme::{Found, Kind, Member, Scheme, Visit};
