//! The prior's scales, and learning them.
//!
//! A learned log scale is a sum of Gaussian effects: one for the whole model, one for the kind of direction, one for
//! each variable, and so on down to one for a term's part in a single class. Terms thus learn from each other how large
//! effects are, and still may differ. The effects are set to the mode of their marginal posterior.

use std::collections::BTreeMap;
use std::f64::consts::FRAC_1_SQRT_2;

use super::design::Design;
use super::policy::{MOMENTUM, prior};
use super::table::{AxisKind, TermTable};

/// What kind of variation a direction describes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Grade {
    Hole,
    Labels,
    Line,
    Curve,
    /// The faster waves.
    Rough,
}

/// Which weights an effect bears on. A term is known by its columns, and its order is their number.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    All,
    Order(usize),
    Kind(usize, Grade),
    Variable(usize),
    VariableInClass(usize, usize),
    Part(Vec<usize>, Grade),
    PartInClass(Vec<usize>, Grade, usize),
}

impl Reach {
    /// The prior standard deviation of the effect.
    fn spread(&self) -> f64 {
        match self {
            Self::All => prior::MODEL_SPREAD,
            Self::Order(_) | Self::Kind(..) => prior::KIND_SPREAD,
            Self::Part(columns, _) if columns.len() > 1 => prior::INTERACTION_SPREAD,
            Self::Variable(_) | Self::Part(..) | Self::PartInClass(..) => prior::TERM_SPREAD,
            Self::VariableInClass(..) => prior::CLASS_SPREAD,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct ScaleEffect {
    value: f64,
    last_step: f64,
}

pub struct Scales {
    /// The scales that the model fixes, by their terms' columns.
    fixed: BTreeMap<Vec<usize>, f64>,
    features: usize,
    effects: BTreeMap<Reach, ScaleEffect>,
}

/// Weights that share a learned scale.
struct Pool {
    weights: Vec<usize>,
    /// Its log scale before any effect.
    base: f64,
    /// The effects on its log scale, each with its multiplier.
    reaches: Vec<(Reach, f64)>,
}

impl Scales {
    pub fn new(fixed: BTreeMap<Vec<usize>, f64>, features: usize) -> Self {
        Self { fixed, features: features.max(1), effects: BTreeMap::new() }
    }

    /// The prior standard deviation of each of a term's weights.
    pub fn of_term(&self, table: &TermTable, channels: usize) -> Vec<f64> {
        let fixed = self.fixed.get(&table.columns().collect::<Vec<_>>()).copied();
        let scale = match table.is_monotone() {
            // Here the steps are free to go either way. Sampling then keeps them to one.
            true => fixed.unwrap_or(1.0) * 2.0 / (table.directions() as f64).sqrt(),
            false => fixed.unwrap_or(prior::INTERCEPT),
        };
        let mut scales = vec![scale; table.directions() * channels];
        for pool in self.pools(table, channels, 0) {
            let effects = pool.reaches.iter().map(|(reach, times)| times * self.effect(reach).value);
            let scale = (pool.base + effects.sum::<f64>()).clamp(-12.0, 5.0).exp();
            pool.weights.iter().for_each(|&weight| scales[weight] = scale);
        }
        // A scale is that of the log odds between two classes, so each class's own values have half the variance.
        scales.iter_mut().filter(|_| channels > 1).for_each(|scale| *scale *= FRAC_1_SQRT_2);
        scales
    }

    pub fn of_design(&self, design: &Design) -> Vec<f64> {
        design.terms.iter().flat_map(|term| self.of_term(&term.table, design.channels)).collect()
    }

    /// Starts a new term's scales at `multiple` times what the other terms suggest.
    pub fn start_at(&mut self, table: &TermTable, multiple: f64) {
        for grade in grades(table) {
            let effect = ScaleEffect { value: multiple.ln(), last_step: 0.0 };
            self.effects.insert(Reach::Part(table.columns().collect(), grade), effect);
        }
    }

    /// Moves every learned scale from its mode to about its root mean square.
    pub fn widen(&mut self) {
        self.effects.entry(Reach::All).or_default().value += prior::OVER_THE_MODE.ln();
    }

    fn effect(&self, reach: &Reach) -> ScaleEffect {
        self.effects.get(reach).copied().unwrap_or_default()
    }

    /// The pools of a term whose weights start at `first`.
    fn pools(&self, table: &TermTable, channels: usize, first: usize) -> Vec<Pool> {
        let columns: Vec<usize> = table.columns().collect();
        if columns.is_empty() || table.is_monotone() || self.fixed.contains_key(&columns) {
            return Vec::new();
        }
        let (order, grades) = (columns.len(), grades(table));
        let mut kinds = grades.clone();
        kinds.sort_unstable();
        kinds.dedup();
        let inherited = if order == 1 { 1.0 } else { prior::INHERITED };
        let pool = |grade: Grade, channel: usize| {
            let mut reaches = vec![(Reach::All, 1.0), (Reach::Order(order), 1.0), (Reach::Kind(order, grade), 1.0)];
            reaches.extend(columns.iter().map(|&column| (Reach::Variable(column), inherited)));
            reaches.push((Reach::Part(columns.clone(), grade), 1.0));
            if channels > 1 {
                reaches.extend(columns.iter().map(|&column| (Reach::VariableInClass(column, channel), inherited)));
                reaches.push((Reach::PartInClass(columns.clone(), grade, channel), 1.0));
            }
            let typical = match (order, grade) {
                (1, Grade::Hole | Grade::Labels) => prior::LABELS,
                (1, Grade::Line) => prior::LINE,
                (1, _) if table.cells() > prior::FEW_STATES => prior::FINE_CURVE,
                (1, Grade::Curve | Grade::Rough) => prior::CURVE,
                (_, Grade::Hole | Grade::Labels) => prior::LABEL_INTERACTION,
                (_, Grade::Line | Grade::Curve | Grade::Rough) => prior::SMOOTH_INTERACTION,
            };
            let own = (0..grades.len()).filter(|&direction| grades[direction] == grade);
            let weights = own.map(|direction| first + direction * channels + channel).collect();
            Pool { weights, base: (typical / (self.features as f64).sqrt()).ln(), reaches }
        };
        kinds
            .into_iter()
            .flat_map(|grade| (0..channels).map(move |channel| (grade, channel)))
            .map(|(g, c)| pool(g, c))
            .collect()
    }

    /// One Newton step with momentum, given the weights' posterior means and variances under `scales`.
    pub fn update(&mut self, design: &Design, scales: &[f64], means: &[f64], variances: &[f64]) {
        let pools: Vec<Pool> = (design.terms.iter())
            .flat_map(|term| self.pools(&term.table, design.channels, design.weights(term).start))
            .collect();
        let mut members: BTreeMap<&Reach, Vec<(usize, f64)>> = BTreeMap::new();
        for (at, pool) in pools.iter().enumerate() {
            pool.reaches.iter().for_each(|(reach, times)| members.entry(reach).or_default().push((at, *times)));
        }
        // The slope of the log evidence in a log scale is the weights' size less the number that the data determine
        // (MacKay 1992), and its curvature is about their sum.
        let slope_and_bend = |pool: &Pool| {
            let sum =
                |value: &dyn Fn(usize) -> f64| pool.weights.iter().map(|&at| value(at) / scales[at].powi(2)).sum();
            let size: f64 = sum(&|at| means[at] * means[at]);
            let used = (pool.weights.len() as f64 - sum(&|at| variances[at])).max(0.0);
            (size - used, size + used)
        };
        let quadratics: Vec<(f64, f64)> = pools.iter().map(slope_and_bend).collect();
        let mut values: Vec<f64> = members.keys().map(|reach| self.effect(reach).value).collect();
        let mut moves = vec![0.0; pools.len()];
        // Gauss and Seidel's iteration, one effect at a time.
        for _ in 0..40 {
            for (value, (reach, members)) in values.iter_mut().zip(&members) {
                let precision = reach.spread().powi(-2);
                let (mut slope, mut bend) = (-*value * precision, precision);
                for &(pool, times) in members {
                    slope += times * (quadratics[pool].0 - quadratics[pool].1 * moves[pool]);
                    bend += times * times * quadratics[pool].1;
                }
                *value += slope / bend;
                members.iter().for_each(|&(pool, times)| moves[pool] += times * slope / bend);
            }
        }
        let moved = |(&reach, value): (&&Reach, f64)| {
            let old = self.effect(reach);
            let value = value + MOMENTUM * old.last_step;
            (reach.clone(), ScaleEffect { value, last_step: value - old.value })
        };
        self.effects = members.keys().zip(values).map(moved).collect();
    }
}

/// The grade of each of a term's directions: the roughest of those that it multiplies.
fn grades(table: &TermTable) -> Vec<Grade> {
    table.axes.iter().fold(vec![Grade::Hole], |grades, axis| {
        let own = |direction: usize| match axis.kind {
            AxisKind::Hole => Grade::Hole,
            AxisKind::Labels => Grade::Labels,
            AxisKind::Smooth if direction == 0 => Grade::Line,
            AxisKind::Smooth if direction > prior::SLOW_WAVES => Grade::Rough,
            AxisKind::Smooth | AxisKind::Monotone => Grade::Curve,
        };
        grades.iter().flat_map(|&grade| (0..axis.basis.directions()).map(move |at| grade.max(own(at)))).collect()
    })
}
