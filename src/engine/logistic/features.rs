//! What is known of the features without the target: their shares, and a tree that fills in holes.
//!
//! The tree is Chow and Liu's (1968), over groups of states. Each pair's table is fitted by EM, so that cells missing at
//! random do not bias it.

use bnql_base::cancel::checkpoint;
use bnql_base::math::normalised;
use bnql_base::random::Stream;
use bnql_model::data::MISSING;
use rand::seq::SliceRandom;

use super::pair::Pair;

/// Ordered states are merged into this many groups, and all but this many labels into one.
const ORDERED_GROUPS: usize = 10;
const LABEL_GROUPS: usize = 24;
/// The cells that are counted to choose the tree. A large table gives a regular sample of its rows.
const TREE_WORK: usize = 20_000_000;
/// A feature is compared with at most this many others, so that very wide tables do not cost their square.
const NEAREST: usize = 300;

/// A parent of the target.
#[derive(Debug, Clone, PartialEq)]
pub struct Feature {
    pub states: usize,
    /// The states that have an order, in that order, each with the number that it stands for. Labels have none, and a
    /// binned variable may have labels beside its bins.
    pub ladder: Vec<(usize, f64)>,
}

impl Feature {
    /// Whether it has enough ordered states for a curve.
    pub fn is_smooth(&self) -> bool {
        self.ladder.len() > 2
    }
}

/// One feature's place in the tree.
#[derive(Debug, Clone, PartialEq)]
pub struct Branch {
    /// Each state's share of the training rows that have one. Those that no row has keep a trace.
    pub shares: Vec<f64>,
    pub group_of: Vec<u16>,
    pub parent: Option<usize>,
    /// The probability of each group, for each group of the parent.
    pub given: Vec<f64>,
}

/// A model of the features alone.
#[derive(Debug, Clone, PartialEq)]
pub struct FeatureTree {
    pub branches: Vec<Branch>,
    /// Parents first.
    pub order: Vec<usize>,
}

impl Branch {
    pub fn groups(&self) -> usize {
        self.group_of.iter().max().map_or(0, |&last| usize::from(last) + 1)
    }

    fn alone(feature: &Feature, shares: &[f64]) -> Self {
        let states = feature.states;
        let (rungs, groups) = (feature.ladder.len(), feature.ladder.len().min(ORDERED_GROUPS));
        let mut group_of = vec![u16::MAX; states];
        for (rung, &(state, _)) in feature.ladder.iter().enumerate() {
            group_of[state] = (rung * groups / rungs) as u16;
        }
        let mut labels: Vec<usize> = (0..states).filter(|&state| group_of[state] == u16::MAX).collect();
        labels.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
        for (rank, state) in labels.into_iter().enumerate() {
            group_of[state] = (groups + rank.min(LABEL_GROUPS)) as u16;
        }
        let shares: Vec<f64> = normalised(shares.iter().map(|share| share + 1e-12).collect());
        let mut branch = Self { shares, group_of, parent: None, given: Vec::new() };
        branch.given = branch.group_shares();
        branch
    }

    pub fn group_shares(&self) -> Vec<f64> {
        let mut totals = vec![0.0; self.groups()];
        self.group_of.iter().zip(&self.shares).for_each(|(&group, share)| totals[usize::from(group)] += share);
        totals
    }
}

impl FeatureTree {
    pub fn learn(features: &[Feature], shares: &[Vec<f64>], columns: &[Vec<u16>], counts: &[f64]) -> Self {
        let size = features.len();
        let mut branches: Vec<Branch> =
            features.iter().zip(shares).map(|(f, shares)| Branch::alone(f, shares)).collect();
        let group_shares: Vec<Vec<f64>> = branches.iter().map(Branch::group_shares).collect();
        let grouped = |feature: usize| -> Vec<u8> {
            let (group_of, hole) = (&branches[feature].group_of, group_shares[feature].len() as u8);
            columns[feature].iter().map(|&state| group_of.get(usize::from(state)).map_or(hole, |&g| g as u8)).collect()
        };
        let groups: Vec<Vec<u8>> = (0..size).map(grouped).collect();
        let stride = (counts.len() * size * size / 2 / TREE_WORK + 1).min(counts.len() / 200 + 1);
        let pair = |a: usize, b: usize, stride: usize| {
            Pair::count([&group_shares[a], &group_shares[b]], [&groups[a], &groups[b]], counts, stride)
        };
        // Prim's algorithm. A feature that is worth linking to none starts a tree of its own.
        let (mut order, mut waiting) =
            (Vec::new(), (0..size).map(|feature| (feature, 0.0)).collect::<Vec<(usize, f64)>>());
        while let Some(best) = (0..waiting.len()).rev().max_by(|&a, &b| waiting[a].1.total_cmp(&waiting[b].1)) {
            let (joined, _) = waiting.remove(best);
            checkpoint();
            order.push(joined);
            for (other, strongest) in waiting.iter_mut().take(NEAREST) {
                let strength = pair(joined, *other, stride).evidence();
                if strength > *strongest {
                    (*strongest, branches[*other].parent) = (strength, Some(joined));
                }
            }
        }
        for (feature, branch) in branches.iter_mut().enumerate() {
            if let Some(parent) = branch.parent {
                branch.given = pair(parent, feature, 1).conditional();
            }
        }
        Self { branches, order }
    }

