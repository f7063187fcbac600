//! The sums of a part's blocks, and the only way to the bytes of its sections.
//!
//! A block is checked the first time that it is read. A read cannot return an error without slowing
//! every loop, so damage unwinds, with no panic message, to [`catch_damage`].

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[cfg(not(panic = "unwind"))]
compile_error!("a damaged part is reported by unwinding");

/// The bytes that share a sum. A scattered read pays for one block, and the file for all the sums.
const BLOCK: usize = 1024;
/// A sum also covers this many bytes of the next block, so a short read needs only one.
const OVERLAP: usize = 32;

type Sum = [u8; 4];

/// The bytes of the sums of a body of `len` bytes.
pub fn sums_len(len: usize) -> usize {
    len.div_ceil(BLOCK) * size_of::<Sum>()
}

fn covered(block: usize, len: usize) -> Range<usize> {
    block * BLOCK..len.min((block + 1) * BLOCK + OVERLAP)
}

fn sum(body: &[u8], block: usize) -> Sum {
    crc32fast::hash(&body[covered(block, body.len())]).to_le_bytes()
}

/// Takes all of `file` for the body, and appends its sums.
pub fn append_sums(file: &mut Vec<u8>) {
    let sums: Vec<Sum> = (0..file.len().div_ceil(BLOCK)).map(|block| sum(file, block)).collect();
    file.extend(sums.as_flattened());
}

/// The bytes of a block that does not match its sum.
pub struct Damage(pub Range<usize>);

/// Runs `work`, and ends it at the first damaged block that it reads.
pub fn catch_damage<T>(work: impl FnOnce() -> T) -> Result<T, Damage> {
    catch_unwind(AssertUnwindSafe(work))
        .map_err(|panic| *panic.downcast().unwrap_or_else(|other| resume_unwind(other)))
}

/// A file, mapped or in memory.
pub type Stored = Box<dyn AsRef<[u8]> + Send + Sync>;

/// A part's file, and which of its blocks were found sound.
pub struct Blocks {
    file: Stored,
    /// The address of the file's first byte.
    origin: usize,
    /// The length of the body, which the sums follow.
    body: usize,
    sound: Box<[AtomicU64]>,
}

impl Blocks {
    pub fn new(file: Stored, body: usize) -> Self {
        let sound = (0..=body / BLOCK / 64).map(|_| AtomicU64::new(0)).collect();
        Self { origin: (*file).as_ref().as_ptr().addr(), file, body, sound }
    }

    /// The whole file, for hashing or sending.
    pub fn unchecked(&self) -> &[u8] {
        (*self.file).as_ref()
    }

    /// Some bytes of the body. Once more than half of them were needed, the rest are checked too,
    /// which frees all later reads from asking.
    pub fn bytes(&self, range: Range<usize>) -> Bytes<'_> {
        let blocks = range.start / BLOCK..range.end.div_ceil(BLOCK);
        let mut doubt = Some(self);
        if 2 * self.count_sound(&blocks) > blocks.len() {
            self.check_all(blocks);
            doubt = None;
        }
        Bytes { bytes: &self.unchecked()[range], doubt }
    }

    /// Each word of `sound` that has some of `blocks`, with their bits.
    fn words(blocks: &Range<usize>) -> impl Iterator<Item = (usize, u64)> {
        let from = |block: usize, word: usize| {
            u64::MAX.unbounded_shl(block.saturating_sub(64 * word).min(64) as u32)
        };
        (blocks.start / 64..blocks.end.div_ceil(64))
            .map(move |word| (word, from(blocks.start, word) & !from(blocks.end, word)))
    }

    fn count_sound(&self, blocks: &Range<usize>) -> usize {
        let count =
            |(word, bits): (usize, u64)| (self.sound[word].load(Relaxed) & bits).count_ones();
        Self::words(blocks).map(count).sum::<u32>() as usize
    }

    fn check_all(&self, blocks: Range<usize>) {
        for (word, bits) in Self::words(&blocks) {
            let mut left = bits & !self.sound[word].load(Relaxed);
            while left != 0 {
                self.compare(64 * word + left.trailing_zeros() as usize);
                left &= left - 1;
            }
        }
    }

    /// Checks the blocks of some of the body's bytes.
    #[inline(always)]
    fn check(&self, bytes: &[u8]) {
        let start = bytes.as_ptr().addr() - self.origin;
        let block = start / BLOCK;
        if bytes.len() > OVERLAP && start % BLOCK + bytes.len() > BLOCK + OVERLAP {
            self.check_all(block..(start + bytes.len()).div_ceil(BLOCK));
        } else if self.sound[block / 64].load(Relaxed) >> (block % 64) & 1 == 0 {
            self.compare(block);
        }
    }

    #[cold]
    #[inline(never)]
    fn compare(&self, block: usize) {
        let (body, sums) = self.unchecked().split_at(self.body);
        if sum(body, block) != sums.as_chunks().0[block] {
            resume_unwind(Box::new(Damage(covered(block, self.body))));
        }
        self.sound[block / 64].fetch_or(1 << (block % 64), Relaxed);
    }
}

