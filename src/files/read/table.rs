//! Reads a whole table.

use bnql_base::diagnostic::{Error, ErrorKind, Log, Result};
use bnql_base::limits;
use bnql_model::data::column::Column;
use bnql_model::data::{LineIndex, Table};

use super::cells::{Options, Reader};
use super::columns::{ColumnBuilder, Counter, DecimalClues, Shared, TypedColumns};
use super::open::{self, Frames, Opened};
use super::{Origin, Schema};

/// Names in `schema` that are not columns are skipped here; the language reports them with their spans.
pub fn table(origin: &Origin, schema: &Schema, log: &Log) -> Result<Table> {
    let read = || match open::open(origin, &Options::for_training(schema)?, log)? {
        Opened::Cells(reader) => of_cells(*reader, schema, log),
        Opened::Typed(frames) => of_frames(frames, schema, log),
    };
    let table = read().map_err(|error| error.of_kind(ErrorKind::Data))?;
    Ok(table.with_target(schema.target.clone()).with_markers(schema.markers.clone()))
}

fn of_cells(mut reader: Reader, schema: &Schema, log: &Log) -> Result<Table> {
    let nominal = std::mem::take(&mut reader.nominal);
    let mut builders = builders(&reader, &nominal, schema);
    let mut counter = Counter::find(&reader.names, schema, true);
    let (mut counts, mut weights) = (counter.as_ref().map(|_| Vec::new()), Vec::new());
    let (mut batch, mut scratch, mut lines) = (reader.new_batch(), Vec::new(), LineIndex::default());
    while reader.fill(&mut batch)? {
        bnql_base::cancel::checkpoint();
        lines.extend(batch.lines());
        if lines.rows() > limits::ROWS {
            let message = format!("{} passes the limit of {} rows", reader.source.places.name, limits::ROWS);
            return Err(Error::limit(message).help("aggregate equal rows, and name their count with `count = …`"));
        }
        if let (Some(counter), Some(counts)) = (&mut counter, &mut counts) {
            counter.read(&batch, &reader.source, (counts, &mut weights))?;
        }
        let shared = Shared { source: &reader.source, weights: counts.as_deref(), decimal: None, log };
        for (column, builder) in builders.iter_mut().enumerate() {
            builder.extend(&batch, column, &mut scratch, &shared)?;
        }
    }
    check_rows(&reader.source.places.name, &reader.names, lines.rows(), counts.as_deref(), schema)?;
    reader.report_skipped(log);
    let decimal = DecimalClues::of_file(builders.iter().map(|builder| &builder.clues));
    let shared = Shared { source: &reader.source, weights: counts.as_deref(), decimal, log };
    let columns = all_or_errors(builders.into_iter().filter_map(|builder| builder.finish(&shared).transpose()))?;
    if let Some(legacy) = reader.encoding().filter(|encoding| encoding.output_encoding() != encoding_rs::UTF_8) {
        schema.encoding_found.get_or_init(|| legacy);
    }
    let format = reader.description();
    Ok(Table::new(reader.source.places, format, lines, columns, unless_all_one(counts)).with_weights(weights))
}

fn of_frames(mut frames: Frames, schema: &Schema, log: &Log) -> Result<Table> {
    let frame = frames.next(usize::MAX)?.ok_or_else(|| Error::new(format!("{} is empty", frames.places.name)))?;
    let (places, mut counts, mut weights) =
        (&frames.places, frame.counts.clone(), frame.weights.clone().unwrap_or_default());
    for (what, is_twice) in [
        ("count", counts.is_some() && schema.count.is_some()),
        ("weight", !weights.is_empty() && schema.weight.is_some()),
    ] {
        if is_twice {
            return Err(Error::new(format!("the table comes with {what}s, and `{what}` names others"))
                .help("keep one of the two"));
        }
    }
    if let Some(mut counter) = Counter::find(&frame.names, schema, true) {
        let mut read = Vec::new();
        counter.read_typed(&frame, 0..frame.rows(), (places, 1), (&mut read, &mut weights))?;
        counts = counts.or(Some(read));
    }
    for row in (0..weights.len()).filter(|&row| weights[row] == 0.0) {
        counts.get_or_insert_with(|| vec![1; weights.len()])[row] = 0;
    }
    check_rows(&places.name, &frame.names, frame.rows(), counts.as_deref(), schema)?;
    let typed = TypedColumns { schema, places, weights: counts.as_deref(), is_file: frames.is_file, log };
    let columns = all_or_errors((0..frame.names.len()).map(|column| typed.column(&frame, column)))?;
    Ok(Table::new(frames.places, frames.format, LineIndex::counting(frame.rows()), columns, unless_all_one(counts))
        .with_weights(weights))
}

fn unless_all_one(counts: Option<Vec<u64>>) -> Option<Vec<u64>> {
    counts.filter(|counts| counts.iter().any(|&count| count != 1))
}

fn all_or_errors(results: impl Iterator<Item = Result<Column>>) -> Result<Vec<Column>> {
    let (mut columns, mut errors) = (Vec::new(), Vec::new());
    results.for_each(|result| result.map_or_else(|error| errors.push(error), |column| columns.push(column)));
    Error::gather(errors.into_iter().take(limits::ERRORS)).map(|()| columns)
}

fn builders<'a>(reader: &Reader, nominal: &'a [Option<Vec<String>>], schema: &'a Schema) -> Vec<ColumnBuilder<'a>> {
    let names = &reader.names;
    // What pandas and readr call a column that had no name.
    let is_unnamed = |name: &str| name.is_empty() || name == "Unnamed: 0" || name == "...1";
    let builder = |(column, name): (usize, &String)| {
        let leads = column == 0 && (names.len() > 2 || is_unnamed(name));
        ColumnBuilder::new(reader.name_or_number(column), is_unnamed(name), leads, nominal[column].as_deref(), schema)
    };
    names.iter().enumerate().map(builder).collect()
}

/// Without rows, only declarations can give the variables their states.
fn check_rows(table: &str, names: &[String], rows: usize, counts: Option<&[u64]>, schema: &Schema) -> Result<()> {
    let has_rows = counts.map_or(rows > 0, |counts| counts.iter().any(|&count| count > 0));
    let is_settled = |name: &String| {
        name.is_empty()
            || schema.ignore.contains(name)
            || schema.count.iter().chain(&schema.weight).any(|own| own == name)
            || schema.declared.iter().any(|(declared, states)| declared == name && states.is_some())
    };
    if has_rows || names.iter().all(is_settled) {
        return Ok(());
    }
    if rows > 0 && schema.weight.is_some() {
        return Err(Error::new(format!("no row of {table} has a weight above zero")));
    }
    Err(Error::new(format!("{table} has a header but no rows"))
        .help("add rows, or list each column's states with `variable` to work from the prior alone"))
}