    /// Ways to fill the holes of `row`, with their probabilities: all of them if there are at most `most`, or else that
    /// many from a Latin hypercube. Returns whether they were a sample.
    pub fn complete(&self, row: &[u16], most: usize, rng: &mut Stream, mut found: impl FnMut(&[u16], f64)) -> bool {
        let holes: Vec<usize> = self.order.iter().copied().filter(|&feature| row[feature] == MISSING).collect();
        let below = self.evidence_below(row);
        let group = |feature: usize, state: u16| usize::from(self.branches[feature].group_of[usize::from(state)]);
        // The distribution of a hole's state for each group of its parent, made when it is first needed.
        let mut known: Vec<Vec<Vec<f64>>> = vec![Vec::new(); holes.len()];
        let mut chances = |hole: usize, filled: &[u16], read: &mut dyn FnMut(&[f64])| {
            let (feature, branch) = (holes[hole], &self.branches[holes[hole]]);
            let above = branch.parent.map_or(0, |parent| group(parent, filled[parent]));
            if known[hole].len() <= above {
                known[hole].resize(above + 1, Vec::new());
            }
            if known[hole][above].is_empty() {
                let totals = branch.group_shares();
                let given = &branch.given[above * totals.len()..];
                let chance = |(share, &g): (&f64, &u16)| {
                    share / totals[usize::from(g)] * given[usize::from(g)] * below[feature][usize::from(g)]
                };
                known[hole][above] = normalised(branch.shares.iter().zip(&branch.group_of).map(chance).collect());
            }
            read(&known[hole][above]);
        };
        let mut filled = row.to_vec();
        let states = |feature: usize| self.branches[feature].shares.len();
        let ways = holes.iter().try_fold(1usize, |ways, &feature| ways.checked_mul(states(feature)));
        if let Some(ways) = ways.filter(|&ways| ways <= most) {
            for mut way in 0..ways {
                let mut probability = 1.0;
                for (hole, &feature) in holes.iter().enumerate() {
                    let state = way % states(feature);
                    chances(hole, &filled, &mut |chances| probability *= chances[state]);
                    (filled[feature], way) = (state as u16, way / states(feature));
                }
                found(&filled, probability);
            }
            return false;
        }
        let shuffled = |_| {
            let mut strata: Vec<usize> = (0..most).collect();
            strata.shuffle(rng);
            strata
        };
        let strata: Vec<Vec<usize>> = holes.iter().map(shuffled).collect();
        for way in 0..most {
            for (hole, (&feature, strata)) in holes.iter().zip(&strata).enumerate() {
                let (mut left, mut state) = ((strata[way] as f64 + 0.5) / most as f64, 0);
                chances(hole, &filled, &mut |chances| {
                    while state + 1 < chances.len() && left >= chances[state] {
                        (left, state) = (left - chances[state], state + 1);
                    }
                });
                filled[feature] = state as u16;
            }
            found(&filled, 1.0 / most as f64);
        }
        true
    }

    /// For each hole, the likelihood of what is seen below it in the tree, for each of its groups.
    fn evidence_below(&self, row: &[u16]) -> Vec<Vec<f64>> {
        let start = |(branch, &state): (&Branch, &u16)| vec![1.0; if state == MISSING { branch.groups() } else { 0 }];
        let mut below: Vec<Vec<f64>> = self.branches.iter().zip(row).map(start).collect();
        for &feature in self.order.iter().rev() {
            let branch = &self.branches[feature];
            let Some(parent) = branch.parent.filter(|&parent| row[parent] == MISSING) else { continue };
            let mut product = std::mem::take(&mut below[parent]);
            let groups = branch.given.len() / product.len();
            for (product, given) in product.iter_mut().zip(branch.given.chunks_exact(groups)) {
                *product *= match branch.group_of.get(usize::from(row[feature])) {
                    Some(&group) => given[usize::from(group)],
                    None => given.iter().zip(&below[feature]).map(|(given, below)| given * below).sum(),
                };
            }
            below[parent] = normalised(product);
        }
        below
    }
}
