//! Counts agree with their lines, and rates with their base, however the corpus is laid out.

use serde_json::{Value, json};

use crate::harness::{column, rows};
use crate::layouts::{Corpus, everywhere, files_everywhere};

/// Checks a frequency list, and that each of its rows opens its count of lines.
#[track_caller]
fn rows_open(corpus: &Corpus, query: &str, by: &str, expected: Value) {
    assert_eq!(corpus.counts(&["freq", query, "--by", by]), expected);
    for row in expected.as_array().unwrap() {
        let lines = corpus.spans(&[query, "--having", by, row[0].as_str().unwrap()]);
        assert_eq!(row[1], lines.as_array().unwrap().len(), "{row}");
    }
}

#[test]
fn a_key_that_starts_another_opens_only_its_own_line() {
    everywhere(&["<s> all </s>", "<s> all told </s>"], &[], |corpus| {
        let expected = json!([["all", 1], ["all told", 1]]);
        rows_open(corpus, r#"<s/> containing "all""#, "word 0~0", expected);
    });
}

#[test]
fn a_hit_counts_once_under_its_text_type() {
    let documents = [
        "<doc port=\"N\"> aye aye sir </doc>",
        "<doc port=\"S\"> sir aye aye </doc>",
        "<doc port=\"\"> aye aye </doc>",
    ];
    everywhere(&documents, &[], |corpus| {
        rows_open(corpus, r#""aye"{2}"#, "doc.port", json!([["", 1], ["N", 1], ["S", 1]]));
        rows_open(corpus, "sir", "doc.port", json!([["N", 1], ["S", 1]]));
        assert_eq!(corpus.spans(&[r#""aye"{2}"#, "--having", "doc.port", "S"]), json!([[4, 6]]));
    });
}

#[test]
fn lists_can_leave_punctuation_out() {
    everywhere(&["<s> oh , č 4 </s>", "<s> -- e.g. č 4 </s>"], &[], |corpus| {
        let words = json!([["4", 2], ["č", 2], ["e.g.", 1], ["oh", 1]]);
        assert_eq!(corpus.counts(&["words", "--no-punctuation"]), words);
        let runs = json!([["č 4", 2], ["e.g. č", 1], ["e.g. č 4", 1]]);
        assert_eq!(corpus.counts(&["ngrams", "-n", "2..3", "--no-punctuation"]), runs);
    });
}

#[test]
fn keys_that_differ_in_case_meet_across_parts() {
    everywhere(&["Reading", "reading"], &[], |corpus| {
        rows_open(corpus, "[]", "word/i 0", json!([["reading", 2]]));
    });
}

#[test]
fn a_key_is_never_read_as_a_pattern_or_an_option() {
    everywhere(&["a¦V+ b¦V", "c¦VV d¦-- e¦-x"], &["--attrs", "word,tag"], |corpus| {
        let expected = json!([["--", 1], ["-x", 1], ["V", 1], ["V+", 1], ["VV", 1]]);
        rows_open(corpus, "[]", "tag 0", expected);
    });
}

#[test]
fn awkward_text_types_stay_whole_fields() {
    let documents =
        ["<doc t=\"p/q\"> x </doc>", "<doc t=\"p q\"> x </doc>", "<doc t=\"p\tq\"> x </doc>"];
    everywhere(&documents, &[], |corpus| {
        let args = ["freq", "x", "--by", "word 0 doc.t 0"];
        assert_eq!(
            corpus.counts(&args),
            json!([["x", "p\tq", 1], ["x", "p q", 1], ["x", "p/q", 1]])
        );
        let tsv = corpus.text(&[&args[..], &["--format", "tsv"]].concat());
        let mut reader = csv::ReaderBuilder::new().delimiter(b'\t').from_reader(tsv.as_bytes());
        let titles: Vec<String> = reader.records().map(|row| row.unwrap()[1].to_owned()).collect();
        assert_eq!(titles, ["p\tq", "p q", "p/q"]);
    });
}

#[test]
fn a_subcorpus_is_the_base_of_its_rates_and_lists() {
    let documents =
        ["<doc g=\"a\"> wet dog wet hay wet </doc>", "<doc g=\"b\"> wet dog dry </doc>"];
    everywhere(&documents, &[], |corpus| {
        let within = r#"<doc g="a"/>"#;
        let answer = corpus.ask(&["count", "wet", "--keep", "1..1", "dog", "--in", within]);
        assert_eq!(answer["rows"], json!([{"count": 1, "per_million": 200_000.0}]));
        assert_eq!((&answer["tokens"], &answer["subcorpus"]), (&json!(5), &json!(within)));
        assert_eq!(
            corpus.counts(&["words", "--in", within]),
            json!([["wet", 3], ["dog", 1], ["hay", 1]])
        );
        let pairs = json!([["dog dry", 1], ["wet dog", 1]]);
        assert_eq!(corpus.counts(&["ngrams", "-n", "2", "--in", r#"<doc g="b"/>"#]), pairs);
    });
}

#[test]
fn the_rate_of_a_period_comes_from_its_summed_counts() {
    let documents = [
        "<doc date=\"1999-01-05\"> ice x </doc>",
        "<doc date=\"1999-07-20\"> ice x x x x x </doc>",
        "<doc date=\"2001-03-01\"> x </doc>",
    ];
    everywhere(&documents, &[], |corpus| {
        let trend =
            corpus.pick(&["trend", "ice", "--by", "doc.date"], &["key", "count", "per_million"]);
        assert_eq!(
            trend,
            json!([[["1999"], 2, 250_000.0], [["2000"], 0, null], [["2001"], 0, 0.0]])
        );
    });
}

#[test]
fn a_keyword_that_the_reference_lacks_has_a_finite_score() {
    let documents =
        ["<doc g=\"a\"> cod cod cod eel </doc>", "<doc g=\"b\"> eel eel eel ray </doc>"];
    everywhere(&documents, &[], |corpus| {
        let focus = ["keywords", "--in", r#"<doc g="a"/>"#];
        let named = ["--against", &corpus.name, "--against-in", r#"<doc g="b"/>"#];
        for reference in [&[][..], &named[2..], &named] {
            let args = [&focus, reference].concat();
            let counts = corpus.pick(&args, &["key", "count", "reference_count"]);
            assert_eq!(counts, json!([[["cod"], 3, 0], [["eel"], 1, 3]]));
        }
        let smoothed = corpus.ask(&[&focus[..], &["--smoothing", "250000"]].concat());
        assert_eq!(column(&smoothed, "score"), json!([4.0, 0.5]));
        assert!(!corpus.fails(2, &["keywords"]).is_empty());
    });
}

#[test]
fn a_window_holds_neither_the_hit_nor_another_document() {
    everywhere(&["tide by tide", "out"], &[], |corpus| {
        let args = ["colloc", "tide", "--window", "-1..1", "--min-freq", "1", "--min-count", "1"];
        assert_eq!(corpus.counts(&args), json!([["by", 2]]));
    });
}

#[test]
fn rows_keep_their_order_and_digits_stay_strings() {
    everywhere(&["m 42 m", "42 m k"], &[], |corpus| {
        assert_eq!(corpus.counts(&["words"]), json!([["m", 3], ["42", 2], ["k", 1]]));
        assert_eq!(
            corpus.counts(&["words", "--rank", "key"]),
            json!([["42", 2], ["k", 1], ["m", 3]])
        );
    });
}

#[test]
fn an_export_is_whole_and_a_page_says_that_it_is_not() {
    let words =
        |range: std::ops::Range<u32>| Vec::from_iter(range.map(|n| format!("w{n}"))).join(" ");
    everywhere(&[&words(0..1500), &words(1000..2600)], &[], |corpus| {
        assert_eq!(corpus.text(&["words", "--format", "csv"]).lines().count(), 1 + 2600);
        let page = corpus.ask(&["words", "--total"]);
        assert_eq!(
            (rows(&page).len(), &page["more"], &page["total"]),
            (20, &json!(true), &json!(2600))
        );
        let last = corpus.ask(&["words", "--from", "2590"]);
        assert_eq!((rows(&last).len(), &last["more"]), (10, &json!(false)));
        assert!(corpus.text(&["words"]).ends_with("for more use --from 20 or --limit all\n"));
        let cut = corpus.folder.run(&corpus.args(&["words", "--format", "tsv", "--limit", "5"]));
        assert!(cut.stderr.contains("for more use --from 5"), "{}", cut.stderr);
    });
}

#[test]
fn positions_fall_into_bins_that_open_their_lines() {
    everywhere(&["x x y", "y y x"], &[], |corpus| {
        let bins = corpus.ask(&["freq", "x", "--by", "position", "--bins", "2"]);
        assert_eq!(column(&bins, "count"), json!([2, 1]));
        let second = bins["rows"][1]["key"][0].as_str().unwrap();
        assert_eq!(
            corpus.spans(&["x", "--having", "position", second, "--bins", "2"]),
            json!([[5, 6]])
        );
    });
}

#[test]
fn documents_without_hits_are_listed_on_request() {
    everywhere(&["<doc id=\"a\"> x y x </doc>", "<doc id=\"b\"> y </doc>"], &[], |corpus| {
        let (a, b) = (json!([{"doc.id": "a"}, 3, 2]), json!([{"doc.id": "b"}, 1, 0]));
        let fields = ["refs", "tokens", "count"];
        assert_eq!(corpus.pick(&["docs", "x"], &fields), json!([a]));
        assert_eq!(corpus.pick(&["docs", "x", "--min-count", "0"], &fields), json!([a, b]));
    });
}

#[test]
#[ignore = "indexes twelve million tokens three times, which needs a release build"]
fn no_list_stops_at_ten_million_hits() {
    let document = |words: &str| format!("<doc>\n{}</doc>\n", words.repeat(2_000_000)).into_bytes();
    files_everywhere(&[document("a\nb\na\n"), document("a\nb\nc\n")], &[], |corpus| {
        assert_eq!(corpus.ask(&["count", "[]"])["hits"], 12_000_000);
        let expected = json!([["a", 6_000_000], ["b", 4_000_000], ["c", 2_000_000]]);
        assert_eq!(corpus.counts(&["freq", "[]", "--by", "word 0"]), expected);
        let last =
            corpus.pick(&["search", "[]", "--sort", "node", "--from", "11999999"], &["start"]);
        assert_eq!(last, json!([[11_999_999]]));
    });
}
