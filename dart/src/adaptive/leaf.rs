//! A leaf: a range of keys and their values in one immutable blob.
//!
//! A blob is [`MAGIC`], the format and fold versions, then one [`Entry`] for each key in order, all
//! in postcard. Keys are front-coded, and every [`BLOCK`]th one is whole, so that a leaf is
//! searched as it is stored and a small blob cannot expand into a huge one.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Digest, FORMAT, check_format};
use crate::key::{self, Probe};
use crate::{Error, FOLD_VERSION, fold};

const MAGIC: &[u8] = b"DARTleaf";
const BLOCK: usize = 16;

#[derive(Serialize, Deserialize)]
struct Entry<'a> {
    /// The number of bytes taken from the previous key.
    shared: usize,
    rest: &'a [u8],
    value: &'a [u8],
}

/// Keywords with their values of type `V`, searched in their encoded form.
#[derive(Clone, Debug)]
pub struct Leaf<V> {
    blob: Vec<u8>,
    hash: Digest,
    /// Where the entries with whole keys start.
    blocks: Vec<usize>,
    keys: usize,
    value: PhantomData<fn() -> V>,
}

impl<V> Leaf<V> {
    /// The canonical encoding: equal keywords and values give equal bytes on any machine.
    pub fn blob(&self) -> &[u8] {
        &self.blob
    }

    /// The hash of the blob, which names the leaf in its table.
    pub fn hash(&self) -> Digest {
        self.hash
    }

    /// The number of keys. Each keyword has two, usually in different leaves.
    pub fn keys(&self) -> usize {
        self.keys
    }
}

impl<V: Serialize + DeserializeOwned> Leaf<V> {
    /// Checks a blob from a peer or a disk, and accepts only the canonical encoding of a leaf.
    /// The caller compares [`Self::hash`] with the hash that it asked for.
    pub fn decode(blob: Vec<u8>) -> Result<Self, Error> {
        let mut cursor = Cursor::new(entries(&blob)?);
        let mut writer = Writer::new()?;
        let mut value_bytes = Vec::new();
        while let Some(value) = cursor.advance()? {
            if cursor.key <= writer.previous {
                return Err(Error::DamagedLeaf("keys out of order"));
            }
            if !key::is_valid(&cursor.key) {
                return Err(Error::DamagedLeaf("a key does not fit its keyword"));
            }
            value_bytes.clear();
            postcard::to_io(&postcard::from_bytes::<V>(value)?, &mut value_bytes)?;
            let checked = writer.blob.len();
            writer.push(&cursor.key, &value_bytes)?;
            // Checked entry by entry, so that the work stays in proportion to the blob.
            if blob.get(checked..writer.blob.len()) != Some(&writer.blob[checked..]) {
                return Err(Error::DamagedLeaf("not in canonical form"));
            }
        }
        if writer.blob != blob {
            return Err(Error::DamagedLeaf("not in canonical form"));
        }
        Ok(writer.finish())
    }

    /// The keywords of this leaf that the probe finds and `keep` accepts, with their values, in
    /// key order. The leaves of one route never return a keyword twice.
    pub fn search(
        &self,
        probe: &Probe,
        keep: impl FnMut(&str) -> bool,
    ) -> Result<Vec<(String, V)>, Error> {
        Ok(self.scan(probe, keep)?.0)
    }

    /// Like [`Self::search`], and also counts the keys that were tested.
    pub(super) fn scan(
        &self,
        probe: &Probe,
        mut keep: impl FnMut(&str) -> bool,
    ) -> Result<(Vec<(String, V)>, usize), Error> {
        let mut tested = 0;
        let stem = probe.stem();
        let mut cursor = self.seek(&stem);
        let mut found = Vec::new();
        while let Some(value) = cursor.advance()? {
            if cursor.key.starts_with(&stem) {
                tested += 1;
                let keyword = key::keyword(&cursor.key).ok_or(Error::DamagedLeaf("no keyword"))?;
                if probe.accepts(&cursor.key, keyword) && keep(keyword) {
                    found.push((keyword.to_owned(), postcard::from_bytes(value)?));
                }
            } else if cursor.key > stem {
                break;
            }
        }
        Ok((found, tested))
    }

    /// A cursor at the last block that starts before `stem`, or else at the first.
    fn seek(&self, stem: &[u8]) -> Cursor<'_> {
        let before = self.blocks.partition_point(|&start| {
            postcard::from_bytes::<Entry>(&self.blob[start..]).is_ok_and(|entry| entry.rest < stem)
        });
        let start = self.blocks.get(before.saturating_sub(1));
        Cursor::new(start.map_or(&[], |&start| &self.blob[start..]))
    }
}

/// Checks the header of a blob, and returns what follows it.
fn entries(blob: &[u8]) -> Result<&[u8], Error> {
    let number = |bytes| postcard::take_from_bytes(bytes).or(Err(Error::DamagedLeaf("cut short")));
    let rest = blob.strip_prefix(MAGIC).ok_or(Error::DamagedLeaf("wrong magic number"))?;
    let (format, rest) = number(rest)?;
    check_format(format)?;
    let (fold_version, rest) = number(rest)?;
    fold::check_version(fold_version)?;
    Ok(rest)
}

