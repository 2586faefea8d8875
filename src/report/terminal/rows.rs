//! Predicted rows, which may run to millions, written as they arrive.

use bnql_base::escape;

use super::table::{GAP, INDENT};
use super::{CAUTION, FAINT, Screen};
use crate::queries::results::{PredictedRow, Prediction};
use crate::report::document::Kind;
use crate::report::numbers::counted;
use crate::report::sections::Medium;
use crate::report::sections::predict::{Field, ROWS_SHOWN, explanation, missing_cells};

/// The first rows set the widths of the columns.
const ROWS_MEASURED: usize = 1000;
/// Labels are cut to between these widths.
const WIDEST_LABEL: usize = 28;
const NARROWEST_LABEL: usize = 6;

struct Slot {
    field: Field,
    title: String,
    width: usize,
    /// What the first rows would need. Only a slot narrower than that cuts its cells; a later long one sticks out.
    needed: usize,
    is_label: bool,
}

/// Writes predicted rows in aligned columns. A person gets the first few; a file or a pipe gets them all.
pub struct RowWriter {
    slots: Vec<Slot>,
    screen: Screen,
    shortened: bool,
    /// Whether some classes or carried columns are not shown.
    narrowed: bool,
    count: u64,
    cell: String,
}

impl RowWriter {
    pub fn new(prediction: &Prediction, first: &[PredictedRow], screen: Screen, medium: Medium) -> Self {
        let shortened = screen.terminal && medium == Medium::Brief;
        let measured = &first[..first.len().min(if shortened { ROWS_SHOWN } else { ROWS_MEASURED })];
        let slot = |field: Field| {
            let column = field.column(&first[0]);
            let title = escape::clean(&column.title).into_owned();
            let cells = measured.iter().zip(0..).map(|(row, index)| escape::width(&field.text(index, row)));
            let mut width = cells.max().unwrap_or(0).max(escape::width(&title));
            if matches!(field, Field::Predicted | Field::RunnerUp) {
                width = prediction.classes.iter().map(|class| escape::width(class)).fold(width, usize::max);
            }
            let needed = width;
            let width = if medium == Medium::Full { width } else { width.min(WIDEST_LABEL) };
            Slot { field, title, width, needed, is_label: matches!(column.kind, Kind::Label) }
        };
        let mut slots: Vec<Slot> =
            Field::all(prediction, first[0].carried.len(), medium).into_iter().map(slot).collect();
        let all = slots.len();
        if medium == Medium::Brief {
            fit(&mut slots, screen.width);
        }
        let narrowed = slots.len() < all || slots.iter().any(|slot| slot.field == Field::RunnerUp);
        Self { slots, screen, shortened, narrowed, count: 0, cell: String::new() }
    }

    pub fn header(&self) -> String {
        let mut line = String::new();
        self.slots.iter().for_each(|slot| slot.place(&escape::clip_middle(&slot.title, slot.width), &mut line));
        self.screen.paint(FAINT, line.trim_end()) + "\n"
    }

    pub fn write(&mut self, row: &PredictedRow, out: &mut String) {
        let index = self.count;
        self.count += 1;
        if self.shortened && index >= ROWS_SHOWN as u64 {
            return;
        }
        for slot in &mut self.slots {
            self.cell.clear();
            slot.field.write(index, row, &mut self.cell);
            if slot.field == Field::Number {
                slot.width = slot.width.max(self.cell.len());
            }
            slot.place(
                &escape::clip_middle(&self.cell, if slot.width < slot.needed { slot.width } else { usize::MAX }),
                out,
            );
        }
        if row.missing + row.unseen > 0 {
            let note = missing_cells(row);
            let used: usize = self.slots.iter().map(|slot| GAP + slot.width).sum();
            let fits = !self.screen.terminal || used + GAP + note.len() <= self.screen.width;
            let (end, indent) = if fits { ("", GAP) } else { ("\n", INDENT + self.slots[0].width + GAP) };
            *out += &format!("{end}{:indent$}{}", "", self.screen.paint(CAUTION, &note));
        }
        out.push('\n');
        if !row.explanation.is_empty() {
            let indent = INDENT + self.slots[0].width + GAP;
            let width = self.screen.width.saturating_sub(indent);
            let text = format!("log odds of {}: {}", row.predicted, explanation(row));
            for line in escape::wrap_phrases(&escape::clean(&text), width) {
                let line = escape::clip_middle(&line, width);
                *out += &format!("{:indent$}{}\n", "", self.screen.paint(FAINT, &line));
            }
        }
    }

    pub fn footer(&self) -> String {
        let text = match self.count.saturating_sub(ROWS_SHOWN as u64) {
            more @ 1.. if self.shortened => {
                format!("… {}; use --full, or `to \"file.csv\"`", counted(more, "more row"))
            }
            _ if self.narrowed => "… more columns; use --full, or `to \"file.csv\"`".into(),
            _ => return String::new(),
        };
        super::table::footnote(&text, self.screen)
    }
}

impl Slot {
    fn place(&self, text: &str, out: &mut String) {
        let padding = self.width.saturating_sub(escape::width(text));
        let (before, after) = if self.is_label { (0, padding) } else { (padding, 0) };
        out.extend(std::iter::repeat_n(' ', GAP + before));
        out.push_str(text);
        out.extend(std::iter::repeat_n(' ', after));
    }
}

/// Gives up carried columns, then the least telling probabilities, then the ends of labels, until the rows fit.
fn fit(slots: &mut Vec<Slot>, width: usize) {
    let is_probability = |field| matches!(field, Field::Class(_) | Field::RunnerUpProbability);
    while slots.iter().map(|slot| GAP + slot.width).sum::<usize>() > width {
        let carried = slots.iter().rposition(|slot| matches!(slot.field, Field::Carried(1..)));
        let several = slots.iter().filter(|slot| !slot.is_label).count() > 2;
        let probability = slots.iter().position(|slot| several && is_probability(slot.field));
        if let Some(index) = carried.or(probability) {
            slots.remove(index);
            continue;
        }
        let labels = slots.iter_mut().filter(|slot| slot.is_label && slot.width > NARROWEST_LABEL);
        match labels.max_by_key(|slot| slot.width) {
            Some(widest) => widest.width -= 1,
            None => return,
        }
    }
}
