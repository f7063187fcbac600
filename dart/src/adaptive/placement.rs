//! Which peers hold which leaves: rendezvous hashing, corrected by a price on each peer's load.

use std::collections::HashMap;

use sha2::{Digest as _, Sha256};

use super::LeafTable;

/// How many peers of a mesh hold each leaf.
pub const COPIES: usize = 3;
/// More rounds would balance better, but let one join ripple through the whole mesh.
const PRICE_ROUNDS: usize = 2;
const FIRST_PRICE: u64 = 1 << 16;
const HIGHEST_PRICE: u128 = 1 << 30;

/// The peers of each leaf. It is a pure integer function of the table and the set of members, so
/// peers with the same view agree on it without a message.
///
/// A peer is an index into the member list, and a leaf an index into the table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    /// For each leaf: its holders, then its other candidates.
    candidates: Vec<Vec<usize>>,
    copies: usize,
    loads: Vec<u64>,
}

/// The leaves that one peer is asked to search.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// An index into the member list.
    pub peer: usize,
    /// Indices into the table.
    pub leaves: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Candidate {
    distance: u64,
    peer: usize,
}

impl Placement {
    /// Gives each leaf `copies` holders, or as many as there are members. `members` are distinct
    /// peer ids, whose order changes nothing but the indices.
    pub fn new(table: &LeafTable, members: &[impl AsRef<[u8]>], copies: usize) -> Self {
        let leaves: Vec<_> = (table.leaves().iter())
            .map(|leaf| (seed(&[table.scope(), &[0], &leaf.separator]), leaf.keys))
            .collect();
        let peers: Vec<_> = members.iter().map(|member| seed(&[member.as_ref()])).collect();
        Self::from_seeds(&leaves, &peers, copies)
    }

    /// `leaves` are pairs of a seed and a key count.
    fn from_seeds(leaves: &[(u64, u64)], peers: &[u64], copies: usize) -> Self {
        let copies = copies.min(peers.len());
        let nearest: Vec<_> =
            leaves.iter().map(|&(leaf, _)| nearest(leaf, peers, 2 * copies)).collect();
        let priced = |prices: &[u64]| {
            let candidates: Vec<_> = nearest.iter().map(|near| by_cost(near, prices)).collect();
            let mut loads = vec![0; peers.len()];
            for (candidates, &(_, keys)) in candidates.iter().zip(leaves) {
                candidates[..copies].iter().for_each(|&peer| loads[peer] += keys);
            }
            Self { candidates, copies, loads }
        };
        let keys: u128 = leaves.iter().map(|&(_, keys)| u128::from(keys)).sum();
        let mean = (copies as u128 * keys / peers.len().max(1) as u128).max(1);
        let mut prices = vec![FIRST_PRICE; peers.len()];
        for _ in 0..PRICE_ROUNDS {
            let loads = priced(&prices).loads;
            for (price, load) in prices.iter_mut().zip(loads) {
                let next = u128::from(*price) * (u128::from(load) + mean) / (2 * mean);
                *price = next.clamp(1, HIGHEST_PRICE) as u64;
            }
        }
        priced(&prices)
    }

    /// The peers that should hold `leaf`. There are none if the table has no such leaf.
    pub fn holders(&self, leaf: usize) -> &[usize] {
        self.candidates(leaf).get(..self.copies).unwrap_or_default()
    }

    /// The holders, then as many peers again that would hold `leaf` under a slightly different
    /// view. This is the order in which to try peers after one fails or lacks the leaf.
    pub fn candidates(&self, leaf: usize) -> &[usize] {
        self.candidates.get(leaf).map_or(&[], Vec::as_slice)
    }

    /// The number of keys that each peer should hold.
    pub fn loads(&self) -> &[u64] {
        &self.loads
    }

