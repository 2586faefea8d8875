//! The text of a cell: decoding, cleaning, missing markers, and the guard against spreadsheet formulas.

use std::borrow::Cow;

use encoding_rs::Encoding;
use unicode_normalization::UnicodeNormalization;

use super::Markers;
use super::number::{self, Decimal};

const DEFAULT_MARKERS: [&str; 5] = ["?", "NA", "N/A", "NaN", "NULL"];

/// UTF-8 where the bytes are valid as such, and `fallback` otherwise.
pub fn decode<'a>(bytes: &'a [u8], fallback: &'static Encoding) -> Cow<'a, str> {
    std::str::from_utf8(bytes).map_or_else(|_| fallback.decode_without_bom_handling(bytes).0, Cow::Borrowed)
}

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

/// A header cell as a column name, on one line.
pub fn column_name(text: &str) -> String {
    unguard(&clean(text)).lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

/// Text from a file in backticks, short and free of control characters, for a message.
pub fn quote(text: &str) -> String {
    const LONGEST: usize = 60;
    let mut quoted = String::from("`");
    for c in text.chars().take(LONGEST) {
        if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            quoted.extend(c.escape_default());
        } else {
            quoted.push(c);
        }
    }
    quoted + if text.chars().nth(LONGEST).is_some() { "…`" } else { "`" }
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

/// Whether a spreadsheet would run the text. Numbers and bare signs are harmless.
pub fn is_formula(text: &str) -> bool {
    let start = text.trim_start();
    let signed = start.starts_with(['+', '-'])
        && !start.bytes().all(|byte| matches!(byte, b'+' | b'-'))
        && number::parse(start, Decimal::Point).is_none();
    signed || start.starts_with(['=', '@']) || text.starts_with(['\t', '\r'])
}

/// Whether a label must be written behind an apostrophe to stay text and to read back as itself.
pub fn needs_guard(label: &str) -> bool {
    let bare = label.trim_start_matches('\'');
    is_formula(bare) || DEFAULT_MARKERS.contains(&bare)
}

/// The label that a cell stands for: without the apostrophe, if that is a guard.
pub fn unguard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|label| needs_guard(label)).unwrap_or(cell)
}

/// The missing markers of one column.
#[derive(Debug, Clone)]
pub struct MissingMarkers {
    texts: Vec<String>,
    numbers: Vec<f64>,
    /// Whether the model file chose them.
    pub are_chosen: bool,
}

impl MissingMarkers {
    pub fn of(markers: &Markers, column: &str) -> Self {
        let own = markers.columns.iter().find(|(name, _)| name == column).map(|(_, texts)| texts);
        let chosen = own.or(markers.table.as_ref());
        let texts: Vec<String> = match chosen {
            Some(texts) => texts.iter().map(|text| clean(text).into_owned()).collect(),
            None => DEFAULT_MARKERS.map(String::from).into(),
        };
        let numbers = texts.iter().filter_map(|text| number::parse(text, Decimal::Point)).collect();
        Self { texts, numbers, are_chosen: chosen.is_some() }
    }

    /// Whether a cleaned cell is missing. The marker `-99` also covers `-99.0`.
    pub fn contains(&self, cell: &str, decimal: Decimal) -> bool {
        cell.is_empty()
            || self.texts.iter().any(|text| text == cell)
            || (!self.numbers.is_empty() && number::parse(cell, decimal).is_some_and(|x| self.numbers.contains(&x)))
    }
}
