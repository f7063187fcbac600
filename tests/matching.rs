//! Queries that are easy to get wrong find exactly their hits, however the corpus is laid out.

use serde_json::json;

use crate::harness::{Folder, Sandbox};
use crate::layouts::{Corpus, everywhere, files_everywhere};

#[test]
fn a_negated_token_still_takes_a_position() {
    everywhere(&["by a lake by the lake by lake", "by my lake"], &[], |corpus| {
        assert_eq!(corpus.spans(&[r#""by" [word!="the"] "lake""#]), json!([[0, 3], [8, 11]]));
    });
}

#[test]
fn a_gap_gives_every_length_and_stops_at_the_document() {
    everywhere(&["run on and on run", "on"], &[], |corpus| {
        assert_eq!(corpus.spans(&[r#""run" []{0,3} "on""#]), json!([[0, 2], [0, 4]]));
    });
}

#[test]
fn a_label_in_a_repetition_changes_no_span() {
    everywhere(&["ho hum !", "hey !"], &[], |corpus| {
        let labelled = r#"(1:"h.*")+ "!""#;
        assert_eq!(corpus.spans(&[r#"("h.*")+ "!""#]), json!([[0, 3], [1, 3], [3, 5]]));
        assert_eq!(corpus.spans(&[labelled]), json!([[0, 3], [1, 3], [3, 5]]));
        let last_round = json!([["hum", 2], ["hey", 1]]);
        assert_eq!(corpus.counts(&["freq", labelled, "--by", "word 0<1"]), last_round);
    });
}

#[test]
fn keeping_and_dropping_share_the_hits_out() {
    let documents = ["<s> sea cow </s> <s> sea sea </s> <s> cow </s>", "<s> cow sea </s>"];
    everywhere(&documents, &[], |corpus| {
        assert_eq!(corpus.spans(&["sea", "--keep", "-1:s..1:s", "cow"]), json!([[0, 1], [6, 7]]));
        assert_eq!(corpus.spans(&["sea", "--drop", "-1:s..1:s", "cow"]), json!([[2, 3], [3, 4]]));
        let beside_another = ["sea", "--keep", "-1..1", "sea", "--not-self"];
        assert_eq!(corpus.spans(&beside_another), json!([[2, 3], [3, 4]]));
    });
}

#[test]
fn a_token_that_matches_both_alternatives_is_one_hit() {
    everywhere(&["unfair fairness", "unfairly"], &[], |corpus| {
        assert_eq!(corpus.spans(&[r#""un.*" | ".*fair.*""#]), json!([[0, 1], [1, 2], [2, 3]]));
    });
}

#[test]
fn a_backslash_is_found_and_comes_back_unchanged() {
    everywhere(&[r"x\y xy", r"x\\y"], &[], |corpus| {
        let query = r#"[word=="x\\y"]"#;
        assert_eq!(corpus.pick(&["search", query], &["start", "node"]), json!([[0, r"x\y"]]));
        let tsv = corpus.text(&["freq", query, "--format", "tsv"]);
        assert!(tsv.lines().nth(1).unwrap().starts_with("x\\y\t1\t"), "{tsv}");
    });
}

#[test]
fn marks_that_mean_something_in_queries_can_be_searched_for() {
    everywhere(&["x ; y ? \" zz", "! unzip unit"], &[], |corpus| {
        assert_eq!(corpus.spans(&[r#"[word="\""]"#]), json!([[4, 5]]));
        assert_eq!(corpus.spans(&[r#""[^;?!\"]""#]), json!([[0, 1], [2, 3]]));
        assert_eq!(corpus.spans(&[r#""!""#]), json!([[6, 7]]));
        assert_eq!(corpus.spans(&[r#""un(?!zip).*""#]), json!([[8, 9]]));
        assert_eq!(corpus.spans(&["?"]), json!([[3, 4]]));
    });
}

#[test]
fn a_latin_1_source_is_searched_in_unicode() {
    let files = [b"<doc>\nna\xefve\n</doc>\n".to_vec(), b"<doc>\nnaive\n</doc>\n".to_vec()];
    files_everywhere(&files, &["--encoding", "latin1"], |corpus| {
        assert_eq!(corpus.spans(&["\"naïve\""]), json!([[0, 1]]));
        assert_eq!(corpus.spans(&["\"nai\u{308}ve\""]), json!([[0, 1]]));
        assert_eq!(corpus.spans(&["\"₹\""]), json!([]));
    });
}

#[test]
fn a_registry_sets_the_character_set_in_what_looks_like_a_comment() {
    let registry = "ID c\n##:: charset = \"utf8\"\nATTRIBUTE word\nSTRUCTURE doc\n";
    let sandbox = Sandbox::new();
    let registry = sandbox.write("registry", registry);
    everywhere(&["Éa", "Éab"], &["--registry", registry.to_str().unwrap()], |corpus| {
        assert_eq!(corpus.spans(&["\"..\""]), json!([[0, 1]]));
    });
}

#[test]
fn a_declared_structure_that_the_text_lacks_is_named() {
    let folder = Folder::alone();
    folder.sandbox.write("c.reg", "ATTRIBUTE word\nSTRUCTURE doc\nDOCSTRUCTURE doc\n");
    folder.sandbox.write("c.vert", "one\n\ntwo\n\n");
    let added = folder.run(&["add", "c", "c.vert", "--registry", "c.reg"]).expect(0);
    assert!(added.stderr.contains("doc"), "{}", added.stderr);
    assert_eq!(folder.json(&["count", "c", "one two"])["hits"], 1);
}

#[test]
fn a_structure_inside_its_like_doubles_nothing() {
    let closing = (["<text> <text> x y </text> </text>", "<text> y </text>"], &[][..]);
    let nesting =
        (["<doc> <text> <text> x y </text> </text> </doc>", "y"], &["--nested", "text"][..]);
    for (documents, options) in [closing, nesting] {
        everywhere(&documents, options, |corpus| {
            assert_eq!(corpus.spans(&[r#""x" "y" within <text/>"#]), json!([[0, 2]]));
            assert_eq!(corpus.ask(&["count", "[]"])["tokens"], 3);
        });
    }
}

#[test]
fn each_of_several_lemmas_finds_its_token() {
    let options = ["--attrs", "word,lemma", "--multi", "lemma=|"];
    everywhere(&["found¦find|found", "lost¦lose"], &options, |corpus| {
        assert_eq!(corpus.spans(&[r#"[lemma="find"]"#]), json!([[0, 1]]));
        assert_eq!(corpus.spans(&[r#"[lemma="f.*"]"#]), json!([[0, 1]]));
        let line = ["search", r#"[lemma="found"]"#, "--show", "lemma"];
        assert_eq!(corpus.pick(&line, &["node"]), json!([["find|found"]]));
        let each = json!([["find", 1], ["found", 1]]);
        assert_eq!(corpus.counts(&["freq", "\"found\"", "--by", "lemma 0"]), each);
        assert_eq!(corpus.counts(&["words", "f*", "--attr", "lemma"]), each);
    });
}

#[test]
fn contexts_end_where_their_document_does() {
    everywhere(&["last stop", "stop here"], &[], |corpus| {
        let lines = corpus.pick(&["search", "stop", "--context", "5"], &["left", "right"]);
        assert_eq!(lines, json!([["last", ""], ["", "here"]]));
    });
}

#[test]
fn glue_and_empty_tags_take_no_position() {
    everywhere(&["oh <g/> , <lb/> no", "so"], &[], |corpus| {
        assert_eq!(corpus.pick(&["search", "no"], &["start", "left"]), json!([[2, "oh,"]]));
        assert_eq!(corpus.pick(&["search", "no", "--no-glue"], &["left"]), json!([["oh ,"]]));
        assert_eq!(corpus.text(&["text", "0..3"]), "oh, no\n");
        assert_eq!(corpus.ask(&["count", "no"])["tokens"], 4);
    });
}

#[test]
fn lines_sort_as_a_language_does() {
    everywhere(&["zart Öl", "Zug ohne Ofen"], &[], |corpus| {
        let sorted =
            |tag| corpus.pick(&["search", "[]", "--sort", "node", "--collation", tag], &["node"]);
        assert_eq!(sorted("de"), json!([["Ofen"], ["ohne"], ["Öl"], ["zart"], ["Zug"]]));
        assert_eq!(sorted("sv"), json!([["Ofen"], ["ohne"], ["zart"], ["Zug"], ["Öl"]]));
        let from_z = ["search", "[]", "--sort", "node", "--collation", "de", "--at", "z"];
        assert_eq!(corpus.pick(&from_z, &["node"]), json!([["zart"], ["Zug"]]));
    });
}

#[test]
fn a_vertical_that_is_printed_can_be_added_again() {
    let documents = [
        "<doc id=\"1\" title=\"a & b\"> <s> x\x1b[0m¦=1 <g/> \"¦\\ </s> </doc>",
        "<doc id=\"2\" title=\"\"> <s> &amp;¦\u{202e} </s> </doc>",
    ];
    everywhere(&documents, &["--attrs", "word,lemma"], |corpus| {
        let printed = corpus.text(&["text", "--vertical"]);
        let again = Folder::alone();
        again.sandbox.write("again.vert", &printed);
        again.json(&["add", "c", "again.vert", "--attrs", "word,lemma"]);
        assert_eq!(again.text(&["text", "c", "--vertical"]), printed);
        let line =
            ["search", "[]", "--show", "word,lemma", "--structs", "s", "--refs", "doc.title"];
        let copy = again.json(&[&line[..1], &["c"], &line[1..]].concat());
        assert_eq!(copy["rows"], corpus.ask(&line)["rows"]);
    });
}

#[test]
fn the_index_of_a_concordance_has_every_letter() {
    let letters: Vec<String> = ('a'..='z').map(String::from).collect();
    let corpus = Corpus::alone(&[&letters.join(" ")]);
    let index = corpus.pick(&["search", "[]", "--sort", "node", "--index"], &["key"]);
    assert_eq!(index[25], json!([["z"]]));
}
