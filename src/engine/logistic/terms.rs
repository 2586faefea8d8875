//! From the terms that a model names to their tables.

use bnql_base::math::normalised;
use bnql_model::ir::{Factor, Shape};

use super::basis::Basis;
use super::cases::Cases;
use super::policy::resolution::*;
use super::table::{Axis, AxisKind, TermTable};

/// Makes the tables for one set of training rows.
pub struct Maker<'a> {
    cases: &'a Cases,
    /// The cosines of a smooth main effect.
    cosines: usize,
}

/// How finely a term follows an ordered variable.
#[derive(Clone, Copy)]
struct Resolution {
    groups: usize,
    cosines: usize,
}

impl<'a> Maker<'a> {
    pub fn new(cases: &'a Cases) -> Self {
        let smooth = cases.features.iter().filter(|feature| feature.is_smooth()).count().max(1);
        let shown = (cases.rows / (cases.classes() - 1) as f64 / ROWS_A_SQUARED_COSINE).sqrt() as usize;
        Self { cases, cosines: shown.clamp(FEWEST_COSINES, MOST_COSINES).min((ALL_COSINES / smooth).max(1)) }
    }

    /// `None` if a variable has a single state, which leaves the term nothing to say.
    pub fn table(&self, factors: &[Factor]) -> Option<TermTable> {
        let resolution = self.resolution(factors);
        Some(TermTable { axes: factors.iter().map(|&factor| self.axis(factor, resolution)).collect::<Option<_>>()? })
    }

    /// The tables that go with a main effect: for being missing, and for any labels beside an ordered variable's bins.
    pub fn companions(&self, factor: Factor) -> impl Iterator<Item = TermTable> {
        let (cases, feature) = (self.cases, &self.cases.features[factor.parent]);
        let missing_cell =
            cases.with_missing.iter().position(|&with_missing| with_missing == factor.parent).map(|missing_cell| {
                let column = cases.features.len() + missing_cell;
                Axis {
                    column,
                    level_of: vec![0, 1],
                    basis: Basis::labels(&cases.shares[column]),
                    kind: AxisKind::Missing,
                }
            });
        let has_both = self.follows_order(factor) && (1..feature.states).contains(&feature.values.len());
        let labels =
            has_both.then(|| self.own_levels(factor.parent, &|state| state >= feature.values.len(), AxisKind::Labels));
        missing_cell.into_iter().chain(labels).map(|axis| TermTable { axes: vec![axis] })
    }

    /// The table in which a curve's repeated values depart from it, if it has any.
    pub fn departures(&self, factor: Factor) -> Option<TermTable> {
        let feature = &self.cases.features[factor.parent];
        let is_repeated = |state: usize| feature.repeated.get(state) == Some(&true);
        (factor.shape == Shape::Free && feature.is_smooth() && feature.repeated.contains(&true))
            .then(|| TermTable { axes: vec![self.own_levels(factor.parent, &is_repeated, AxisKind::Departures)] })
    }

    /// An axis with a level for each state that `is_own`, and one that the other states share.
    fn own_levels(&self, column: usize, is_own: &dyn Fn(usize) -> bool, kind: AxisKind) -> Axis {
        let (all, mut level_of) = (&self.cases.shares[column], Vec::new());
        let mut shares = if (0..all.len()).all(is_own) { Vec::new() } else { vec![0.0] };
        for (state, &share) in all.iter().enumerate() {
            level_of.push(if is_own(state) { shares.len() as u16 } else { 0 });
            if is_own(state) { shares.push(share) } else { shares[0] += share }
        }
        Axis { column, level_of, basis: Basis::labels(&shares), kind }
    }

    fn follows_order(&self, factor: Factor) -> bool {
        factor.shape != Shape::Free || self.cases.features[factor.parent].is_smooth()
    }

