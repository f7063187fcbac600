//! Keys, invitations, and how nodes find each other.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::corpora::{add_words, words};
use crate::harness::{BINARY, Folder, Outcome, Process, Sandbox, column, rows, wait_for};

/// A folder of another user on another machine, as far as keys and run files go.
fn stranger() -> Folder {
    Folder { key: None, ..Folder::alone() }
}

fn join(folder: &Folder, invitation: &str, options: &[&str]) -> Outcome {
    let input = File::open(folder.sandbox.write("invitation", invitation)).unwrap();
    let mut command = folder.command(&[&["mesh", "join"], options].concat());
    folder.sandbox.spawn(command.stdin(input)).wait()
}

fn address(ready: &Value) -> &str {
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

/// Network namespaces on a bridge that lies in one more, so that nothing reaches a real network.
struct Lan(Vec<String>);

impl Lan {
    fn new(hosts: usize) -> Self {
        let name = |number| format!("sirenia-{}-{number}", std::process::id());
        let lan = Self((0..=hosts).map(name).collect());
        let ip = |line: String| {
            assert!(Command::new("ip").args(line.split(' ')).status().unwrap().success(), "{line}");
        };
        lan.0.iter().for_each(|name| ip(format!("netns add {name}")));
        let switch = &lan.0[hosts];
        ip(format!("-n {switch} link add br0 up type bridge mcast_snooping 0"));
        for (number, host) in (1..).zip(&lan.0[..hosts]) {
            ip(format!("-n {switch} link add v{number} type veth peer name eth0 netns {host}"));
            ip(format!("-n {switch} link set v{number} master br0 up"));
            ip(format!("-n {host} address add 192.0.2.{number}/24 dev eth0"));
            ip(format!("-n {host} link set eth0 up"));
            ip(format!("-n {host} link set lo up"));
        }
        lan
    }

    /// Runs a command on a host, with a folder and a runtime directory of that host's own.
    fn spawn(&self, sandbox: &Sandbox, host: usize, key: &str, args: &[&str]) -> Process {
        let mut command = sandbox.program("ip");
        command.args(["netns", "exec", &self.0[host], BINARY, "--format=json", "--key-file", key]);
        command.env("SIRENIA_RUNTIME_DIR", sandbox.path(&format!("run{host}")));
        sandbox.spawn(command.arg(format!("--data=data{host}")).args(args))
    }
}

impl Drop for Lan {
    fn drop(&mut self) {
        for name in &self.0 {
            let _ = Command::new("ip").args(["netns", "delete", name]).status();
        }
    }
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn nodes_with_one_key_meet_by_multicast() {
    let (sandbox, lan) = (Sandbox::new(), Lan::new(6));
    let (loud, quiet): (&[&str], &[&str]) = (&["node"], &["node", "--no-mdns"]);
    let hosts =
        [("ours", quiet), ("ours", quiet), ("theirs", loud), ("ours", loud), ("ours", loud)];
    let start = |(host, (key, args)): (usize, &(&str, &[&str]))| {
        let node = lan.spawn(&sandbox, host, key, args);
        wait_for("a node to start", || node.stdout().contains('\n').then_some(node.id()));
        node
    };
    let _nodes: Vec<_> = hosts.iter().enumerate().map(start).collect();
    let count = |host: usize, key: &str, args: &[&str]| {
        rows(&lan.spawn(&sandbox, host, key, args).wait().expect(0).json()).len()
    };
    // With no multicast of its own, a command learns only what its host's node knows.
    let seen = |host: usize| count(host, hosts[host].0, &["peers", "--no-mdns"]);
    let started = Instant::now();
    wait_for("the nodes to meet", || (seen(3) == 2).then_some(()));
    std::thread::sleep(Duration::from_secs(5).checked_sub(started.elapsed()).expect("in 5 s"));
    assert_eq!([0, 1, 2, 3, 4].map(seen), [1, 1, 1, 2, 2]);
    assert_eq!(count(5, "ours", &["peers"]), 2);
}
