//! The demo's own text.
//!
//! It was written for the demo, and its years are made up. Its lemmas and Penn tags are
//! model-labelled. In `sample.txt` a line is a sentence, an empty line ends a paragraph, and a
//! token is `word/TAG`, with `/lemma` unless that is the word in lower case. Punctuation is bare.

const TEXT: &str = include_str!("sample.txt");

/// The columns of the verticals.
pub const ATTRIBUTES: &str = "word,lemma,tag";

/// Each document as a vertical.
pub fn documents() -> Vec<String> {
    let document = |text: &str| {
        let (attributes, body) = text.split_once('\n').unwrap_or_default();
        let paragraphs: String = body.trim_end().split("\n\n").map(paragraph).collect();
        format!("<doc {attributes}\n{paragraphs}</doc>\n")
    };
    TEXT.split("<doc ").skip(1).map(document).collect()
}

fn paragraph(text: &str) -> String {
    let sentence =
        |line: &str| format!("<s>\n{}</s>\n", String::from_iter(line.split(' ').map(token)));
    format!("<p>\n{}</p>\n", String::from_iter(text.lines().map(sentence)))
}

fn token(text: &str) -> String {
    let mut fields = text.split('/');
    let word = fields.next().unwrap_or_default();
    let tag = fields.next().unwrap_or(match word {
        "," => ",",
        ":" | ";" => ":",
        _ => ".",
    });
    let lemma = fields.next().map_or_else(|| word.to_lowercase(), str::to_owned);
    let glued = word.contains('\'') || !word.contains(char::is_alphabetic);
    format!("{}{word}\t{lemma}\t{tag}\n", if glued { "<g/>\n" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_word_has_a_tag() {
        let tokens =
            TEXT.lines().filter(|line| !line.starts_with('<')).flat_map(str::split_whitespace);
        for token in tokens.filter(|token| token.contains(char::is_alphabetic)) {
            let tag = token.split('/').nth(1).unwrap_or_default();
            assert!(
                tag.len() >= 2 && tag.chars().all(|c| c.is_ascii_uppercase() || c == '$'),
                "{token}"
            );
        }
    }

    #[test]
    fn running_text_becomes_a_vertical() {
        let vertical = "<p>\n<s>\nDo\tdo\tVB\n<g/>\nn't\tnot\tRB\n<g/>\n!\t!\t.\n</s>\n</p>\n";
        assert_eq!(paragraph("Do/VB n't/RB/not !"), vertical);
    }
}
