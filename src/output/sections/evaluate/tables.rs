//! The tables of an evaluation's metrics.

use super::standings::{BASE_RATE, CLEAR, Standings, is_winner};
use crate::output::axis::Axis;
use crate::output::document::{Cell, Column, Interval, Table, Tone};
use crate::output::numbers::{decimals_for, error, grouped, signed, with_error};
use crate::output::sections::Medium;
use crate::results::{EvaluatedModel, Metrics};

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
        ranked.sort_by(|a, b| a.rows.cmp(&b.rows).then(a.metrics.log_loss.total_cmp(&b.metrics.log_loss)));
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
