//! Simulations and benchmarks of Sirenia.
//!
//! Each simulation drives the shipped code, repeats from a seed, returns rows, and can draw them.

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
