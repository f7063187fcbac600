//! From a draft to the bytes of a part.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::column::{Coded, ColumnAt};
use super::packed::{PackedAt, SearchableAt};
use super::postings::PostingsAt;
use super::structure::StructureAt;
use super::{
    Contents, Draft, LayerAt, MAGIC, PartId, StructureSummary, Summary, VERSION, checksum,
};
use crate::Schema;

/// A column may always join a layer that then has at most one row for so many tokens.
const TOKENS_PER_CHEAP_ROW: usize = 16;

/// A part that is ready to be stored.
#[derive(Clone, Debug)]
pub struct Encoded {
    /// The hash of `bytes`.
    pub id: PartId,
    /// What it holds.
    pub summary: Summary,
    /// The whole file.
    pub bytes: Vec<u8>,
}

/// Encodes a draft of at most [`MAX_PART_TOKENS`](super::MAX_PART_TOKENS) tokens and less than
/// 4 GiB of strings. Equal documents give equal bytes.
pub fn encode(schema: &Schema, mut draft: Draft) -> Encoded {
    let mut text = std::mem::take(&mut draft.text);
    let (used, counts) = drop_unused(draft.lines.len(), &mut text);
    let values = |column: usize| {
        Coded::new(
            used.iter().map(|&line| draft.lines.get(line).split('\t').nth(column).unwrap_or("")),
        )
    };
    let columns: Vec<Coded> = (0..schema.columns.len()).into_par_iter().map(values).collect();

    let mut file = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
    let word = schema.attribute(schema.word()).map_or(0, |word| word.column);
    let is_word = |id: u32| columns[word].values[id as usize].chars().any(char::is_alphabetic);
    let words =
        columns[word].ids.iter().zip(&counts).filter(|(id, _)| is_word(**id)).map(|(_, n)| n).sum();
    draft.structures.sort_by(|a, b| a.name.cmp(&b.name));
    let summary = summarize(&draft, text.len() as u32, words);

    let mut plans = plan_layers(&columns, text.len()).into_iter().peekable();
    let mut layers = Vec::new();
    while let Some(plan) = plans.next() {
        let text = if plans.peek().is_some() { text.clone() } else { std::mem::take(&mut text) };
        layers.push(plan.write(&mut file, schema, &columns, &counts, text));
    }
    let structures =
        draft.structures.iter().map(|it| StructureAt::write(&mut file, schema, it)).collect();
    let documents = SearchableAt::write(&mut file, &[&[0], &draft.document_ends[..]].concat());

    let body_checksum = checksum(&file);
    let contents = Contents { summary, documents, layers, structures, body_checksum };
    let table = postcard::to_stdvec(&contents).expect("the table of contents is plain data");
    file.extend(&table);
    file.extend((table.len() as u64).to_le_bytes());
    file.extend(checksum(&table));
    Encoded { id: PartId::of(&file), summary: contents.summary, bytes: file }
}

fn summarize(draft: &Draft, tokens: u32, words: u32) -> Summary {
    let structures = draft.structures.iter().map(|structure| StructureSummary {
        name: structure.name.clone(),
        count: structure.instances.len() as u32,
        attributes: structure.attributes.iter().map(|(name, _)| name.clone()).collect(),
    });
    Summary {
        tokens,
        words,
        documents: draft.document_ends.len() as u32,
        structures: structures.collect(),
    }
}

/// Renumbers the lines of `text` in order of appearance. Returns the old numbers and the counts.
fn drop_unused(lines: usize, text: &mut [u32]) -> (Vec<usize>, Vec<u32>) {
    let mut seen = vec![(0u32, 0u32); lines];
    let mut used = Vec::new();
    for line in text {
        let (number, count) = &mut seen[*line as usize];
        if *count == 0 {
            *number = used.len() as u32;
            used.push(*line as usize);
        }
        *count += 1;
        *line = *number;
    }
    let counts = used.iter().map(|&line| seen[line].1).collect();
    (used, counts)
}

