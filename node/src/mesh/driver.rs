//! The task that owns the swarm.

use std::collections::HashMap;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use libp2p::multiaddr::Protocol;
use libp2p::swarm::dial_opts::{DialOpts, PeerCondition};
use libp2p::swarm::{ConnectionId, SwarmEvent};
use libp2p::{Multiaddr, PeerId, Swarm, gossipsub, identify, kad, mdns};
use sirenia_corpus::{Error, Result};
use tokio::sync::{mpsc, oneshot};

use super::streams::Opened;
use super::transport::{self, Behaviour, BehaviourEvent};
use super::view::{Contact, Hope};
use super::{Mesh, is_loopback};

/// A listener on all interfaces learns of them one by one, with no word that it has them all.
const INTERFACE_PAUSE: Duration = Duration::from_millis(50);

/// Gets the peer that was reached, and the address if it was dialled. Dropped on failure.
pub(super) type Reached = oneshot::Sender<(PeerId, Option<Multiaddr>)>;

pub(super) enum Order {
    Connect(Contact, Reached),
    Open(PeerId, Opened),
    Disconnect(PeerId),
    /// Tells the nodes that something changed here.
    Hint,
    Stop,
}

pub(super) struct Driver {
    swarm: Swarm<Behaviour>,
    mesh: Arc<Mesh>,
    dials: HashMap<ConnectionId, Reached>,
}

impl Driver {
    pub fn new(swarm: Swarm<Behaviour>, mesh: Arc<Mesh>) -> Self {
        Self { swarm, mesh, dials: HashMap::new() }
    }

    /// Listens on `address`, and returns once that has led to all the addresses that it will.
    pub async fn listen(&mut self, address: &Multiaddr) -> Result<()> {
        let socket = socket_address(address)?;
        let failed = |error| Error::io(format_args!("cannot listen on {address}"), error);
        // libp2p shares ports, so only a bind of our own shows that this one is taken.
        TcpListener::bind(socket).map_err(failed)?;
        let listening = self.swarm.listen_on(address.clone());
        listening.map_err(|error| failed(std::io::Error::other(error)))?;
        let known = self.swarm.listeners().count();
        loop {
            let found = self.swarm.listeners().count() > known;
            if found && !socket.ip().is_unspecified() {
                return Ok(());
            }
            let pause = if found { INTERFACE_PAUSE } else { super::frame::SILENCE };
            match tokio::time::timeout(pause, self.swarm.select_next_some()).await {
                Ok(event) => self.handle(event),
                Err(_) if found => return Ok(()),
                Err(elapsed) => return Err(failed(elapsed.into())),
            }
        }
    }

    pub async fn run(mut self, mut orders: mpsc::Receiver<Order>) {
        loop {
            tokio::select! {
                event = self.swarm.select_next_some() => self.handle(event),
                order = orders.recv() => match order {
                    Some(Order::Connect(contact, reached)) => self.connect(contact, reached),
                    Some(Order::Open(peer, opened)) => {
                        self.swarm.behaviour_mut().streams.open(peer, opened);
                    }
                    Some(Order::Disconnect(peer)) => _ = self.swarm.disconnect_peer_id(peer),
                    Some(Order::Hint) => {
                        // With nobody to hear it this fails, and nobody needs it.
                        let gossip = self.swarm.behaviour_mut().gossip.as_mut();
                        gossip.map(|gossip| gossip.publish(transport::topic(), []));
                    }
                    Some(Order::Stop) | None => break,
                },
            }
        }
        // The swarm goes before the orders do, so that whoever waits for those finds its port free.
        drop(self);
    }

