//! Reads a whole table.

use bnql_base::diagnostic::{Error, ErrorKind, Log, Result};
use bnql_base::limits;
use bnql_model::data::Markers;
use bnql_model::data::column::Column;
use bnql_model::data::formula::Derived;
use bnql_model::data::{LineIndex, Table};

use super::cells::{Options, Reader};
use super::columns::{ColumnBuilder, Counter, DecimalClues, Shared, TypedColumns};
use super::derive::{Columns, Filters, Run};
use super::open::{self, Frames, Opened};
use super::{Origin, Schema};

/// Names in `schema` that are not columns are skipped here; the language reports them with their spans.
pub fn table(origin: &Origin, schema: &Schema, log: &Log) -> Result<Table> {
    let read = || match open::open(origin, &Options::for_training(schema)?, log)? {
        Opened::Cells(reader) => of_cells(*reader, schema, log),
        Opened::Typed(frames) => of_frames(frames, schema, log),
    };
    let (table, derived) = read().map_err(|error| error.of_kind(ErrorKind::Data))?;
    Ok(table.with_target(schema.target.clone()).with_markers(Markers { derived, ..schema.markers.clone() }))
}

fn of_cells(mut reader: Reader, schema: &Schema, log: &Log) -> Result<(Table, Vec<Derived>)> {
    let nominal = std::mem::take(&mut reader.nominal);
    let mut builders = builders(&reader, &nominal, schema);
    let mut counter = Counter::find(&reader.names, schema, true);
    let (mut counts, mut weights) = ((counter.is_some() || !schema.filters.is_empty()).then(Vec::new), Vec::new());
    let mut filters = Filters::new(schema, &reader.source.places, &reader.names)?;
    let mut derived = Columns::new(schema, &reader.source.places, &reader.names)?;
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
        let (run, start) = (Run::Text(&batch, &reader.source), lines.rows() - batch.rows());
        if let Some(counts) = &mut counts {
            counts.resize(lines.rows(), 1);
            filters.apply(&run, &mut counts[start..], log)?;
        }
        derived.extend(&run, counts.as_ref().map(|counts| &counts[start..]), log)?;
        let shared = Shared { source: &reader.source, weights: counts.as_deref(), decimal: None, log };
        for (column, builder) in builders.iter_mut().enumerate() {
            builder.extend(&batch, column, &mut scratch, &shared)?;
        }
    }
    filters.report(&reader.source.places, log)?;
    check_rows(&reader.source.places.name, &reader.names, lines.rows(), counts.as_deref(), schema)?;
    reader.report_skipped(log);
    let decimal = DecimalClues::of_file(builders.iter().map(|builder| &builder.clues));
    let shared = Shared { source: &reader.source, weights: counts.as_deref(), decimal, log };
    let mut columns = all_or_errors(builders.into_iter().filter_map(|builder| builder.finish(&shared).transpose()))?;
    let derived = add_derived(
        derived,
        &mut columns,
        TypedColumns {
            schema,
            places: &reader.source.places,
            weights: counts.as_deref(),
            is_file: false,
            lines: Some(&lines),
            log,
        },
    )?;
    if let Some(legacy) = reader.encoding().filter(|encoding| encoding.output_encoding() != encoding_rs::UTF_8) {
        schema.encoding_found.get_or_init(|| legacy);
    }
    let format = reader.description();
    let weights = of_counted(weights, counts.as_deref());
    Ok((
        Table::new(reader.source.places, format, lines, columns, unless_all_one(counts)).with_weights(weights),
        derived,
    ))
}

fn of_frames(mut frames: Frames, schema: &Schema, log: &Log) -> Result<(Table, Vec<Derived>)> {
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
    let (run, mut filters) =
        (Run::Typed(&frame, 0..frame.rows(), places, 1), Filters::new(schema, places, &frame.names)?);
    if !schema.filters.is_empty() {
        filters.apply(&run, counts.get_or_insert_with(|| vec![1; frame.rows()]), log)?;
        filters.report(places, log)?;
    }
    let mut derived = Columns::new(schema, places, &frame.names)?;
    derived.extend(&run, counts.as_deref(), log)?;
    check_rows(&places.name, &frame.names, frame.rows(), counts.as_deref(), schema)?;
    let typed = TypedColumns { schema, places, weights: counts.as_deref(), is_file: frames.is_file, lines: None, log };
    let mut columns = all_or_errors((0..frame.names.len()).map(|column| typed.column(&frame, column)))?;
    let derived = add_derived(derived, &mut columns, TypedColumns { is_file: false, ..typed })?;
    let (lines, weights) = (LineIndex::counting(frame.rows()), of_counted(weights, counts.as_deref()));
    Ok((
        Table::new(frames.places, frames.format, lines, columns, unless_all_one(counts)).with_weights(weights),
        derived,
    ))
}

/// Judges the derived columns as any typed ones are judged, and returns their formulas.
fn add_derived(derived: Columns, columns: &mut Vec<Column>, typed: TypedColumns) -> Result<Vec<Derived>> {
    let (frame, formulas) = derived.finish(typed.log);
    columns.extend(all_or_errors((0..frame.names.len()).map(|column| typed.column(&frame, column)))?);
    Ok(formulas)
}

/// A row that is filtered out weighs nothing.
fn of_counted(mut weights: Vec<f64>, counts: Option<&[u64]>) -> Vec<f64> {
    weights
        .iter_mut()
        .zip(counts.unwrap_or_default())
        .filter(|(_, count)| **count == 0)
        .for_each(|(weight, _)| *weight = 0.0);
    weights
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
