//! Choosing what to search for in a text that the demo has never seen.

use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The fewest words that make an affix worth showing.
const FAMILY: usize = 3;

/// A pattern for the longest start that several of `words` share.
pub fn prefix(words: &[&str]) -> String {
    format!("{}*", shared(words.iter().map(|word| word.chars().collect()), 5))
}

/// A pattern for the longest ending that several of `words` share.
pub fn suffix(words: &[&str]) -> String {
    let backwards = shared(words.iter().map(|word| word.chars().rev().collect()), 4);
    format!("*{}", String::from_iter(backwards.chars().rev()))
}

/// Only letters are taken, since they mean nothing in a pattern. With none, the affix is empty.
fn shared(words: impl Iterator<Item = Vec<char>>, longest: usize) -> String {
    let mut families = BTreeMap::<String, usize>::new();
    for word in words {
        for length in 1..=word.iter().take(longest).take_while(|c| c.is_alphabetic()).count() {
            *families.entry(word[..length].iter().collect()).or_default() += 1;
        }
    }
    let merit = |(affix, size): &(String, usize)| {
        Reverse(((*size).min(FAMILY), affix.chars().count(), *size))
    };
    families.into_iter().min_by_key(merit).map(|(affix, _)| affix).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_patterns_match_words_of_the_text() {
        let words = ["the", "voda", "vodou", "vodní", "lesní", "horní", "(", "12"];
        assert_eq!([prefix(&words), suffix(&words)], ["vod*", "*ní"]);
        assert_eq!([prefix(&["猫"]), suffix(&["猫"])], ["猫*", "*猫"]);
        assert_eq!([prefix(&["1"]), suffix(&[])], ["*", "*"]);
    }
}
