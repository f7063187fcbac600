//! The one way from a question's arguments to its printed answer.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};
use sirenia_corpus::Answer;
use sirenia_corpus::question::{Operation, Question, Selection};
use sirenia_node::{Pinned, Stats};

use super::answer::Asked;
use super::paging::Scope;
use super::query::resolve;
use crate::options::Options;
use crate::output::{Format, Output};
use crate::progress;

/// What a command's arguments name, as the user wrote it.
pub struct Names<'a> {
    pub corpus: &'a str,
    /// The query or pattern.
    pub query: Option<&'a str>,
    /// The corpus that keywords are compared with.
    pub reference: Option<&'a str>,
    pub scope: &'a Scope,
}

impl<'a> Names<'a> {
    pub fn new(corpus: &'a str, query: Option<&'a str>, scope: &'a Scope) -> Self {
        Self { corpus, query, reference: None, scope }
    }
}

/// The corpus versions that a question is about.
pub struct Corpora {
    pub focus: Pinned,
    pub reference: Option<Pinned>,
}

impl Corpora {
    fn ask(&self, question: &Question) -> sirenia_corpus::Result<Answer<'_>> {
        progress::while_waiting("searching", || match &self.reference {
            Some(reference) => self.focus.engine().compare(question, reference.engine()),
            None => self.focus.engine().ask(question),
        })
    }

    fn reset(&mut self) {
        self.reference.iter_mut().chain([&mut self.focus]).for_each(Pinned::reset);
    }

    fn stats(&self) -> Vec<Stats> {
        self.reference.iter().chain([&self.focus]).map(Pinned::stats).collect()
    }
}

/// The arguments of a question.
pub trait Ask {
    fn names(&self) -> Names<'_>;

    /// What the engine is to work out.
    fn operation(&self, corpora: &Corpora) -> Result<Operation>;
}

/// Answers a question and prints the answer.
pub fn run(arguments: &dyn Ask, options: &Options, output: Output) -> Result<()> {
    let names = arguments.names();
    let session = options.session()?;
    let mut corpora = Corpora {
        focus: session.pin(names.corpus)?,
        reference: names.reference.map(|name| session.pin(name)).transpose()?,
    };
    let question = question(arguments, &corpora, options.partial, output.format())?;
    let mut least = Duration::MAX;
    for _ in 1..names.scope.repeat {
        corpora.reset();
        let began = Instant::now();
        corpora.ask(&question)?.rows.try_for_each(|row| row.map(drop))?;
        least = least.min(began.elapsed());
        corpora.reset();
    }

    let began = Instant::now();
    let answer = corpora.ask(&question)?;
    let asked = Asked { names: &names, corpora: &corpora, question: &question };
    let notes = asked.notes(&answer.head, output.format());
    let mut report = asked.report(answer);
    report.tail = Some(Box::new(|| {
        let stats = stats(&corpora.stats(), least.min(began.elapsed()));
        [("stats".into(), stats)].into_iter().collect()
    }));
    output.print(report)?;
    notes.iter().for_each(progress::note);
    Ok(())
}

fn question(
    arguments: &dyn Ask,
    corpora: &Corpora,
    partial: bool,
    format: Format,
) -> Result<Question> {
    let scope = arguments.names().scope;
    let operation = arguments.operation(corpora)?;
    let subcorpus = scope.subcorpus.as_ref().map(|query| resolve(query, &corpora.focus));
    let index = matches!(&operation, Operation::Search(_, it) if it.sort.as_ref().is_some_and(|sort| sort.index));
    let whole = index
        || matches!(operation, Operation::Text(_))
        || selection(&operation).is_some_and(Selection::is_sample);
    Ok(Question {
        operation,
        subcorpus: subcorpus.transpose()?,
        page: scope.page(format, whole),
        partial,
    })
}

/// The query of an operation that has one.
pub fn selection(operation: &Operation) -> Option<&Selection> {
    match operation {
        Operation::Count(selection, _)
        | Operation::Search(selection, _)
        | Operation::Freq(selection, _)
        | Operation::Trend(selection, _)
        | Operation::Colloc(selection, _) => Some(selection),
        Operation::Docs(selection, _) => selection.as_ref(),
        _ => None,
    }
}

/// What a question cost, over all its corpora.
pub fn stats(each: &[Stats], elapsed: Duration) -> Value {
    let sum = |figure: fn(&Stats) -> u64| each.iter().map(figure).sum::<u64>();
    json!({
        "elapsed_ms": elapsed.as_micros() as f64 / 1000.0,
        "parts_asked": sum(|stats| stats.parts_asked),
        "parts_skipped": sum(|stats| stats.parts_skipped),
        "leaves_asked": sum(|stats| stats.leaves_asked),
        "fallback": each.iter().any(|stats| stats.fallback),
        "peers_asked": sum(|stats| stats.peers_asked),
        "bytes_received": sum(|stats| stats.bytes_received),
    })
}
