//! Generated texts, questions about them, and their answers by a plain scan.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rand::prelude::*;
use serde_json::{Value, json};

use crate::harness::rows;

/// The content of one source.
pub struct Text {
    pub number: u64,
    /// Each with its id.
    documents: Vec<(String, Vec<String>)>,
}

/// Short words are common, and long ones rare.
fn word(random: &mut StdRng) -> String {
    let length = *[1, 1, 1, 2, 2, 3, 4].choose(random).unwrap();
    (0..length).map(|_| random.random_range('a'..='e')).collect()
}

/// The word that only one text has, so that the leaves can rule out the parts of the others.
fn mark(number: u64) -> String {
    format!("z{number}")
}

impl Text {
    pub fn new(number: u64, random: &mut StdRng) -> Self {
        let longest = if random.random_ratio(1, 12) { 3000 } else { 40 };
        let document = |at| {
            let mut words: Vec<_> =
                (0..random.random_range(1..longest)).map(|_| word(random)).collect();
            words.insert(random.random_range(0..words.len()), mark(number));
            (format!("{number}.{at}"), words)
        };
        Self { number, documents: (0..1 + number % 3).map(document).collect() }
    }

    pub fn vertical(&self) -> String {
        let document = |(id, words): &(String, Vec<String>)| {
            format!("<doc id=\"{id}\">\n{}\n</doc>\n", words.join("\n"))
        };
        self.documents.iter().map(document).collect()
    }
}

#[derive(Clone, Debug)]
pub enum Question {
    /// Of a sequence of words.
    Count(Vec<String>),
    /// A word's lines, in corpus order or by the next word.
    Page { word: String, sorted: bool, from: usize, limit: usize },
    /// The words that most often follow one.
    Freq(String),
    /// The words that fit a pattern with one star.
    Words(String),
    /// The whole corpus, as a vertical.
    Export,
}

const TOP: usize = 5;

impl Question {
    /// `texts` is how many have been written.
    pub fn new(texts: u64, random: &mut StdRng) -> Self {
        let recent = mark(texts - random.random_range(0..texts.min(20)));
        let (one, letter) = (word(random), random.random_range('a'..='e'));
        let one = if random.random_ratio(1, 4) { recent } else { one };
        let (sorted, from) = (random.random_ratio(2, 3), random.random_range(0..30));
        match random.random_range(0..11) {
            0 | 1 => Self::Count(vec![one]),
            2 => Self::Count(vec![one, word(random)]),
            3 | 4 => Self::Page { word: one, sorted, from, limit: 10 },
            5 => Self::Page { word: letter.into(), sorted, from: 0, limit: 1_000_000 },
            6 => Self::Freq(one),
            7 => Self::Words("z*".into()),
            8 => Self::Words(if sorted { format!("{letter}*") } else { format!("*{letter}") }),
            _ => Self::Export,
        }
    }

    /// The command, and its parameters after the corpus by their names in the HTTP API.
    pub fn call(&self) -> (&'static str, Vec<(&'static str, String)>) {
        let query = |word: &String| format!("[word=\"{word}\"]");
        let next = || "word 1>0".to_owned();
        match self {
            Self::Count(words) => ("count", vec![("query", words.iter().map(query).collect())]),
            Self::Page { word, sorted, from, limit } => {
                let mut all = vec![("query", query(word)), ("refs", "doc.id".into())];
                all.extend([("from", from), ("limit", limit)].map(|it| (it.0, it.1.to_string())));
                all.push(("context", "1".into()));
                if *sorted {
                    all.extend([("sort", next()), ("collation", "bytes".into())]);
                }
                ("search", all)
            }
            Self::Freq(word) => {
                ("freq", vec![("query", query(word)), ("by", next()), ("limit", TOP.to_string())])
            }
            Self::Words(pattern) => {
                let options = [("pattern", &**pattern), ("attr", "word"), ("limit", "all")];
                ("words", options.map(|(name, value)| (name, value.into())).into())
            }
            Self::Export => ("text", vec![("vertical", "true".into())]),
        }
    }

    /// What is compared of an answer.
    pub fn gist(&self, answer: &Value) -> Value {
        let rows = rows(answer).iter();
        let rows: Value = match self {
            Self::Count(_) => rows.map(|row| row["count"].clone()).collect(),
            Self::Page { .. } => rows
                .map(|row| json!([row["start"], row["left"], row["right"], row["refs"]["doc.id"]]))
                .collect(),
            Self::Freq(_) | Self::Words(_) => {
                rows.map(|row| json!([row["key"][0], row["count"]])).collect()
            }
            Self::Export => {
                let all: String = rows.map(|row| row["text"].as_str().unwrap()).collect();
                all.split_once("?>\n").expect("a first line with the schema").1.into()
            }
        };
        json!({"tokens": answer["tokens"], "hits": answer["hits"], "rows": rows})
    }

    /// The gist of the right answer.
    pub fn expected(&self, texts: &[&Text]) -> Value {
        let mut tokens = Vec::new();
        for (document, words) in texts.iter().flat_map(|text| &text.documents) {
            for at in 0..words.len() {
                let left = at.checked_sub(1).map_or("", |before| &words[before]);
                tokens.push(Token { position: tokens.len(), document, left, rest: &words[at..] });
            }
        }
        let find = |words: &[String]| -> Vec<&Token> {
            tokens.iter().filter(|token| token.rest.starts_with(words)).collect()
        };
        let (hits, rows): (Option<usize>, Value) = match self {
            Self::Count(words) => (Some(find(words).len()), json!([find(words).len()])),
            Self::Page { word, sorted, from, limit } => {
                let mut hits = find(std::slice::from_ref(word));
                hits.sort_by_key(|hit| sorted.then(|| hit.right()));
                let line = |it: &&Token| json!([it.position, it.left, it.right(), it.document]);
                (Some(hits.len()), hits.iter().skip(*from).take(*limit).map(line).collect())
            }
            Self::Freq(word) => {
                let hits = find(std::slice::from_ref(word));
                (Some(hits.len()), table(hits.iter().map(|hit| hit.right()), TOP))
            }
            Self::Words(pattern) => {
                let (start, end) = pattern.split_once('*').unwrap();
                let words = tokens.iter().map(|token| &*token.rest[0]);
                let words = words.filter(|word| word.starts_with(start) && word.ends_with(end));
                (None, table(words, usize::MAX))
            }
            Self::Export => (None, texts.iter().map(|it| it.vertical()).collect::<String>().into()),
        };
        json!({"tokens": tokens.len(), "hits": hits, "rows": rows})
    }
}

struct Token<'a> {
    position: usize,
    document: &'a str,
    left: &'a str,
    /// Its word, and the later ones of its document.
    rest: &'a [String],
}

impl<'a> Token<'a> {
    fn right(&self) -> &'a str {
        self.rest.get(1).map_or("", String::as_str)
    }
}

fn table<'a>(keys: impl Iterator<Item = &'a str>, limit: usize) -> Value {
    let mut counts = BTreeMap::<_, u64>::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    let mut rows = Vec::from_iter(counts);
    rows.sort_by_key(|&(_, count)| Reverse(count));
    rows.iter().take(limit).map(|row| json!(row)).collect()
}