    /// The fewer an interaction's labels, the more finely it can afford to follow its ordered variables.
    fn resolution(&self, factors: &[Factor]) -> Resolution {
        let Some(order) = factors.len().checked_sub(2) else {
            return Resolution { groups: usize::MAX, cosines: self.cosines };
        };
        let (ordered, unordered): (Vec<Factor>, _) = factors.iter().partition(|&&factor| self.follows_order(factor));
        let labels: f64 =
            unordered.iter().map(|factor| self.cases.features[factor.parent].states as f64 - 1.0).product();
        let share = |whole: f64| ((whole / labels.max(1.0)).powf(1.0 / ordered.len().max(1) as f64) + 1e-9) as usize;
        let (groups, cosines) = COARSEST[order.min(COARSEST.len() - 1)];
        let cosines = cosines.max(share(INTERACTION_DIRECTIONS).saturating_sub(1)).min(self.cosines);
        Resolution { groups: groups.max(share(INTERACTION_CELLS)), cosines }
    }

    /// The middle of each level, from 0 to 1. Levels are equally wide, which gives the tails room to bend. But where
    /// many are to be grouped, each group should have about equal rows, so a level with few is narrower.
    fn places(&self, shares: &[f64], are_grouped: bool) -> Vec<f64> {
        let bins = fine_bins(self.cases.rows as u64);
        let narrowest = if are_grouped && shares.len() > bins { NARROWEST } else { 1.0 };
        let width = |share: &f64| (share * bins as f64).clamp(narrowest, 1.0);
        let widths = normalised(shares.iter().map(width).collect());
        widths.iter().scan(0.0, |end, width| Some(std::mem::replace(end, *end + width) + 0.5 * width)).collect()
    }

    fn axis(&self, factor: Factor, Resolution { groups, cosines }: Resolution) -> Option<Axis> {
        let (column, feature) = (factor.parent, &self.cases.features[factor.parent]);
        let (all_shares, states) = (&self.cases.shares[column], Some(feature.states).filter(|&states| states > 1)?);
        if !self.follows_order(factor) {
            let level_of = (0..states as u16).collect();
            return Some(Axis { column, level_of, basis: Basis::labels(all_shares), kind: AxisKind::Labels });
        }
        let (values, ordered_levels) =
            (&feature.values, Some(feature.values.len()).filter(|&ordered_levels| ordered_levels > 1)?);
        let shares = normalised(all_shares[..ordered_levels].to_vec());
        let groups = groups.min(ordered_levels).min(if factor.shape.is_monotone() { MOST_STEPS } else { usize::MAX });
        let places = self.places(&shares, groups < ordered_levels);
        let group =
            |level: usize| if groups < ordered_levels { (places[level] * groups as f64) as usize } else { level };
        let mut group_of = vec![0; ordered_levels];
        (1..ordered_levels)
            .for_each(|level| group_of[level] = group_of[level - 1] + u16::from(group(level) > group(level - 1)));
        let groups = usize::from(group_of[ordered_levels - 1]) + 1;
        let smooth = |cosines: usize| Basis::smooth(values, &shares, &places, cosines).grouped(&group_of, &shares);
        let steps = |sign: f64| {
            let mut totals = vec![0.0; groups];
            group_of.iter().zip(&shares).for_each(|(&group, share)| totals[usize::from(group)] += share);
            Basis::steps(&totals, sign)
        };
        let (basis, kind) = match factor.shape {
            Shape::Free => (smooth(cosines), AxisKind::Smooth),
            Shape::Linear => (smooth(0), AxisKind::Smooth),
            Shape::Increasing => (steps(1.0), AxisKind::Monotone),
            Shape::Decreasing => (steps(-1.0), AxisKind::Monotone),
        };
        let mut level_of = group_of;
        level_of.resize(states, groups as u16);
        Some(Axis {
            column,
            level_of,
            basis: if ordered_levels < states { basis.with_idle_level() } else { basis },
            kind,
        })
    }
}
