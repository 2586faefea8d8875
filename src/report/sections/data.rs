//! How the table was read.

use bnql_base::math::sort::Order;

use super::Medium;
use crate::queries::results::{ColumnRole, ColumnSummary, TableSummary};
use crate::report::document::{Block, Cell, Column, Table, Tone};
use crate::report::numbers::{counted, grouped, listed, share};

const COLUMNS_SHOWN: usize = 200;
const STATES_SHOWN: usize = 12;
const NAMES_SHOWN: usize = 4;

/// The table in a line or two.
pub fn summary(table: &TableSummary) -> Vec<Block> {
    let variables = || table.columns.iter().filter(|column| column.role.is_variable());
    let target = variables().find(|column| table.target.as_ref() == Some(&column.name));
    let columns = match target {
        Some(target) => {
            let classes = target.states.iter().zip(&target.counts);
            let classes = classes.map(|(state, &count)| format!("{state}: {}", share(count, table.rows)));
            let features = counted(variables().count() - 1, "feature");
            let many = target.states.len() > NAMES_SHOWN;
            let classes = if many { counted(target.states.len(), "class") } else { listed(classes, NAMES_SHOWN) };
            format!("{features}, target {} ({classes})", target.name)
        }
        None => counted(variables().count(), "variable"),
    };
    let mut sentences =
        vec![format!("{} ({}): {}, {columns}.", table.source, table.format, counted(table.rows, "row"))];

    let with_missing = || variables().filter(|column| column.missing > 0);
    if with_missing().next().is_some() {
        let cells: u128 = with_missing().map(|column| u128::from(column.missing)).sum();
        let (cells, columns) = (counted(cells, "cell"), counted(with_missing().count(), "column"));
        sentences.push(format!("Missing: {cells} in {columns} ({}).", markers(with_missing())));
    }
    let named = |lead: &str, roles: &[ColumnRole]| {
        let names: Vec<_> = table.columns.iter().filter(|column| roles.contains(&column.role)).map(name).collect();
        (!names.is_empty()).then(|| format!("{lead}: {}.", listed(names, NAMES_SHOWN)))
    };
    sentences.extend(named("Binned", &[ColumnRole::Bins]));
    sentences.extend(named("Left out", &[ColumnRole::Ignored, ColumnRole::Identifier, ColumnRole::Unusable]));
    sentences.extend(named("Rows counted by", &[ColumnRole::Count]));
    sentences.extend(named("Rows weighted by", &[ColumnRole::Weight]));
    sentences.extend(
        table
            .effective_rows
            .map(|rows| format!("They tell as much as {} of equal weight.", counted(rows.round() as u64, "row"))),
    );
    vec![Block::Aside(sentences.join(" "))]
}

/// Every column, with its states and what is missing.
pub fn columns(table: &TableSummary, medium: Medium) -> Block {
    let row = |column: &ColumnSummary| {
        let tone = match table.target.as_ref() == Some(&column.name) {
            true => Tone::Best,
            false if column.role.is_variable() => Tone::Plain,
            false => Tone::Faint,
        };
        let missing = match column.missing {
            0 => String::new(),
            count => format!("{} ({})", grouped(count), markers([column])),
        };
        let states = column.states.iter().zip(&column.counts).map(|(state, n)| format!("{state} ({})", grouped(n)));
        let states = listed(states, if medium == Medium::Full { usize::MAX } else { STATES_SHOWN });
        let reading = if tone == Tone::Best { format!("target, {}", reading(column)) } else { reading(column) };
        vec![Cell::toned(name(column), tone), Cell::toned(reading, tone), missing.into(), states.into()]
    };
    let titles = vec![
        Column::label("column"),
        Column::label("read as"),
        Column::label("missing"),
        Column::prose("states (rows)"),
    ];
    Block::Table(Table::tidy(medium.table(titles, table.columns.iter().map(row), table.columns.len(), COLUMNS_SHOWN)))
}

/// What a column became, in a word or two.
pub fn reading(column: &ColumnSummary) -> String {
    match column.role {
        ColumnRole::Labels if column.ordered => counted(column.states.len(), "ordered label"),
        ColumnRole::Labels => counted(column.states.len(), "label"),
        ColumnRole::Bins => {
            let others = column.other_bins.iter().take(1).map(|it| format!(" ({} in {})", it.states.len(), it.model));
            counted(column.states.len(), "bin") + &others.collect::<String>()
        }
        ColumnRole::Count => "row counts".into(),
        ColumnRole::Weight => "sampling weights".into(),
        ColumnRole::Identifier => "identifier, left out".into(),
        ColumnRole::Ignored => "ignored".into(),
        _ => "left out".into(),
    }
}

pub fn name(column: &ColumnSummary) -> &str {
    if column.name.is_empty() { "(unnamed)" } else { &column.name }
}

fn markers<'a>(columns: impl IntoIterator<Item = &'a ColumnSummary>) -> String {
    let markers = columns.into_iter().flat_map(|column| &column.markers);
    let mut markers: Vec<&str> = markers.map(|marker| if marker.is_empty() { "empty" } else { marker }).collect();
    markers.order_by(Ord::cmp);
    markers.dedup();
    listed(markers, NAMES_SHOWN)
}
