//! Grows the bags in step, each without one fold, and stops them on the loss of the rows that they left out.

use bnql_base::cancel::checkpoint;
use bnql_base::diagnostic::{Error, Result};
use bnql_base::math::{self, normalised};
use bnql_base::random::stream;
use bnql_base::{limits, parallel};
use bnql_model::data::{Folds, Rows};
use bnql_model::ir::Network;

use super::BoostedFit;
use super::grow::{Bag, Scratch};
use super::policy::{LEAST_GAIN, MOST_SPREAD, MOST_TABLES, MOST_VALUES, OPTIMISM_ROWS, PATIENCE, STRIDE};
use super::sample::Sample;
use crate::logistic::outputs;

pub struct Boosting {
    pub fit: BoostedFit,
    /// The logits of each fold's held-out rows, under the bag that left them out: row by class, with the folds end to
    /// end.
    pub held_out: Vec<f32>,
}

/// The features are the parents of the `network`'s target.
pub fn learn(
    network: &Network,
    target: usize,
    depth: usize,
    rows: &Rows,
    folds: &Folds,
    seed: u64,
) -> Result<Boosting> {
    let (classes, limit) = (network.size(target), limits::LOGISTIC_SITES);
    if classes > 2 && rows.len().saturating_mul(classes) > limit {
        return Err(Error::limit(format!("boosting these rows passes the limit of {limit} rows times classes"))
            .help("group the classes, or use a family such as `naive_bayes()`"));
    }
    let sample = Sample::new(network, target, rows, folds, &mut stream(seed, "order", 0))?;
    let (outputs, base) = (outputs(classes), base_logits(&rows.counts(&[network.variable(target)])?));
    let bag = |fold: usize| Bag::new(&sample, fold, depth, &base, stream(seed, "bag", fold as u64));
    let mut bags: Vec<Bag> = (0..folds.count()).map(bag).collect();
    let held = |bag: &Bag, fold: usize| {
        bag.sums[sample.folds[fold].start * outputs..sample.folds[fold].end * outputs].to_vec()
    };
    let logits = |sums: &[f32], logits: &mut Vec<f64>| {
        logits.clone_from(&base);
        logits[classes - outputs..].iter_mut().zip(sums).for_each(|(logit, &sum)| *logit += f64::from(sum));
    };
    let loss = |sums: &[f32], fold: usize| -> f64 {
        let mut own = Vec::new();
        let of_row = |(sums, row): (&[f32], usize)| {
            logits(sums, &mut own);
            f64::from(sample.masses[row]) * (math::log_sum_exp(&own) - own[usize::from(sample.classes[row])])
        };
        sums.chunks(outputs).zip(sample.folds[fold].clone()).map(of_row).sum()
    };

    let mut best_sums: Vec<Vec<f32>> = bags.iter().zip(0..).map(|(bag, fold)| held(bag, fold)).collect();
    let (mut best, mut least) = (0, best_sums.iter().zip(0..).map(|(sums, fold)| loss(sums, fold)).sum::<f64>());
    let most =
        if sample.axes.is_empty() { 0 } else { MOST_TABLES.min(MOST_VALUES / ((bags.len() * outputs) << depth)) };
    let mut grown = 0;
    while grown < most && grown < best + PATIENCE + best / 4 {
        let grow = |scratch: &mut Scratch, (bag, fold): (&mut Bag, usize)| {
            checkpoint();
            (0..STRIDE).for_each(|_| bag.grow(scratch));
            let sums = held(bag, fold);
            (loss(&sums, fold), sums)
        };
        let (losses, sums): (Vec<f64>, _) = parallel::map_with(bags.iter_mut().zip(0..), grow).into_iter().unzip();
        grown += STRIDE;
        if losses.iter().sum::<f64>() < least * (1.0 - LEAST_GAIN) {
            (best, least, best_sums) = (grown, losses.iter().sum(), sums);
        }
    }

    let (mut held_out, mut own) = (vec![0.0; sample.places.len() * classes], Vec::new());
    for (sums, &place) in best_sums.iter().flat_map(|sums| sums.chunks(outputs)).zip(&sample.places) {
        logits(sums, &mut own);
        held_out[place as usize * classes..].iter_mut().zip(&own).for_each(|(to, &logit)| *to = logit as f32);
    }
    let mut fit = BoostedFit {
        axes: sample.axes.clone(),
        depth,
        bags: bags.len(),
        base: base.clone(),
        cuts: bags.iter().flat_map(|bag| &bag.cuts[..best * depth]).copied().collect(),
        values: bags.iter().flat_map(|bag| &bag.values[..(best * outputs) << depth]).copied().collect(),
        shares: bags.iter().flat_map(|bag| &bag.shares[..best << depth]).copied().collect(),
        spread: 0.0,
    };
    fit.spread = spread(&fit, &sample, rows.effective_size());
    Ok(Boosting { fit, held_out })
}

/// The logarithm of each class's share. Half a row keeps that of an absent class finite.
pub fn base_logits(counts: &[f64]) -> Vec<f64> {
    normalised(counts.iter().map(|count| count + 0.5).collect()).into_iter().map(f64::ln).collect()
}

/// The usual error of a logit, from how much better the bags fit the rows that they saw than the one that each left
/// out.
///
/// That optimism is a row's leverage (Efron 2004), which in a posterior is the logit's variance times its curvature.
/// Unlike the bags' spread, it counts what stopping early has left unlearned.
fn spread(fit: &BoostedFit, sample: &Sample, size: f64) -> f64 {
    let (step, outputs, classes) = (sample.classes.len().div_ceil(OPTIMISM_ROWS), fit.outputs(), fit.base.len());
    let codes: Vec<Vec<u8>> =
        sample.columns.iter().map(|it| it.codes.iter().copied().step_by(step).collect()).collect();
    let rows = (0..sample.classes.len()).step_by(step);
    let sums: Vec<Vec<f32>> = (0..fit.bags).map(|bag| fit.sums_of_bag(bag, &codes, rows.len())).collect();
    let (mut optimism, mut curvature, mut total) = (0.0, f64::MIN_POSITIVE, 0.0);
    for (at, row) in rows.enumerate() {
        let (mass, class) = (f64::from(sample.masses[row]), usize::from(sample.classes[row]));
        for (sums, fold) in sums.iter().zip(&sample.folds) {
            let mut logits = fit.base.clone();
            logits[classes - outputs..]
                .iter_mut()
                .zip(&sums[at * outputs..])
                .for_each(|(it, &sum)| *it += f64::from(sum));
            let loss = math::log_sum_exp(&logits) - logits[class];
            if fold.contains(&row) {
                optimism += mass * loss;
                curvature +=
                    mass * math::softmax(&logits)[classes - outputs..].iter().map(|p| p * (1.0 - p)).sum::<f64>();
            } else {
                optimism -= mass * loss / (fit.bags - 1) as f64;
            }
        }
        total += mass;
    }
    // The bags share their base, whose leverage is that of one weight for each output.
    ((optimism.max(0.0) + total * outputs as f64 / size) / curvature).sqrt().min(MOST_SPREAD)
}
