//! A fit as points to add up: one set of look-ups that gives nearly the probabilities of the whole posterior.
//!
//! The mean scores would not. A predictive probability is a mean over draws of a softmax, which lies nearer the middle
//! than the softmax of the mean does, and for a rare outcome well above it. So the points start there (`card`), and are
//! then fitted (`fitting`) to what `predict` says of the training rows and of rows like them (`soft targets`).

mod fitting;

use std::collections::BTreeSet;
use std::sync::Arc;

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::math::normalised;
use bnql_base::math::sort::Order;
use bnql_base::math::vector::add_scaled;
use bnql_base::wording::plural;
use bnql_base::{limits, random};
use bnql_model::data::Rows;
use bnql_model::data::{MISSING, NEW};
use bnql_model::ir::Kind;
use bnql_model::ir::Variable;
use serde::Serialize;

use self::fitting::{Movable, SoftTargets, Teacher};
use super::look_up;
use super::look_up::LookUp;
use super::model::LogOdds;
use super::population;
use super::population::Population;
use crate::boosted::{self, BoostedFit, MISSING_CODE, NEW_CODE};
use crate::fit::Fit;
use crate::fit::TargetModel;
use crate::grid::Grid;
pub use crate::grid::Runs;
use crate::policy;
use crate::predict::recorded::probabilities;

/// `rows` are those that the fit was trained on, if they are at hand.
pub fn of(fit: &Fit, rows: Option<&Rows>, name: &str, log: &Log) -> Result<(Scorecard, Gap)> {
    let model = LogOdds::of(fit)?;
    check(&model, name)?;
    let card = teach(&model, rows, name)?;
    let gap = match (rows.and_then(|rows| hold_out(&model, rows)), fit.provenance.gap) {
        (Some((kept, held)), _) => measure(&model, &teach(&model, Some(&kept), name)?, Some(&held))?,
        (None, Some(saved)) if rows.is_none() => saved,
        (None, _) => measure(&model, &card, None)?,
    };
    if gap.simulated {
        let message = format!(
            "`{name}` has no real rows to measure the gap of its points on, so that is measured on rows simulated from \
             it; on real rows it may be several times as large"
        );
        log.note("simulated-rows", message);
    }
    if gap.mean > policy::scorecard::GAP {
        let message = format!(
            "the exported probabilities of `{name}` differ from those of `predict` by {:.3} on average; `bnql predict` with a .bnm file has no such gap",
            gap.mean
        );
        log.warn("scorecard-gap", message);
    }
    Ok((card, gap))
}

/// The gap on its training rows of the points that a fit gets without them, for a saved fit to keep. None if it has no
/// points, or so many that saving would mostly be this.
pub fn gap_once_saved(fit: &Fit, rows: &Rows) -> Option<Gap> {
    let model = LogOdds::of(fit).ok().filter(|model| check(model, "").is_ok() && rows.total() > 0)?;
    let is_affordable = model.features.len() * model.classes() <= policy::scorecard::MEASURED_WHEN_SAVED;
    let sample = rows.sample(policy::scorecard::HELD_OUT, fit.seed);
    is_affordable.then(|| measure(&model, &teach(&model, None, "").ok()?, Some(&sample)).ok()).flatten()
}

/// The rows that teach, and those that measure. None if there are too few.
fn hold_out(model: &LogOdds, rows: &Rows) -> Option<(Rows, Rows)> {
    let rows = rows.sample(10 * policy::scorecard::HELD_OUT, model.fit.seed);
    let folds = (rows.total() / policy::scorecard::HELD_OUT).max(3) as usize;
    Some(rows.folds(model.target, folds, None, model.fit.seed).ok()?.split(0))
}

