//! A node that is killed, or whose disk fills, while it takes copies.

use std::fs;

use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};

use super::answer;
use crate::damage::tree;
use crate::harness::{Node, Sandbox, wait_for};

const SPREAD: [&str; 3] = ["spread", "c", "--copies=2"];

/// A node with a corpus of two parts, and one that is to take them.
fn pair() -> [Node; 2] {
    let sandbox = Sandbox::new();
    let words = |doc| String::from_iter((0..2000).map(move |it| format!("w{}\n", it * doc)));
    sandbox.write("a.vert", format!("<doc>\n{}<doc>\n{}", words(1), words(2)));
    let add = ["add", "c", "a.vert", "--attrs=word", "--part-tokens=2000"];
    sandbox.folder("node0").text(&add);
    let Ok(nodes) = sandbox.mesh(2).try_into() else { unreachable!() };
    nodes
}

/// After a `spread` that met a fault: nothing half made counts, a retry works, and the copies are
/// all that is left.
fn check([owner, mut taker]: [Node; 2], case: &str) {
    let parts = |node: &Node| Vec::from_iter(tree(&node.folder.data.join("parts")));
    let good = Vec::from_iter(parts(&owner).into_iter().map(|(_, bytes)| bytes));
    for (path, bytes) in parts(&taker) {
        assert!(path.extension().is_none() || good.contains(&bytes), "{case}: {path:?}");
    }
    let right = answer(&owner.folder);
    assert_eq!(right[1].as_array().map(Vec::len), Some(3000), "{case}");
    assert!(!taker.process.stderr().contains("panicked"), "{case}: {}", taker.process.stderr());
    if !taker.process.is_running() {
        taker = taker.folder.start_node(&[]);
    }
    owner.folder.text(&SPREAD);
    wait_for(case, || {
        let names = tree(&taker.folder.data).into_keys();
        let is_clean = !names.into_iter().any(|it| it.to_str().unwrap().contains("/.unfinished"));
        (is_clean && parts(&taker).iter().map(|(_, bytes)| bytes).eq(&good)).then_some(())
    });
    let asker = owner.stop().sandbox.folder("asker");
    assert_eq!(answer(&asker), right, "{case}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_node_that_is_killed_halfway_through_a_copy_clears_it_away() {
    let [owner, mut taker] = pair();
    for (resource, most) in [(Resource::Core, 0), (Resource::Fsize, 20_000)] {
        let limit = Rlimit { current: Some(most), maximum: Some(most) };
        prlimit(Pid::from_raw(taker.process.id() as i32), resource, limit).unwrap();
    }
    assert!(!owner.folder.run(&SPREAD).status.success());
    wait_for("the node to be killed", || (!taker.process.is_running()).then_some(()));
    let left = Vec::from_iter(tree(&taker.folder.data.join("parts")).into_values());
    assert_eq!(Vec::from_iter(left.iter().map(Vec::len)), [20_000]);
    check([owner, taker], "a limit on file size");
}

/// The id of the thread that fetches copies.
fn copier(node: &Node) -> String {
    let threads = fs::read_dir(format!("/proc/{}/task", node.process.id())).unwrap().flatten();
    let is_it =
        |it: &fs::DirEntry| fs::read(it.path().join("comm")).is_ok_and(|it| it == b"copier\n");
    threads.into_iter().find(is_it).unwrap().file_name().into_string().unwrap()
}

/// Runs a `spread` while strace watches the taker. Returns whether the fault came to pass.
fn spread_with(fault: &str, calls: &str, nth: usize, only_copier: bool) -> bool {
    let [owner, mut taker] = pair();
    let (sandbox, case) = (&owner.folder.sandbox, format!("{calls}:{fault}:when={nth}"));
    let mut strace = sandbox.program("strace");
    strace.args(["-e", &format!("trace={calls}"), "-e", &format!("inject={case}"), "-p"]);
    if only_copier {
        strace.arg(copier(&taker));
    } else {
        strace.args([&taker.process.id().to_string(), "-f"]);
    }
    let mut strace = sandbox.spawn(&mut strace);
    wait_for("strace to attach", || {
        assert!(strace.is_running(), "{}", strace.stderr());
        strace.stderr().contains("attached").then_some(())
    });
    let spread = owner.folder.run(&SPREAD);
    assert!(!spread.stderr.contains("panicked"), "{case}: {}", spread.stderr);
    if strace.is_running() {
        strace.signal(Signal::TERM);
    }
    let trace = strace.wait().stderr;
    let happened = trace.contains("INJECTED") || trace.contains("killed by SIGKILL");
    assert!(happened || spread.status.success(), "{case}: {}", spread.stderr);
    if trace.contains("killed by SIGKILL") {
        wait_for("the node to be killed", || (!taker.process.is_running()).then_some(()));
    }
    check([owner, taker], &case);
    happened
}

#[test]
#[ignore = "needs strace, and root to attach it"]
fn a_kill_or_a_full_disk_at_every_step_of_a_copy_loses_nothing() {
    // Calls are counted for each thread, so those that store the record would hide the copier's.
    // Its writes also wake other threads, and so are killed but never fail.
    let (kill, full) = ("signal=KILL", "error=ENOSPC");
    let mut cases = vec![(kill, "write", true)];
    for fault in [kill, full] {
        cases.extend(["fsync", "/^rename"].map(|calls| (fault, calls, false)));
        cases.extend(["fsync", "/^rename", "/^mkdir"].map(|calls| (fault, calls, true)));
    }
    for (fault, calls, only_copier) in cases {
        let most = if only_copier { 40 } else { 2 };
        let steps =
            (1..=most).take_while(|&nth| spread_with(fault, calls, nth, only_copier)).count();
        println!("{fault} at {steps} calls of {calls}");
        assert!((1..40).contains(&steps));
    }
}
