//! Asking questions, and judging whether one was allowed to fail.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use rand::prelude::*;
use serde_json::Value;

use super::CORPORA;
use super::machine::{Machine, text};
use super::model::Question;
use super::versions::Answer;
use super::world::World;
use crate::harness::Outcome;

pub const EXACT_UNDER_FAULT: &str = "answers while a node was out of reach";
pub const ALLOWED: &str = "errors allowed";
/// A command meets the nodes afresh, and gets no grace. A node that has given up on another finds
/// it again by a handshake of up to 3 s, which it tries every 2 s.
const NODES_GRACE: Duration = Duration::from_secs(6);
/// What `curl` exits with when a download is aborted.
const CUT_SHORT: [i32; 2] = [18, 56];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Command,
    Partial,
    /// Through the folder's node, with its lasting connections and its cache.
    Http,
}

/// Asks some question in some folder.
pub fn ask(world: &World, random: &mut StdRng) {
    let ways = [Way::Command, Way::Command, Way::Partial, Way::Http, Way::Http];
    let (machine, way) = (world.pick(random), *ways.choose(random).unwrap());
    ask_in(world, &machine, usize::from(random.random_ratio(1, 3)), way, random);
}

/// Keeps an answer to be checked when the mesh has healed, and returns true. Or it gets an error,
/// which must be one that the faults explain.
pub fn ask_in(
    world: &World,
    asker: &Machine,
    corpus: usize,
    way: Way,
    random: &mut StdRng,
) -> bool {
    let question = Question::new(world.texts.load(SeqCst), random);
    let began = Instant::now();
    let before = disks(world);
    let outcome = put(world, asker, CORPORA[corpus], &question, way);
    let (after, time) = (disks(world), began..Instant::now());
    let label = format!("{}: {way:?} {} {question:?}", asker.name(), CORPORA[corpus]);
    world.event(format_args!("{label} ({:.1?}, {})", began.elapsed(), outcome.status));
    if world.struck(&time) {
        world.count("questions during which a fault struck");
    }

    let answer = outcome.status.success().then(|| outcome.json());
    if let Some(answer) = answer.as_ref().filter(|answer| answer["complete"] == true) {
        world.count("answers");
        if world.members().iter().any(|other| world.is_cut_off(asker, other, &time)) {
            world.count(EXACT_UNDER_FAULT);
        }
        if answer["stats"]["leaves_asked"] != 0 {
            world.count("answers that used leaves");
        }
        let (version, gist) = (text(&answer["version"]), question.gist(answer));
        let answer = Answer { machine: asker.number, label, question, version, gist, time };
        world.histories[corpus].lock().answers.push(answer);
        return true;
    }
    if way == Way::Http && world.is_cut_off(asker, asker, &time) {
        world.count("requests to a node that was down");
        return false;
    }
    let grace = if way == Way::Http { NODES_GRACE } else { Duration::ZERO };
    let run = Run { world, asker, time: time.start - grace..time.end, before, after };
    let report =
        format!("{label} after {:.1?}\n{}{}", began.elapsed(), outcome.stdout, outcome.stderr);
    match missing(&outcome, answer, way) {
        Some(parts) => parts.iter().for_each(|part| run.excuse(part, &report)),
        None => {
            let is_cut = outcome.status.code().is_some_and(|code| CUT_SHORT.contains(&code));
            assert!(is_cut && run.missed_any(), "an error that names no missing part: {report}");
        }
    }
    world.count(ALLOWED);
    world.count(format_args!("{ALLOWED} in `{}`", CORPORA[corpus]));
    false
}

fn put(world: &World, asker: &Machine, corpus: &str, question: &Question, way: Way) -> Outcome {
    let (name, parameters) = question.call();
    let mut command;
    if way == Way::Http {
        let page = asker.http.lock().clone();
        let (address, token) = page.split_once("#token=").unwrap();
        command = asker.program("curl");
        command.args(["--silent", "--show-error", "--fail-with-body", "--get", "--header"]);
        command.arg(format!("Authorization: Bearer {token}"));
        command.arg(format!("{address}api/{name}?corpus={corpus}"));
        for (name, value) in parameters {
            command.arg("--data-urlencode").arg(format!("{name}={value}"));
        }
    } else {
        command = asker.command(&[name, corpus]);
        command.args(parameters.into_iter().map(|(name, value)| match name {
            "query" | "pattern" => value,
            "vertical" => format!("--{name}"),
            _ => format!("--{name}={value}"),
        }));
        command.args((way == Way::Partial).then_some("--partial"));
    }
    world.network.sandbox.spawn(&mut command).wait()
}

/// The parts that a failure or a partial answer names, if it names any.
fn missing(outcome: &Outcome, answer: Option<Value>, way: Way) -> Option<Vec<String>> {
    let list = |parts: &Value| Some(parts.as_array()?.iter().map(text).collect());
    let parts: Vec<String> = match (answer, way) {
        (Some(answer), Way::Partial) => list(&answer["missing"])?,
        (None, Way::Http) => {
            list(&serde_json::from_str::<Value>(&outcome.stdout).ok()?["error"]["missing"])?
        }
        (None, _) if outcome.status.code() == Some(3) => {
            let names = outcome.stderr.split_once("no reachable peer holds")?.1;
            let words = names.split(|letter: char| !letter.is_ascii_hexdigit());
            words.filter(|word| word.len() == 32).map(String::from).collect()
        }
        _ => return None,
    };
    Some(parts).filter(|parts| !parts.is_empty())
}

/// The parts that each member has.
type Disks = Vec<(Arc<Machine>, BTreeSet<String>)>;

fn disks(world: &World) -> Disks {
    world.members().into_iter().map(|machine| (machine.clone(), machine.parts())).collect()
}

/// The run of a question that failed.
struct Run<'a> {
    world: &'a World,
    asker: &'a Machine,
    time: Range<Instant>,
    before: Disks,
    after: Disks,
}

impl Run<'_> {
    /// A command reads its own folder without a node.
    fn reaches(&self, other: &Machine) -> bool {
        other.number == self.asker.number || self.world.reaches(self.asker, other, &self.time)
    }

    fn missed_any(&self) -> bool {
        self.before.iter().chain(&self.after).any(|(machine, _)| !self.reaches(machine))
    }

    /// A part may be missing if no disk that had it at the start was in reach throughout. A fault
    /// must also be the cause: it hid a holder or, if the part is gone, the news of its removal.
    fn excuse(&self, part: &str, report: &str) {
        let holders = |disks: &Disks, in_reach: bool| -> Vec<String> {
            let holders = disks.iter().filter(|(_, parts)| parts.contains(part));
            holders.filter(|it| self.reaches(&it.0) == in_reach).map(|it| it.0.name()).collect()
        };
        let (at_start, at_end) = (holders(&self.before, true), holders(&self.after, true));
        assert!(at_start.is_empty(), "{at_start:?} had part {part}, and were in reach: {report}");
        let hidden = [&self.before, &self.after].iter().any(|it| !holders(it, false).is_empty());
        assert!(
            hidden || at_end.is_empty() && self.missed_any(),
            "no holder of part {part} was out of reach, and {at_end:?} have it now: {report}"
        );
    }
}
