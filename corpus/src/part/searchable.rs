//! Sorted integers that can be searched in constant time.

use serde::{Deserialize, Serialize};

use super::packed::{Ascending, AscendingAt, Section, first_not, offsets, width_of};

/// A bucket of 128 values has a 64-bit word, with a bit for each odd one.
const WORD_SHIFT: u8 = 7;

/// A stored [`Searchable`].
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct SearchableAt {
    values: AscendingAt,
    directory: AscendingAt,
    shift: u8,
    words: Option<Section>,
}

impl SearchableAt {
    pub fn write(file: &mut Vec<u8>, values: &[u32]) -> Self {
        let last = values.last().copied().unwrap_or(0);
        let dense = values.len() as u32 > last >> WORD_SHIFT;
        let shift =
            if dense { WORD_SHIFT } else { width_of(last / (values.len() as u32).max(1)).min(31) };
        let buckets = (last >> shift) as usize + 1;
        let words = dense.then(|| {
            let (start, mut words) = (file.len(), vec![0u64; buckets]);
            values.iter().for_each(|value| {
                words[(value >> shift) as usize] |= u64::from(value % 2) << (value / 2 % 64)
            });
            file.extend(words.into_iter().flat_map(u64::to_le_bytes));
            Section::close(file, start)
        });
        let directory =
            AscendingAt::write(file, &offsets(buckets, values.iter().map(|value| value >> shift)));
        Self { values: AscendingAt::write(file, values), directory, shift, words }
    }

    pub fn open(self, file: &[u8]) -> Searchable<'_> {
        let words = self.words.map_or(&[][..], |words| words.of(file).as_chunks().0);
        Searchable {
            values: self.values.open(file),
            directory: self.directory.open(file),
            shift: self.shift,
            words,
        }
    }
}

/// An [`Ascending`] with a directory by the high bits of its values, which leaves a search only a
/// few of them to look at.
///
/// Dense values, such as the gaps where sentences open, also have a bit each. Where those of a
/// bucket are odd and distinct, as gaps nearly always are, counting bits replaces the search.
#[derive(Clone, Copy, Debug)]
pub struct Searchable<'a> {
    pub values: Ascending<'a>,
    directory: Ascending<'a>,
    shift: u8,
    words: &'a [[u8; 8]],
}

impl Searchable<'_> {
    /// How many values are below `value`.
    #[inline(always)]
    pub fn below(&self, value: u32) -> u32 {
        let bucket = value >> self.shift;
        if bucket + 1 >= self.directory.len() {
            return self.values.len();
        }
        let members = self.directory.span(bucket);
        match self.words.get(bucket as usize).map(|word| u64::from_le_bytes(*word)) {
            Some(word) if word.count_ones() == members.end - members.start => {
                members.start + (word & ((1 << (value / 2 % 64)) - 1)).count_ones()
            }
            _ => first_not(members, |index| self.values.get(index) < value),
        }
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
