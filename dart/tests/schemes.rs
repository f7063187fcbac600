//! Every scheme against a scan of the keywords.

use std::collections::BTreeMap;

use rand::prelude::*;
use rand::rngs::Xoshiro256PlusPlus as Seeded;
use sirenia_dart::{Baseline, Formula, Kind, Lookup, Member, Rule, Scheme, fold};

/// Small alphabets, so that keywords share affixes. They hold cased pairs, characters whose fold
/// has another length, combining marks, characters of one to four bytes, and U+0000.
const SCRIPTS: [&str; 7] =
    ["abAB'", "σςΣόΟ", "яЯжё", "كتاب", "कि्ष中文", "İıiI\u{307}ßẞſK", "a\0\u{1}ÿ𐐀𐐨\u{10ffff}"];

fn text(rng: &mut Seeded, alphabet: &[char], longest: usize) -> String {
    (0..rng.random_range(0..=longest)).map(|_| alphabet.choose(rng).unwrap()).collect()
}

fn lookups(rng: &mut Seeded, alphabet: &[char], keyword: &str) -> [Lookup; 6] {
    let chars: Vec<char> = keyword.chars().collect();
    let mut cuts = [0; 2].map(|_| rng.random_range(0..=chars.len()));
    cuts.sort_unstable();
    let [prefix, infix, suffix] =
        [&chars[..cuts[0]], &chars[cuts[0]..cuts[1]], &chars[cuts[1]..]].map(String::from_iter);
    [
        Lookup::Exact(keyword.to_owned()),
        Lookup::Prefix(format!("{prefix}{infix}")),
        Lookup::Prefix(text(rng, alphabet, 3)),
        Lookup::Suffix(suffix.clone()),
        Lookup::Infix(infix),
        Lookup::Ends { prefix, suffix },
    ]
}

/// Written apart from `Lookup::matches`, which the schemes use.
fn scan(keywords: &BTreeMap<String, u32>, lookup: &Lookup) -> Vec<(String, u32)> {
    let matches = |keyword: String| match lookup {
        Lookup::Exact(text) => keyword == fold(text),
        Lookup::Prefix(text) => keyword.starts_with(&fold(text)),
        Lookup::Suffix(text) => keyword.ends_with(&fold(text)),
        Lookup::Infix(text) => keyword.contains(&fold(text)),
        Lookup::Ends { prefix, suffix } => {
            keyword.starts_with(&fold(prefix)) && keyword.ends_with(&fold(suffix))
        }
    };
    keywords.clone().into_iter().filter(|(keyword, _)| matches(fold(keyword))).collect()
}

fn members(ids: std::ops::Range<u32>) -> Vec<Member> {
    ids.map(|id| id.to_le_bytes().to_vec()).collect()
}

type Named = (String, Box<dyn Scheme<u32>>);

fn schemes(members: &[Member], copies: usize) -> Vec<Named> {
    let mut schemes = Kind::ALL
        .map(|kind| (kind.to_string(), kind.build(members, copies)))
        .into_iter()
        .collect::<Vec<_>>();
    for (characters, formula) in [(3, Formula::Code), (10, Formula::Poster)] {
        let rule = Rule::Dart { characters, formula };
        schemes.push((format!("{rule:?}"), Box::new(Baseline::new(rule, members, copies))));
    }
    schemes
}

/// One random insert, update or delete, on the plain map and on every scheme.
fn write(rng: &mut Seeded, keyword: String, plain: &mut BTreeMap<String, u32>, all: &mut [Named]) {
    let (choice, value) = (rng.random_range(0..5), rng.random());
    for (_, scheme) in all {
        match choice {
            0 => scheme.delete(&keyword),
            1 => scheme.update(&keyword, value),
            _ => scheme.insert(&keyword, value),
        };
    }
    if choice == 0 {
        plain.remove(&keyword);
    } else if choice > 1 || plain.contains_key(&keyword) {
        plain.insert(keyword, value);
    }
}

#[test]
fn every_scheme_finds_what_a_scan_finds_after_any_writes() {
    let mut found_in_all = 0;
    for seed in 0..35 {
        let mut rng = Seeded::seed_from_u64(seed as u64);
        let alphabet: Vec<char> = SCRIPTS[seed % SCRIPTS.len()].chars().collect();
        let members = members(0..[1, 3, 16, 100, 800][seed % 5]);
        let mut schemes = schemes(&members, rng.random_range(1..=4));
        let pool: Vec<_> = (0..300).map(|_| text(&mut rng, &alphabet, 7)).collect();
        let mut plain = BTreeMap::new();
        for writes in [0, 400, 200] {
            for _ in 0..writes {
                let keyword = pool.choose(&mut rng).unwrap().clone();
                write(&mut rng, keyword, &mut plain, &mut schemes);
            }
            schemes.iter_mut().for_each(|(_, scheme)| scheme.commit().unwrap());
            let asked: Vec<_> = pool.sample(&mut rng, 5).collect();
            for lookup in asked.into_iter().flat_map(|k| lookups(&mut rng, &alphabet, k)) {
                let expected = scan(&plain, &lookup);
                found_in_all += expected.len();
                for (turn, (name, scheme)) in (seed + writes..).zip(&schemes) {
                    let mut found = scheme.look_up(&lookup, turn).unwrap();
                    found.keywords.sort();
                    assert_eq!(found.keywords, expected, "seed {seed}, {name}, {lookup:?}");
                    assert!(!found.incomplete && !found.retried);
                    let visited: Vec<_> = found.visits.iter().map(|visit| visit.peer).collect();
                    assert_eq!(scheme.route(&lookup, turn).unwrap(), visited);
                }
            }
        }
    }
    assert!(found_in_all > 10_000);
}

fn numbers(kind: Kind, members: &[Member]) -> Box<dyn Scheme<u32>> {
    let mut scheme = kind.build(members, 3);
    (0..2000).for_each(|n| drop(scheme.insert(&n.to_string(), n)));
    scheme.commit().unwrap();
    scheme
}

#[test]
fn under_a_stale_view_the_adaptive_answer_is_whole_or_says_that_it_is_not() {
    let mut scheme = numbers(Kind::Adaptive, &members(0..20));
    let (mut retried, mut incomplete) = (0, 0);
    for view in [0..19, 0..22, 3..23, 18..40, 0..0] {
        scheme.set_view(&members(view));
        for prefix in 20..200 {
            let found = scheme.look_up(&Lookup::Prefix(prefix.to_string()), prefix).unwrap();
            assert!(found.incomplete || found.keywords.len() == 11);
            retried += usize::from(found.retried && !found.incomplete);
            incomplete += usize::from(found.incomplete);
        }
    }
    assert!(retried > 0 && incomplete > 180);
}

#[test]
fn the_same_members_move_nothing_and_new_ones_move_everything() {
    for kind in Kind::ALL {
        let scheme = numbers(kind, &members(0..50));
        assert_eq!(scheme.loads().iter().sum::<u64>(), 2000 * 2 * 3, "{kind}");
        assert_eq!(scheme.copies_moved(&members(0..50)), 0, "{kind}");
        assert_eq!(scheme.copies_moved(&members(50..100)), 2000 * 2 * 3, "{kind}");
    }
}
