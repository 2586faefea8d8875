//! Tables of odds ratios.

use super::term::Term;
use crate::output::axis::Axis;
use crate::output::document::{Cell, Column, Interval, Table, Tone};
use crate::output::numbers::{fixed, grouped, ratio};
use crate::output::sections::{Medium, interval_title};
use crate::results::{Effects, StateEffect};

const ROWS_SHOWN: usize = 48;
const INTERACTIONS_SHOWN: usize = 6;
/// A long ordered variable is listed at its ends, and at equal steps between them.
const STEPS: usize = 3;

/// With `thin`, a long ordered variable takes only a few lines.
pub(super) fn states(effects: &Effects, terms: &[Term], medium: Medium, thin: bool) -> Table {
    let has_classes = terms[0].classes().len() > 1;
    let class_cell = |class: &str| if has_classes { class.into() } else { Cell::empty() };
    let mut rows: Vec<Vec<Cell>> = Vec::new();
    for term in terms {
        let (axis, importance) = (&term.axes()[0], fixed(term.importance.value, 2));
        let name = Cell::from(format!("{} (importance {importance})", term.importance.variable));
        let is_thinned = thin && term.is_long();
        let is_step = |place: usize| (0..=STEPS).any(|step| step * (axis.ordered - 1) / STEPS == place);
        let is_shown = |it: &StateEffect| !is_thinned || it.position[0] >= axis.ordered || is_step(it.position[0]);
        let mut has_reference = false;
        for &effect in &term.effects {
            let state = [name.clone(), Cell::from(&effect.state), effect.rows.map_or_else(String::new, grouped).into()];
            if term.is_reference(effect) && !std::mem::replace(&mut has_reference, true) {
                let (one, plot) =
                    (Cell::toned("1", Tone::Faint), Cell::Interval(Interval::from(&effect.summary), None));
                let reference = Cell::toned("reference", Tone::Faint);
                rows.push(state.into_iter().chain([Cell::empty(), one, reference, plot]).collect());
            } else if !term.is_reference(effect) && is_shown(effect) {
                rows.push(state.into_iter().chain([class_cell(&effect.class)]).chain(odds_cells(effect)).collect());
            }
        }
        for class in term.classes().into_iter().filter(|_| is_thinned && medium == Medium::Brief) {
            let mut row = vec![name.clone(), Cell::toned(format!("all {}", axis.ordered), Tone::Faint), Cell::empty()];
            let heights = term.curve(class).map(|effect| effect.summary.mean).collect();
            row.extend([class_cell(class), Cell::empty(), Cell::empty(), Cell::Spark(heights)]);
            rows.push(row);
        }
    }
    let (total, shown) = (rows.len(), medium.room(rows.len(), ROWS_SHOWN));
    let mut columns =
        vec![Column::label("variable"), Column::label("state"), Column::number("rows"), Column::label("class")];
    columns.extend(odds_columns(effects, &rows[..shown]));
    Table { keys: 2, grouped: 3, headed: true, ..medium.table(columns, rows, total, ROWS_SHOWN) }.tidy()
}

pub(super) fn interactions(effects: &Effects, terms: &[Term], medium: Medium) -> Table {
    let row = |term: &Term| {
        let strongest = term.strongest();
        let class = if term.classes().len() > 1 { format!(", for {}", strongest.class) } else { String::new() };
        let named =
            [term.importance.variable.clone(), fixed(term.importance.value, 2), format!("{}{class}", strongest.state)];
        named.map(Cell::from).into_iter().chain(odds_cells(strongest).into_iter().take(2)).collect()
    };
    let mut columns = vec![Column::prose("variables"), Column::number("importance"), Column::prose("largest at")];
    columns.extend(odds_columns(effects, &[]).into_iter().take(2));
    medium.table(columns, terms.iter().map(row), terms.len(), INTERACTIONS_SHOWN).tidy()
}

fn odds_cells(effect: &StateEffect) -> [Cell; 3] {
    let (summary, median) = (&effect.summary, effect.odds_ratio.median.ln().max(-f64::MAX));
    let ends =
        summary.lower.zip(summary.upper).map(|(lower, upper)| format!("{} to {:>4}", ratio(lower), ratio(upper)));
    let plot = Interval { mean: median, ..Interval::from(summary) };
    [ratio(median).into(), ends.unwrap_or_default().into(), Cell::Interval(plot, None)]
}

/// The scale spans the intervals in the last cells of `rows`.
fn odds_columns(effects: &Effects, rows: &[Vec<Cell>]) -> [Column; 3] {
    let ends = rows.iter().flat_map(|row| match row.last() {
        Some(Cell::Interval(interval, _)) => [interval.lower, interval.upper],
        _ => [0.0; 2],
    });
    [
        Column::number("odds ratio"),
        Column::number(interval_title(effects.interval)),
        Column::plot(Axis::of_odds_ratios(ends)),
    ]
}
