//! Simulations and benchmarks of Sirenia.
