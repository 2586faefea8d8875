//! The tables of an evaluation's metrics.

use bnql_base::escape;
use bnql_base::math::sort::Order;

use super::{BASE_RATE, CLEAR, Standings, is_winner};
use crate::queries::results::{EvaluatedModel, Metrics};
use crate::report::chart::Axis;
use crate::report::document::{Block, Cell, Column, Interval, Table, Tone};
use crate::report::numbers::{decimals_for, error, grouped, share, signed, with_error};
use crate::report::sections::Medium;

const SUBGROUP_ROWS_SHOWN: usize = 24;

/// A column's title, its value and standard error, and its decimals unless they follow from the values.
pub(super) type Measure = (&'static str, fn(&Metrics) -> Option<(f64, f64)>, Option<usize>);

const LOG_LOSS: Measure = ("log-loss", |it| Some((it.log_loss, it.log_loss_se)), None);
const AUC: Measure = ("AUC", |it| it.auc.zip(it.auc_se), Some(3));
const SLOPE: Measure = ("calib. slope", |it| it.calibration_slope.zip(it.calibration_slope_se), Some(2));
const INTERCEPT: Measure = ("intercept", |it| it.calibration_intercept.zip(it.calibration_intercept_se), Some(2));
const SENSITIVITY: Measure = ("sensitivity", |it| it.sensitivity.zip(it.sensitivity_se), Some(3));
const SPECIFICITY: Measure = ("specificity", |it| it.specificity.zip(it.specificity_se), Some(3));

pub(super) const OF_PROBABILITIES: [Measure; 4] =
    [AUC, ("Brier (0 to 2)", |it| Some((it.brier, it.brier_se)), None), SLOPE, INTERCEPT];
pub(super) const OF_DECISIONS: [Measure; 5] = [
    SENSITIVITY,
    SPECIFICITY,
    ("PPV", |it| it.ppv.zip(it.ppv_se), Some(3)),
    ("NPV", |it| it.npv.zip(it.npv_se), Some(3)),
    ("cost a row", |it| it.cost.zip(it.cost_se), None),
];
const OF_SUBGROUPS: [Measure; 6] = [LOG_LOSS, AUC, SLOPE, INTERCEPT, SENSITIVITY, SPECIFICITY];

impl Standings<'_> {
    /// Every model at every size, by log-loss.
    pub(super) fn headline(&self) -> Table {
        let (evaluation, decimals) = (self.evaluation, self.decimals());
        let mut ranked: Vec<&EvaluatedModel> = evaluation.models.iter().collect();
        ranked.order_by(|a, b| a.rows.cmp(&b.rows).then(a.metrics.log_loss.total_cmp(&b.metrics.log_loss)));
        let interval = |metrics: &Metrics| {
            let (mean, reach) = (metrics.log_loss, CLEAR * metrics.log_loss_se);
            Interval { lower: (mean - reach).max(0.0), mean, upper: mean + reach }
        };
        let row = |size: Option<u64>, name: Cell, gap: Cell, metrics: &Metrics| {
            let log_loss = with_error(metrics.log_loss, metrics.log_loss_se, decimals).into();
            let accuracy = with_error(metrics.accuracy, metrics.accuracy_se, 3).into();
            let plot = Cell::Interval(interval(metrics), None);
            vec![size.map_or_else(String::new, grouped).into(), name, log_loss, plot, gap, accuracy]
        };
        let model_row = |model: &&EvaluatedModel| {
            let gap = match model.best {
                _ if self.models.len() == 1 => Cell::empty(),
                _ if self.is_tied(model) && self.is_tied(self.models[1]) => Cell::toned("tied", Tone::Faint),
                true if is_winner(model) => Cell::toned("best", Tone::Best),
                true => Cell::toned("lowest", Tone::Faint),
                false => {
                    format!("{} ± {}", signed(model.difference, decimals), error(model.difference_se, decimals)).into()
                }
            };
            row(model.rows, self.name_cell(model), gap, &model.metrics)
        };
        let mut rows: Vec<_> = ranked.iter().map(model_row).collect();
        rows.push(row(None, Cell::toned(BASE_RATE, Tone::Faint), Cell::empty(), &evaluation.baseline));
        let all = ranked.iter().map(|model| &model.metrics).chain([&evaluation.baseline]);
        let columns = vec![
            Column::number("rows"),
            Column::label("model"),
            Column::number("log-loss"),
            Column::plot(Axis::spanning(all.map(|metrics| interval(metrics).upper).chain([0.0]))),
            Column::number("gap to best"),
            Column::number("accuracy"),
        ];
        Table { keys: 2, grouped: 1, ..Table::new(columns, rows) }.tidy()
    }

    /// The models and the base rate, by some measures.
    pub(super) fn measured(&self, measures: &[Measure]) -> Table {
        let models = self.models.iter().map(|model| (vec![self.name_cell(model)], &model.metrics));
        let base_rate = (vec![Cell::toned(BASE_RATE, Tone::Faint)], &self.evaluation.baseline);
        let (columns, rows) = tabulate(vec![Column::label("model")], models.chain([base_rate]).collect(), measures);
        Table::new(columns, rows).tidy()
    }

    /// Each state of the subgroup column, with the models that there is room for.
    pub(super) fn subgroups(&self, column: &str, medium: Medium) -> Table {
        let mut entries = Vec::new();
        for (index, subgroup) in self.best().subgroups.iter().enumerate() {
            for model in &self.models {
                let state = Cell::from(subgroup.state.as_deref().unwrap_or("(missing)"));
                let name = if self.models.len() > 1 { self.title(model).into() } else { Cell::empty() };
                entries.push((vec![state, grouped(subgroup.rows).into(), name], &model.subgroups[index].metrics));
            }
        }
        let keys = vec![Column::label(column), Column::number("rows"), Column::label("model")];
        let total = entries.len();
        let (columns, rows) = tabulate(keys, entries, &OF_SUBGROUPS);
        Table { keys: 3, grouped: 2, ..medium.table(columns, rows, total, SUBGROUP_ROWS_SHOWN) }.tidy()
    }
}

