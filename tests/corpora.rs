//! Adding, replacing and removing sources, and what the catalogue then says.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Folder, column, wait_for};

/// Writes a vertical of one document with these words.
pub fn write_words(folder: &Folder, file: &str, words: &str) {
    folder.sandbox.write(file, format!("<doc>\n{}\n</doc>\n", words.replace(' ', "\n")));
}

/// Writes such a file, and adds it to the corpus `c`.
#[track_caller]
pub fn add_words(folder: &Folder, file: &str, words: &str) -> Value {
    write_words(folder, file, words);
    folder.json(&["add", "c", file])
}

/// Adds a file `WORD.vert` for each of these words to the corpus `c`, all in one part.
#[track_caller]
pub fn add_together(folder: &Folder, words: &str) {
    let files = Vec::from_iter(words.split(' ').map(|word| format!("{word}.vert")));
    files.iter().zip(words.split(' ')).for_each(|(file, word)| write_words(folder, file, word));
    folder.json(&Vec::from_iter(["add", "c"].into_iter().chain(files.iter().map(String::as_str))));
}

/// The words of a corpus, in order.
#[track_caller]
pub fn words(folder: &Folder, corpus: &str) -> String {
    let nodes = column(&folder.json(&["search", corpus, "[]", "--limit=all"]), "node");
    let nodes = nodes.as_array().unwrap().iter().map(|node| node.as_str().unwrap());
    nodes.collect::<Vec<_>>().join(" ")
}

pub fn files(folder: &Folder, dir: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder.data.join(dir)).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn lengths(answer: &Value) -> [usize; 3] {
    ["added", "skipped", "replaced"].map(|field| answer[field].as_array().unwrap().len())
}

#[test]
fn info_and_list_give_the_sizes() {
    let folder = Folder::alone();
    add_words(&folder, "a.vert", "one two ,");
    let version = add_words(&folder, "b.vert", "three")["version"].clone();
    let info = folder.json(&["info", "c"]);
    let sizes = ["tokens", "words", "documents", "indexed_tokens"].map(|name| &info[name]);
    assert_eq!(sizes, [4, 3, 2, 0].map(Value::from).each_ref());
    assert_eq!((&info["version"], &info["attributes"]), (&version, &json!(["word", "lc"])));
    let on_disk = files(&folder, "parts").into_iter().map(|file| file.metadata().unwrap().len());
    assert_eq!(info["bytes"], on_disk.sum::<u64>());
    assert_eq!(column(&folder.json(&["list"]), "corpus"), json!(["c"]));
    assert!(folder.fails(2, &["info", "d"]).contains("no corpus called d, only c"));
    assert!(folder.fails(2, &["add", "a/b", "a.vert"]).contains("cannot name a corpus"));
}

#[test]
fn known_content_is_skipped_but_twins_in_one_add_are_kept() {
    let folder = Folder::alone();
    add_words(&folder, "a.vert", "old");
    for (file, words) in [("b.vert", "twin"), ("copy.vert", "old"), ("d.vert", "twin")] {
        write_words(&folder, file, words);
    }
    let all = ["add", "c", "b.vert", "copy.vert", "d.vert"];
    assert_eq!(lengths(&folder.json(&all)), [2, 1, 0]);
    assert_eq!(lengths(&folder.json(&all)), [0, 3, 0]);
    assert_eq!(words(&folder, "c"), "old twin twin");
    assert_eq!(files(&folder, "parts").len(), 2);
}

#[test]
fn a_changed_file_needs_replace() {
    let folder = Folder::alone();
    write_words(&folder, "in/a.vert", "first");
    write_words(&folder, "in/b.vert", "same");
    folder.json(&["add", "c", "in"]);
    write_words(&folder, "in/a.vert", "second");
    let error = folder.fails(2, &["add", "c", "in"]);
    assert!(error.contains("a.vert") && error.contains("--replace"), "{error}");
    assert_eq!(lengths(&folder.json(&["add", "c", "in", "--replace", "--dry-run"])), [1, 1, 1]);
    assert_eq!(words(&folder, "c"), "first same");
    assert_eq!(lengths(&folder.json(&["add", "c", "in", "--replace"])), [1, 1, 1]);
    assert_eq!(words(&folder, "c"), "same second");
}

