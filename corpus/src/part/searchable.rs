//! Sorted integers that can be searched in constant time.

use serde::{Deserialize, Serialize};

use super::packed::{Ascending, AscendingAt, PADDING, Section, first_not, offsets, width_of};

/// A dense bucket has 128 values, and a 64-bit word with a bit for each odd one.
const DENSE_SHIFT: u8 = 7;

/// A dense bucket's word, then the number of values before it.
type Bucket = [u8; 12];

/// A stored [`Searchable`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SearchableAt {
    values: AscendingAt,
    directory: Directory<AscendingAt, Section>,
}

/// How many values lie before each bucket, and before the end.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Directory<S, D> {
    /// With the number of low bits that a bucket spans.
    Sparse(S, u8),
    Dense(D),
}

impl SearchableAt {
    pub fn write(file: &mut Vec<u8>, values: &[u32]) -> Self {
        let (len, last) = (values.len() as u32, values.last().copied().unwrap_or(0));
        let before = |shift: u8| {
            offsets((last >> shift) as usize + 1, values.iter().map(|value| value >> shift))
        };
        let directory = if len > last >> DENSE_SHIFT {
            let (start, before) = (file.len(), before(DENSE_SHIFT));
            for (&first, &end) in before.iter().zip(before[1..].iter().chain([&len])) {
                let members = values[first as usize..end as usize].iter();
                let word =
                    members.fold(0, |word, value| word | u64::from(value % 2) << (value / 2 % 64));
                file.extend(if word.count_ones() == end - first { word } else { 0 }.to_le_bytes());
                file.extend(first.to_le_bytes());
            }
            Directory::Dense(Section::close(file, start))
        } else {
            let shift = width_of(last / len.max(1)).min(31);
            Directory::Sparse(AscendingAt::write(file, &before(shift)), shift)
        };
        Self { values: AscendingAt::write(file, values), directory }
    }

    pub fn open(self, file: &[u8]) -> Searchable<'_> {
        let directory = match self.directory {
            Directory::Sparse(before, shift) => Directory::Sparse(before.open(file), shift),
            Directory::Dense(buckets) => {
                let bytes = buckets.of(file);
                Directory::Dense(bytes[..bytes.len() - PADDING].as_chunks().0)
            }
        };
        Searchable { values: self.values.open(file), directory }
    }
}

/// An [`Ascending`] with a directory by the high bits of its values, which leaves a search only a
/// few of them to look at.
///
/// Dense values, such as the gaps where sentences open, also have a bit each, and counting bits
/// replaces the search. That needs the values of a bucket to be odd and distinct, as gaps nearly
/// always are; the word of any other bucket is 0.
#[derive(Clone, Copy, Debug)]
pub struct Searchable<'a> {
    pub values: Ascending<'a>,
    directory: Directory<Ascending<'a>, &'a [Bucket]>,
}

impl Searchable<'_> {
    #[inline(always)]
    pub fn prefetch(&self, value: u32) {
        if let Directory::Dense(buckets) = self.directory {
            crate::vector::prefetch(buckets, (value >> DENSE_SHIFT) as usize);
        }
    }

    /// How many values are below `value`.
    #[inline(always)]
    pub fn below(&self, value: u32) -> u32 {
        let members = match &self.directory {
            Directory::Sparse(before, shift) if (value >> shift) + 1 < before.len() => {
                before.span(value >> shift)
            }
            Directory::Sparse(..) => return self.values.len(),
            Directory::Dense(buckets) => {
                let Some([bucket, next, ..]) = buckets.get((value >> DENSE_SHIFT) as usize..)
                else {
                    return self.values.len();
                };
                let before = |&[.., a, b, c, d]: &Bucket| u32::from_le_bytes([a, b, c, d]);
                match u64::from_le_bytes(std::array::from_fn(|byte| bucket[byte])) {
                    0 => before(bucket)..before(next),
                    word => {
                        return before(bucket)
                            + (word & ((1 << (value / 2 % 64)) - 1)).count_ones();
                    }
                }
            }
        };
        first_not(members, |index| self.values.get(index) < value)
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn a_search_counts_the_smaller_values() {
        let mut rng = StdRng::seed_from_u64(2);
        for len in [0, 1, 2, 10, 33, 100, 500] {
            let mut value = || 2 * rng.random_range(0..900) + u32::from(rng.random_bool(0.95));
            let mut values: Vec<u32> = (0..len).map(|_| value()).collect();
            values.sort_unstable();
            let mut file = Vec::new();
            let searchable = SearchableAt::write(&mut file, &values).open(&file);
            for value in 0..2000 {
                assert_eq!(
                    searchable.below(value) as usize,
                    values.partition_point(|&v| v < value)
                );
            }
        }
    }
}
