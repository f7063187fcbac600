//! The answering side of a request. The work itself runs off the network's threads.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{AsyncReadExt, AsyncWrite};
use libp2p::{PeerId, Stream};
use sirenia_corpus::{Budget, Error, Reply, Result};
use tokio::sync::Semaphore;

use super::frame::{self, Kind, PULSE};
use super::protocol::{Envelope, RELEASE};
use super::{Card, Mesh, Request, Status};
use crate::codec;

/// The questions that a node keeps open. More are refused.
const MOST_OPEN: usize = 1024;
/// The rounds, and apart from them the look-ups, that it works on at once. More wait their turn.
const MOST_WORKING: usize = 16;
/// An asker may leave a reply unread, as in a pager, but not for ever.
const UNREAD: Duration = Duration::from_secs(4 * 3600);

/// What makes a peer a node.
pub(crate) trait Service: Send + Sync {
    /// What `peers` calls it.
    fn name(&self) -> &str;

    /// Changes whenever its indexes or leaves do.
    fn revision(&self) -> u64;

    /// Answers any request but a greeting. Long work is left until the reply is read.
    fn answer(&self, request: Request, budget: Budget) -> Result<Reply>;
}

pub(super) struct Limits {
    open: Semaphore,
    rounds: Arc<Semaphore>,
    lookups: Arc<Semaphore>,
}

impl Default for Limits {
    fn default() -> Self {
        let [rounds, lookups] = [(); 2].map(|()| Arc::new(Semaphore::new(MOST_WORKING)));
        Self { open: Semaphore::new(MOST_OPEN), rounds, lookups }
    }
}

/// A reply of one value.
pub(crate) fn reply_with(value: &impl serde::Serialize) -> Result<Reply> {
    Ok(Box::new(std::iter::once(codec::encode(value))))
}

struct CancelOnDrop(Budget);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Mesh {
    pub(super) fn accept(self: &Arc<Self>, peer: PeerId, stream: Stream) {
        let Some(service) = self.service.clone() else { return };
        let mesh = self.clone();
        self.runtime.spawn(async move {
            if let Err(error) = mesh.serve(service, peer, stream).await {
                tracing::debug!("a reply to {peer} was not delivered: {error}");
            }
        });
    }

    async fn serve(
        self: Arc<Self>,
        service: Arc<dyn Service>,
        peer: PeerId,
        mut stream: Stream,
    ) -> io::Result<()> {
        let (_, envelope) = frame::read(&mut stream).await?;
        let (mut input, mut out) = stream.split();
        let mut byte = [0];
        let outcome = tokio::select! {
            outcome = self.reply(service, peer, envelope, &mut out) => outcome?,
            _ = input.read(&mut byte) => return Ok(()),
        };
        match outcome {
            Ok(()) => frame::write(&mut out, Kind::End, &[], UNREAD).await?,
            Err(error) => {
                let error = codec::encode(&error).map_err(io::Error::other)?;
                frame::write(&mut out, Kind::Failed, &error, UNREAD).await?;
            }
        }
        // The asker ends the stream, so that no reset can overtake the last frames.
        tokio::time::timeout(UNREAD, input.read(&mut byte)).await?.map(drop)
    }

    /// Sends the chunks of a reply, each made only when the one before has been taken.
    async fn reply(
        self: &Arc<Self>,
        service: Arc<dyn Service>,
        peer: PeerId,
        envelope: Vec<u8>,
        out: &mut (impl AsyncWrite + Unpin),
    ) -> io::Result<Result<()>> {
        let (request, deadline) = match open(envelope) {
            Ok(opened) => opened,
            Err(error) => return Ok(Err(error)),
        };
        let turns = match request {
            Request::Round(..) => Some(&self.limits.rounds),
            Request::LookUp(..) => Some(&self.limits.lookups),
            _ => None,
        };
        let Ok(_open) = turns.map(|_| self.limits.open.try_acquire()).transpose() else {
            return Ok(Err(Error::io(service.name(), "this node is too busy")));
        };
        let budget = CancelOnDrop(self.folder.budget(deadline));
        let (mesh, shared) = (self.clone(), budget.0.clone());
        let begin = std::iter::once_with(move || match request {
            Request::Hello(card) => mesh.status(&*service, peer, card),
            request => service.answer(request, shared),
        });
        let failed = |error| -> Reply { Box::new(std::iter::once(Err(error))) };
        let mut reply: Reply = Box::new(begin.flat_map(move |it| it.unwrap_or_else(failed)));
        loop {
            match with_pulse(out, next_chunk(reply, turns)).await? {
                Ok(Some((chunk, rest))) => {
                    frame::write(out, Kind::Data, &chunk, UNREAD).await?;
                    reply = rest;
                }
                end => return Ok(end.map(drop)),
            }
        }
    }

    fn status(
        self: &Arc<Self>,
        service: &dyn Service,
        peer: PeerId,
        caller: Option<Card>,
    ) -> Result<Reply> {
        caller.into_iter().for_each(|card| self.welcome(Card { peer_id: peer, ..card }));
        let (card, members) = (self.card().ok_or(Error::Cancelled)?, self.members());
        let catalogue = self.folder.catalogue.read()?.digest;
        reply_with(&Status { card, members, catalogue, revision: service.revision() })
    }
}

fn open(envelope: Vec<u8>) -> Result<(Request, Option<Instant>)> {
    let Envelope { release, time_left, request } = codec::decode("a request", &envelope)?;
    if release != RELEASE {
        let what = format!("a node of Sirenia {RELEASE} cannot answer Sirenia {release}");
        return Err(Error::io(what, "run one release throughout the mesh"));
    }
    let deadline = time_left.and_then(|left| Instant::now().checked_add(left));
    Ok((codec::decode("a request", &request)?, deadline))
}

async fn next_chunk(
    mut reply: Reply,
    turns: Option<&Arc<Semaphore>>,
) -> Result<Option<(Vec<u8>, Reply)>> {
    let turn = futures::future::OptionFuture::from(turns.cloned().map(Semaphore::acquire_owned));
    let turn = turn.await;
    let work = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        Ok(reply.next().transpose()?.map(|chunk| (chunk, reply)))
    });
    work.await.unwrap_or_else(|error| Err(Error::io("a node failed", error)))
}

/// Says each second that `work` goes on.
async fn with_pulse<T>(
    out: &mut (impl AsyncWrite + Unpin),
    work: impl Future<Output = T>,
) -> io::Result<T> {
    let mut work = std::pin::pin!(work);
    loop {
        match tokio::time::timeout(PULSE, &mut work).await {
            Ok(done) => return Ok(done),
            Err(_) => frame::write(out, Kind::Progress, &[], UNREAD).await?,
        }
    }
}
