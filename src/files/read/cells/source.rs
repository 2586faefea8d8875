//! The bytes of a cell as text.

use std::borrow::Cow;

use bnql_model::data::Places;
use bnql_model::data::text::clean;
use encoding_rs::Encoding;

use crate::write::unguard;

/// A format as detected.
#[derive(Debug, Default)]
pub struct Format {
    pub description: String,
    /// Whether semicolons part its cells, which hints at decimal commas.
    pub semicolons: bool,
    /// Whether each cell is UTF-8 if it can be, and otherwise in the fallback encoding.
    pub encoding_is_guessed: bool,
    /// Whether places are rows rather than lines.
    pub is_grid: bool,
    /// Whether it holds numbers that are written with a decimal point in every country.
    pub stores_numbers: bool,
}

/// A table's name and format, which turn bytes into text and line numbers into places.
#[derive(Debug)]
pub struct CellSource {
    pub places: Places,
    pub format: Format,
    fallback: &'static Encoding,
}

impl CellSource {
    pub fn new(name: String, format: Format, fallback: &'static Encoding) -> Self {
        Self { places: Places { name, unit: if format.is_grid { "row" } else { "line" } }, format, fallback }
    }

    pub fn text<'a>(&self, cell: &'a [u8]) -> Cow<'a, str> {
        match decode(cell, self.fallback) {
            Cow::Borrowed(text) => clean(text),
            Cow::Owned(text) => Cow::Owned(clean(&text).into_owned()),
        }
    }
}

/// UTF-8 where the bytes are valid as such, and `fallback` otherwise.
pub fn decode<'a>(bytes: &'a [u8], fallback: &'static Encoding) -> Cow<'a, str> {
    std::str::from_utf8(bytes).map_or_else(|_| fallback.decode_without_bom_handling(bytes).0, Cow::Borrowed)
}

/// A header cell as a column name, on one line.
pub fn column_name(text: &str) -> String {
    unguard(&clean(text)).lines().map(str::trim).collect::<Vec<_>>().join(" ")
}
