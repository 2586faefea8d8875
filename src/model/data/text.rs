//! The differences between two labels that a reader would not notice.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// Drops what a person cannot see: spaces at the ends, and the differences between kinds of accent, space or line end.
pub fn clean(text: &str) -> Cow<'_, str> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'..='\u{200f}'));
    if text.is_ascii() && !text.contains('\r') {
        return Cow::Borrowed(text);
    }
    let plain = |c| match c {
        '\u{a0}' | '\u{202f}' | '\u{2009}' => ' ',
        '\r' => '\n',
        _ => c,
    };
    Cow::Owned(text.replace("\r\n", "\n").nfc().map(plain).collect())
}

/// The ASCII character that a full-width one stands for.
pub fn narrow(c: char) -> char {
    if ('！'..='～').contains(&c) { char::from((u32::from(c) - 0xfee0) as u8) } else { c }
}

/// What labels have in common when they differ only in letter case or width.
pub fn fold(label: &str) -> String {
    label.chars().map(narrow).collect::<String>().to_lowercase()
}
