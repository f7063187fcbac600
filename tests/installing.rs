//! What a package installs beside the binary.

use std::fs;

use crate::harness::Folder;

#[test]
fn bash_completes_commands_options_and_their_values() {
    let folder = Folder::alone();
    folder.run(&["completions", "bash", "--output", "sirenia.bash"]).expect(0);
    let complete = |words: &str| {
        let script = format!(
            "source sirenia.bash; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _sirenia sirenia ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}; \
             echo ${{COMPREPLY[*]}}"
        );
        let sandbox = &folder.sandbox;
        sandbox.spawn(sandbox.program("bash").args(["-c", &script])).wait().expect(0).stdout
    };
    assert_eq!(complete("sirenia coll"), "colloc\n");
    assert_eq!(complete("sirenia colloc --win"), "--window\n");
    assert_eq!(complete("sirenia colloc --rank log"), "logdice\n");
}

#[test]
fn each_command_has_a_manual_page() {
    let folder = Folder::alone();
    assert!(folder.text(&["man"]).contains(r"sirenia\-search(1)"));
    folder.run(&["man", "man/man1"]).expect(0);
    let page = |name| fs::read_to_string(folder.sandbox.path("man/man1").join(name)).unwrap();
    assert!(page("sirenia-search.1").contains(r"\-\-collation"));
    assert!(page("sirenia-mesh-invite.1").contains(r"\-\-share"));
    assert!(!folder.data.exists());
}
