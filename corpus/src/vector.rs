//! The inner loops of matching.

use crate::part::Packed;

/// Appends the number of each set bit of `words` to `out`, counting from `base`.
pub(crate) fn expand(words: &[u64], base: u32, out: &mut Vec<u32>) {
    for (index, mut word) in words.iter().copied().enumerate() {
        while word != 0 {
            out.push(base.wrapping_add(index as u32 * 64 + word.trailing_zeros()));
            word &= word - 1;
        }
    }
}

/// Keeps the positions for which the row of `text` at `offset` tokens later is in the set `rows`.
pub(crate) fn retain_rows(positions: &mut Vec<u32>, offset: u32, text: Packed, rows: &[u64]) {
    let mut kept = 0;
    for index in 0..positions.len() {
        let position = positions[index];
        let row = text.get(position + offset);
        positions[kept] = position;
        kept += (rows[row as usize / 64] >> (row % 64) & 1) as usize;
    }
    positions.truncate(kept);
}
