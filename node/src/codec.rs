//! The encoding of what is stored and sent: postcard, behind a magic number and version in files.

use std::fmt::Display;

use libp2p::PeerId;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sirenia_corpus::{Error, Result};

/// The version of every file that [`seal`] writes.
const VERSION: u32 = 1;

pub(crate) type Magic = [u8; 8];

pub(crate) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(|error| Error::io("cannot encode a message", error))
}

/// Reads a value that takes up all of `bytes`.
pub(crate) fn decode<T: DeserializeOwned>(what: impl Display, bytes: &[u8]) -> Result<T> {
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) => Ok(value),
        Ok(_) => Err(Error::damaged(what, "it goes on past its end")),
        Err(error) => Err(Error::damaged(what, error)),
    }
}

/// The content of a file of the kind `magic`.
pub(crate) fn seal(magic: Magic, value: &impl Serialize) -> Result<Vec<u8>> {
    Ok([&magic[..], &VERSION.to_le_bytes(), &encode(value)?].concat())
}

/// Reads what [`seal`] wrote.
pub(crate) fn unseal<T: DeserializeOwned>(
    magic: Magic,
    what: impl Display,
    file: &[u8],
) -> Result<T> {
    let opened = file.strip_prefix(&magic).and_then(<[u8]>::split_first_chunk);
    match opened.map(|(version, rest)| (u32::from_le_bytes(*version), rest)) {
        Some((VERSION, rest)) => decode(what, rest),
        Some((other, _)) => Err(Error::io(what, format!("format {other} needs a newer Sirenia"))),
        None => Err(Error::damaged(what, "it does not start as it should")),
    }
}

/// The first 128 bits of a BLAKE3 hash, or a random name of that size.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(crate) struct Id(pub [u8; 16]);

impl Id {
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }

    pub fn parse(hex: &str) -> Option<Self> {
        let id = Self(u128::from_str_radix(hex, 16).ok()?.to_be_bytes());
        (id.to_string() == hex).then_some(id)
    }
}

impl From<blake3::Hash> for Id {
    fn from(hash: blake3::Hash) -> Self {
        Self(std::array::from_fn(|index| hash.as_bytes()[index]))
    }
}

impl Display for Id {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:032x}", u128::from_be_bytes(self.0))
    }
}

/// Encodes a peer id as its multihash, for `#[serde(with)]`.
pub(crate) mod peer_bytes {
    use serde::{Deserialize, Deserializer, Serializer, de};

    use super::PeerId;

    pub fn serialize<S: Serializer>(peer: &PeerId, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bytes(&peer.to_bytes())
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(input: D) -> Result<PeerId, D::Error> {
        PeerId::from_bytes(<&[u8]>::deserialize(input)?).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAGIC: Magic = *b"SIRNTEST";

    #[test]
    fn a_file_of_a_later_version_is_refused_by_name() {
        let mut file = seal(MAGIC, &7_u32).unwrap();
        assert_eq!(unseal::<u32>(MAGIC, "f", &file), Ok(7));
        file[8] = 2;
        let error = unseal::<u32>(MAGIC, "f", &file).unwrap_err();
        assert_eq!(error.to_string(), "f: format 2 needs a newer Sirenia");
    }

    #[test]
    fn leftovers_and_cut_files_are_damage() {
        let file = seal(MAGIC, &"text").unwrap();
        let longer = [&file[..], &[0]].concat();
        for bytes in (0..file.len()).map(|len| &file[..len]).chain([&longer[..]]) {
            assert!(matches!(unseal::<String>(MAGIC, "f", bytes), Err(Error::Damaged { .. })));
        }
    }
}