#[test]
fn the_schema_changes_only_when_every_source_is_replaced() {
    let folder = Folder::alone();
    add_words(&folder, "a.vert", "a\tx");
    add_words(&folder, "b.vert", "b\ty");
    folder.fails(2, &["add", "c", "a.vert", "--replace", "--attrs=word,tag"]);
    folder.json(&["add", "c", "a.vert", "b.vert", "--replace", "--attrs=word,tag"]);
    assert_eq!(folder.json(&["count", "c", "[tag=\"x|y\"]"])["hits"], 2);
}

#[test]
fn removing_a_source_gives_the_corpus_that_never_had_it() {
    let folder = Folder::alone();
    for (file, words) in [("a.vert", "a b"), ("gone/b.vert", "c d e"), ("c.vert", "f")] {
        write_words(&folder, file, words);
    }
    folder.json(&["add", "c", "a.vert", "gone", "c.vert"]);
    let direct = folder.json(&["add", "direct", "a.vert", "c.vert"]);
    fs::remove_dir_all(folder.sandbox.path("gone")).unwrap();
    assert!(folder.fails(2, &["remove", "c", "a.vert", "typo.vert"]).contains("typo.vert"));
    folder.fails(2, &["remove", "c", ""]);
    folder.json(&["remove", "c", "./gone/b.vert"]);
    assert_eq!(words(&folder, "c"), "a b f");
    assert_eq!(folder.json(&["info", "c"])["version"], direct["version"]);

    folder.json(&["remove", "c"]);
    assert_eq!(words(&folder, "direct"), "a b f");
    folder.json(&["remove", "direct"]);
    assert_eq!(
        (files(&folder, "parts"), column(&folder.json(&["list"]), "corpus")),
        (vec![], json!([]))
    );
}

#[test]
fn a_past_version_answers_while_its_parts_exist() {
    let folder = Folder::alone();
    let first = add_words(&folder, "a.vert", "a")["version"].as_str().unwrap().to_owned();
    add_words(&folder, "b.vert", "b");
    let past = format!("c@{}", &first[..8]);
    assert_eq!(words(&folder, &past), "a");
    folder.json(&["remove", "c", "a.vert"]);
    folder.fails(3, &["search", &past, "a"]);
    folder.fails(2, &["search", "c@", "a"]);
    let history = folder.json(&["history", "c"]);
    assert_eq!(
        column(&history, "change"),
        json!(["add 1 source", "add 1 source", "remove 1 source"])
    );
    assert_eq!(column(&history, "version")[0], first);
}

#[test]
fn a_failed_dry_or_killed_add_changes_nothing() {
    let folder = Folder::alone();
    let before = add_words(&folder, "a.vert", "a");
    write_words(&folder, "good.vert", "b");
    folder.sandbox.write("bad.vert", b"<doc>\nb\n\xff\n</doc>\n");
    let error = folder.fails(2, &["add", "c", "good.vert", "bad.vert", "--part-tokens=1"]);
    assert!(error.contains("bad.vert:3"), "{error}");
    folder.json(&["add", "c", "good.vert", "--dry-run"]);

    let (input, mut feed) = std::io::pipe().unwrap();
    let mut command = folder.command(&["add", "c", "-", "--part-tokens=100000"]);
    let adding = folder.sandbox.spawn(command.stdin(Stdio::from(input)));
    drop(command);
    let documents = format!("<doc>\n{}</doc>\n", "word\n".repeat(100_000)).repeat(2);
    wait_for("a staged part", || {
        std::io::Write::write_all(&mut feed, documents.as_bytes()).unwrap();
        files(&folder, "parts.staging").pop()
    });
    adding.signal(Signal::KILL);
    adding.wait();

    assert_eq!(folder.json(&["info", "c"])["version"], before["version"]);
    assert_eq!(files(&folder, "parts").len(), 1);
    folder.json(&["add", "c", "good.vert"]);
    assert!(!folder.data.join("parts.staging").exists());
}