/// Each entry's own cells, and then one for each measure.
fn tabulate(
    mut columns: Vec<Column>,
    mut entries: Vec<(Vec<Cell>, &Metrics)>,
    measures: &[Measure],
) -> (Vec<Column>, Vec<Vec<Cell>>) {
    for &(title, measure, decimals) in measures {
        let decimals = decimals.unwrap_or_else(|| decimals_for(entries.iter().filter_map(|it| Some(measure(it.1)?.0))));
        for (cells, metrics) in &mut entries {
            cells.push(measure(metrics).map_or_else(String::new, |(value, se)| with_error(value, se, decimals)).into());
        }
        columns.push(Column::number(title));
    }
    (columns, entries.into_iter().map(|(cells, _)| cells).collect())
}

/// With more classes than these, a list of the commonest mistakes says more than the matrix.
const TERMINAL_CLASSES: usize = 20;
const PAGE_CLASSES: usize = 40;
const MISTAKES_SHOWN: usize = 12;
/// Class names head the columns while they take no more than this in all; otherwise the classes are numbered.
const HEADER_WIDTH: usize = 60;

/// A short listing shows only the best, and the page folds the others away.
pub(super) fn blocks(standings: &Standings, medium: Medium) -> Vec<Block> {
    let Standings { evaluation, models } = standings;
    let classes = &evaluation.classes;
    let as_matrix = match medium {
        Medium::Brief => classes.len() <= TERMINAL_CLASSES,
        Medium::Page => classes.len() <= PAGE_CLASSES,
        Medium::Full => true,
    };
    let summed = if evaluation.repeats > 1 { ", summed over the repeats" } else { "" };
    let mut blocks = Vec::new();
    for (index, model) in models.iter().enumerate().take(if medium == Medium::Brief { 1 } else { usize::MAX }) {
        let counts = &model.metrics.confusion;
        let (kind, table, guide) = match as_matrix {
            true => ("Confusion matrix", matrix(classes, counts), "Rows on the diagonal were predicted rightly."),
            false => ("Commonest mistakes", mistakes(classes, counts, medium), "The share is of the true class."),
        };
        let title = format!("{kind} of {}{summed}", standings.title(model));
        let guide = format!("Each number counts the rows of a true class that were given a predicted class. {guide}");
        let figure = vec![Block::Table(table), Block::Guide(guide)];
        if index > 0 && medium == Medium::Page {
            blocks.push(Block::Folded { title, open: false, blocks: figure });
        } else {
            blocks.push(Block::Subheading(title));
            blocks.extend(figure);
        }
    }
    blocks
}

fn matrix(classes: &[String], counts: &[Vec<u64>]) -> Table {
    let numbered = classes.iter().map(|class| escape::width(class) + 2).sum::<usize>() > HEADER_WIDTH;
    let head =
        |(index, class): (usize, &String)| Column::number(if numbered { grouped(index + 1) } else { class.clone() });
    let row = |(truth, counts): (usize, &Vec<u64>)| {
        let total = counts.iter().sum::<u64>().max(1) as f64;
        let tally = |(predicted, &count)| Cell::Tally { count, share: count as f64 / total, right: predicted == truth };
        let name = if numbered { format!("{:>2}: {}", truth + 1, classes[truth]) } else { classes[truth].clone() };
        std::iter::once(name.into()).chain(counts.iter().enumerate().map(tally)).collect()
    };
    let columns = std::iter::once(Column::label("true ↓ predicted →")).chain(classes.iter().enumerate().map(head));
    Table::new(columns.collect(), counts.iter().enumerate().map(row).collect())
}

fn mistakes(classes: &[String], counts: &[Vec<u64>], medium: Medium) -> Table {
    let pairs = (0..counts.len()).flat_map(|truth| (0..counts.len()).map(move |predicted| (truth, predicted)));
    let mut wrong: Vec<_> =
        pairs.filter(|&(truth, predicted)| truth != predicted && counts[truth][predicted] > 0).collect();
    wrong.order_by_key(|&(truth, predicted)| std::cmp::Reverse(counts[truth][predicted]));
    let row = |&(truth, predicted): &(usize, usize)| {
        let count = counts[truth][predicted];
        let share = share(count, counts[truth].iter().sum());
        vec![Cell::from(&classes[truth]), Cell::from(&classes[predicted]), grouped(count).into(), share.into()]
    };
    let columns =
        vec![Column::label("true"), Column::label("predicted"), Column::number("rows"), Column::number("share")];
    medium.table(columns, wrong.iter().map(row), wrong.len(), MISTAKES_SHOWN)
}
