//! The catalogue: a set of immutable records, one file each, merged by union.

mod ledger;
mod listing;
mod record;
mod store;
#[cfg(test)]
mod tests;

pub(crate) use ledger::{Fate, Ledger};
pub(crate) use listing::{Added, Listing, Slot};
pub(crate) use record::{Batch, Change, Host, Placed, Places, Record, Removal, Source, Wish};
pub(crate) use store::Catalogue;
