//! The prior's scales: which weights share one, and which effects add up to its logarithm.
//!
//! There is an effect for the whole model, one for the kind of variation, one for each variable, and so on down to one
//! for a term's part in a single class. Terms thus learn from each other how large effects are, and still may differ.

use std::f64::consts::FRAC_1_SQRT_2;

use bnql_base::math::sort::Order;
use rustc_hash::{FxHashMap, FxHashSet};

use super::design::Design;
use super::hyperprior::{Hyperprior, Measurement, Pool, Site};
use super::policy::{MOMENTUM, prior};
use super::table::{AxisKind, TermTable};

/// The kind of variation that a direction describes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Variation {
    Missing,
    Labels,
    Line,
    Curve,
    /// The cosines of higher frequency.
    Rough,
    /// Repeated values' departures from the curve.
    Departures,
}

/// The weights that an effect bears on. A term is known by its columns, and its order is their number.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Group {
    Intercept,
    All,
    Order(usize),
    Kind(usize, Variation),
    Variable(usize),
    Part(Vec<usize>, Variation),
    VariableInClass(usize, usize),
    PartInClass(Vec<usize>, Variation, usize),
}

impl Group {
    /// The prior standard deviation of the effect.
    fn spread(&self) -> f64 {
        match self {
            Self::Intercept => prior::INTERCEPT_SPREAD,
            Self::All => prior::MODEL_SPREAD,
            Self::Order(_) | Self::Kind(..) => prior::KIND_SPREAD,
            Self::Part(_, Variation::Departures) => prior::DEPARTURE_SPREAD,
            Self::Part(columns, _) if columns.len() > 1 => prior::INTERACTION_SPREAD,
            Self::Variable(_) | Self::Part(..) | Self::PartInClass(..) => prior::TERM_SPREAD,
            Self::VariableInClass(..) => prior::CLASS_SPREAD,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Effect {
    mean: f64,
    last_step: f64,
}

pub struct Scales {
    /// The scales that the model fixes, by their terms' columns.
    fixed: FxHashMap<Vec<usize>, f64>,
    /// Whether any scale is left to the rows. The intercept's is then too.
    learns: bool,
    features: usize,
    effects: FxHashMap<Group, Effect>,
    /// By the narrowest group of each pool.
    sites: FxHashMap<Group, Site>,
}

/// Weights of one term that share a learned scale.
struct Sharing {
    weights: Vec<usize>,
    /// Their log scale before any effect.
    base: f64,
    /// The groups that they are in, each with its effect's multiplier. The last holds these weights alone.
    groups: Vec<(Group, f64)>,
}

impl Sharing {
    fn own(&self) -> &Group {
        &self.groups[self.groups.len() - 1].0
    }
}

/// Each weight's prior standard deviation, and its posterior mean and variance under that prior.
#[derive(Clone, Copy)]
pub struct Moments<'a> {
    pub scales: &'a [f64],
    pub means: &'a [f64],
    pub variances: &'a [f64],
}

impl Scales {
    pub fn new(fixed: FxHashMap<Vec<usize>, f64>, features: usize, learns: bool) -> Self {
        Self { fixed, learns, features: features.max(1), effects: FxHashMap::default(), sites: FxHashMap::default() }
    }

    /// The prior standard deviation of each of a term's weights.
    pub fn of_term(&self, table: &TermTable, outputs: usize) -> Vec<f64> {
        let fixed = self.fixed.get(&table.columns().collect::<Vec<_>>()).copied();
        let scale = match table.is_monotone() {
            // Here the steps are free to go either way. Sampling then keeps them to one.
            true => fixed.unwrap_or(1.0) * 2.0 / (table.directions() as f64).sqrt(),
            false => fixed.unwrap_or(prior::INTERCEPT),
        };
        let mut scales = vec![scale; table.directions() * outputs];
        for sharing in self.sharings(table, outputs) {
            let effects: f64 = sharing.groups.iter().map(|(group, times)| times * self.effect(group).mean).sum();
            let offset = self.sites.get(sharing.own()).map_or(0.0, |site| site.offset);
            let scale = (sharing.base + effects + offset).clamp(-12.0, 5.0).exp();
            sharing.weights.iter().for_each(|&weight| scales[weight] = scale);
        }
        // A scale is that of the log odds between two classes, so each class's own values have half the variance.
        scales.iter_mut().filter(|_| outputs > 1).for_each(|scale| *scale *= FRAC_1_SQRT_2);
        scales
    }

    pub fn of_design(&self, design: &Design) -> Vec<f64> {
        design.terms.iter().flat_map(|term| self.of_term(&term.table, design.outputs)).collect()
    }

    /// Starts a new term's scales at `multiple` times what the other terms suggest.
    pub fn start_at(&mut self, table: &TermTable, multiple: f64) {
        for variation in variations(table) {
            let effect = Effect { mean: multiple.ln(), last_step: 0.0 };
            self.effects.insert(Group::Part(table.columns().collect(), variation), effect);
        }
    }

    /// One step towards the posterior of the scales.
    pub fn update(&mut self, design: &Design, moments: Moments) {
        let (mut hyperprior, groups, owners) = self.hyperprior(design, moments);
        hyperprior.update();
        let moved = |(group, mean): (Group, f64)| {
            let old = self.effect(&group);
            let mean = mean + MOMENTUM * old.last_step;
            (group, Effect { mean, last_step: mean - old.mean })
        };
        self.effects = groups.into_iter().zip(hyperprior.means).map(moved).collect();
        self.sites = owners.into_iter().zip(hyperprior.pools.iter().filter_map(|pool| pool.site)).collect();
    }

    pub fn integrated(&self, design: &Design, moments: Moments) -> Hyperprior {
        self.hyperprior(design, moments).0
    }

    /// With the group of each of its effects, and the own group of each of its pools.
    fn hyperprior(&self, design: &Design, moments: Moments) -> (Hyperprior, Vec<Group>, Vec<Group>) {
        let mut sharings = Vec::new();
        for term in &design.terms {
            let first = design.weights(term).start;
            sharings.extend(self.sharings(&term.table, design.outputs).into_iter().map(|sharing| (first, sharing)));
        }
        let distinct: FxHashSet<&Group> =
            sharings.iter().flat_map(|(_, sharing)| &sharing.groups).map(|it| &it.0).collect();
        let mut groups: Vec<Group> = distinct.into_iter().cloned().collect();
        groups.order_by(Ord::cmp);
        let places: FxHashMap<&Group, usize> = groups.iter().zip(0..).collect();
        let measure = |at: usize| Measurement::new(moments.means[at], moments.variances[at], moments.scales[at]);
        let pool = |(first, sharing): &(usize, Sharing)| Pool {
            weights: sharing.weights.iter().map(|weight| first + weight).collect(),
            measurements: sharing.weights.iter().map(|weight| measure(first + weight)).collect(),
            effects: sharing.groups.iter().map(|(group, times)| (places[group], *times)).collect(),
            site: self.sites.get(sharing.own()).copied(),
        };
        let hyperprior = Hyperprior {
            spreads: groups.iter().map(Group::spread).collect(),
            means: groups.iter().map(|group| self.effect(group).mean).collect(),
            pools: sharings.iter().map(pool).collect(),
        };
        let owners = sharings.iter().map(|(_, sharing)| sharing.own().clone()).collect();
        (hyperprior, groups, owners)
    }

    fn effect(&self, group: &Group) -> Effect {
        self.effects.get(group).copied().unwrap_or_default()
    }

    /// Whether the model leaves the term's scale to the rows.
    pub fn is_learned(&self, table: &TermTable) -> bool {
        let columns: Vec<usize> = table.columns().collect();
        !(columns.is_empty() || table.is_monotone() || self.fixed.contains_key(&columns))
    }

    fn sharings(&self, table: &TermTable, outputs: usize) -> Vec<Sharing> {
        if table.axes.is_empty() && self.learns {
            // Strong effects need a large intercept to keep a class rare. This median keeps the density at zero as it
            // is under the fixed scale.
            let base = prior::INTERCEPT.ln() + 0.5 * prior::INTERCEPT_SPREAD.powi(2);
            return vec![Sharing { weights: (0..outputs).collect(), base, groups: vec![(Group::Intercept, 1.0)] }];
        }
        if !self.is_learned(table) {
            return Vec::new();
        }
        let (columns, variations) = (table.columns().collect::<Vec<_>>(), variations(table));
        let (order, mut kinds) = (columns.len(), variations.clone());
        kinds.order_by(Ord::cmp);
        kinds.dedup();
        let inherited = if order == 1 { 1.0 } else { prior::INHERITED };
        let sharing = |kind: Variation, output: usize| {
            let mut groups = vec![(Group::All, 1.0), (Group::Order(order), 1.0), (Group::Kind(order, kind), 1.0)];
            groups.extend(columns.iter().map(|&column| (Group::Variable(column), inherited)));
            groups.push((Group::Part(columns.clone(), kind), 1.0));
            if outputs > 1 {
                groups.extend(columns.iter().map(|&column| (Group::VariableInClass(column, output), inherited)));
                groups.push((Group::PartInClass(columns.clone(), kind, output), 1.0));
            }
            let typical = match (order, kind) {
                (1, Variation::Missing | Variation::Labels) => prior::LABELS,
                (1, Variation::Line) => prior::LINE,
                (_, Variation::Departures) => prior::DEPARTURES,
                (1, _) if table.cells() > prior::FEW_STATES => prior::FINE_CURVE,
                (1, Variation::Curve | Variation::Rough) => prior::CURVE,
                (_, Variation::Missing | Variation::Labels) => prior::LABEL_INTERACTION,
                (_, Variation::Line | Variation::Curve | Variation::Rough) => prior::SMOOTH_INTERACTION,
            };
            let own = (0..variations.len()).filter(|&direction| variations[direction] == kind);
            let weights = own.map(|direction| direction * outputs + output).collect();
            Sharing { weights, base: (typical / (self.features as f64).sqrt()).ln(), groups }
        };
        kinds
            .into_iter()
            .flat_map(|kind| (0..outputs).map(move |output| (kind, output)))
            .map(|(kind, output)| sharing(kind, output))
            .collect()
    }
}

/// The variation of each of a term's directions: the roughest of those that it multiplies.
fn variations(table: &TermTable) -> Vec<Variation> {
    table.axes.iter().fold(vec![Variation::Missing], |found, axis| {
        let own = |direction: usize| match axis.kind {
            AxisKind::Missing => Variation::Missing,
            AxisKind::Labels => Variation::Labels,
            AxisKind::Departures => Variation::Departures,
            AxisKind::Smooth if direction == 0 => Variation::Line,
            AxisKind::Smooth if direction > prior::SLOW_COSINES => Variation::Rough,
            AxisKind::Smooth | AxisKind::Monotone => Variation::Curve,
        };
        found.iter().flat_map(|&kind| (0..axis.basis.directions()).map(move |at| kind.max(own(at)))).collect()
    })
}
