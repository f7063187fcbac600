//! The client `sgex` from PyPI, as it is.

use serde_json::{Value, json};

use super::{Mesh, assert_near, assert_rows, number, only_words, picked};

#[test]
#[ignore = "needs Python with sgex, which SIRENIA_TEST_PYTHON may name"]
fn sgex_gets_the_command_lines_numbers() {
    let mesh = Mesh::new(&[]);
    let sandbox = &mesh.nodes[0].folder.sandbox;
    let python = std::env::var("SIRENIA_TEST_PYTHON").unwrap_or("python3".into());
    let mut command = sandbox.program(&python);
    command.arg(sandbox.write("calls.py", include_str!("calls.py")));
    command.arg(format!("http://{}/bonito/run.cgi", mesh.client.address)).arg(&mesh.token);
    let got: Value = sandbox.spawn(command.arg(sandbox.path("cache"))).wait().expect(0).json();

    let hits = mesh.command("count", "[lemma=\"cat\"]");
    assert_eq!(got["sizes"][0], json!({"structure": "token", "size": hits["tokens"]}));
    assert_eq!(got["structures"][1], json!({"structure": "doc", "attribute": "year", "size": 4}));

    let lines =
        mesh.command("search", "[lemma=\"cat\"]  --drop  -1..-1  [tag=\"JJ\"]  --refs  doc.year");
    assert_rows(&got["lines"], "# doc.year", &lines, "start refs/doc.year");
    let tagged = &got["tagged"][0];
    let tokens = json!([tagged["token"]["0"], tagged["pos"]["1"], tagged["lemma"]["4"]]);
    assert_eq!(tokens, json!(["The", "JJ", "sit"]));

    let years = mesh.command("freq", "[lemma=\"cat\"]  --by  doc.year");
    assert_rows(&got["freqs"], "value frq reltt", &years, "key/0 count per_million");
    assert_eq!(got["freqs"][0]["total_frq"], hits["hits"]);
    assert_near(&got["freqs"][0]["total_fpm"], number(&hits["rows"][0]["per_million"]));

    let words = only_words(mesh.command("words", "--attr  lemma  --min-count  5"));
    assert_rows(&got["words"], "str frq", &words, "key/0 count");
    let near = mesh.command("colloc", "[lemma=\"cat\"]  --attr  word");
    assert_rows(&got["collx"], "str freq coll_freq Stats/2/s", &near, "key/0 count freq logdice");
    let genres = mesh.command("words", "--attr  doc.genre  --rank  key");
    assert_eq!(got["values"], json!(picked(&genres["rows"], "key/0").concat()));
    assert_eq!(got["text_types"], json!(["doc.id", "doc.year", "doc.genre"]));
    assert!(got["refused"].as_str().unwrap().contains("nest_ngrams"));
}