    fn connect(&mut self, Contact { peer, addresses }: Contact, reached: Reached) {
        let options = match (peer, addresses.first()) {
            (Some(peer), _) if self.swarm.is_connected(&peer) => {
                return drop(reached.send((peer, None)));
            }
            (Some(peer), _) => DialOpts::peer_id(peer)
                .condition(PeerCondition::Always)
                .addresses(addresses)
                .allocate_new_port()
                .build(),
            (None, Some(address)) => {
                DialOpts::unknown_peer_id().address(address.clone()).allocate_new_port().build()
            }
            (None, None) => return,
        };
        let connection = options.connection_id();
        if self.swarm.dial(options).is_ok() {
            self.dials.insert(connection, reached);
        }
    }

    fn handle(&mut self, event: SwarmEvent<BehaviourEvent>) {
        match event {
            SwarmEvent::ConnectionEstablished { peer_id, connection_id, endpoint, .. } => {
                let address = without_peer(endpoint.get_remote_address().clone());
                self.mesh.view.send_modify(|view| view.connected(peer_id, is_loopback(&address)));
                if let Some(reached) = self.dials.remove(&connection_id) {
                    reached.send((peer_id, Some(address))).ok();
                }
            }
            SwarmEvent::OutgoingConnectionError { connection_id, error, .. } => {
                tracing::debug!("cannot connect: {error}");
                self.dials.remove(&connection_id);
            }
            SwarmEvent::ConnectionClosed { peer_id, num_established: 0, .. } => {
                self.mesh.view.send_modify(|view| view.disconnected(peer_id));
            }
            SwarmEvent::NewListenAddr { .. } | SwarmEvent::ExpiredListenAddr { .. } => {
                let mut addresses: Vec<_> = self.swarm.listeners().cloned().collect();
                addresses.sort_by_key(|address| (is_loopback(address), address.to_vec()));
                self.mesh.view.send_modify(|view| view.listening = addresses);
            }
            SwarmEvent::Behaviour(event) => self.hear(event),
            _ => {}
        }
    }

    fn hear(&mut self, event: BehaviourEvent) {
        match event {
            BehaviourEvent::Streams((peer, stream)) => self.mesh.accept(peer, stream),
            BehaviourEvent::Mdns(mdns::Event::Discovered(found)) => {
                for (alias, address) in found {
                    if transport::is_alias(self.mesh.key, alias) {
                        self.mesh.visit(Contact::at(without_peer(address)), Hope::Likely);
                    }
                }
            }
            BehaviourEvent::Identify(identify::Event::Received { peer_id, info, .. }) => {
                if let Some(kad) = self.swarm.behaviour_mut().kad.as_mut()
                    && info.protocols.contains(&transport::KADEMLIA)
                {
                    let addresses = self.mesh.view.borrow().usable(peer_id, info.listen_addrs);
                    addresses.into_iter().for_each(|it| _ = kad.add_address(&peer_id, it));
                }
            }
            BehaviourEvent::Kad(kad::Event::RoutingUpdated { peer, addresses, .. }) => {
                let addresses = addresses.into_vec().into_iter().map(without_peer).collect();
                self.mesh.visit(Contact { peer: Some(peer), addresses }, Hope::Faint);
            }
            BehaviourEvent::Gossip(gossipsub::Event::Message { message, .. }) => {
                message.source.into_iter().for_each(|source| self.mesh.greet_soon(source));
            }
            _ => {}
        }
    }
}

fn without_peer(address: Multiaddr) -> Multiaddr {
    address.iter().filter(|step| !matches!(step, Protocol::P2p(_))).collect()
}

/// The socket of an address that the transport can use.
pub(crate) fn socket_address(address: &Multiaddr) -> Result<SocketAddr> {
    match without_peer(address.clone()).iter().collect::<Vec<_>>()[..] {
        [Protocol::Ip4(ip), Protocol::Tcp(port)] => Ok((ip, port).into()),
        [Protocol::Ip6(ip), Protocol::Tcp(port)] => Ok((ip, port).into()),
        _ => Err(Error::Usage(format!(
            "{address} is not an IP address and TCP port, such as /ip4/192.0.2.7/tcp/4001"
        ))),
    }
}
