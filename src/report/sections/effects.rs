//! `effects`.

use bnql_base::escape;

use super::interval_cell;
use super::{Medium, Narrator, fit_name, interval_title};
use crate::queries::results::{EffectAxis, Effects, Importance, StateEffect};
use crate::queries::results::{FitMethod, OddsRatio, Slope, Summary};
use crate::report::chart::{Axis, Chart, Content, Curve, Point, Style};
use crate::report::document::{Block, Cell, Column, Interval, Table, Tone};
use crate::report::numbers::signed;
use crate::report::numbers::{fixed, grouped, ratio};

const IMPORTANCE: &str = "Importance is the standard deviation of a variable's contribution to the log odds, over the \
    training rows.";
const INTERACTIONS_GUIDE: &str = "An interaction's odds ratio is the factor by which two states together differ from \
    what their separate odds ratios would give, with everything at its reference. The row shows its largest among the \
    combinations that training rows have.";

impl Narrator {
    pub(super) fn effects(&mut self, effects: &Effects) -> Vec<Block> {
        let mut blocks = vec![Block::Heading(format!("Effects in {}", effects.model))];
        let (variables, interactions): (Vec<Term>, Vec<Term>) =
            Term::all(effects).into_iter().partition(Term::is_variable);
        if variables.is_empty() {
            blocks.push(Block::Text("No feature has an effect on the target in this model.".into()));
        } else {
            blocks.extend(self.main_effects(effects, &variables, !interactions.is_empty()));
        }
        if !interactions.is_empty() {
            blocks.push(Block::Subheading("Interactions".into()));
            blocks.push(Block::Table(interaction_table(effects, &interactions, self.medium)));
            blocks.push(Block::Guide(INTERACTIONS_GUIDE.into()));
            blocks.extend(self.on_page(|| Block::Charts(heat_maps(&interactions))));
            blocks.extend(self.in_full("Every combination", effects, &interactions));
        }
        blocks.extend(effects.left_out.map(|share| {
            let share = fixed(100.0 * share, 0);
            Block::Text(format!(
                "These effects leave out {share}% of the variance of the log odds, which lies in further interactions."
            ))
        }));
        blocks.extend(effects.diagnostics.as_ref().map(|diagnostics| self.diagnostics(diagnostics)));
        blocks.extend(effects.to.as_ref().map(|to| Block::Text(format!("Wrote the effects to {to}."))));
        let model = self.model(&effects.model, &effects.structure);
        match self.medium {
            Medium::Page if !model.is_empty() => {
                blocks.push(Block::Folded { title: "The model".into(), open: false, blocks: model });
            }
            _ => blocks.extend(model),
        }
        blocks
    }

    fn main_effects(&self, effects: &Effects, variables: &[Term], interact: bool) -> Vec<Block> {
        let first = variables[0].effects[0];
        let has_one_class = variables[0].classes().len() == 1;
        let (class, versus) = (if has_one_class { &first.class } else { "each class" }, &first.versus);
        let averaged = if interact { " Where variables interact, each is a mean over the training rows." } else { "" };
        let is_pooled = effects.left_out.is_some();
        let source = if is_pooled { "whole model" } else { fit_name(effects.by) };
        let lead =
            format!("Odds ratios for {} being {class} against {versus}, from the {source}.{averaged}", effects.target);
        let meaning = match has_one_class {
            true => format!("makes {class} more likely than its reference does"),
            false => format!(
                "raises the odds of the row's class against {versus}. The class may still become less likely, if a \
                 third one gains more"
            ),
        };
        let guide = format!(
            "An odds ratio above 1 means that the state {meaning}. A line that crosses 1 leaves the direction in doubt. \
             These are associations, given the other variables, and need not be causes. {IMPORTANCE}"
        );
        let table = states(effects, variables, self.medium, self.medium != Medium::Full);
        let mut blocks = vec![Block::Text(lead), Block::Table(table), Block::Guide(guide)];
        if !matches!(effects.by, FitMethod::Ml | FitMethod::Cml) {
            let cause = if is_pooled { "Fitting for prediction" } else { "The prior" };
            blocks
                .push(Block::Aside(format!("{cause} shrinks odds ratios towards 1, most where a state has few rows.")));
        }
        blocks.extend(variables.iter().filter_map(spread).map(Block::Text));
        let long: Vec<Term> = variables.iter().filter(|term| term.is_long()).cloned().collect();
        if self.medium == Medium::Brief && long.iter().any(|term| term.slopes.is_empty()) {
            blocks.push(Block::Aside("A long ordered variable shows a few of its states; --full shows all.".into()));
        }
        if first.risk.is_some() {
            let lead = format!(
                "The risk is the mean probability of {class} over the training rows, had all of them that state."
            );
            blocks.extend([
                Block::Subheading("Risks".into()),
                Block::Text(lead),
                Block::Table(risks(effects, variables, self.medium)),
            ]);
        }
        blocks.extend(self.on_page(|| Block::Charts(curves(variables))));
        blocks.extend(self.on_page(|| self.in_full("Every state of the long variables", effects, &long)).flatten());
        blocks
    }

