//! The published tree against values computed by its authors' code.

use std::path::Path;

use sirenia_dart::{Formula, Tree};

#[test]
#[ignore = "needs the reference vectors, which lie outside the repository"]
fn the_published_tree_matches_every_shared_vector() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared");
    if !folder.is_dir() {
        return eprintln!("skipped: there is no {}", folder.display());
    }
    let vectors = std::fs::read_to_string(folder.join("dart/vectors.tsv")).unwrap();
    let rows: Vec<_> = vectors.lines().skip(1).collect();
    assert_eq!(rows.len(), 196);
    for row in rows {
        let fields: Vec<_> = row.split('\t').collect();
        let [code, poster] = [Formula::Code, Formula::Poster].map(|formula| {
            Tree::new(fields[0].parse().unwrap(), fields[1].parse().unwrap(), formula)
        });
        let keyword = fields[2].as_bytes();
        let (base, alternative) = (code.base(keyword), code.alternative(keyword));
        let replicas = |leaf| [0, 1, 2].map(|copy| code.replica(leaf, copy));
        let leaves = |leaf| replicas(leaf).map(|leaf| leaf.to_string()).join(",");
        let nodes = |leaf| replicas(leaf).map(|leaf| code.node(leaf).to_string()).join(",");
        let computed = [
            code.height().to_string(),
            base.to_string(),
            alternative.to_string(),
            leaves(base),
            leaves(alternative),
            nodes(base),
            nodes(alternative),
            poster.alternative(keyword).to_string(),
        ];
        assert_eq!(fields[3..], computed, "{row}");
    }
}
