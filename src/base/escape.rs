//! Text from tables and sources, made safe to show and cut to size.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Longer than any path or name that a person wrote.
const LONGEST_WORD: usize = 300;
const LONGEST_MESSAGE: usize = 4000;

/// Whether a character would steer the terminal, or reorder the text around it, instead of showing.
pub fn is_hazard(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with its control codes spelt out.
pub fn clean(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hazard) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if is_hazard(character) { safe.extend(character.escape_default()) } else { safe.push(character) }
    }
    safe.into()
}

/// Cleaned text for the content or a quoted attribute of HTML or SVG.
pub fn markup(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in clean(text).chars() {
        match character {
            '&' => safe.push_str("&amp;"),
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '"' => safe.push_str("&quot;"),
            '\'' => safe.push_str("&#39;"),
            // XML has no way to write these two.
            '\u{fffe}' | '\u{ffff}' => safe.push(char::REPLACEMENT_CHARACTER),
            _ => safe.push(character),
        }
    }
    safe
}

/// A message that quotes unknown text, cleaned and kept to a readable length. Its line breaks stay.
pub fn message(text: &str) -> String {
    let line = |line| {
        let words = clean(line).split(' ').map(|word| clip_middle(word, LONGEST_WORD)).collect::<Vec<_>>().join(" ");
        clip_middle(&words, LONGEST_MESSAGE).into_owned()
    };
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// The columns that cleaned text takes on a terminal.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width() }
}

/// The bytes of the longest run of `characters` that fits in `columns`.
fn fitting(characters: impl Iterator<Item = char>, columns: usize) -> usize {
    let mut used = 0;
    // Marks count as one column here, so that no heap of them slips through.
    let fits = |character: &char| {
        used += character.width().unwrap_or(1).max(1);
        used <= columns
    };
    characters.take_while(fits).map(char::len_utf8).sum()
}

/// At most `columns` wide, with `…` in place of the end.
pub fn clip(text: &str, columns: usize) -> Cow<'_, str> {
    shorten(text, columns, columns.saturating_sub(1))
}

/// At most `columns` wide, with `…` in place of the start.
pub fn clip_start(text: &str, columns: usize) -> Cow<'_, str> {
    shorten(text, columns, 0)
}

/// At most `columns` wide, keeping both ends, since long names often differ only in the last few letters.
pub fn clip_middle(text: &str, columns: usize) -> Cow<'_, str> {
    shorten(text, columns, columns.saturating_sub(1).saturating_mul(3) / 5)
}

fn shorten(text: &str, columns: usize, head: usize) -> Cow<'_, str> {
    if width(text) <= columns {
        return text.into();
    }
    if columns == 0 {
        return "".into();
    }
    let start = fitting(text.chars(), head);
    let end = text.len() - fitting(text.chars().rev(), columns - 1 - head);
    format!("{}…{}", &text[..start], &text[end..]).into()
}

/// Breaks a line at spaces. A word longer than `columns` stays whole.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    fill(text.split(' '), columns)
}

/// Like [`wrap`], but keeps each item of a list on one line where it fits.
pub fn wrap_phrases(text: &str, columns: usize) -> Vec<String> {
    // The comma of an interval such as `[46, 54)` ends no item.
    let (mut in_interval, mut previous) = (false, ' ');
    let items = text.split(|character| {
        in_interval = character == '[' || (in_interval && !matches!(character, ')' | ']'));
        std::mem::replace(&mut previous, character) == ',' && character == ' ' && !in_interval
    });
    let pieces = items.flat_map(|item| item.splitn(if width(item) <= columns { 1 } else { usize::MAX }, ' '));
    fill(pieces, columns)
}

fn fill<'a>(words: impl Iterator<Item = &'a str>, columns: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    let mut used = 0;
    for word in words {
        match lines.last_mut() {
            Some(line) if used + 1 + width(word) <= columns => {
                line.push(' ');
                line.push_str(word);
                used += 1 + width(word);
            }
            _ => {
                lines.push(word.into());
                used = width(word);
            }
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_are_spelt_out() {
        assert_eq!(clean("a\u{1b}[31m\n\u{9b}\u{202e}é"), r"a\u{1b}[31m\n\u{9b}\u{202e}é");
    }

    #[test]
    fn clipping_counts_columns_not_bytes() {
        assert_eq!(clip("日本語の名前", 7), "日本語…");
        assert_eq!(clip_start("abcdef", 4), "…def");
        assert_eq!(clip_middle("question_number_12", 11), "questi…r_12");
        assert_eq!(clip("abc", 3), "abc");
    }

    #[test]
    fn wrapping_keeps_words_whole() {
        assert_eq!(wrap("see data/my-long-file.csv at line 3", 10), ["see", "data/my-long-file.csv", "at line 3"]);
        assert_eq!(wrap_phrases("<4 (2), [4, 9) (3), a b", 12), ["<4 (2),", "[4, 9) (3),", "a b"]);
    }
}
