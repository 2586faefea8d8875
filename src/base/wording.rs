//! Names, labels and counts as they appear in messages.

use crate::escape::clean;

/// Text from a file in backticks, short and free of control characters, for a message.
pub fn quote(text: &str) -> String {
    const LONGEST: usize = 60;
    match text.char_indices().nth(LONGEST) {
        Some((cut, _)) => format!("`{}…`", clean(&text[..cut])),
        None => format!("`{}`", clean(text)),
    }
}

/// The first few of `texts`, quoted.
pub fn quote_some<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let mut texts = texts.into_iter();
    let shown = texts.by_ref().take(6).map(quote).collect::<Vec<_>>().join(", ");
    match texts.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// A column's name as it is written in a model file.
pub fn written_name(name: &str) -> String {
    let bare = name.starts_with(|c: char| c.is_alphabetic()) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if bare && name.len() < 60 { name.into() } else { quote(name) }
}

/// "1 row", "2 rows".
pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
