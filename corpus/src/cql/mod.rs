//! The languages of a question: CQL, simple searches, patterns and criteria.

pub mod ast;
mod criteria;
mod pattern;

pub use criteria::{Anchor, Bound, Field, Level, Place};
pub use pattern::{Affixes, Narrowing, Pattern, PatternSpec};
