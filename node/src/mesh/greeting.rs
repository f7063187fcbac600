//! Meeting nodes, and bringing catalogues together.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use libp2p::{Multiaddr, PeerId};
use sirenia_corpus::{Error, Result};
use tokio::sync::oneshot;

use super::call::Fault;
use super::driver::Order;
use super::view::{Contact, Hope, View};
use super::{Card, Mesh, Request, Status, contacts, run_file};
use crate::codec::Id;
use crate::folder::Folder;

/// How long a command waits for nodes that should answer.
const WAIT: Duration = Duration::from_secs(1);
/// How long it listens for multicast when it knows of no node that is up.
const MULTICAST_WAIT: Duration = Duration::from_millis(250);

impl Mesh {
    /// Starts to visit the nodes that have run files.
    pub fn visit_neighbours(self: &Arc<Self>) -> Result<()> {
        for card in run_file::live(&self.folder.config, self.key)? {
            self.visit(card.into(), Hope::Likely);
        }
        Ok(())
    }

    /// Starts to visit the nodes that the user named or the folder remembers.
    pub fn visit_known(self: &Arc<Self>) -> Result<()> {
        for address in &self.folder.config.peers {
            self.visit(Contact::at(address.clone()), Hope::Expected);
        }
        for card in contacts::read(&self.folder)?.into_iter().flatten() {
            self.visit(card.into(), Hope::Faint);
        }
        Ok(())
    }

    /// Returns when a node has answered, and so have all that it is in touch with; or when all
    /// visits have failed; or after a second. So a node that is down costs nothing while another
    /// is up.
    pub fn gather(&self) {
        let start = Instant::now();
        if self.folder.config.mdns {
            self.wait_until(start + MULTICAST_WAIT, |view| !view.members.is_empty());
        }
        self.wait_for_visits(start + WAIT, Hope::Expected);
    }

    /// Waits for slow nodes too. This is for when the answer would otherwise be an error.
    pub fn gather_patiently(&self) {
        if self.folder.config.mdns {
            self.wait_until(self.started + WAIT, |view| !view.members.is_empty());
        }
        self.wait_for_visits(Instant::now() + 5 * WAIT, Hope::Likely);
    }

    /// Tells the user if the addresses that they gave have led to no node.
    pub fn warn_if_unanswered(&self) {
        if self.view.borrow().members.is_empty() {
            for address in &self.folder.config.peers {
                tracing::warn!("no node has answered at {address}: it is down, or has another key");
            }
        }
    }

    fn wait_for_visits(&self, end: Instant, hope: Hope) {
        self.wait_until(end, |view| {
            !view.awaits(if view.members.is_empty() { Hope::Faint } else { hope })
        });
        self.wait_until(end + 60 * WAIT, |view| !view.awaits(Hope::Answered));
    }

    fn wait_until(&self, end: Instant, done: impl Fn(&View) -> bool) {
        let end = self.deadline().map_or(end, |deadline| deadline.min(end));
        let mut view = self.view.subscribe();
        self.runtime.block_on(async {
            tokio::time::timeout_at(end.into(), view.wait_for(done)).await.ok();
        });
    }

    /// Compares catalogues with every member, and returns when each has the other's records.
    pub fn greet_all(self: &Arc<Self>) {
        let members: Vec<_> = self.view.borrow().members.keys().copied().collect();
        self.runtime.block_on(join_all(members.into_iter().map(|peer| self.greet(peer, None))));
    }

    /// Greets a member in the background, once more at most if that is already under way.
    pub fn greet_soon(self: &Arc<Self>, peer: PeerId) {
        if !self.view.borrow().members.contains_key(&peer) {
            return;
        }
        if self.greeting.lock().insert(peer, true).is_some() {
            return;
        }
        let mesh = self.clone();
        self.runtime.spawn(async move {
            while mesh.take_turn(peer) {
                mesh.greet(peer, None).await;
            }
        });
    }

