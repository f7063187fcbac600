//! Many clients at once.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::client::encoded;
use super::{Client, add, pair, serve};
use crate::harness::{Folder, Sandbox, rows, wait_for};
use crate::limits::{PAIRS, long_text};

const CLIENTS: usize = 50;

/// Has some clients each ask for all `paths`, `rounds` times. Every reply must have the rows that
/// a lone client got. Gives for each path its times, and the share of them outside the engine.
fn crowd(
    client: &Client,
    clients: usize,
    rounds: usize,
    paths: &[String],
) -> Vec<Vec<[Duration; 2]>> {
    let wanted: Vec<Value> = paths.iter().map(|path| client.get(path).expect(200).json()).collect();
    let ask_all = |number: usize| {
        let mut client = client.with_token(client.token.as_deref());
        client.description = Default::default();
        let ask = |turn: usize| {
            let (at, began) = ((number + turn) % paths.len(), Instant::now());
            let reply = client.get(&paths[at]);
            let (elapsed, answer) = (began.elapsed(), reply.expect(200).json());
            assert_eq!(rows(&answer), rows(&wanted[at]));
            let engine =
                Duration::from_secs_f64(answer["stats"]["elapsed_ms"].as_f64().unwrap() / 1e3);
            (at, [elapsed, elapsed.saturating_sub(engine)])
        };
        Vec::from_iter((0..rounds * paths.len()).map(ask))
    };
    let mut times = vec![Vec::new(); paths.len()];
    std::thread::scope(|scope| {
        let threads =
            Vec::from_iter((0..clients).map(|number| scope.spawn(move || ask_all(number))));
        for (at, time) in threads.into_iter().flat_map(|thread| thread.join().unwrap()) {
            times[at].push(time);
        }
    });
    times
}

#[test]
fn fifty_clients_at_once_all_get_their_answers() {
    let (_nodes, client) = pair(["a cat sat", "the cat ran"]);
    let paths = ["search?query=cat&sort=right", "words?pattern=ca*"]
        .map(|it| format!("/api/{it}&corpus=c"));
    assert_eq!(crowd(&client, CLIENTS, 2, &paths).concat().len(), CLIENTS * 4);
}

#[test]
fn a_light_question_passes_twenty_heavy_ones() {
    let folder = Folder::alone();
    add(&folder, "c", "a", &long_text(0));
    let (_node, client) = serve(&folder, &[]);
    let light = || client.ask("count", json!({"corpus": "c", "query": r#""w1" "w2""#}));
    let (alone, running) = (light(), || client.metric("sirenia_http_questions_running"));
    let heavy = format!("GET /api/count?corpus=c&query={} HTTP/1.1", encoded(PAIRS));
    let _sockets = [(); 20].map(|()| client.open(&heavy, ""));
    wait_for("the heavy questions", || (running() == 20.0).then_some(()));
    assert_eq!(light()["hits"], alone["hits"]);
    assert!(running() >= 20.0);
}

#[test]
#[ignore = "needs the novels in ../shared; prints its figures with --nocapture"]
fn fifty_clients_on_the_shared_novels() {
    let sandbox = Sandbox::new();
    let (first, client) = serve(&sandbox.folder("first"), &[]);
    let second = sandbox.folder("second").start_node(&[]);
    first.folder.wait_until(&["peers"], |peers| rows(peers).len() == 2);
    crate::novels::add(&first.folder, 1..=8);
    crate::novels::add(&second.folder, 9..=16);
    first.folder.wait_until(&["info", "novels"], |info| info["indexed_tokens"] == info["tokens"]);
    let questions = [
        ("words", "pattern", "confus*", "&limit=8"),
        ("search", "query", "confus*", ""),
        ("search", "query", "confus*", "&sort=right"),
        ("freq", "query", "[tag=\"JJ\"] [lemma=\"plan\"]", ""),
        ("colloc", "query", "tea", ""),
    ];
    let paths = questions.map(|(command, name, text, rest)| {
        format!("/api/{command}?corpus=novels&{name}={}{rest}", encoded(text))
    });
    println!("clients  median ms    99% ms  median outside the engine");
    for (clients, rounds) in [(1, 20), (CLIENTS, 4)] {
        for (times, (command, _, text, rest)) in
            crowd(&client, clients, rounds, &paths).iter().zip(questions)
        {
            let [median, worst, outside] = [(0, 50), (0, 99), (1, 50)].map(|(which, percent)| {
                let mut times = Vec::from_iter(times.iter().map(|time| time[which]));
                times.sort();
                times[(times.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1e3
            });
            println!("{clients:7} {median:10.1} {worst:9.1} {outside:9.1}  {command} {text}{rest}");
        }
    }
}
