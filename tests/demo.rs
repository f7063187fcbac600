//! The demo gives its tour, and leaves nothing behind however it ends.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use rustix::process::Signal;

use crate::formats::terminal;
use crate::harness::{BINARY, Outcome, Process, Sandbox, wait_for};
use crate::http::Client;

fn command(sandbox: &Sandbox, args: &[&str]) -> Command {
    fs::create_dir_all(sandbox.path("tmp")).unwrap();
    let mut command = sandbox.program(BINARY);
    command.env("TMPDIR", sandbox.path("tmp")).args(["demo", "--no-mdns"]).args(args);
    command
}

fn start(sandbox: &Sandbox, args: &[&str]) -> Process {
    sandbox.spawn(&mut command(sandbox, args))
}

/// How many processes have the demo's folder on their command line. It needs /proc.
fn processes(sandbox: &Sandbox) -> usize {
    let lines = fs::read_dir("/proc").into_iter().flatten().flatten();
    let lines = lines.filter_map(|process| fs::read_to_string(process.path().join("cmdline")).ok());
    lines.filter(|line| line.contains(sandbox.path("tmp").to_str().unwrap())).count()
}

fn finish(sandbox: &Sandbox, demo: Process) -> Outcome {
    let outcome = demo.wait();
    assert_eq!(processes(sandbox), 0);
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
    assert!(!sandbox.path("home").exists() && !sandbox.path("run").exists());
    outcome
}

#[test]
fn the_tour_finds_words_through_the_leaves() {
    let sandbox = Sandbox::new();
    let tour = finish(&sandbox, start(&sandbox, &[])).expect(0);
    for shown in
        ["node6 adds 2 files", "confusingly", "darkness", "<confused>", "great", "keywords"]
    {
        assert!(tour.stdout.contains(shown), "no {shown} in\n{}", tour.stdout);
    }
    assert_eq!(tour.stdout.matches("parts of the text: 0").count(), 2, "{}", tour.stdout);
    assert_eq!(tour.stderr, "");
}

#[test]
fn the_tour_takes_its_words_from_one_file_of_the_user() {
    let sandbox = Sandbox::new();
    sandbox
        .write("my text.vert", "<doc>\nvoda\tN\nvodou\tN\nvodní\tA\nlesní\tA\nhorní\tA\n</doc>\n");
    let tour =
        finish(&sandbox, start(&sandbox, &["my text.vert", "--attrs", "word,pos"])).expect(0);
    for shown in ["words demo 'vod*'", "words demo '*ní'", "<vodou>"] {
        assert!(tour.stdout.contains(shown), "no {shown} in\n{}", tour.stdout);
    }
}

#[test]
fn the_tour_takes_a_folder_and_standard_input() {
    let sandbox = Sandbox::new();
    sandbox.write("texts/a.txt", "Tides turn.");
    sandbox.write("texts/b.txt", "");
    let piped = fs::File::open(sandbox.write("piped", "Tidy tidings come.")).unwrap();
    let demo = sandbox.spawn(command(&sandbox, &["texts", "-"]).stdin(piped));
    let tour = finish(&sandbox, demo).expect(0).stdout;
    assert!(tour.contains("<Tides>") && tour.contains("<tidings>"), "{tour}");
}

#[test]
fn a_wrong_file_ends_the_tour_cleanly() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.vert", b"<doc>\n\xff\n</doc>\n");
    let tour = finish(&sandbox, start(&sandbox, &["bad.vert"])).expect(2);
    assert!(tour.stderr.contains("bad.vert:2"), "{}", tour.stderr);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "reads /proc")]
fn an_interrupt_ends_the_tour_cleanly() {
    let sandbox = Sandbox::new();
    let demo = start(&sandbox, &[]);
    wait_for("the six nodes", || (processes(&sandbox) >= 6).then_some(()));
    demo.signal(Signal::INT);
    assert_eq!(finish(&sandbox, demo).status.signal(), Some(Signal::INT.as_raw()));
}

#[test]
fn in_a_terminal_the_page_stays_until_enter() {
    let (sandbox, (ours, theirs)) = (Sandbox::new(), terminal());
    sandbox.write("a.txt", "Tides turn.");
    // The sandbox gives a process files for its output, so a shell hands it the terminal.
    let mut shell = sandbox.program("sh");
    shell.args(["-c", "exec \"$@\" >&0", "sh", BINARY, "demo", "--no-mdns", "a.txt"]);
    fs::create_dir_all(sandbox.path("tmp")).unwrap();
    let demo = sandbox.spawn(shell.env("TMPDIR", sandbox.path("tmp")).stdin(theirs));
    drop(shell);
    let mut lines = BufReader::new(&ours).lines().map(Result::unwrap);
    let page = Client::at(lines.find(|line| line.starts_with("http://")).unwrap().trim());
    assert_eq!(page.get("/api/count?corpus=demo&query=tides").json()["hits"], 1);
    (&ours).write_all(b"\n").unwrap();
    finish(&sandbox, demo).expect(0);
}