    fn on_page<T>(&self, make: impl FnOnce() -> T) -> Option<T> {
        (self.medium == Medium::Page).then(make)
    }

    /// Every effect of some terms, where there is room.
    fn in_full(&self, title: &str, effects: &Effects, terms: &[Term]) -> Option<Block> {
        let table = || Block::Table(states(effects, terms, self.medium, false));
        match self.medium {
            _ if terms.is_empty() => None,
            Medium::Brief => None,
            Medium::Full => Some(table()),
            Medium::Page => Some(Block::Folded { title: title.into(), open: false, blocks: vec![table()] }),
        }
    }
}

const CURVES_DRAWN: usize = 12;
const HEAT_MAPS_DRAWN: usize = 6;
/// More lines than this cannot be told apart.
const CLASSES_DRAWN: usize = 6;
/// Two states make no curve.
const FEWEST_STATES: usize = 3;
/// The characters of all the labels along the bottom of a chart, and of each label on its left.
const LABELS_ACROSS: usize = 42;
const LABEL_ON_THE_LEFT: usize = 9;
const LABELS_ON_THE_LEFT: usize = 12;

/// The most important ordered variables, all on one scale.
pub(super) fn curves(variables: &[Term]) -> Vec<Chart> {
    let drawn: Vec<&Term> =
        variables.iter().filter(|it| it.axes()[0].ordered >= FEWEST_STATES).take(CURVES_DRAWN).collect();
    let summaries = drawn.iter().flat_map(|term| &term.effects).map(|effect| effect.summary);
    let y = Axis::of_odds_ratios(summaries.flat_map(|it| [it.lower, Some(it.mean), it.upper]).flatten());
    let chart = |term: &&Term| {
        let (axis, classes) = (&term.axes()[0], term.classes());
        let point = |it: &StateEffect| Point {
            x: it.position[0] as f64,
            y: it.summary.mean,
            band: it.summary.lower.zip(it.summary.upper),
        };
        let style = if term.is_long() { Style::Line } else { Style::Dotted };
        let line = |&class| Curve::new(if classes.len() > 1 { class } else { "" }, style, term.curve(class).map(point));
        let mut curves: Vec<Curve> = classes.iter().take(CLASSES_DRAWN).map(line).collect();
        curves.push(Curve::new("", Style::Yardstick, [(-0.5, 0.0), (axis.ordered as f64 - 0.5, 0.0)]));
        let first = term.effects[0];
        let some = if classes.len() > CLASSES_DRAWN {
            format!(" The first {CLASSES_DRAWN} classes are drawn.")
        } else {
            String::new()
        };
        let band = if first.summary.lower.is_some() { " The band is the credible interval." } else { "" };
        Chart {
            title: axis.variable.clone(),
            x: (
                if axis.cuts.is_empty() { "state" } else { "bins, drawn equally wide" }.into(),
                across(axis, axis.ordered),
            ),
            y: (
                format!(
                    "odds ratio of {}",
                    if classes.len() > 1 { "each class".into() } else { escape::clip(&first.class, 20) }
                ),
                y.clone(),
            ),
            content: Content::Lines(curves),
            guide: format!(
                "Higher means greater odds of {} against {}. The reference is {}.{band}{some}",
                if classes.len() > 1 { "the class" } else { &first.class },
                first.versus,
                first.reference
            ),
        }
    };
    drawn.iter().map(chart).collect()
}