    fn take_turn(&self, peer: PeerId) -> bool {
        let mut greeting = self.greeting.lock();
        let wanted = greeting.insert(peer, false) == Some(true);
        if !wanted {
            greeting.remove(&peer);
        }
        wanted
    }

    /// Takes a node that greeted this one for a member.
    pub(super) fn welcome(self: &Arc<Self>, card: Card) {
        let peer = card.peer_id;
        if !self.view.borrow().members.contains_key(&peer) {
            self.view.send_modify(|view| _ = view.admit(card, None));
            self.greet_soon(peer);
        }
    }

    /// Connects to a node and greets it, in the background.
    pub(super) fn visit(self: &Arc<Self>, contact: Contact, hope: Hope) {
        if contact.peer == Some(self.peer_id) {
            return;
        }
        let mut begun = None;
        self.view.send_modify(|view| begun = view.begin(&contact, hope));
        let Some(visit) = begun else { return };
        let mesh = self.clone();
        self.runtime.spawn(async move {
            let (reached, outcome) = oneshot::channel();
            mesh.order(Order::Connect(contact, reached)).await;
            if let Ok((peer, dialled)) = outcome.await {
                mesh.greet(peer, Some((visit, dialled))).await;
            }
            mesh.view.send_modify(|view| view.end(visit));
        });
    }

    /// A node that does not answer is disconnected, which fails whatever else waits for it.
    async fn greet(self: &Arc<Self>, peer: PeerId, visit: Option<(u64, Option<Multiaddr>)>) {
        match self.try_greet(peer, visit).await {
            Ok(()) => {}
            Err(Fault::Lost) => self.order(Order::Disconnect(peer)).await,
            Err(Fault::Failed(error)) => {
                if self.complaints.lock().insert(peer) {
                    tracing::warn!("cannot compare catalogues with node {peer}: {error}");
                }
            }
        }
    }

    async fn try_greet(
        self: &Arc<Self>,
        peer: PeerId,
        visit: Option<(u64, Option<Multiaddr>)>,
    ) -> Result<(), Fault> {
        let status: Status =
            self.send(peer, &Request::Hello(self.card()), None).await?.one().await?;
        let (visit, dialled) = visit.unzip();
        for mut card in status.members {
            card.addresses = self.view.borrow().usable(peer, card.addresses);
            self.visit(card.into(), Hope::Expected);
        }
        self.view.send_modify(|view| {
            visit.into_iter().for_each(|visit| view.answered(visit));
            let card = Card { peer_id: peer, ..status.card };
            if let Some(member) = view.admit(card, dialled.flatten()) {
                member.revision = status.revision;
            }
        });
        let outcome = self.exchange_records(peer, status.catalogue).await;
        self.view.send_modify(|view| {
            view.members.entry(peer).and_modify(|member| member.synced = outcome.is_ok());
        });
        outcome
    }

    async fn exchange_records(&self, peer: PeerId, their_digest: Id) -> Result<(), Fault> {
        let read = || self.on_disk(|folder| folder.catalogue.read());
        if read().await?.digest == their_digest {
            return Ok(());
        }
        // One at a time, or a new folder would fetch the whole catalogue from every node.
        let _turn = self.exchanging.lock().await;
        let ledger = read().await?;
        if ledger.digest == their_digest {
            return Ok(());
        }
        let mut reply = self.send(peer, &Request::Compare(ledger.ids()), None).await?;
        let theirs: Vec<Id> = reply.one().await?;
        while let Some(file) = reply.chunk().await? {
            self.on_disk(move |folder| folder.catalogue.insert(&file)).await?;
        }
        for file in self.on_disk(move |folder| folder.catalogue.files_except(&theirs)).await? {
            self.send(peer, &Request::Record(file.into()), None).await?.chunk().await?;
        }
        Ok(())
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Folder) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let folder = self.folder.clone();
        tokio::task::spawn_blocking(move || work(&folder)).await.unwrap_or(Err(Error::Cancelled))
    }
}