fn teach(model: &LogOdds, rows: Option<&Rows>, name: &str) -> Result<Scorecard> {
    let population = Population::new(model, rows)?;
    let mut card = Scorecard::start(model, &population, name)?;
    let (teacher, patterns) = (Teacher::new(model)?, population.patterns());
    let mut rng = random::stream(model.fit.seed, "scorecard", 0);
    let (real, read) = (teacher.label(patterns.clone())?, card.read());
    let mixed = teacher.label(fitting::mixed(patterns, &read, &mut rng))?;
    fitting::fit(&mut card, &SoftTargets::joined(&real, &mixed), Movable::All);

    let new = read.iter().filter(|&&it| card.tells_new[it]).map(|&it| (it, NEW));
    let changes: Vec<(usize, u16)> = read.iter().map(|&feature| (feature, MISSING)).chain(new).collect();
    let incomplete = teacher.label(fitting::with_missing(patterns, &changes, policy::scorecard::ROWS, &mut rng))?;
    fitting::fit(&mut card, &SoftTargets::joined(&real, &incomplete), Movable::OfMissingCells);
    fitting::fit(&mut card, &real, Movable::Intercept);
    card.tidy();
    Ok(card)
}

/// On rows that did not teach the card: these, or else fresh ones simulated from the fit.
fn measure(model: &LogOdds, card: &Scorecard, rows: Option<&Rows>) -> Result<Gap> {
    let patterns = match rows {
        Some(_) => Population::new(model, rows)?.patterns().clone(),
        None => population::simulate(model, 1),
    };
    let (teacher, rng) = (Teacher::new(model)?, &mut random::stream(model.fit.seed, "gap", 0));
    let missing: Vec<(usize, u16)> = card.read().into_iter().map(|feature| (feature, MISSING)).collect();
    let incomplete = teacher.label(fitting::with_missing(&patterns, &missing, policy::scorecard::ROWS / 8, rng))?;
    let count = rows.map_or(patterns.weights.iter().sum::<f64>() as u64, Rows::total);
    let ((mean, largest, of_means), (with_a_hole, ..)) = (teacher.label(patterns)?.gaps(card), incomplete.gaps(card));
    Ok(Gap { mean, largest, of_means, with_a_hole, rows: count, simulated: rows.is_none() })
}

fn check(model: &LogOdds, name: &str) -> Result<()> {
    let reason = match model.intervening() {
        Some(hidden) => format!("its features act on the target through the hidden `{}`", hidden.name),
        None if model.combination.has_mixture() => "it is an average, which mixes its members' probabilities".into(),
        None => return Ok(()),
    };
    Err(Error::new(format!(
        "the log odds of `{name}` are not a sum of look-ups, so it has no scorecard or SQL: {reason}"
    ))
    .help("save it to a .bnm file and score with `bnql predict`, or export one model, such as `interacting()`"))
}

/// How far the probabilities from a scorecard, or from its SQL, lie from those of `predict`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Gap {
    /// The mean over the rows of the largest difference in any class's probability.
    pub mean: f64,
    /// The largest difference in any row.
    pub largest: f64,
    /// The largest difference in a class's mean probability, as a share of that mean.
    pub of_means: f64,
    /// `mean` again, once a cell of each row is taken away.
    pub with_a_hole: f64,
    /// The rows that it was measured on, none of which taught the points.
    pub rows: u64,
    /// Whether the rows were simulated from the fit, for want of the training rows.
    pub simulated: bool,
}

impl std::fmt::Display for Gap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kind = if self.simulated { "simulated from the fit" } else { "that did not teach the points" };
        let rows = format!("{} {kind}", plural(self.rows, "row"));
        let shown = |gap: f64| if gap < 5e-5 { "under 0.0001".into() } else { format!("{gap:.4}") };
        let [mean, largest, with_a_hole] = [self.mean, self.largest, self.with_a_hole].map(shown);
        let of_means = (1e4 * self.of_means).ceil().max(1.0) / 100.0;
        write!(
            f,
            "On {rows}, the gap to the probabilities of `predict` is {mean} on average and {largest} at most, and the \
             mean probability of each class is within {of_means}%. With one more cell missing it is {with_a_hole} on \
             average."
        )
    }
}

