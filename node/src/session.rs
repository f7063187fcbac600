//! A command's view of its folder and of the mesh.

use libp2p::{Multiaddr, PeerId};
use sirenia_corpus::question::Selection;
use sirenia_corpus::{Budget, Corpus, Engine, Error, Local, PartId, Result};

use crate::{Config, Holder, LeafVisit, Peer, Stats};

fn unwritten<T>() -> Result<T> {
    Err(Error::Usage("the catalogue is not written yet".into()))
}

/// A folder, and the mesh if a call needs it. Alone it opens no socket.
pub struct Session {}

impl Session {
    /// Opens the folder, which need not exist yet.
    pub fn open(_config: Config) -> Result<Self> {
        Ok(Self {})
    }

    /// Fixes the version of `CORPUS` or `CORPUS@VERSION` that questions will be about.
    pub fn pin(&self, _corpus: &str) -> Result<Pinned> {
        unwritten()
    }

    /// Stores a query under a name, in place of any that had it, for all the mesh.
    pub fn save(&self, _corpus: &Pinned, _name: &str, _selection: &Selection) -> Result<()> {
        unwritten()
    }

    /// The running nodes, this folder's included.
    pub fn peers(&self) -> Result<Vec<Peer>> {
        unwritten()
    }
}

/// One version of a corpus, with the way to its parts and leaves.
pub struct Pinned {
    name: String,
    corpus: Corpus,
    holders: Local,
    budget: Budget,
}

impl Pinned {
    /// The corpus's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The version, in hexadecimal.
    pub fn version(&self) -> String {
        String::new()
    }

    /// False if the folder belongs to a mesh and no other node answered.
    pub fn synced(&self) -> bool {
        true
    }

    /// The engine that answers questions. Its `holders` take look-ups.
    pub fn engine(&self) -> Engine<'_> {
        Engine { corpus: &self.corpus, holders: &self.holders, budget: &self.budget }
    }

    /// The query that was saved under `name`, given without its `@`.
    pub fn saved(&self, _name: &str) -> Result<Selection> {
        unwritten()
    }

    /// What the questions have cost so far.
    pub fn stats(&self) -> Stats {
        Stats::default()
    }

    /// Starts the statistics and the route again. From now on no answer comes from a cache.
    pub fn reset(&mut self) {}

    /// The leaves that were searched so far.
    pub fn route(&self) -> Vec<LeafVisit> {
        Vec::new()
    }

    /// Who can be asked for a part. Rounds go to the first; there is none if it is missing.
    pub fn holders(&self, _part: PartId) -> Vec<Holder> {
        Vec::new()
    }

    /// The tokens whose keywords the reachable leaves cover.
    pub fn indexed_tokens(&self) -> u64 {
        0
    }
}

/// How a node presents itself.
#[derive(Clone, Debug, Default)]
pub struct NodeOptions {
    /// Where to listen. By default on every IPv4 interface.
    pub listen: Vec<Multiaddr>,
    /// What `peers` calls it. By default the names of its folder and machine.
    pub name: Option<String>,
}

/// A node that runs on threads of this process until it is dropped.
pub struct Node {
    peer_id: PeerId,
    session: Session,
}

impl Node {
    /// Returns once the node listens and has greeted the nodes that it knows of.
    pub fn start(_config: Config, _options: NodeOptions) -> Result<Self> {
        unwritten()
    }

    /// Its id, which stays with its folder.
    pub fn peer_id(&self) -> PeerId {
        self.peer_id
    }

    /// Where it listens.
    pub fn addresses(&self) -> Vec<Multiaddr> {
        Vec::new()
    }

    /// A session that asks through this node's connections and its answer cache.
    pub fn session(&self) -> &Session {
        &self.session
    }
}