#[test]
fn adds_at_the_same_time_make_one_corpus() {
    let folder = Folder::alone();
    let start = |word: &str| {
        write_words(&folder, &format!("{word}.vert"), word);
        folder.spawn(&["add", "c", &format!("{word}.vert")])
    };
    for adding in ["a", "b", "c", "d"].map(start) {
        adding.wait().expect(0);
    }
    assert_eq!(folder.json(&["info", "c"])["tokens"], 4);
}

#[test]
fn a_changed_part_never_answers_and_a_sound_copy_does() {
    let folder = Folder::alone();
    add_words(&folder, "a.vert", "some words");
    let file = files(&folder, "parts").remove(0);
    let good = fs::read(&file).unwrap();
    let mut bad = good.clone();
    bad[good.windows(4).position(|bytes| bytes == b"some").unwrap()] = b'h';
    fs::write(&file, bad).unwrap();
    for _ in 0..2 {
        assert!(folder.fails(1, &["count", "c", "some"]).contains(file.to_str().unwrap()));
    }
    fs::write(&file, good).unwrap();
    assert_eq!(folder.json(&["count", "c", "some"])["hits"], 1);
}

#[test]
fn verify_names_each_damaged_file_and_files_are_private() {
    let folder = Folder::alone();
    add_words(&folder, "a.vert", "some words");
    for file in [files(&folder, "parts"), files(&folder, "catalogue")].concat() {
        let good = fs::read(&file).unwrap();
        let mut bad = good.clone();
        bad[good.len() / 2] ^= 1;
        fs::write(&file, bad).unwrap();
        assert!(folder.fails(1, &["verify"]).contains(file.to_str().unwrap()));
        fs::write(&file, good).unwrap();
        assert_eq!(folder.json(&["verify", "c"])["parts"], 1);
    }
    for path in [files(&folder, ""), files(&folder, "parts"), vec![folder.data.clone()]].concat() {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
    fs::remove_file(&files(&folder, "parts")[0]).unwrap();
    assert!(folder.fails(1, &["verify"]).contains("its file is gone"));
}

#[test]
fn a_later_add_never_doubles_or_hides_text_unsaid() {
    let folder = Folder::alone();
    fs::create_dir(folder.sandbox.path("texts")).unwrap();
    let old = folder.sandbox.write("texts/a.txt", "One");
    folder.json(&["add", "c", "texts"]);
    fs::rename(&old, old.with_file_name("b.txt")).unwrap();
    let problem = &folder.json(&["add", "c", "texts", "--replace"])["problems"][0];
    assert!(problem.to_string().contains("a.txt") && problem.to_string().contains("is gone"));

    let pipe = |text: &str, options: &[&str]| {
        let mut command = folder.command(&[&["add", "piped", "-"], options].concat());
        let input = fs::File::open(folder.sandbox.write("input", text)).unwrap();
        folder.sandbox.spawn(command.stdin(input)).wait()
    };
    (0..2).for_each(|_| drop(pipe("A cat", &["--replace"]).expect(0)));
    assert!(pipe("A cow", &["--replace"]).expect(2).stderr.contains("sirenia remove piped "));

    folder.sandbox.write("1.vert", "<doc>\nZei\u{ad}tung\nZeitung\n</doc>\n");
    folder.sandbox.write("2.vert", "<doc genre=\"|a|b|\">\nx\n</doc>\n");
    folder.json(&["add", "sets", "1.vert"]);
    assert!(folder.fails(2, &["add", "sets", "2.vert"]).contains("separator of doc.genre"));
    assert_eq!(folder.json(&["count", "sets", "Zei\u{ad}tung"])["hits"], 2);
}
