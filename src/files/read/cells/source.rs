//! The bytes of a cell as text.

use std::borrow::Cow;

use bnql_model::data::Places;
use bnql_model::data::text::clean;

use crate::write::unguard;

/// A format as detected.
#[derive(Debug, Default)]
pub struct Format {
    pub description: String,
    /// Whether semicolons part its cells, which hints at decimal commas.
    pub semicolons: bool,
    /// Whether places are rows rather than lines.
    pub is_grid: bool,
    /// Whether it holds numbers that are written with a decimal point in every country.
    pub stores_numbers: bool,
}

/// A table's name and format, which turn line numbers into places.
#[derive(Debug)]
pub struct CellSource {
    pub places: Places,
    pub format: Format,
}

impl CellSource {
    pub fn new(name: String, format: Format) -> Self {
        Self { places: Places { name, unit: if format.is_grid { "row" } else { "line" } }, format }
    }
}

/// A cell without what a person cannot see. Cells are cut from UTF-8 at ASCII bytes, so they are valid.
pub fn cell_text(cell: &[u8]) -> Cow<'_, str> {
    clean(str::from_utf8(cell).unwrap_or_default())
}

/// A header cell as a column name, on one line.
pub fn column_name(text: &str) -> String {
    unguard(&clean(text)).lines().map(str::trim).collect::<Vec<_>>().join(" ")
}