/// The most important pairs, each for the class that it moves most.
pub(super) fn heat_maps(interactions: &[Term]) -> Vec<Chart> {
    let chart = |term: &Term| {
        let [first, second] = term.axes() else { return None };
        let strongest = term.strongest();
        let mut columns = vec![vec![0.0; second.states.len()]; first.states.len()];
        for effect in term.effects.iter().filter(|effect| effect.class == strongest.class) {
            columns[effect.position[0]][effect.position[1]] = effect.summary.mean;
        }
        let name = |axis: &EffectAxis| escape::clip_middle(&axis.variable, 40).into_owned();
        let on_the_left = scale(second, second.states.len(), LABEL_ON_THE_LEFT, |_| LABELS_ON_THE_LEFT);
        Some(Chart {
            title: term.importance.variable.clone(),
            x: (name(first), across(first, first.states.len())),
            y: (name(second), on_the_left),
            content: Content::Heat(columns),
            guide: format!(
                "Orange raises the odds of {} against {} beyond the two separate effects, and blue lowers them. The \
                 references' row and column are white.",
                strongest.class, strongest.versus
            ),
        })
    };
    interactions.iter().filter_map(chart).take(HEAT_MAPS_DRAWN).collect()
}

fn across(axis: &EffectAxis, states: usize) -> Axis {
    scale(axis, states, LABELS_ACROSS / 3 - 1, |width| (LABELS_ACROSS / (width + 2)).max(1))
}

