//! Text made safe for a terminal, measured and cut in its columns.

use std::borrow::Cow;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Whether a character could steer a terminal: a control, a line break, or one that overrides the
/// direction of what follows.
pub fn steers(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether text is all printable ASCII, which needs no closer look.
pub fn is_plain(text: &str) -> bool {
    // No early exit, so that this is vectorised.
    text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'))
}

/// Writes each character that [`steers`] as `\u{1b}`, unless it is one of `spared`.
pub fn visible_but<'a>(text: &'a str, spared: &[char]) -> Cow<'a, str> {
    let hidden = |c: char| steers(c) && !spared.contains(&c);
    if is_plain(text) || !text.contains(hidden) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if hidden(c) { shown.extend(c.escape_unicode()) } else { shown.push(c) }
    }
    shown.into()
}

/// Text that stays on its line and steers nothing.
pub fn visible(text: &str) -> Cow<'_, str> {
    visible_but(text, &[])
}

/// As [`visible`], for text that may have several lines.
pub fn visible_lines(text: &str) -> Cow<'_, str> {
    visible_but(text, &['\n'])
}

/// The columns that text takes on a terminal.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width() }
}

/// The start of `text`, in at most `columns` with the ellipsis.
pub fn keep_start(text: &str, columns: usize) -> Cow<'_, str> {
    if width(text) <= columns {
        return text.into();
    }
    format!("{}…", &text[..bytes_within(text.graphemes(true), columns)]).into()
}

/// The end of `text`, in at most `columns` with the ellipsis.
pub fn keep_end(text: &str, columns: usize) -> Cow<'_, str> {
    if width(text) <= columns {
        return text.into();
    }
    format!("…{}", &text[text.len() - bytes_within(text.graphemes(true).rev(), columns)..]).into()
}

/// The length of as many `letters` as leave one of `columns` free.
fn bytes_within<'a>(letters: impl Iterator<Item = &'a str>, columns: usize) -> usize {
    let mut used = 0;
    let fits = |letter: &&str| {
        used += width(letter);
        used < columns
    };
    letters.take_while(fits).map(str::len).sum()
}

/// A count with its thousands apart: `43,376,309`.
pub fn grouped(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// A count and its noun: `1 hit`, `2,500 hits`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_could_steer_a_terminal_is_spelled_out() {
        assert_eq!(visible("a\x1b[2J\u{9b}\u{202e}\n"), r"a\u{1b}[2J\u{9b}\u{202e}\u{a}");
        assert_eq!(visible("žluť a\\b می\u{200c}شود"), "žluť a\\b می\u{200c}شود");
    }

    #[test]
    fn cuts_fall_between_letters_and_fit() {
        assert_eq!(keep_start("日本語です", 6), "日本…");
        assert_eq!(keep_end("日本語です", 5), "…です");
        assert_eq!(keep_end("abce\u{301}", 2), "…e\u{301}");
        assert_eq!(keep_start("abc", 3), "abc");
    }
}
