//! The asking side of a request.

use std::sync::Arc;
use std::time::Instant;

use futures::future::join_all;
use libp2p::{PeerId, Stream};
use serde::de::DeserializeOwned;
use sirenia_corpus::{Budget, Error, Reply};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::driver::Order;
use super::frame::{self, Kind, MAX_FRAME, SILENCE};
use super::protocol::{Envelope, RELEASE};
use super::{Link, Mesh, Request};
use crate::codec;

/// Why a request has no whole reply.
#[derive(Debug)]
pub(crate) enum Fault {
    /// The node is gone or silent.
    Lost,
    /// The node, or this peer, says why.
    Failed(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        tracing::debug!("a node is lost: {error}");
        Self::Lost
    }
}

/// A request that has been sent. Its write side stays open, because the node takes the end of the
/// stream for a cancellation. A reply that lies unread fills only the stream's window.
pub(super) struct Sent {
    stream: Stream,
    budget: Option<Budget>,
    _slot: OwnedSemaphorePermit,
}

async fn in_time<T>(
    budget: Option<&Budget>,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    budget.map_or(Ok(()), Budget::check)?;
    let Some(deadline) = budget.and_then(Budget::deadline) else { return work.await };
    tokio::time::timeout_at(deadline.into(), work).await.unwrap_or(Err(Error::Timeout.into()))
}

impl Sent {
    /// The next chunk, or `None` when the reply is whole.
    pub async fn chunk(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        loop {
            let frame = async { Ok(frame::read(&mut self.stream).await?) };
            match in_time(self.budget.as_ref(), frame).await? {
                (Kind::Progress, _) => {}
                (Kind::Data, chunk) => return Ok(Some(chunk)),
                (Kind::End, _) => return Ok(None),
                (Kind::Failed, error) => {
                    return Err(Fault::Failed(codec::decode("a node's error", &error)?));
                }
            }
        }
    }

    pub async fn one<T: DeserializeOwned>(&mut self) -> Result<T, Fault> {
        value(self.chunk().await?)
    }
}

fn value<T: DeserializeOwned>(chunk: Option<Vec<u8>>) -> Result<T, Fault> {
    Ok(codec::decode("a node's reply", &chunk.unwrap_or_default())?)
}

impl Mesh {
    pub(super) async fn send(
        &self,
        peer: PeerId,
        request: &Request,
        budget: Option<&Budget>,
    ) -> Result<Sent, Fault> {
        let time_left = (budget.and_then(Budget::deadline))
            .map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let request = codec::encode(request)?;
        let envelope = codec::encode(&Envelope { release: RELEASE.into(), time_left, request })?;
        if envelope.len() > MAX_FRAME {
            let most = MAX_FRAME >> 20;
            return Err(Error::Limit(format!("a request to a node is over {most} MiB")).into());
        }
        let streams = self.view.borrow().streams(peer).ok_or(Fault::Lost)?;
        in_time(budget, async {
            let slot = tokio::time::timeout(10 * SILENCE, streams.acquire_owned()).await;
            let busy = || Error::Limit(format!("too many requests to node {peer} are open"));
            let slot = slot.ok().and_then(Result::ok).ok_or_else(busy)?;
            let (opened, stream) = oneshot::channel();
            self.order(Order::Open(peer, opened)).await;
            let mut stream = stream.await.or(Err(Fault::Lost))?;
            frame::write(&mut stream, Kind::Data, &envelope, SILENCE).await?;
            Ok(Sent { stream, budget: budget.cloned(), _slot: slot })
        })
        .await
    }
}

/// The reply to a request, for a thread that may block. Dropping it stops the node's work.
pub(crate) struct Call(State);

enum State {
    Here(Reply),
    There(Box<Sent>, Arc<Link>),
    Failed(Fault),
    Done,
}

impl Call {
    /// A reply that is made in this process.
    pub fn here(reply: Result<Reply, Error>) -> Self {
        Self(reply.map_or_else(|error| State::Failed(error.into()), State::Here))
    }

    /// The value in the next chunk.
    pub fn one<T: DeserializeOwned>(&mut self) -> Result<T, Fault> {
        value(self.next().transpose()?)
    }
}

impl Iterator for Call {
    type Item = Result<Vec<u8>, Fault>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut state = std::mem::replace(&mut self.0, State::Done);
        let item = match &mut state {
            State::Here(reply) => reply.next().map(|chunk| Ok(chunk?)),
            State::There(sent, link) => link.runtime.block_on(sent.chunk()).transpose(),
            State::Failed(fault) => Some(Err(std::mem::replace(fault, Fault::Lost))),
            State::Done => None,
        };
        if matches!(item, Some(Ok(_))) {
            self.0 = state;
        }
        item
    }
}

impl Link {
    /// Sends all the requests, and gives their replies in the same order. A node may ask itself.
    pub fn call_all(
        self: &Arc<Self>,
        requests: impl IntoIterator<Item = (PeerId, Request)>,
        budget: &Budget,
    ) -> Vec<Call> {
        let calls = requests.into_iter().map(|(peer, request)| async move {
            if let Some(service) = self.service.as_ref().filter(|_| peer == self.peer_id) {
                return Call::here(service.answer(request, budget.clone()));
            }
            let sent = self.send(peer, &request, Some(budget)).await;
            Call(sent.map_or_else(State::Failed, |sent| State::There(Box::new(sent), self.clone())))
        });
        self.runtime.block_on(join_all(calls))
    }

    pub fn call(self: &Arc<Self>, peer: PeerId, request: Request, budget: &Budget) -> Call {
        self.call_all([(peer, request)], budget).pop().unwrap_or(Call(State::Failed(Fault::Lost)))
    }

    /// Asks every node one thing. Those that do not answer are left out.
    pub fn survey<T: DeserializeOwned>(
        self: &Arc<Self>,
        request: impl Fn() -> Request,
        budget: &Budget,
    ) -> Result<Vec<(super::Card, T)>, Error> {
        let nodes = self.nodes();
        let calls = self.call_all(nodes.iter().map(|node| (node.peer_id, request())), budget);
        let answers = nodes.into_iter().zip(calls);
        let answers =
            answers.filter_map(|(node, mut call)| Some((node, call.one().ok()?))).collect();
        budget.check()?;
        Ok(answers)
    }
}
