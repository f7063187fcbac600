//! Sharing a round out among the holders of its parts.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use libp2p::PeerId;
use sirenia_corpus::{Budget, Error, PartId, PartRef, Reply, Result, Round, serve};

use super::Reach;
use crate::codec::Id;
use crate::mesh::{Call, Fault, Request};

/// The holders that are not asked again while the version stays pinned.
#[derive(Default)]
pub(super) struct Failures {
    pub lost: HashSet<PeerId>,
    lacking: HashSet<(PeerId, PartId)>,
}

impl Reach {
    /// This folder if it holds the part, then the nodes that do, in an order that spreads parts.
    pub(super) fn holders(&self, part: PartId) -> Vec<PeerId> {
        let holding = self.survey.nodes.iter().filter(|(_, held)| held.parts.contains(&part));
        let mut holders: Vec<_> = holding.map(|(node, _)| node.peer_id).collect();
        holders.retain(|&peer| peer != self.me);
        holders.sort_by_cached_key(|peer| Id::of(&[&part.0[..], &peer.to_bytes()].concat()));
        if self.here.contains(&part) {
            holders.insert(0, self.me);
        }
        let Failures { lost, lacking } = &*self.failures.lock();
        holders.retain(|&peer| !lost.contains(&peer) && !lacking.contains(&(peer, part)));
        holders
    }

    pub(super) fn missing(&self) -> Vec<PartId> {
        self.parts.iter().copied().filter(|&part| self.holders(part).is_empty()).collect()
    }

    /// This folder's reply comes first, so that it is worked out while the others are.
    pub(super) fn ask(
        self: &Arc<Self>,
        round: &Arc<Round>,
        parts: &[PartRef],
        budget: &Budget,
    ) -> Result<Vec<Reply>> {
        let mut shares: BTreeMap<_, Vec<PartRef>> = BTreeMap::new();
        for part in parts {
            let holder = self.holders(part.id).first().copied();
            let holder = holder.ok_or_else(|| Error::Missing(self.missing()))?;
            shares.entry((holder != self.me, holder)).or_default().push(*part);
        }
        self.tally.lock().parts.extend(parts);
        let shares: Vec<_> = shares.into_iter().map(|((_, peer), parts)| (peer, parts)).collect();
        let calls = self.send(round, &shares, budget);
        let replies = shares.into_iter().zip(calls).map(|((holder, parts), call)| -> Reply {
            let (reach, round, budget) = (self.clone(), round.clone(), budget.clone());
            let tried = vec![holder];
            Box::new(Share { reach, round, budget, parts, holder, tried, call, begun: false })
        });
        Ok(replies.collect())
    }

    /// Only the first of `shares` may be this folder's.
    fn send(
        &self,
        round: &Arc<Round>,
        shares: &[(PeerId, Vec<PartRef>)],
        budget: &Budget,
    ) -> Vec<Call> {
        let (own, others) = shares.split_at(shares.partition_point(|share| share.0 == self.me));
        let requests = others.iter().map(|(peer, parts)| {
            self.count(*peer, 0);
            (*peer, Request::Round(round.clone(), parts.clone()))
        });
        let sent = self.link.as_ref().map(|link| link.call_all(requests, budget));
        let own = own.iter().map(|(_, parts)| {
            let opened = self.folder.parts.open_all(parts);
            Call::here(opened.map(|parts| serve(round.clone(), parts, budget.clone())))
        });
        own.chain(sent.into_iter().flatten()).collect()
    }
}

/// The reply for some parts, from whichever holder gives it.
struct Share {
    reach: Arc<Reach>,
    round: Arc<Round>,
    budget: Budget,
    parts: Vec<PartRef>,
    holder: PeerId,
    tried: Vec<PeerId>,
    call: Call,
    begun: bool,
}

impl Share {
    /// Turns to another holder of all the parts, which is possible until a chunk has been given.
    fn recover(&mut self, fault: Fault) -> Result<()> {
        let cause = match fault {
            Fault::Lost => {
                self.reach.failures.lock().lost.insert(self.holder);
                None
            }
            Fault::Failed(Error::Missing(parts)) => {
                let lacking = parts.into_iter().map(|part| (self.holder, part));
                self.reach.failures.lock().lacking.extend(lacking);
                None
            }
            Fault::Failed(error @ (Error::Damaged { .. } | Error::Io { .. })) => Some(error),
            Fault::Failed(error) => return Err(error),
        };
        let holders: Vec<_> = self.parts.iter().map(|part| self.reach.holders(part.id)).collect();
        let will_do = |peer: &&PeerId| {
            !self.tried.contains(peer) && holders.iter().all(|all| all.contains(peer))
        };
        let other = holders.iter().take(1).flatten().find(will_do).filter(|_| !self.begun);
        let call = other.and_then(|&peer| {
            self.reach.send(&self.round, &[(peer, self.parts.clone())], &self.budget).pop()
        });
        let Some((&holder, call)) = other.zip(call) else {
            return Err(cause.unwrap_or_else(|| self.loss(&holders)));
        };
        self.tried.push(holder);
        (self.holder, self.call) = (holder, call);
        Ok(())
    }

    fn loss(&self, holders: &[Vec<PeerId>]) -> Error {
        if holders.iter().any(Vec::is_empty) {
            return Error::Missing(self.reach.missing());
        }
        let what = format!("node {} was lost while it answered", self.holder);
        Error::io(what, "others hold its parts, so ask again")
    }
}

impl Iterator for Share {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.call.next()? {
                Ok(chunk) => {
                    self.begun = true;
                    self.reach.count(self.holder, chunk.len());
                    return Some(Ok(chunk));
                }
                Err(fault) => {
                    if let Err(error) = self.recover(fault) {
                        return Some(Err(error));
                    }
                }
            }
        }
    }
}
