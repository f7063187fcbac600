//! Sorted concordances: the first hits from some place on, and the counts that find a deep page.

use hashbrown::HashMap;

use super::count::hash;
use super::pivots::Pivots;
use super::reader::Reader;
use super::scope::Patch;
use super::select::Selector;
use super::{Job, Output};
use crate::lists::{Order, SEPARATOR, Sorter, encode};
use crate::matching::Hit;
use crate::round::{HitId, Pivot, Sorted};
use crate::{Error, Result};

fn compile<'a>(job: &Job<'a>, sorted: &'a Sorted) -> Result<(Selector<'a>, Vec<Reader<'a>>)> {
    if sorted.levels.is_empty() {
        return Err(Error::Usage("a sort needs a criterion".into()));
    }
    let selector = job.select(&sorted.hits, &sorted.levels)?;
    let readers = sorted
        .levels
        .iter()
        .map(|level| Reader::new(job.site.part, &job.round.shape, level, selector.labels));
    let readers = readers.collect::<Result<_>>()?;
    Ok((selector, readers))
}

/// The ends of the stretch that is asked for, and the place among them of a hit inside it.
fn window<'a, 'r>(
    job: &'r Job<'a>,
    sorted: &Sorted,
    readers: &'r [Reader<'a>],
) -> (Option<Pivots<'a, 'r>>, usize) {
    let ends: Vec<&Pivot> = sorted.from.iter().chain(&sorted.until).collect();
    let pivots =
        (!ends.is_empty()).then(|| Pivots::new(&job.site, readers, &job.queries.order, ends));
    (pivots, sorted.from.iter().len())
}

/// The first `take` hits of the stretch. Once so many are in hand, the next of them becomes the
/// stretch's end, and most later hits are turned away by their first value.
pub fn first<'a>(job: &Job<'a>, sorted: &'a Sorted, take: u64) -> Result<Output> {
    let (selector, readers) = compile(job, sorted)?;
    let (mut ends, inside) = window(job, sorted, &readers);
    let (mut lines, mut lists) = (Lines::new(&readers, &job.queries.order), Vec::new());
    let take = usize::try_from(take).unwrap_or(usize::MAX);
    let mut flush = |lines: &mut Lines| {
        let (mut spool, mut key) = (job.spool(), Vec::new());
        for entry in lines.entries.iter().take(take) {
            lines.write(entry, &mut key);
            spool.push(&key, &entry.hit.to_bytes())?;
        }
        lines.keep(0);
        spool.finish().map(|list| lists.push(list))
    };
    let mut places = Vec::new();
    let count = job.each_batch(&selector, |hits, patch| {
        places.clear();
        places.resize(hits.list.len(), 0);
        ends.iter_mut().try_for_each(|ends| ends.place(hits, patch, &mut places))?;
        let mut tightened = false;
        for (hit, _) in
            hits.list.iter().zip(&places).filter(|(_, place)| **place as usize == inside)
        {
            if let Some(ends) = ends.as_mut().filter(|_| tightened)
                && ends.compare(hit, &hits.labels, patch)? != inside
            {
                continue;
            }
            lines.push(hit, job.site.id(hit), &hits.labels, patch)?;
            let full = lines.bytes() > job.site.budget.buffer();
            if full || lines.entries.len() / 2 > take.saturating_add(16) {
                lines.sort();
                if let Some(next) = lines.entries.get(take) {
                    let mut pivot = Pivot { key: Vec::new(), hit: next.hit };
                    lines.write(next, &mut pivot.key);
                    tightened = true;
                    match &mut ends {
                        Some(ends) => ends.tighten(inside, &pivot),
                        None => {
                            ends =
                                Some(Pivots::new(&job.site, &readers, &job.queries.order, [&pivot]))
                        }
                    }
                }
                if full { flush(&mut lines)? } else { lines.keep(take) }
            }
        }
        Ok(())
    })?;
    lines.sort();
    flush(&mut lines)?;
    Ok(Output::new(count, lists))
}

/// A few hits of the stretch, drawn by their hash.
pub fn pivots<'a>(job: &Job<'a>, sorted: &'a Sorted, size: u64) -> Result<Output> {
    let (selector, readers) = compile(job, sorted)?;
    let (mut ends, inside) = window(job, sorted, &readers);
    let (mut drawn, mut bar) = (Vec::<(u64, Pivot)>::new(), u64::MAX);
    job.each_batch(&selector, |hits, patch| {
        for hit in &hits.list {
            let id = job.site.id(hit);
            let lot = hash(u64::MAX, id);
            if lot > bar
                || ends
                    .as_mut()
                    .map_or(Ok(inside), |ends| ends.compare(hit, &hits.labels, patch))?
                    != inside
            {
                continue;
            }
            let mut key = Vec::new();
            read_key(&readers, hit, &hits.labels, patch, |level, id| {
                push_part(&mut key, &readers[level].bytes(id))
            })?;
            drawn.push((lot, Pivot { key, hit: id }));
            if drawn.len() as u64 / 2 > size {
                bar = drawn.select_nth_unstable_by_key(size as usize, |it| it.0).1.0;
                drawn.truncate(size as usize);
            }
        }
        Ok(())
    })?;
    let mut sorter = Sorter::new(job.stash, size);
    drawn.iter().try_for_each(|(lot, pivot)| sorter.push(&lot.to_be_bytes(), &encode(pivot)))?;
    Ok(Output::new(0, sorter.finish()?))
}