/// A probability of zero counts as e to this, about the 10⁻¹² that prediction gives an estimate of zero.
const LEAST_SCORE: f64 = -27.6;
/// Points are rounded to six decimals.
const POINT_STEPS: f64 = 1e6;

pub struct Scorecard {
    pub target: Variable,
    pub features: Vec<Variable>,
    /// For each feature, whether a new label has other points than a missing cell has.
    pub tells_new: Vec<bool>,
    /// The intercept, then the single features, then the interactions.
    pub terms: Vec<Term>,
    /// Their sums are added to the terms' points as they are.
    pub boosted: Vec<BoostedPoints>,
}

#[derive(Clone)]
pub struct BoostedPoints {
    pub fit: Arc<BoostedFit>,
    /// What each value is multiplied by.
    pub factor: f64,
    /// For each axis, its feature, and the code of each state, of a missing cell and of a new label.
    pub axes: Vec<(usize, Vec<u8>)>,
}

#[derive(Clone)]
pub struct Term {
    pub features: Vec<usize>,
    /// For each of them, the states that get the same points.
    pub runs: Vec<Runs>,
    /// After its runs, each axis has a place for a missing cell, and then one for a new label if that is another thing.
    pub grid: Grid,
    /// Cell by class, in log odds.
    pub points: Vec<f64>,
}

impl Term {
    pub(super) fn cell(&self, row: &[u16]) -> usize {
        let places = self.features.iter().zip(&self.runs);
        let place = |((&feature, runs), size): ((&usize, &Runs), &usize)| match row[feature] {
            NEW => size - 1,
            code => runs.place(code.into()).unwrap_or(runs.0.len()),
        };
        self.grid.cell(places.zip(&self.grid.sizes).map(place))
    }

    pub(super) fn is_of_missing_cell(&self, cell: usize) -> bool {
        self.grid.states(cell).zip(&self.runs).any(|(place, runs)| place >= runs.0.len())
    }

    /// `levels` gives, for each axis, the look-up's level of each state.
    fn add(&mut self, look_up: &LookUp, levels: &[Vec<Option<usize>>], weight: f64) {
        let (scores, classes) = (look_up.typical(), self.points.len() / self.grid.cells());
        for (cell, points) in self.points.chunks_mut(classes).enumerate() {
            let axes = self.grid.states(cell).zip(&self.runs).zip(levels);
            let levels = axes.map(|((place, runs), levels)| levels[runs.0.get(place)?.start]);
            let Some(levels) = levels.collect::<Option<Vec<usize>>>() else { continue };
            let scores = scores[look_up.grid.cell(levels) * classes..].iter();
            points
                .iter_mut()
                .zip(scores)
                .for_each(|(points, &it)| *points += weight * if it.is_finite() { it } else { LEAST_SCORE });
        }
    }

    /// Along one axis, gives the place past the runs by `offset` the mean of its feature's points under some shares.
    fn fill(&mut self, axis: usize, offset: usize, shares: &[f64]) {
        let run = self.points.len() / self.grid.cells() * self.grid.stride(axis);
        for lines in self.points.chunks_mut(run * self.grid.sizes[axis]) {
            let (known, missing_cell) = lines.split_at_mut(run * shares.len());
            for (start, points) in missing_cell[offset * run..][..run].iter_mut().enumerate() {
                *points = known[start..].iter().step_by(run).zip(shares).map(|(value, share)| value * share).sum();
            }
        }
    }
}

