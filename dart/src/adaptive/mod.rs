//! The adaptive tree: a trie of keywords cut by weight into immutable leaves.

mod cut;
mod digest;
mod leaf;
mod placement;
mod scheme;
mod table;

pub use cut::{Cutter, LEAVES_PER_NODE};
pub use digest::Digest;
pub use leaf::Leaf;
pub(crate) use placement::seed;
pub use placement::{COPIES, Placement, Request};
pub use scheme::Adaptive;
pub use table::{LeafInfo, LeafTable, Route};

use crate::Error;

/// The version of the encodings of leaves and tables.
const FORMAT: u32 = 1;

fn check_format(found: u32) -> Result<(), Error> {
    if found == FORMAT { Ok(()) } else { Err(Error::Format { found, expected: FORMAT }) }
}
