//! The data folder, the mesh, the keyword index and the HTTP server of Sirenia.
//!
//! A command opens a [`Session`], pins a version of a corpus, and asks the engine that the
//! [`Pinned`] version gives it. Every call blocks. A [`Node`] shares a folder with the mesh, and
//! a [`Server`] with browsers and scripts.
//!
//! | Module | Job |
//! |---|---|
//! | `http` | The JSON API, Sketch Engine's API, and the page, whose files are in `web/page` |
//! | [`commands`], [`output`] | From arguments to a report, and its formats, for HTTP and the command line alike |
//! | `access` | What the owner and a public reader may see |
//! | `session` | Adding, removing, spreading and describing corpora |
//! | `pinned`, `index`, `report` | One version, the way to its parts and leaves, and what that way was |
//! | `node`, `copies` | What a node does by itself: answering, cutting leaves, copying and repairing |
//! | `mesh` | libp2p: discovery, requests and their limits |
//! | `folder`, `catalogue` | What is stored |
//! | `config`, `codec`, `cancel`, `disk`, [`unix`] | Settings, encodings, stopping work, safe writes, and the calls that only Unix has |

mod access;
mod cancel;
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
pub mod unix;

pub use access::{Access, Limited, Limits, Public};
pub use config::Config;
pub use copies::REPAIR_AFTER;
pub use http::{Server, ServerName, ServerOptions};
pub use libp2p::{Multiaddr, PeerId};
pub use node::{LEAF_GRACE, Node, NodeOptions};
pub use pinned::Pinned;
pub use report::{Holder, LeafVisit, Peer, PeerState, Stats};
pub use session::{
    AddOptions, Addition, Checked, Copying, CorpusInfo, Event, FileFault, Invitation, PartInfo,
    Session, SourceInfo,
};
pub use sirenia_corpus::{Error, Result};