impl Scorecard {
    /// The typical scores of the look-ups of a fit's one network, or of the members of its stack.
    pub(super) fn start(model: &LogOdds, population: &Population, name: &str) -> Result<Self> {
        let (classes, mut size) = (model.classes(), 0usize);
        let offsets: Vec<_> = model
            .parts
            .iter()
            .flat_map(|part| look_up::offsets(part.fit).into_iter().map(move |it| (part, it)))
            .collect();
        let has_only_cells = model.parts[0].fit.network.has_only_cells();
        let mut tells_new: Vec<bool> =
            model.features.iter().map(|it| it.kind == Kind::Labels && !has_only_cells).collect();
        for feature in offsets.iter().flat_map(|(part, offset)| part.features_of(offset)) {
            tells_new[feature] = model.features[feature].cuts().is_none();
        }
        let mut terms =
            vec![Term { features: Vec::new(), runs: Vec::new(), grid: Grid::new([]), points: vec![0.0; classes] }];
        for (part, look_up) in
            model.parts.iter().flat_map(|part| part.look_ups.iter().flatten().map(move |it| (part, it)))
        {
            let features = part.features_of(look_up);
            let levels: Vec<_> =
                features.iter().enumerate().map(|(axis, &it)| model.levels(part, look_up, axis, it)).collect();
            let runs = |(&feature, levels): (&usize, &Vec<Option<usize>>)| {
                Runs::new(levels.len(), model.ordered_states(feature), |state| levels[state] == levels[state - 1])
            };
            let runs: Vec<Runs> = features.iter().zip(&levels).map(runs).collect();
            let place = terms.iter().position(|it| it.features == features && it.runs == runs).unwrap_or(terms.len());
            if place == terms.len() {
                let grid = Grid::new(
                    runs.iter().zip(&features).map(|(runs, &it)| runs.0.len() + 1 + usize::from(tells_new[it])),
                );
                size = size.saturating_add(grid.cells().saturating_mul(classes));
                if size > limits::POINTS {
                    let message = format!("the scorecard of `{name}` passes the limit of {} points", limits::POINTS);
                    return Err(
                        Error::limit(message).help("give the model fewer parents or states, or save it to a .bnm file")
                    );
                }
                terms.push(Term { points: vec![0.0; grid.cells() * classes], features, runs, grid });
            }
            terms[place].add(look_up, &levels, part.weight);
        }
        for term in &mut terms {
            for axis in 0..term.features.len() {
                let (feature, runs) = (term.features[axis], term.runs[axis].clone());
                let shares = normalised(runs.totals(&population.counts(feature)));
                term.fill(axis, 0, &shares);
                if tells_new[feature] {
                    let equal = normalised(runs.totals(&vec![1.0; model.features[feature].size()]));
                    term.fill(axis, 1, if model.features[feature].kind == Kind::Labels { &equal } else { &shares });
                }
            }
        }
        for (part, offset) in &offsets {
            let (scores, features) = (offset.mean(), part.features_of(offset));
            if let Some(term) = terms.iter_mut().find(|term| term.features == features) {
                let missing = &mut term.points[term.runs[0].0.len() * classes..][..classes];
                (0..classes)
                    .for_each(|class| missing[class] += part.weight * (scores[classes + class] - scores[class]));
            }
        }
        let mut boosted = Vec::new();
        for part in &model.parts {
            match &part.fit.target {
                TargetModel::Cells | TargetModel::Logistic(_) => {}
                TargetModel::Stack(stack) => {
                    let rest = 1.0 - stack.members.iter().map(|member| member.weight).sum::<f64>();
                    add_scaled(&mut terms[0].points, part.weight * rest, &stack.base);
                }
                TargetModel::Boosted(fit) => {
                    add_scaled(&mut terms[0].points, part.weight, &fit.base);
                    let axis = |axis: &boosted::Axis| {
                        let (feature, mut codes) = (part.features[axis.node].unwrap_or(0), model.codes(part, axis));
                        // Where training had no missing cells, one is no likelier to be this label than that.
                        let (has_labels, last) = (model.features[feature].kind == Kind::Labels, codes.len() - 1);
                        if has_labels && codes[last] != MISSING_CODE {
                            codes[last] = NEW_CODE;
                        }
                        codes.push(if has_labels { NEW_CODE } else { codes[last] });
                        (feature, codes)
                    };
                    let (factor, axes) = (part.weight / fit.bags as f64, fit.axes.iter().map(axis).collect());
                    boosted.extend((fit.table_count() > 0).then(|| BoostedPoints { fit: fit.clone(), factor, axes }));
                }
            }
        }
        // Boosted tables average over a cell that is not known, and its own points make up for that on the whole.
        for feature in
            boosted.iter().flat_map(|it| it.fit.cuts.iter().map(|cut| it.axes[cut.axis].0)).collect::<BTreeSet<_>>()
        {
            if !terms.iter().any(|term| term.features == [feature]) {
                let (runs, places) = (
                    Runs(std::iter::once(0..model.features[feature].size()).collect()),
                    2 + usize::from(tells_new[feature]),
                );
                terms.push(Term {
                    features: vec![feature],
                    runs: vec![runs],
                    grid: Grid::new([places]),
                    points: vec![0.0; places * classes],
                });
            }
        }
        terms.order_by(|a, b| (a.features.len(), &a.features).cmp(&(b.features.len(), &b.features)));
        Ok(Self { target: model.target.clone(), features: model.features.clone(), tells_new, terms, boosted })
    }

