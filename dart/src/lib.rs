//! Partition trees that place keywords on peers for exact, prefix, suffix and infix search.
//!
//! The adaptive tree, as a mesh uses it:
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
mod cache;
mod error;
mod fold;
mod lookup;

pub use adaptive::{
    COPIES, Cutter, Digest, LEAVES_PER_NODE, Leaf, LeafInfo, LeafTable, Placement, Probe, Request,
    Route,
};
pub use cache::AnswerCache;
pub use error::Error;
pub use fold::{FOLD_VERSION, fold};
pub use lookup::Lookup;
