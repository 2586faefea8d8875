//! Some columns of a table as they were written, to be carried into a file of results.

use bnql_base::diagnostic::{Log, Result};
use bnql_model::data::Block;
use rustc_hash::FxHashSet;

use super::cells::{Options, Reader, cell_text};
use super::open::{self, Frames, Opened};
use super::{Origin, Schema};

#[derive(Default)]
pub struct Verbatim {
    pub names: Vec<String>,
    /// The cells of each named column, one for each row of the table.
    pub cells: Vec<Vec<String>>,
}

impl Verbatim {
    /// All but the `used` columns of the table that `schema` describes.
    pub fn of(origin: &Origin, schema: &Schema, used: &FxHashSet<&str>) -> Result<Self> {
        Self::read(origin, &Options::of(schema)?, used)
    }

    /// All but the `used` columns of another table, which may have been saved in another way.
    pub fn of_another(origin: &Origin, schema: &Schema, used: &FxHashSet<&str>) -> Result<Self> {
        Self::read(origin, &Options::for_another(schema, used.iter().copied())?, used)
    }

    fn read(origin: &Origin, options: &Options, used: &FxHashSet<&str>) -> Result<Self> {
        // The table has been read before, with all that there was to say about it.
        match open::open(origin, options, &Log::default())? {
            Opened::Cells(reader) => Self::of_cells(*reader, used),
            Opened::Typed(frames) => Self::of_frames(frames, used),
        }
    }

    fn of_frames(mut frames: Frames, used: &FxHashSet<&str>) -> Result<Self> {
        let unused = frames.names.iter().cloned().enumerate().filter(|(_, name)| !used.contains(name.as_str()));
        let (columns, names): (Vec<usize>, Vec<String>) = unused.unzip();
        let mut cells = vec![Vec::new(); columns.len()];
        while let Some(frame) = frames.next(Block::rows_for(frames.names.len()))? {
            for (&column, cells) in columns.iter().zip(&mut cells) {
                cells.extend((0..frame.rows()).map(|row| frame.columns[column].text(row)));
            }
        }
        Ok(Self { names, cells })
    }

    fn of_cells(mut reader: Reader, used: &FxHashSet<&str>) -> Result<Self> {
        let unused = (0..reader.names.len()).filter(|&column| !used.contains(reader.names[column].as_str()));
        let mut columns: Vec<(usize, Vec<String>)> = unused.map(|column| (column, Vec::new())).collect();
        let mut batch = reader.new_batch();
        while !columns.is_empty() && reader.fill(&mut batch)? {
            for (column, cells) in &mut columns {
                cells.extend((0..batch.rows()).map(|row| cell_text(batch.cell(row, *column)).into_owned()));
            }
        }
        columns.retain(|(column, cells)| !reader.names[*column].is_empty() || cells.iter().any(|it| !it.is_empty()));
        let (names, cells) = columns.into_iter().map(|(column, cells)| (reader.name_or_number(column), cells)).unzip();
        Ok(Self { names, cells })
    }
}