/// A scale with each of the first `states` at its index. Bins are labelled by the cut points between them.
/// `most` says how many labels of some width there is room for.
fn scale(axis: &EffectAxis, states: usize, widest: usize, most: impl Fn(usize) -> usize) -> Axis {
    let label = |place: f64, text: &str| (place, escape::clip(text, widest).into_owned());
    let ticks: Vec<(f64, String)> = match axis.cuts.len() + 1 == states {
        true => axis.cuts.iter().zip(0..).map(|(cut, bin)| label(f64::from(bin) + 0.5, &cut.to_string())).collect(),
        false => axis.states[..states].iter().zip(0..).map(|(state, place)| label(place.into(), state)).collect(),
    };
    let step = ticks.len().div_ceil(most(ticks.iter().map(|tick| escape::width(&tick.1)).max().unwrap_or(1)));
    let first = (ticks.len() - 1) % step / 2;
    Axis::between(-0.5, states as f64 - 0.5, ticks.into_iter().skip(first).step_by(step).collect())
}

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
        let is_line = !term.slopes.is_empty() && (thin || !term.is_long());
        let is_thinned = thin && term.is_long() && !is_line;
        let is_shown = |it: &StateEffect| !is_thinned || term.is_step(it);
        let some = match is_thinned {
            true => format!(
                ", {} of {} states",
                term.curve(&term.effects[0].class).filter(|it| is_shown(it)).count(),
                axis.ordered
            ),
            false => String::new(),
        };
        let name = Cell::from(format!("{} (importance {importance}{some})", term.importance.variable));
        for slope in &term.slopes {
            let unit = match (slope.in_steps, slope.per == 1.0) {
                (false, _) => "",
                (true, true) => " step",
                (true, false) => " steps",
            };
            let named =
                [name.clone(), format!("per {}{unit}", slope.per).into(), Cell::empty(), class_cell(&slope.class)];
            rows.push(named.into_iter().chain(odds_cells(&slope.summary, slope.odds_ratio)).collect());
        }
        // Beside a line, the reference is needed only for what does not lie on it, such as being missing.
        let is_off_line = |it: &StateEffect| it.position[0] >= axis.ordered;
        let needs_reference = term.effects.iter().any(|it| is_off_line(it));
        let mut has_reference = false;
        for &effect in
            term.effects.iter().filter(|it| !is_line || is_off_line(it) || needs_reference && term.is_reference(it))
        {
            let state = [name.clone(), Cell::from(&effect.state), effect.rows.map_or_else(String::new, grouped).into()];
            if term.is_reference(effect) && !std::mem::replace(&mut has_reference, true) {
                let (one, plot) =
                    (Cell::toned("1", Tone::Faint), Cell::Interval(Interval::from(&effect.summary), None));
                let reference = Cell::toned("reference", Tone::Faint);
                rows.push(state.into_iter().chain([Cell::empty(), one, reference, plot]).collect());
            } else if !term.is_reference(effect) && is_shown(effect) {
                rows.push(
                    state
                        .into_iter()
                        .chain([class_cell(&effect.class)])
                        .chain(odds_cells(&effect.summary, effect.odds_ratio))
                        .collect(),
                );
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

fn risks(effects: &Effects, terms: &[Term], medium: Medium) -> Table {
    let has_classes = terms[0].classes().len() > 1;
    let row = |(term, it): (&Term, &StateEffect)| {
        let (risk, difference) = (it.risk?, it.risk_difference?);
        let mut cells = vec![
            Cell::from(&it.variable),
            Cell::from(&it.state),
            if has_classes { Cell::from(&it.class) } else { Cell::empty() },
        ];
        cells.extend([fixed(risk.mean, 3).into(), interval_cell(&risk, |end| fixed(end, 3))]);
        cells.extend(match term.is_reference(it) {
            true => [Cell::empty(), Cell::toned("reference", Tone::Faint)],
            false => [signed(difference.mean, 3).into(), interval_cell(&difference, |end| signed(end, 3))],
        });
        Some(cells)
    };
    let all = terms.iter().flat_map(|term| term.effects.iter().map(move |&it| (term, it)));
    let rows: Vec<Vec<Cell>> = all
        .filter(|(term, it)| medium == Medium::Full || !term.is_long() || term.is_step(it))
        .filter_map(row)
        .collect();
    let (total, interval) = (rows.len(), || Column::number(interval_title(effects.interval)));
    let columns = vec![
        Column::label("variable"),
        Column::label("state"),
        Column::label("class"),
        Column::number("risk"),
        interval(),
        Column::number("difference"),
        interval(),
    ];
    Table { keys: 2, grouped: 2, headed: true, ..medium.table(columns, rows, total, ROWS_SHOWN) }.tidy()
}

fn spread(term: &Term) -> Option<String> {
    let (spread, name) = (term.importance.spread?, &term.importance.variable);
    let ends = spread
        .lower
        .zip(spread.upper)
        .map_or(String::new(), |(lower, upper)| format!(" ({} to {})", fixed(lower, 2), fixed(upper, 2)));
    Some(format!(
        "A typical label of {name} moves the odds by a factor of {}{ends}, up or down, from the mean of its labels.",
        fixed(spread.median, 2)
    ))
}

pub(super) fn interaction_table(effects: &Effects, terms: &[Term], medium: Medium) -> Table {
    let row = |term: &Term| {
        let strongest = term.strongest();
        let class = if term.classes().len() > 1 { format!(", for {}", strongest.class) } else { String::new() };
        let named =
            [term.importance.variable.clone(), fixed(term.importance.value, 2), format!("{}{class}", strongest.state)];
        named
            .map(Cell::from)
            .into_iter()
            .chain(odds_cells(&strongest.summary, strongest.odds_ratio).into_iter().take(2))
            .collect()
    };
    let mut columns = vec![Column::prose("variables"), Column::number("importance"), Column::prose("largest at")];
    columns.extend(odds_columns(effects, &[]).into_iter().take(2));
    medium.table(columns, terms.iter().map(row), terms.len(), INTERACTIONS_SHOWN).tidy()
}

fn odds_cells(summary: &Summary, odds_ratio: OddsRatio) -> [Cell; 3] {
    let median = odds_ratio.median.ln().max(-f64::MAX);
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

/// An ordered variable with more states than this is listed at a few of them, beside its curve.
const STATES_IN_FULL: usize = 8;

#[derive(Clone)]
pub(super) struct Term<'a> {
    pub importance: &'a Importance,
    /// At least one.
    pub effects: Vec<&'a StateEffect>,
    /// One for each class, if it is a `linear` term.
    pub slopes: Vec<&'a Slope>,
}

impl<'a> Term<'a> {
    pub fn all(effects: &'a Effects) -> Vec<Self> {
        let mut rest = effects.effects.iter().peekable();
        let term = |importance: &'a Importance| {
            let is_own =
                |it: &&StateEffect| it.variable == importance.variable && it.position.len() == importance.axes.len();
            let slopes = effects.slopes.iter().filter(|it| it.variable == importance.variable).collect();
            Self { importance, slopes, effects: std::iter::from_fn(|| rest.next_if(is_own)).collect() }
        };
        effects.importance.iter().map(term).filter(|term| !term.effects.is_empty()).collect()
    }

    pub fn axes(&self) -> &'a [EffectAxis] {
        &self.importance.axes
    }

    pub fn is_variable(&self) -> bool {
        self.axes().len() == 1
    }

    pub fn is_long(&self) -> bool {
        self.is_variable() && self.axes()[0].ordered > STATES_IN_FULL
    }

    /// Whether a short listing of a long variable has this effect.
    fn is_step(&self, effect: &StateEffect) -> bool {
        let (place, ordered) = (effect.position[0], self.axes()[0].ordered);
        place >= ordered || self.is_reference(effect) || (0..=STEPS).any(|step| step * (ordered - 1) / STEPS == place)
    }

    /// Which way a variable moves the odds, in a few words.
    pub fn direction(&self) -> Option<String> {
        let class = &*Some(self.strongest()).filter(|_| self.is_variable())?.class;
        let own = || self.effects.iter().filter(|it| it.class == class && it.rows != Some(0));
        let by_size = |a: &&&StateEffect, b: &&&StateEffect| a.summary.mean.total_cmp(&b.summary.mean);
        let (low, high) = (own().min_by(by_size)?, own().max_by(by_size)?);
        let curve: Vec<f64> = self.curve(class).map(|it| it.summary.mean).collect();
        let rise = curve.last().zip(curve.first()).map_or(0.0, |(last, first)| last - first);
        // A curve whose ends span most of its range goes one way.
        Some(match curve.len() > 2 && rise.abs() > 0.7 * (high.summary.mean - low.summary.mean) {
            true => format!("more of it makes `{class}` {} likely", if rise > 0.0 { "more" } else { "less" }),
            false => format!("`{class}` is likeliest at `{}`, and least likely at `{}`", high.state, low.state),
        })
    }

    pub fn is_reference(&self, effect: &StateEffect) -> bool {
        self.is_variable() && effect.position[0] == self.axes()[0].reference
    }

    /// The classes whose odds are compared.
    pub fn classes(&self) -> Vec<&'a str> {
        let mut seen = rustc_hash::FxHashSet::default();
        self.effects.iter().map(|effect| effect.class.as_str()).filter(|class| seen.insert(*class)).collect()
    }

    /// One class's effects at the states of a variable that have an order.
    pub fn curve(&self, class: &'a str) -> impl Iterator<Item = &'a StateEffect> + '_ {
        self.effects.iter().copied().filter(move |it| it.class == class && it.position[0] < self.axes()[0].ordered)
    }

    /// The effect that moves the most rows the furthest.
    pub fn strongest(&self) -> &'a StateEffect {
        let reach = |effect: &StateEffect| (effect.rows != Some(0), effect.summary.mean.abs());
        self.effects
            .iter()
            .copied()
            .reduce(|best, next| if reach(next) > reach(best) { next } else { best })
            .unwrap_or(self.effects[0])
    }
}
