//! Simulations and benchmarks of Sirenia.
//!
//! Each simulation drives the shipped code, repeats from a seed, returns rows, and can draw them.
//!
//! | Module | Measures |
//! |---|---|
//! | [`balance`] | How evenly keywords and requests spread over the nodes |
//! | [`throughput`] | Look-ups a second, in a model and on real nodes |
//! | [`churn`] | What moves, and what is still found, as nodes join and leave |
//! | [`scale`] | The time and bytes of a question on up to a thousand nodes |
//! | [`bench`](mod@bench) | Thirty operations on a real corpus |
//!
//! [`Keys`], [`Setup`] and [`Plot`] are what they share.

pub mod balance;
pub mod bench;
pub mod churn;
mod keys;
mod plot;
pub mod scale;
mod setup;
pub mod throughput;

pub use keys::Keys;
pub use plot::Plot;
pub use setup::{Progress, Setup};
pub use sirenia_dart::{COPIES, Kind};