    /// The features that some term reads, ascending.
    pub fn read(&self) -> Vec<usize> {
        let mut read: Vec<usize> = self.terms.iter().flat_map(|term| term.features.clone()).collect();
        read.extend(self.boosted.iter().flat_map(|it| it.fit.cuts.iter().map(|cut| it.axes[cut.axis].0)));
        read.sort_unstable();
        read.dedup();
        read
    }

    pub(super) fn scores(&self, row: &[u16]) -> Vec<f64> {
        let mut scores = vec![0.0; self.target.size()];
        for term in &self.terms {
            let points = &term.points[term.cell(row) * scores.len()..];
            scores.iter_mut().zip(points).for_each(|(score, points)| *score += points);
        }
        scores
    }

    /// What the boosted tables add to each row's scores, row by class.
    pub(super) fn boosted_scores(&self, rows: &[Vec<u16>]) -> Vec<f64> {
        let classes = self.target.size();
        let mut scores = vec![0.0; rows.len() * classes];
        for BoostedPoints { fit, factor, axes } in &self.boosted {
            let column = |(feature, codes): &(usize, Vec<u8>)| {
                let place =
                    |code: u16| if code == NEW { codes.len() - 1 } else { usize::from(code).min(codes.len() - 2) };
                rows.iter().map(|row| codes[place(row[*feature])]).collect()
            };
            let (codes, outputs): (Vec<Vec<u8>>, _) = (axes.iter().map(column).collect(), fit.outputs());
            for sums in (0..fit.bags).map(|bag| fit.sums_of_bag(bag, &codes, rows.len())) {
                for (scores, sums) in scores.chunks_mut(classes).zip(sums.chunks(outputs)) {
                    scores[classes - outputs..]
                        .iter_mut()
                        .zip(sums)
                        .for_each(|(score, &sum)| *score += factor * f64::from(sum));
                }
            }
        }
        scores
    }

    /// Row by class.
    pub(super) fn probabilities(&self, rows: &[Vec<u16>]) -> Vec<f64> {
        let mut scores = self.boosted_scores(rows);
        scores
            .chunks_mut(self.target.size())
            .zip(rows)
            .for_each(|(scores, row)| add_scaled(scores, 1.0, &self.scores(row)));
        probabilities(&scores, self.target.size())
    }

    /// Gives no points to the first class or to each term's first cell, and rounds the rest.
    pub(super) fn tidy(&mut self) {
        let (classes, (intercept, others)) = (self.target.size(), self.terms.split_at_mut(1));
        for term in others {
            let first = term.points[..classes].to_vec();
            term.points.iter_mut().zip(first.iter().cycle()).for_each(|(points, first)| *points -= first);
            intercept[0].points.iter_mut().zip(first).for_each(|(points, first)| *points += first);
        }
        for cell in self.terms.iter_mut().flat_map(|term| term.points.chunks_mut(classes)) {
            let first = cell[0];
            cell.iter_mut().for_each(|points| *points = ((*points - first) * POINT_STEPS).round() / POINT_STEPS + 0.0);
        }
    }
}
