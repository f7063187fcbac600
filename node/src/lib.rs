//! The data folder, the mesh and the keyword index of Sirenia.
//!
//! A command opens a [`Session`], pins a version of a corpus, and asks the engine that the
//! [`Pinned`] version gives it. Every call blocks. A [`Node`] shares a folder with the mesh.

mod access;
mod catalogue;
mod codec;
pub mod commands;
mod config;
mod copies;
mod disk;
mod folder;
mod http;
mod index;
mod mesh;
mod node;
pub mod output;
mod pinned;
mod report;
mod session;

pub use access::{Access, Limited, Limits, Public};
pub use config::Config;
pub use copies::REPAIR_AFTER;
pub use http::{Host, Server, ServerOptions};
pub use libp2p::{Multiaddr, PeerId};
pub use node::{LEAF_GRACE, Node, NodeOptions};
pub use pinned::Pinned;
pub use report::{Holder, LeafVisit, Peer, PeerState, Stats};
pub use session::{
    AddOptions, Addition, Checked, Copying, CorpusInfo, Event, FileFault, Invitation, PartInfo,
    Session, SourceInfo,
};
pub use sirenia_corpus::{Error, Result};