    /// One request for each peer to be asked. A leaf goes to a holder that is asked anyway, or
    /// else to the next holder in turn from `start`, which callers draw at random.
    ///
    /// A leaf with no holder, as in a mesh with no members, is in no request.
    pub fn requests(&self, leaves: impl IntoIterator<Item = usize>, start: usize) -> Vec<Request> {
        let mut requests: Vec<Request> = Vec::new();
        let mut request_of = HashMap::new();
        for leaf in leaves {
            let holders = self.holders(leaf);
            let turn = start.wrapping_add(requests.len()).checked_rem(holders.len());
            let Some(turn) = turn else { continue };
            let mut in_turn = holders[turn..].iter().chain(&holders[..turn]);
            if let Some(&index) = in_turn.find_map(|peer| request_of.get::<usize>(peer)) {
                let request: &mut Request = &mut requests[index];
                request.leaves.push(leaf);
            } else {
                request_of.insert(holders[turn], requests.len());
                requests.push(Request { peer: holders[turn], leaves: vec![leaf] });
            }
        }
        requests
    }
}

/// The first eight bytes of the SHA-256 of the pieces, little-endian.
pub(crate) fn seed(pieces: &[&[u8]]) -> u64 {
    let hash = pieces.iter().fold(Sha256::new(), Sha256::chain_update).finalize();
    u64::from_le_bytes(std::array::from_fn(|index| hash[index]))
}

/// The finaliser of SplitMix64.
fn mix(z: u64) -> u64 {
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

/// The `count` peers of least distance to a leaf, with ties going to the lower seed.
fn nearest(leaf: u64, peers: &[u64], count: usize) -> Vec<Candidate> {
    let order = |candidate: &Candidate| (candidate.distance, peers[candidate.peer]);
    let mut nearest: Vec<Candidate> = Vec::with_capacity(count + 1);
    for (peer, seed) in peers.iter().enumerate() {
        let candidate = Candidate { distance: (mix(leaf ^ seed) >> 32) + 1, peer };
        if nearest.len() < count || nearest.last().is_some_and(|l| order(&candidate) < order(l)) {
            let at = nearest.partition_point(|other| order(other) <= order(&candidate));
            nearest.insert(at, candidate);
            nearest.truncate(count);
        }
    }
    nearest
}

/// The candidates by distance times price, with ties left in their order.
fn by_cost(candidates: &[Candidate], prices: &[u64]) -> Vec<usize> {
    let mut sorted = candidates.to_vec();
    sorted.sort_by_key(|candidate| candidate.distance * prices[candidate.peer]);
    sorted.iter().map(|candidate| candidate.peer).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEAVES: [(u64, u64); 6] = [(1, 60), (2, 10), (3, 50), (4, 20), (5, 40), (6, 30)];
    const PEERS: [u64; 8] = [100, 200, 300, 400, 500, 600, 700, 800];

    #[test]
    fn gives_the_check_value_in_any_order_of_members() {
        let expected = [
            [600, 800, 300],
            [800, 700, 100],
            [100, 800, 500],
            [300, 700, 800],
            [400, 200, 100],
            [400, 800, 300],
        ];
        let mut peers = PEERS;
        for _ in 0..peers.len() {
            peers.rotate_left(1);
            let placement = Placement::from_seeds(&LEAVES, &peers, COPIES);
            for (leaf, expected) in expected.iter().enumerate() {
                let holders: Vec<_> = placement.holders(leaf).iter().map(|&p| peers[p]).collect();
                assert_eq!(holders, expected);
                assert_eq!(placement.candidates(leaf).len(), 6);
            }
        }
    }

    #[test]
    fn a_seed_is_the_start_of_a_sha_256() {
        assert_eq!(seed(&[b"a", b"bc"]), 0xba78_16bf_8f01_cfea_u64.swap_bytes());
    }

    #[test]
    fn requests_reuse_a_peer_and_go_round() {
        let placement = Placement::from_seeds(&LEAVES, &PEERS, COPIES);
        let first = |start| PEERS[placement.requests(0..1, start)[0].peer];
        assert_eq!([0, 1, 2, 3].map(first), [600, 800, 300, 600]);
        let expected = [
            Request { peer: 7, leaves: vec![0, 1, 2, 3, 5] },
            Request { peer: 0, leaves: vec![4] },
        ];
        assert_eq!(placement.requests(0..6, 1), expected);
    }

    #[test]
    fn small_meshes_hold_what_they_can() {
        assert_eq!(Placement::from_seeds(&LEAVES, &PEERS[..2], COPIES).loads(), [210, 210]);
        assert_eq!(Placement::from_seeds(&LEAVES, &[], COPIES).requests(0..6, 0), []);
    }
}
