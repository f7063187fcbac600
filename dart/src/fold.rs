//! Case folding, under which every look-up is made.

use icu_casemap::CaseMapper;

use crate::Error;

/// Names the rules of [`fold`]: their revision, then the major and minor Unicode version.
pub const FOLD_VERSION: u32 =
    1 << 16 | (char::UNICODE_VERSION.0 as u32) << 8 | char::UNICODE_VERSION.1 as u32;

/// Lower case, then Unicode simple case folding, so that `ΛΟΓΟΣ` and `λογος` meet.
///
/// Each character is mapped on its own, so folding an affix of a word gives the same affix of the
/// folded word. `str::to_lowercase` lacks that property, because of the final sigma.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mapper = CaseMapper::new();
    // Only `İ` has a longer lower case, and its combining dot is dropped.
    text.chars().filter_map(|c| c.to_lowercase().next()).map(|c| mapper.simple_fold(c)).collect()
}

pub(crate) fn check_version(found: u32) -> Result<(), Error> {
    if found == FOLD_VERSION { Ok(()) } else { Err(Error::Fold { found, expected: FOLD_VERSION }) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_word_meet() {
        assert_eq!(fold("ΛΟΓΟΣ"), fold("λογος"));
        assert_eq!(fold("ſtraẞe"), "straße");
        assert_eq!(fold("ŽluŤ"), "žluť");
        assert_eq!(fold("İzmir"), "izmir");
    }

    /// An index of `word` can then serve its lower-case form, and case-blind regexes.
    #[test]
    fn lower_case_and_simple_folding_keep_the_fold() {
        for c in char::MIN..='\u{1ffff}' {
            let folded = fold(&c.to_string());
            let lower = if c == 'İ' { "i".to_owned() } else { c.to_lowercase().to_string() };
            assert_eq!(fold(&lower), folded, "{c:?}");
            assert_eq!(fold(&CaseMapper::new().simple_fold(c).to_string()), folded, "{c:?}");
        }
    }
}