impl std::fmt::Debug for Blocks {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Blocks").field("body", &self.body).finish_non_exhaustive()
    }
}

/// Bytes that give out only what has been checked.
#[derive(Clone, Copy, Debug)]
pub struct Bytes<'a> {
    bytes: &'a [u8],
    /// Whom to ask before a read, unless all are known to be sound.
    doubt: Option<&'a Blocks>,
}

impl<'a> From<&'a [u8]> for Bytes<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self { bytes, doubt: None }
    }
}

impl<'a> Bytes<'a> {
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Whether both are the same bytes of the same file.
    pub fn is(&self, other: Self) -> bool {
        std::ptr::eq(self.bytes, other.bytes)
    }

    /// All but the first `count`.
    #[inline(always)]
    pub fn skip(&self, count: usize) -> Self {
        Self { bytes: &self.bytes[count..], ..*self }
    }

    #[inline(always)]
    pub fn get(&self, range: Range<usize>) -> &'a [u8] {
        let bytes = &self.bytes[range];
        if let Some(blocks) = self.doubt {
            blocks.check(bytes);
        }
        bytes
    }

    #[inline(always)]
    pub fn array<const N: usize>(&self, start: usize) -> [u8; N] {
        let mut array = [0; N];
        array.copy_from_slice(self.get(start..start + N));
        array
    }

    /// The address from which a vector instruction may load a word at each of `offsets`.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn for_gathering(&self, offsets: impl Iterator<Item = usize>) -> *const u8 {
        if let Some(blocks) = self.doubt {
            offsets.filter_map(|at| self.bytes.get(at..=at)).for_each(|byte| blocks.check(byte));
        }
        self.bytes.as_ptr()
    }

    /// Starts to load a byte that will soon be needed. Any offset is harmless.
    #[inline(always)]
    pub fn prefetch(&self, offset: usize) {
        crate::vector::prefetch(self.bytes, offset);
    }
}

#[cfg(test)]
impl Blocks {
    /// The blocks of a body that was just written.
    pub fn of(mut file: Vec<u8>) -> Self {
        let body = file.len();
        append_sums(&mut file);
        Self::new(Box::new(file), body)
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    const LEN: usize = 70 * BLOCK + 5;

    fn flipped_at(at: usize) -> Blocks {
        let mut file: Vec<u8> = (0..LEN).map(|at| (at % 251) as u8).collect();
        append_sums(&mut file);
        file[at] ^= 1;
        Blocks::new(Box::new(file), LEN)
    }

    #[test]
    fn a_read_fails_if_it_has_the_changed_byte_and_not_if_that_is_far() {
        let mut rng = StdRng::seed_from_u64(1);
        for edge in [1, 2, 63, 64, 65, 69].map(|block| block * BLOCK) {
            for at in (edge - 2..edge + 2).chain(edge + OVERLAP - 2..edge + OVERLAP + 2) {
                let blocks = flipped_at(at);
                let bytes = blocks.bytes(3..LEN).skip(BLOCK / 2 - 3);
                for _ in 0..200 {
                    let reach = *[2, 40, 3 * BLOCK].choose(&mut rng).unwrap();
                    let start = (at + rng.random_range(0..reach)).saturating_sub(reach * 3 / 4);
                    let start = start.clamp(BLOCK / 2, LEN - 1);
                    let end = LEN.min(start + rng.random_range(0..2 * reach));
                    let read = catch_damage(|| bytes.get(start - BLOCK / 2..end - BLOCK / 2));
                    assert!(read.is_err() || !(start..end).contains(&at), "{at} {start} {end}");
                    assert!(read.is_ok() || at + BLOCK > start && at < end + BLOCK + OVERLAP);
                }
            }
        }
    }

    #[test]
    fn a_section_is_trusted_whole_only_after_all_of_it_was_checked() {
        for (section, is_sound) in [(5..66 * BLOCK, true), (5..LEN, false)] {
            let blocks = flipped_at(LEN - 1);
            let opened = catch_damage(|| {
                blocks.bytes(section.clone()).get(0..40 * BLOCK);
                blocks.bytes(section).doubt.is_none()
            });
            assert_eq!(opened.ok(), is_sound.then_some(true));
        }
    }
}
