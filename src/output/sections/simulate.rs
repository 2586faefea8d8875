//! `simulate`.

use crate::output::document::{Block, Cell, Column, Table};
use crate::output::numbers::counted;
use crate::results::Simulation;

const ROWS_SHOWN: usize = 10;

pub(super) fn blocks(simulation: &Simulation) -> Vec<Block> {
    let Simulation { model, columns, row_count, .. } = simulation;
    let drawn = format!("{} of {}", counted(row_count, "row"), counted(columns.len(), "column"));
    let text = simulation.to.as_ref().map_or(format!("Drew {drawn}."), |to| format!("Wrote {drawn} to {to}."));
    let mut blocks = vec![Block::Heading(format!("Simulation from {model}")), Block::Text(text)];
    if let Some(rows) = &simulation.rows {
        let first = rows.iter().take(ROWS_SHOWN).map(|row| row.iter().map(Cell::from).collect());
        let table = Table::new(columns.iter().map(Column::label).collect(), first.collect());
        blocks.push(Block::Table(Table { omitted: rows.len() - table.rows.len(), ..table }));
    }
    blocks
}
