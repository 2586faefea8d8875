//! The fast path: one set of tables, looked up for a run of rows one column at a time.

use std::ops::Range;

use bnql_base::math::vector::{add_cells, vectorised};
use bnql_model::data::is_state;
use bnql_model::ir::LogitTable;

use crate::eliminate::product::{Product, Question};
use crate::tables::Tables;

struct ColumnTable {
    /// The family's columns, slowest first, each with its number of codes.
    axes: Vec<(usize, u16)>,
    /// For each configuration of the axes, the log probability under each class.
    table: Vec<f64>,
}

pub(super) struct Columnwise {
    classes: usize,
    families: Vec<ColumnTable>,
    /// The columns in which a missing cell sends the row to the general path.
    required: Vec<usize>,
}

/// The scores of a run of rows.
#[derive(Default)]
pub(super) struct RunLogits {
    classes: usize,
    scores: Vec<f64>,
    has_missing_cell: Vec<bool>,
    cells: Vec<u32>,
}

impl RunLogits {
    /// Each class's log score, unless the row needs the general path.
    #[inline]
    pub fn of(&self, row: usize) -> Option<&[f64]> {
        (!*self.has_missing_cell.get(row)?).then(|| &self.scores[row * self.classes..][..self.classes])
    }
}

impl Columnwise {
    /// `product` is that of a row without missing cells, and `columns` gives each node's column. With `drop_leaves`, a
    /// missing childless variable is summed out, which just drops its factor. None if the fast path cannot serve.
    pub fn new(
        question: Question,
        product: &Product,
        tables: &Tables,
        columns: &[Option<usize>],
        drop_leaves: bool,
    ) -> Option<Self> {
        let Question { network, query } = question;
        if tables.lanes() > 1 || !product.clusters.is_empty() {
            return None;
        }
        let classes = question.classes();
        let (mut families, mut required) = (Vec::new(), Vec::new());
        for &LogitTable { node, stride } in &product.lookups {
            let mut axes = Vec::new();
            // The cell that each configuration picks for the first class; none where the factor drops out.
            let mut cells = vec![Some(0)];
            for member in network.family(node).filter(|&member| member != query) {
                let (column, size) = (columns[member]?, network.size(member));
                let optional = drop_leaves && network.children(member).is_empty();
                let (codes, step) = (size + usize::from(optional), network.stride(node, member));
                let extend =
                    |cell: Option<usize>| (0..codes).map(move |code| Some(cell? + code * step).filter(|_| code < size));
                cells = cells.into_iter().flat_map(extend).collect();
                axes.push((column, codes as u16));
                required.extend((!optional).then_some(column));
            }
            let entry =
                |cell: Option<usize>, class: usize| cell.map_or(0.0, |at| tables.cell(node, at + class * stride)[0]);
            let table = cells.into_iter().flat_map(|cell| (0..classes).map(move |class| entry(cell, class))).collect();
            families.push(ColumnTable { axes, table });
        }
        required.sort_unstable();
        required.dedup();
        Some(Self { classes, families, required })
    }

    pub fn score(&self, columns: &[Vec<u16>], rows: Range<usize>, out: &mut RunLogits) {
        out.classes = self.classes;
        out.scores.clear();
        out.scores.resize(rows.len() * self.classes, 0.0);
        out.has_missing_cell.clear();
        out.has_missing_cell.resize(rows.len(), false);
        out.cells.resize(rows.len(), 0);
        vectorised(
            #[inline(always)]
            || {
                for &column in &self.required {
                    let codes = &columns[column][rows.clone()];
                    out.has_missing_cell
                        .iter_mut()
                        .zip(codes)
                        .for_each(|(has_missing_cell, &code)| *has_missing_cell |= !is_state(code));
                }
                for family in &self.families {
                    out.cells.fill(0);
                    for &(column, codes) in &family.axes {
                        // A missing cell becomes the last code, which is its own if it has one, and otherwise goes
                        // unread.
                        for (cell, &code) in out.cells.iter_mut().zip(&columns[column][rows.clone()]) {
                            *cell = *cell * u32::from(codes) + u32::from(code.min(codes - 1));
                        }
                    }
                    add_cells(&mut out.scores, &family.table, &out.cells, self.classes);
                }
            },
        );
    }
}
