//! What is typical of one text against another.

use super::inquiry::Inquiry;
use super::ranking::{Ranking, Sift, real_score};
use super::scores::Keyness;
use crate::lists::{Row, levels};
use crate::question::{KeywordRank, Keywords, Page};
use crate::{Answer, Cell, Error, Head, Result};

/// The place in a row's numbers of its count in the reference.
const REFERENCE: usize = 2;

pub fn no_reference() -> Error {
    Error::Usage("the reference has no tokens; choose a subcorpus with --in, or a reference with --against or --against-in".into())
}

#[derive(Clone, Copy)]
struct ByKeyness {
    tokens: [f64; 2],
    smoothing: f64,
    rank: KeywordRank,
}

impl ByKeyness {
    fn keyness(&self, row: &Row) -> Keyness {
        Keyness {
            counts: [row.numbers[0] as f64, row.numbers[REFERENCE] as f64],
            tokens: self.tokens,
        }
    }

    /// Negative for what is rarer than in the reference, so that it does not rank as typical.
    fn signed_ll(it: Keyness) -> f64 {
        if it.rates()[0] < it.rates()[1] { -it.ll() } else { it.ll() }
    }
}

impl Ranking for ByKeyness {
    fn addend(&self, row: &Row) -> f64 {
        row.numbers[REFERENCE] as f64
    }

    fn score(&self, row: &Row) -> u64 {
        let it = self.keyness(row);
        real_score(match self.rank {
            KeywordRank::Score => it.score(self.smoothing),
            KeywordRank::Ll => Self::signed_ll(it),
            KeywordRank::LogRatio => it.log_ratio(),
            KeywordRank::Count => it.counts[0],
        })
    }
}

impl<'a> Inquiry<'a> {
    pub fn keywords(&self, against: &Self, keywords: &Keywords, page: Page) -> Result<Answer<'a>> {
        if against.tokens() == 0 {
            return Err(no_reference());
        }
        if !(keywords.smoothing >= 1e-9 && keywords.smoothing.is_finite()) {
            return Err(Error::Usage("the smoothing must be a number above 0".into()));
        }
        let table = self.ngram_table(&keywords.items, keywords.min_docf > 1)?;
        let mut reference = against
            .table(&against.ngram_table(&keywords.items, false)?, &against.parts, None)?
            .1
            .rows()
            .peekable();
        let sift = Sift::new(&keywords.items.filter, table.levels.len())?;
        let passes = |row: &Row| !table.docf || row.numbers[1] >= keywords.min_docf;
        let focus = sift
            .apply(self.table(&table, &self.parts, None)?.1.rows())
            .filter(|row| row.as_ref().map_or(true, passes));
        let joined = focus.map(|row| {
            let mut row = row?;
            while let Some(other) =
                reference.next_if(|other| other.as_ref().map_or(true, |other| other.key <= row.key))
            {
                row.numbers[REFERENCE] = Some(other?)
                    .filter(|other| other.key == row.key)
                    .map_or(0, |other| other.numbers[0]);
            }
            Ok(row)
        });
        let tokens = [self.tokens() as f64, against.tokens() as f64];
        let order = ByKeyness { tokens, smoothing: keywords.smoothing, rank: keywords.rank };
        let listing = self.rank_all(joined, page, &order)?;
        let cells = move |row: Row| {
            let it = order.keyness(&row);
            let counts = [
                Cell::Key(levels(&row.key)),
                Cell::Int(row.numbers[0]),
                Cell::Int(row.numbers[REFERENCE]),
            ];
            let scores = it.rates().into_iter().chain([
                it.score(order.smoothing),
                ByKeyness::signed_ll(it),
                it.log_ratio(),
            ]);
            counts.into_iter().chain(scores.map(Cell::Real)).collect()
        };
        let columns = vec![
            "key",
            "count",
            "reference_count",
            "per_million",
            "reference_per_million",
            "score",
            "ll",
            "log_ratio",
        ];
        let head = Head {
            columns,
            levels: table.names(),
            reference_tokens: Some(against.tokens()),
            ..listing.head
        };
        Ok(Answer { head, rows: Box::new(listing.rows.map(move |row| row.map(cells))) })
    }
}
