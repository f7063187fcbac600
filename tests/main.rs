//! End-to-end tests: the real binary, in temporary folders, with real nodes on loopback.

mod capacity;
mod copies;
mod corpora;
mod counting;
mod crashes;
mod damage;
mod dart;
mod demo;
mod errors;
mod failover;
mod formats;
mod harness;
mod http;
mod input;
mod installing;
mod layouts;
mod limits;
mod manual;
mod matching;
mod membership;
mod mesh;
mod networks;
mod novels;
mod running;
mod soak;
mod steps;
