//! Keys, invitations, and how nodes find each other.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::corpora::{add_words, words};
use crate::harness::{Folder, Outcome, Sandbox, column, rows, wait_for};

/// A folder of another user on another machine, as far as keys and run files go.
pub fn stranger() -> Folder {
    Folder { key: None, ..Folder::alone() }
}

pub fn join(folder: &Folder, invitation: &str, options: &[&str]) -> Outcome {
    let input = File::open(folder.sandbox.write("invitation", invitation)).unwrap();
    let mut command = folder.command(&[&["mesh", "join"], options].concat());
    folder.sandbox.spawn(command.stdin(input)).wait()
}

pub fn address(ready: &Value) -> &str {
    ready["addresses"][0].as_str().unwrap()
}

#[test]
fn an_invitation_needs_consent_and_never_holds_the_default_key() {
    let (host, guest) = (stranger(), stranger());
    let _node = host.start_node(&[]);
    add_words(&host, "a.vert", "shared");
    let default_key = fs::read_to_string(host.data.join("mesh.key")).unwrap();
    let refusal = host.run(&["mesh", "invite"]).expect(2);
    assert!(refusal.stderr.contains("c (1 tokens)") && refusal.stdout.is_empty());

    host.text(&["mesh", "invite", "--share", "--output", "secret"]);
    let secret = host.sandbox.path("secret");
    assert_eq!(secret.metadata().unwrap().permissions().mode() & 0o077, 0);
    let invitation = fs::read_to_string(secret).unwrap();
    assert!(!invitation.contains(default_key.trim()));
    host.wait_until(&["peers"], |peers| rows(peers).len() == 1);

    guest.sandbox.write("own.txt", "Private words.");
    guest.json(&["add", "diary", "own.txt"]);
    assert!(join(&guest, &invitation, &[]).expect(2).stderr.contains("diary"));
    join(&guest, &invitation[..invitation.len() - 4], &["--share"]).expect(2);
    join(&guest, &invitation, &["--share"]).expect(0);
    assert_eq!(words(&guest, "c"), "shared");

    guest.json(&["mesh", "new"]);
    assert!(rows(&guest.json(&["peers"])).is_empty());
}

#[test]
fn the_records_of_a_removed_corpus_need_consent_too() {
    let (invitation, guest) = (stranger().text(&["mesh", "invite"]), stranger());
    add_words(&guest, "patient.vert", "private");
    guest.json(&["remove", "c"]);
    assert!(join(&guest, &invitation, &[]).expect(2).stderr.contains("c (removed"));
    assert!(guest.fails(2, &["mesh", "invite"]).contains("c (removed"));
    join(&guest, &invitation, &["--share"]).expect(0);
}

#[test]
fn a_command_that_outlasts_a_move_tells_the_old_mesh_nothing_of_the_new() {
    let (host, guest) = (stranger(), stranger());
    let old = Folder { key: None, ..guest.sandbox.folder("old") };
    let _nodes = [&host, &old].map(|folder| folder.start_node(&[]));
    add_words(&host, "secret.vert", "secret");
    let (input, mut feed) = std::io::pipe().unwrap();
    let add = guest.sandbox.spawn(guest.command(&["add", "mine", "-"]).stdin(input));
    wait_for("the old mesh to be met", || guest.data.join("met").exists().then_some(()));
    join(&guest, &host.text(&["mesh", "invite", "--share"]), &[]).expect(0);
    assert_eq!(words(&guest, "c"), "secret");

    feed.write_all(b"My own words.").unwrap();
    drop(feed);
    add.wait().expect(0);
    assert!(rows(&old.json(&["list"])).is_empty());
}

#[test]
fn another_key_is_refused_and_finds_nothing() {
    let sandbox = Sandbox::new();
    let node = sandbox.folder("one").start_node(&[]);
    add_words(&node.folder, "a.vert", "a");
    let other = Folder { key: Some(sandbox.path("other.key")), ..sandbox.folder("two") };
    let list = other.json(&["list", "--peer", address(&node.ready)]);
    assert_eq!((column(&list, "corpus"), &list["synced"]), (json!([]), &json!(false)));
    let error = other.fails(2, &["count", "c", "a", "--peer", address(&node.ready)]);
    assert!(error.contains("the key may be wrong"), "{error}");
    let mixed = Folder { key: other.key, ..node.folder.clone() };
    assert!(mixed.fails(2, &["list"]).contains("mesh join"));
}

#[test]
fn one_known_address_leads_to_the_whole_mesh_and_is_remembered() {
    let first = Folder::alone().start_node(&[]);
    let apart = || Folder { key: first.folder.key.clone(), ..Folder::alone() };
    let seed = ["--peer", address(&first.ready)];
    let [second, third] = [(); 2].map(|()| apart().start_node(&seed));
    add_words(&third.folder, "a.vert", "far");
    let visitor = apart();
    visitor.wait_until(&["peers", "--peer", address(&second.ready)], |it| rows(it).len() == 3);
    let _stopped = [first, second].map(|node| node.stop());
    let _restarted = third.stop().start_node(&[]);
    assert_eq!(words(&visitor, "c"), "far");
}
