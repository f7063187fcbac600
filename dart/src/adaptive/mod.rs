//! The adaptive tree: a trie of keywords cut by weight into immutable leaves.

mod cut;
mod digest;
mod key;
mod leaf;
mod placement;
mod table;

pub use cut::{Cutter, LEAVES_PER_NODE};
pub use digest::Digest;
pub use key::Probe;
pub use leaf::Leaf;
pub use placement::{COPIES, Placement, Request};
pub use table::{LeafInfo, LeafTable, Route};

use crate::Error;

/// The version of the encodings of leaves and tables.
const FORMAT: u32 = 1;

fn check_format(found: u32) -> Result<(), Error> {
    if found == FORMAT { Ok(()) } else { Err(Error::Format { found, expected: FORMAT }) }
}