/// Columns that share one dictionary.
struct LayerPlan {
    columns: Vec<usize>,
    /// The row of each line; rows are numbered in order of appearance.
    row_of: Vec<u32>,
    rows: usize,
}

/// Puts each column in the first layer whose dictionary it does not blow up.
fn plan_layers(columns: &[Coded], tokens: usize) -> Vec<LayerPlan> {
    let mut layers: Vec<LayerPlan> = Vec::new();
    for (index, column) in columns.iter().enumerate() {
        let joined = layers.iter().enumerate().find_map(|(place, layer)| {
            let joined = layer.with(index, column);
            let cheap = joined.rows < layer.rows + layer.rows / 2
                || joined.rows <= tokens / TOKENS_PER_CHEAP_ROW;
            cheap.then_some((place, joined))
        });
        match joined {
            Some((place, joined)) => layers[place] = joined,
            None => {
                let empty =
                    LayerPlan { columns: Vec::new(), row_of: vec![0; column.ids.len()], rows: 1 };
                layers.push(empty.with(index, column));
            }
        }
    }
    layers
}

impl LayerPlan {
    fn with(&self, index: usize, column: &Coded) -> Self {
        let mut rows = hashbrown::HashMap::<(u32, u32), u32>::with_capacity(
            self.rows.max(column.values.len()),
        );
        let row = |(&row, &value): (&u32, &u32)| {
            let next = rows.len() as u32;
            *rows.entry((row, value)).or_insert(next)
        };
        let row_of = self.row_of.iter().zip(&column.ids).map(row).collect();
        Self { columns: [&self.columns[..], &[index]].concat(), row_of, rows: rows.len() }
    }

    /// Numbers the rows by falling count, so that tables indexed by row stay in the cache.
    /// Returns the row of each line, and one line of each row.
    fn by_frequency(&self, line_counts: &[u32]) -> (Vec<u32>, Vec<usize>) {
        let mut rows: Vec<(u32, u32, usize)> =
            (0..self.rows as u32).map(|row| (0, row, 0)).collect();
        for (line, (&row, count)) in self.row_of.iter().zip(line_counts).enumerate() {
            rows[row as usize] = (rows[row as usize].0 + count, row, line);
        }
        rows.sort_unstable_by_key(|&(count, row, _)| (Reverse(count), row));
        let mut rank = vec![0; self.rows];
        rows.iter().zip(0..).for_each(|(row, place)| rank[row.1 as usize] = place);
        (
            self.row_of.iter().map(|&row| rank[row as usize]).collect(),
            rows.iter().map(|row| row.2).collect(),
        )
    }

    fn write(
        &self,
        file: &mut Vec<u8>,
        schema: &Schema,
        columns: &[Coded],
        counts: &[u32],
        mut text: Vec<u32>,
    ) -> LayerAt {
        let (row_of, line_of) = self.by_frequency(counts);
        text.iter_mut().for_each(|line| *line = row_of[*line as usize]);
        let attributes =
            schema.attributes().into_iter().filter(|it| self.columns.contains(&it.column));
        let columns = attributes.map(|attribute| {
            let (column, separator) =
                (&columns[attribute.column], schema.separator(&attribute.name));
            let value_of = line_of.iter().map(|&line| column.ids[line]);
            if !attribute.lower {
                return ColumnAt::write(
                    file,
                    &attribute.name,
                    &column.values,
                    &value_of.collect::<Vec<_>>(),
                    separator,
                );
            }
            let mut lowered = super::Strings::default();
            column.values.iter().for_each(|value| lowered.push(&value.to_lowercase()));
            let lower = Coded::new(lowered.iter());
            let value_of: Vec<u32> = value_of.map(|value| lower.ids[value as usize]).collect();
            ColumnAt::write(file, &attribute.name, &lower.values, &value_of, separator)
        });
        LayerAt {
            columns: columns.collect(),
            text: PackedAt::write(file, &text),
            postings: PostingsAt::write(file, self.rows, &text),
        }
    }
}
