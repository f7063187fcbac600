//! Whom a peer is in touch with, and whom it is still trying to reach.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use libp2p::{Multiaddr, PeerId};
use tokio::sync::Semaphore;

use super::{Card, is_loopback};

/// The streams that one side may open to a peer. Yamux ends a connection that has over 512.
const MOST_STREAMS: usize = 200;

/// Where a node may be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Contact {
    pub peer: Option<PeerId>,
    pub addresses: Vec<Multiaddr>,
}

impl Contact {
    pub fn at(address: Multiaddr) -> Self {
        Self { peer: None, addresses: vec![address] }
    }

    fn overlaps(&self, peer: Option<PeerId>, addresses: &[Multiaddr]) -> bool {
        self.peer.zip(peer).is_none_or(|(ours, theirs)| ours == theirs)
            && self.addresses.iter().any(|address| addresses.contains(address))
    }
}

impl From<Card> for Contact {
    fn from(card: Card) -> Self {
        Self { peer: Some(card.peer_id), addresses: card.addresses }
    }
}

/// How sure it is that a node will answer, and so how long it is worth waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hope {
    /// It was there once.
    Faint,
    /// Its process runs, or it has announced itself.
    Likely,
    /// A node is in touch with it, or the user named it.
    Expected,
    /// It has answered, and catalogues are being compared.
    Answered,
}

#[derive(Clone, Debug)]
pub(super) struct Member {
    pub card: Card,
    pub revision: u64,
    /// Whether the last comparison of catalogues came to its end.
    pub synced: bool,
}

struct Connection {
    /// Whether the peer is on this machine, so that its loopback addresses mean something here.
    near: bool,
    streams: Arc<Semaphore>,
}

struct Visit {
    contact: Contact,
    hope: Hope,
}

#[derive(Default)]
pub(super) struct View {
    /// This node's addresses.
    pub listening: Vec<Multiaddr>,
    /// The other nodes that have answered, or greeted, on a connection that is still open.
    pub members: BTreeMap<PeerId, Member>,
    connections: HashMap<PeerId, Connection>,
    visits: HashMap<u64, Visit>,
    visits_begun: u64,
}

impl View {
    pub fn connected(&mut self, peer: PeerId, near: bool) {
        let new = || Connection { near, streams: Arc::new(Semaphore::new(MOST_STREAMS)) };
        self.connections.entry(peer).or_insert_with(new).near |= near;
    }

    pub fn disconnected(&mut self, peer: PeerId) {
        self.connections.remove(&peer);
        self.members.remove(&peer);
    }

    pub fn streams(&self, peer: PeerId) -> Option<Arc<Semaphore>> {
        self.connections.get(&peer).map(|connection| connection.streams.clone())
    }

    /// Those of the addresses that `teller` gave which can be used from here.
    pub fn usable(&self, teller: PeerId, mut addresses: Vec<Multiaddr>) -> Vec<Multiaddr> {
        let near = self.connections.get(&teller).is_some_and(|connection| connection.near);
        addresses.retain(|address| near || !is_loopback(address));
        addresses
    }

    /// Notes a node's own card. Addresses that reached it are kept, which it may not know of.
    pub fn admit(&mut self, mut card: Card, dialled: Option<Multiaddr>) -> Option<&mut Member> {
        let peer = card.peer_id;
        self.connections.get(&peer)?;
        let given = self.usable(peer, std::mem::take(&mut card.addresses));
        let member =
            self.members.entry(peer).or_insert(Member { card, revision: 0, synced: false });
        for address in given.into_iter().chain(dialled) {
            if !member.card.addresses.contains(&address) {
                member.card.addresses.push(address);
            }
        }
        Some(member)
    }

    /// Begins a visit and gives its number, unless the node is a member or is being visited.
    pub fn begin(&mut self, contact: &Contact, hope: Hope) -> Option<u64> {
        let is_member = match contact.peer {
            Some(peer) => self.members.contains_key(&peer),
            None => self.members.values().any(|it| contact.overlaps(None, &it.card.addresses)),
        };
        if is_member {
            return None;
        }
        let same =
            |visit: &&mut Visit| contact.overlaps(visit.contact.peer, &visit.contact.addresses);
        if let Some(visit) = self.visits.values_mut().find(same) {
            visit.hope = visit.hope.max(hope);
            return None;
        }
        self.visits_begun += 1;
        let visit = Visit { contact: contact.clone(), hope };
        self.visits.insert(self.visits_begun, visit);
        Some(self.visits_begun)
    }

    pub fn answered(&mut self, visit: u64) {
        self.visits.entry(visit).and_modify(|visit| visit.hope = Hope::Answered);
    }

    pub fn end(&mut self, visit: u64) {
        self.visits.remove(&visit);
    }

    /// Whether any visit under way has at least this hope. One to a node that has answered at
    /// another address does not count.
    pub fn awaits(&self, hope: Hope) -> bool {
        let met =
            |visit: &Visit| visit.contact.peer.is_some_and(|peer| self.members.contains_key(&peer));
        let open = |visit: &&Visit| visit.hope == Hope::Answered || !met(visit);
        self.visits.values().filter(open).any(|visit| visit.hope >= hope)
    }
}
