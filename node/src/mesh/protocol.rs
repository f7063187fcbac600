//! What peers ask of nodes. A request takes one stream, and its reply is a series of chunks.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use libp2p::multiaddr::Protocol;
use libp2p::{Multiaddr, PeerId};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use sirenia_corpus::{Lookup, PartId, PartRef, Round};
use sirenia_dart::{Digest, Probe};

use crate::codec::{Id, peer_bytes};
use crate::index::Stamp;

/// The first frame of a stream.
#[derive(Serialize, Deserialize)]
pub(super) struct Envelope {
    /// Rounds are read by the engine of one release only.
    pub release: String,
    /// How long the asker will wait.
    pub time_left: Option<Duration>,
    #[serde(with = "serde_bytes")]
    pub request: Vec<u8>,
}

/// Peers of one release, up to its patch number, understand each other.
pub(super) const RELEASE: &str =
    concat!(env!("CARGO_PKG_VERSION_MAJOR"), ".", env!("CARGO_PKG_VERSION_MINOR"));

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// Answered by a [`Status`]. A node that asks gives its card.
    Hello(Option<Card>),
    /// Gives the asker's record ids. Answered by the node's ids, then each record not among them.
    Compare(Vec<Id>),
    /// Gives a record that the node lacks. The answer is empty.
    Record(ByteBuf),
    /// Answered by a [`Load`].
    Load,
    /// Answered by the [`Holdings`] of a corpus.
    Holdings(Id),
    /// Answered by the node's [`Index`](crate::index::Index) of a corpus, if it has one.
    Index(Id),
    /// Answered by the blob of each of these leaves that the node holds.
    Leaves(Vec<Digest>),
    /// Answered by the [`Matches`](crate::index::Matches) in each leaf, or `None` for one not held.
    LookUp(Lookup, Vec<(Digest, Vec<Probe>)>),
    /// Answered by what the engine serves.
    Round(Arc<Round>, Vec<PartRef>),
}

/// Who a node is, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Card {
    #[serde(with = "peer_bytes")]
    pub peer_id: PeerId,
    pub name: String,
    pub addresses: Vec<Multiaddr>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Status {
    pub card: Card,
    /// The other nodes that it is in touch with.
    pub members: Vec<Card>,
    /// The digest of its catalogue.
    pub catalogue: Id,
    /// Changes whenever its indexes or leaves do.
    pub revision: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Load {
    pub parts: u64,
    pub tokens: u64,
    pub leaves: u64,
    pub keywords: u64,
    pub requests: u64,
}

/// What a node has of one corpus.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Holdings {
    pub parts: HashSet<PartId>,
    pub index: Option<Stamp>,
    pub leaves: HashSet<Digest>,
}

pub(crate) fn is_loopback(address: &Multiaddr) -> bool {
    match address.iter().next() {
        Some(Protocol::Ip4(ip)) => ip.is_loopback(),
        Some(Protocol::Ip6(ip)) => ip.is_loopback(),
        _ => false,
    }
}
