//! The protocol's places: lines and UTF-16 units, and URIs.

use std::ops::Range;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// Where each line starts. A line ends in `\n`, `\r\n` or `\r`.
fn line_starts(text: &str) -> impl Iterator<Item = usize> {
    let ends = text.match_indices(['\n', '\r']).filter(|&(at, _)| !text[at..].starts_with("\r\n"));
    [0].into_iter().chain(ends.map(|(at, _)| at + 1))
}

/// A position past the end of its line or of the text means that end.
pub fn offset(text: &str, position: &Value) -> Option<usize> {
    let (line, mut units) = (position["line"].as_u64()? as usize, position["character"].as_u64()? as usize);
    let start = line_starts(text).nth(line).unwrap_or(text.len());
    let is_end = |character: char| match units.checked_sub(character.len_utf16()) {
        Some(left) if !matches!(character, '\n' | '\r') => {
            units = left;
            false
        }
        _ => true,
    };
    Some(text[start..].find(is_end).map_or(text.len(), |at| start + at))
}

pub fn range(text: &str, bytes: &Range<usize>) -> Value {
    let position = |offset: usize| {
        let offset = text.floor_char_boundary(offset);
        let (line, start) =
            line_starts(text).take_while(|&start| start <= offset).enumerate().last().unwrap_or_default();
        json!({ "line": line, "character": text[start..offset].encode_utf16().count() })
    };
    json!({ "start": position(bytes.start), "end": position(bytes.end) })
}

/// A text that has never been saved counts as lying in the working folder.
pub fn path(uri: &str) -> PathBuf {
    let Some(written) = uri.strip_prefix("file://") else { return "unsaved.bn".into() };
    let path = percent_decode_str(written).decode_utf8_lossy();
    // On Windows the drive follows a slash.
    path.strip_prefix('/').filter(|_| cfg!(windows)).unwrap_or(&path).into()
}

pub fn uri(path: &Path) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_count_utf16_units_after_any_line_end() {
        let text = "a\r\n年😀x\ry\n";
        let x = text.find('x').unwrap();
        assert_eq!(range(text, &(x..x))["start"], json!({ "line": 1, "character": 3 }));
        let at = |line: u32, character: u32| offset(text, &json!({ "line": line, "character": character }));
        assert_eq!([at(1, 3), at(1, 99), at(2, 0), at(9, 0)], [x, x + 1, x + 2, text.len()].map(Some));
    }
}
