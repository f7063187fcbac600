//! Every format gives the same rows, and text stays text in each.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::process::Stdio;

use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};
use serde_json::{Value, json};

use crate::harness::rows;
use crate::layouts::Corpus;

const HOSTILE: &str =
    "<doc id=\"\x1b]0;x\x07\"> \x1b[2J =1+1 @SUM(1) -- -5 \u{202e}ab \u{9b}1m \"q a,b </doc>";

/// A file of a workbook.
pub fn unzipped(book: &Path, name: &str) -> String {
    let mut book = zip::ZipArchive::new(File::open(book).unwrap()).unwrap();
    std::io::read_to_string(book.by_name(name).unwrap()).unwrap()
}

/// A terminal of 60 columns: the user's side, and the program's.
pub fn terminal() -> (File, File) {
    let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    pty::grantpt(&ours).and_then(|()| pty::unlockpt(&ours)).unwrap();
    tcsetwinsize(&ours, Winsize { ws_row: 24, ws_col: 60, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    let name = pty::ptsname(&ours, Vec::new()).unwrap().into_string().unwrap();
    (ours.into(), File::options().read(true).write(true).open(name).unwrap())
}

/// What a command shows on a terminal.
fn on_terminal(corpus: &Corpus, args: &[&str], no_color: &str) -> String {
    let (ours, theirs) = terminal();
    let mut command = corpus.folder.command(&corpus.args(args));
    command.env("NO_COLOR", no_color).stdout(theirs);
    assert!(command.status().unwrap().success());
    drop(command);
    let mut shown = Vec::new();
    // Reading ends with an error once the other side is closed.
    let _ = { ours }.read_to_end(&mut shown);
    String::from_utf8(shown).unwrap().replace('\r', "")
}

#[test]
fn every_format_gives_the_same_rows() {
    let corpus = Corpus::alone(&["b a b b"]);
    let print = |format| corpus.text(&["words", "--format", format]);
    assert_eq!(print("tsv"), "lc\tcount\tper_million\nb\t3\t750000.0\na\t1\t250000.0\n");
    assert_eq!(print("csv"), print("tsv").replace('\t', ","));
    let lines: Vec<Value> =
        print("jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines[0], json!({"key": ["b"], "count": 3, "per_million": 750_000.0}));
    assert_eq!(lines, rows(&corpus.ask(&["words"])));
    let table = "lc  count  per_million\nb       3   750,000.00\na       1   250,000.00\n";
    assert!(print("table").ends_with(table), "{}", print("table"));
}

#[test]
fn the_object_states_its_base_and_its_cost() {
    let corpus = Corpus::alone(&["Confused confusion ends"]);
    let answer = corpus.ask(&["count", "confus*", "--repeat", "3"]);
    let expected = json!({
        "corpus": "c", "query": "confus*", "tokens": 3, "complete": true, "missing": [],
        "synced": true, "hits": 2, "more": false,
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&answer[field], value, "{field}");
    }
    assert_eq!(corpus.ask(&["count", answer["cql"].as_str().unwrap()])["hits"], 2);
    assert!(answer["stats"]["elapsed_ms"].as_f64().unwrap() > 0.0);
    assert_eq!([&answer["stats"]["parts_asked"], &answer["stats"]["peers_asked"]], [1, 0]);
    let plan = corpus.ask(&["explain", "confus*"]);
    assert_eq!((&plan["cql"], &plan["rows"][0]["state"]), (&answer["cql"], &json!("asked")));
}

#[test]
fn a_saved_result_can_state_where_it_came_from() {
    let corpus =
        Corpus::alone(&["<doc g=\"a\"> kelp kelp sand </doc>", "<doc g=\"b\"> kelp </doc>"]);
    let question = ["freq", "kel?", "--in", "<doc g='a'/>"];
    let version = corpus.ask(&question)["version"].as_str().unwrap().to_owned();
    for (file, size) in [
        ("r.txt", "3 tokens"),
        ("r.json", "\"tokens\":3"),
        ("r.jsonl", "\"tokens\":3"),
        ("r.tsv", "# tokens: 3"),
        ("R.CSV", "# tokens: 3"),
        ("r.xlsx", "<t>3</t>"),
    ] {
        assert_eq!(corpus.text(&[&question[..], &["--about", "--output", file]].concat()), "");
        let path = corpus.folder.sandbox.path(file);
        let saved = match file {
            "r.xlsx" => unzipped(&path, "xl/sharedStrings.xml"),
            _ => fs::read_to_string(path).unwrap(),
        };
        for fact in [&version[..12], "doc g='a'/", "kel?", size] {
            assert!(saved.contains(fact), "{file} lacks {fact}:\n{saved}");
        }
    }
}

#[test]
fn nothing_from_a_corpus_steers_a_terminal() {
    let corpus = Corpus::alone(&[HOSTILE]);
    let inert = |text: String| {
        assert!(!text.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{text:?}");
        assert!(text.contains("[2J"), "{text:?}");
    };
    for question in [&["search", "[]"][..], &["words", "--attr", "word"], &["text"]] {
        for format in ["table", "json", "jsonl", "tsv", "csv"] {
            inert(corpus.text(&[question, &["--format", format]].concat()));
        }
    }
    inert(on_terminal(&corpus, &["text", "--vertical"], ""));
    inert(corpus.fails(2, &["count", "\"\x1b[2J\" \u{202e}"]));
    assert_eq!(corpus.ask(&["search", "[]"])["rows"][0]["node"], "\x1b[2J");
}

#[test]
fn nothing_from_a_corpus_is_a_formula() {
    let corpus = Corpus::alone(&[HOSTILE]);
    for (format, separator) in [("csv", b','), ("tsv", b'\t')] {
        let table = corpus.text(&["search", "[]", "--format", format]);
        let mut reader =
            csv::ReaderBuilder::new().delimiter(separator).from_reader(table.as_bytes());
        let hits: Vec<String> = reader.records().map(|row| row.unwrap()[3].to_owned()).collect();
        let expected = [
            r"\u{1b}[2J",
            "'=1+1",
            "'@SUM(1)",
            "--",
            "-5",
            r"\u{202e}ab",
            r"\u{9b}1m",
            "\"q",
            "a,b",
        ];
        assert_eq!(hits, expected);
    }
    corpus.text(&["search", "[]", "--output", "lines.xlsx"]);
    let sheet = unzipped(&corpus.folder.sandbox.path("lines.xlsx"), "xl/worksheets/sheet1.xml");
    assert!(sheet.contains("<t>=1+1</t>") && !sheet.contains("<f>") && !sheet.contains('\x1b'));
}

#[test]
fn a_terminal_gets_colour_bars_and_lines_of_its_width() {
    let corpus = Corpus::alone(&[&format!("{0} sea {0}", ["extraordinarily"; 4].join(" "))]);
    let lines = ["search", "\"sea\"", "--context", "4"];
    assert!(on_terminal(&corpus, &lines, "").contains("\x1b[1;31msea\x1b[0m"));
    let plain = on_terminal(&corpus, &lines, "1");
    assert!(plain.contains("<sea>") && plain.contains('…') && !plain.contains('\x1b'), "{plain}");
    assert!(plain.lines().all(|line| line.chars().count() <= 60), "{plain}");
    assert!(on_terminal(&corpus, &["words"], "1").contains('█'));
    let piped = corpus.text(&lines) + &corpus.text(&["words"]);
    assert!(piped.contains("<sea>") && !piped.contains(['\x1b', '█', '…']), "{piped}");
}

#[test]
fn a_failure_midway_leaves_the_old_file_and_no_new_one() {
    let corpus = Corpus::alone(&[&format!("short {}", ["longer"; 6000].join(" "))]);
    let old = corpus.folder.sandbox.write("out/old.xlsx", "as it was");
    for file in ["out/old.xlsx", "out/new.xlsx"] {
        let message = corpus.fails(2, &["search", "\"short\" | <doc/>", "--output", file]);
        assert!(message.contains("32767"), "{message}");
    }
    assert_eq!(fs::read_dir(old.parent().unwrap()).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(old).unwrap(), "as it was");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let corpus = Corpus::alone(&[&["word"; 5000].join(" ")]);
    for format in ["table", "json", "jsonl", "tsv", "xlsx"] {
        let mut command =
            corpus.folder.command(&["search", "c", "[]", "--limit=all", "--format", format]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let ended = child.wait_with_output().unwrap();
        assert_eq!(
            (ended.status.code(), &*String::from_utf8_lossy(&ended.stderr)),
            (Some(0), ""),
            "{format}"
        );
    }
}
