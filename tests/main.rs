//! End-to-end tests: the real binary, in temporary folders, with real nodes on loopback.

// The harness stands before the tests that use it.
#![allow(dead_code)]

mod harness;