/// Counts the hits before, between and after some sorted pivots.
pub fn split<'a>(job: &Job<'a>, sorted: &'a Sorted, pivots: &[Pivot]) -> Result<Output> {
    let (selector, readers) = compile(job, sorted)?;
    let (mut counts, mut pivots) =
        (vec![0; pivots.len() + 1], Pivots::new(&job.site, &readers, &job.queries.order, pivots));
    let mut places = Vec::new();
    let count = job.each_batch(&selector, |hits, patch| {
        pivots.place(hits, patch, &mut places)?;
        places.iter().for_each(|&place| counts[place as usize] += 1);
        Ok(())
    })?;
    let mut sorter = Sorter::new(job.stash, u64::MAX);
    let mut filled = (0u64..).zip(counts).filter(|(_, count)| *count > 0);
    filled.try_for_each(|(place, count)| {
        sorter.push_numbers(&place.to_be_bytes(), &[count, 0, 0, 0])
    })?;
    Ok(Output::new(count, sorter.finish()?))
}

/// Visits the level and the id of each part of a hit's key.
fn read_key(
    readers: &[Reader],
    hit: &Hit,
    labels: &[u32],
    patch: &Patch,
    mut visit: impl FnMut(usize, u32),
) -> Result<()> {
    for (level, reader) in readers.iter().enumerate() {
        let reach = reader.reach(hit, labels);
        patch.spend_on_key(reach.len)?;
        (0..reach.len).for_each(|nth| visit(level, reader.id(&reach, nth, hit, patch)));
    }
    Ok(())
}

fn push_part(key: &mut Vec<u8>, part: &[u8]) {
    key.extend_from_slice(part);
    key.push(SEPARATOR);
}

#[derive(Clone, Copy)]
struct Entry {
    /// The ranks of the key's first parts, which settle most comparisons.
    leading: [u32; 3],
    start: u32,
    len: u32,
    hit: HitId,
}

/// Hits with their keys as integers. Only the distinct values are ever compared as strings.
struct Lines<'a, 'r> {
    readers: &'r [Reader<'a>],
    order: &'r Order,
    entries: Vec<Entry>,
    /// The parts of all keys, as indexes into `values`.
    parts: Vec<u32>,
    /// Each distinct (level, id).
    values: Vec<(u32, u32)>,
    index: HashMap<(u32, u32), u32>,
}

impl<'a, 'r> Lines<'a, 'r> {
    fn new(readers: &'r [Reader<'a>], order: &'r Order) -> Self {
        Self {
            readers,
            order,
            entries: Vec::new(),
            parts: Vec::new(),
            values: Vec::new(),
            index: HashMap::new(),
        }
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.entries[..]) + size_of_val(&self.parts[..]) + 64 * self.values.len()
    }

    fn push_part(&mut self, value: (u32, u32)) {
        let next = self.values.len() as u32;
        let index = *self.index.entry(value).or_insert(next);
        if index == next {
            self.values.push(value);
        }
        self.parts.push(index);
    }

    fn push(&mut self, hit: &Hit, id: HitId, labels: &[u32], patch: &Patch) -> Result<()> {
        let start = self.parts.len() as u32;
        read_key(self.readers, hit, labels, patch, |level, id| self.push_part((level as u32, id)))?;
        self.entries.push(Entry {
            leading: [0; 3],
            start,
            len: self.parts.len() as u32 - start,
            hit: id,
        });
        Ok(())
    }

    fn sort(&mut self) {
        let text = |(&(level, id), index): (&(u32, u32), usize)| {
            (self.readers[level as usize].bytes(id), index)
        };
        let mut sorted: Vec<_> = self.values.iter().zip(0..).map(text).collect();
        sorted.sort_unstable_by(|a, b| self.order.strings(&a.0, &b.0));
        // Ranks start at 1, so that a key that has ended comes first.
        let mut ranks = vec![0; sorted.len()];
        for (same, rank) in sorted.chunk_by(|a, b| a.0 == b.0).zip(1..) {
            same.iter().for_each(|(_, index)| ranks[*index] = rank);
        }
        let key = |entry: &Entry| {
            self.parts[entry.start as usize..][..entry.len as usize]
                .iter()
                .map(|&part| ranks[part as usize])
        };
        for entry in &mut self.entries {
            let mut key = key(entry);
            entry.leading = std::array::from_fn(|_| key.next().unwrap_or(0));
        }
        self.entries.sort_unstable_by(|a, b| {
            a.leading
                .cmp(&b.leading)
                .then_with(|| key(a).skip(3).cmp(key(b).skip(3)))
                .then(a.hit.cmp(&b.hit))
        });
    }

    /// Keeps the first entries, and only the values that they use.
    fn keep(&mut self, entries: usize) {
        let old = std::mem::replace(self, Self::new(self.readers, self.order));
        for entry in old.entries.iter().take(entries) {
            self.entries.push(Entry { start: self.parts.len() as u32, ..*entry });
            old.key(entry).for_each(|value| self.push_part(value));
        }
    }

    fn key(&self, entry: &Entry) -> impl Iterator<Item = (u32, u32)> {
        self.parts[entry.start as usize..][..entry.len as usize]
            .iter()
            .map(|&part| self.values[part as usize])
    }

    fn write(&self, entry: &Entry, key: &mut Vec<u8>) {
        key.clear();
        self.key(entry)
            .for_each(|(level, id)| push_part(key, &self.readers[level as usize].bytes(id)));
    }
}