/// Reads entries in order.
struct Cursor<'a> {
    unread: &'a [u8],
    key: Vec<u8>,
}

impl<'a> Cursor<'a> {
    fn new(unread: &'a [u8]) -> Self {
        Self { unread, key: Vec::new() }
    }

    /// Moves `key` to the next entry, and returns its encoded value.
    fn advance(&mut self) -> Result<Option<&'a [u8]>, Error> {
        if self.unread.is_empty() {
            return Ok(None);
        }
        let (entry, unread) = postcard::take_from_bytes::<Entry>(self.unread)
            .or(Err(Error::DamagedLeaf("cut short")))?;
        self.unread = unread;
        self.key.truncate(entry.shared);
        self.key.extend_from_slice(entry.rest);
        Ok(Some(entry.value))
    }
}

/// Encodes keys, given in order, as a leaf.
pub(super) struct Writer {
    blob: Vec<u8>,
    blocks: Vec<usize>,
    keys: usize,
    previous: Vec<u8>,
}

impl Writer {
    pub(super) fn new() -> Result<Self, Error> {
        let blob = postcard::to_extend(&(FORMAT, FOLD_VERSION), MAGIC.to_vec())?;
        Ok(Self { blob, blocks: Vec::new(), keys: 0, previous: Vec::new() })
    }

    pub(super) fn push(&mut self, key: &[u8], value: &[u8]) -> Result<(), Error> {
        if self.keys.is_multiple_of(BLOCK) {
            self.blocks.push(self.blob.len());
            self.previous.clear();
        }
        let shared = key::shared_len(&self.previous, key);
        postcard::to_io(&Entry { shared, rest: &key[shared..], value }, &mut self.blob)?;
        key.clone_into(&mut self.previous);
        self.keys += 1;
        Ok(())
    }

    pub(super) fn finish<V>(self) -> Leaf<V> {
        let Self { mut blob, blocks, keys, .. } = self;
        blob.shrink_to_fit();
        Leaf { hash: Digest::of(&blob), blob, blocks, keys, value: PhantomData }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Cutter, Lookup};

    type Pairs = Vec<(u32, u64)>;

    fn leaf_of(keywords: &[&str]) -> (Probe, Leaf<Pairs>) {
        let mut cutter = Cutter::new();
        for (part, keyword) in (0..).zip(keywords) {
            cutter.push(keyword, &vec![(part, 300)]).unwrap();
        }
        let (table, mut leaves) = cutter.cut(b"", 1).unwrap();
        (table.route(&Lookup::Infix(String::new())).unwrap().probe, leaves.remove(0))
    }

    #[test]
    fn the_encoding_is_pinned() {
        let (_, leaf) = leaf_of(&["Ab", "a"]);
        let expected: [&[u8]; 4] = [
            b"\x00\x04Fa\0a\x04\x01\x01\xac\x02",
            b"\x02\x04b\0Ab\x04\x01\x00\xac\x02",
            b"\x00\x04Ra\0a\x04\x01\x01\xac\x02",
            b"\x01\x05ba\0Ab\x04\x01\x00\xac\x02",
        ];
        assert!(leaf.blob().starts_with(b"DARTleaf\x01"));
        assert_eq!(entries(leaf.blob()).unwrap(), expected.concat());
    }

    #[test]
    fn a_changed_blob_is_refused_or_is_another_whole_leaf() {
        let words = ["a", "A", "ab", "a\0b", "", "λόγος", "中文", "b", "ba", "bab"];
        let (probe, leaf) = leaf_of(&words);
        let blob = leaf.blob();
        assert_eq!(Leaf::<Pairs>::decode(blob.to_vec()).unwrap().hash(), leaf.hash());
        let mut refused = 0;
        for at in 0..blob.len() {
            let flips =
                (0..8).map(|bit| [&blob[..at], &[blob[at] ^ 1 << bit], &blob[at + 1..]].concat());
            for changed in flips.chain([blob[..at].to_vec()]) {
                let Ok(other) = Leaf::<Pairs>::decode(changed.clone()) else {
                    refused += 1;
                    continue;
                };
                assert_eq!(other.blob(), changed);
                assert_ne!(other.hash(), leaf.hash());
                other.search(&probe, |_| true).unwrap();
            }
        }
        assert!(refused > blob.len() * 6, "only changes to values can pass");
    }

    #[test]
    fn another_version_is_named() {
        let decode = |versions: (u32, u32)| {
            Leaf::<()>::decode(postcard::to_extend(&versions, MAGIC.to_vec()).unwrap()).unwrap_err()
        };
        assert_eq!(decode((2, FOLD_VERSION)), Error::Format { found: 2, expected: 1 });
        assert_eq!(decode((1, 7)), Error::Fold { found: 7, expected: FOLD_VERSION });
    }
}
