//! One thread's way through a run of rows: the members' forecasts, their mixture, and a memory of recent rows.

use std::ops::Range;

use bnql_base::cancel::checkpoint;
use bnql_base::diagnostic::Result;
use bnql_base::math::quantile::Quantiles;
use rustc_hash::FxHashMap;

use super::network::{MemberState, NetworkPredictor};
use super::omission::OmissionScratch;
use super::{Caveats, Failure, Predictor, Spread};

/// The memory of recent rows is emptied when it reaches this size.
const MEMORY_BYTES: usize = 8 << 20;
/// A full memory that served fewer rows than this share of its size did not pay for itself, and rests for as many rows
/// as would fill it this many times.
const LEAST_RECALLED: f64 = 0.1;
const REST: usize = 20;
/// A member with a smaller share of a row does not raise caveats about it.
const NEGLIGIBLE_SHARE: f64 = 1e-6;

/// Where the forecasts for some rows go, row by class.
pub(super) struct Destination<'a> {
    pub means: &'a mut [f64],
    /// Empty without intervals.
    pub spreads: &'a mut [Spread],
    pub caveats: &'a mut [Caveats],
}

/// One row's means, spreads and caveats.
type Remembered = (Box<[f64]>, Box<[Spread]>, Caveats);

#[derive(Default)]
pub struct Worker {
    states: Vec<MemberState>,
    omissions: Vec<OmissionScratch>,
    shares: Vec<f64>,
    stack: Vec<f64>,
    /// The mixture's draws, class by draw.
    pooled: Vec<f64>,
    quantiles: Quantiles,
    key: Vec<u16>,
    memory: FxHashMap<Box<[u16]>, Remembered>,
    /// The rows found there since it was last emptied.
    recalled: usize,
    /// Rows still to pass before it is tried again.
    resting: usize,
}

impl Worker {
    pub(super) fn run(
        &mut self,
        predictor: &Predictor,
        columns: &[Vec<u16>],
        rows: Range<usize>,
        out: Destination,
    ) -> Result<(), Failure> {
        checkpoint();
        let classes = predictor.query.size();
        self.prepare(predictor, columns, rows.clone(), !out.spreads.is_empty());
        for (index, row) in rows.enumerate() {
            let cells = index * classes..(index + 1) * classes;
            let spreads = out.spreads.get_mut(cells.clone()).unwrap_or_default();
            let one = Destination { means: &mut out.means[cells], spreads, caveats: &mut out.caveats[index..=index] };
            let members = predictor.members.iter().zip(&mut self.states);
            let mut fast = members.map(|(member, state)| member.forecast_fast(columns, (row, index), false, state));
            if one.spreads.is_empty() && fast.all(|served| served) {
                self.mix(predictor, one.means);
            } else {
                self.recall_or_forecast(predictor, columns, (row, index), one)?;
            }
        }
        Ok(())
    }

    /// The draws of one row of the prepared run, class by draw; none if it is impossible.
    pub fn draws(
        &mut self,
        predictor: &Predictor,
        columns: &[Vec<u16>],
        (row, row_in_run): (usize, usize),
    ) -> Result<Option<&[f64]>> {
        self.forecast_members(predictor, columns, (row, row_in_run), true)?;
        if !self.mix(predictor, &mut vec![0.0; predictor.query.size()]) {
            return Ok(None);
        }
        self.pool(predictor, columns, row)?;
        Ok(Some(&self.pooled))
    }

    /// Sets `out` to the probabilities of a row of the prepared run without each feature in turn, and then to its own.
    /// False if the fast path cannot serve.
    pub fn leave_each_out(
        &mut self,
        predictor: &Predictor,
        columns: &[Vec<u16>],
        (row, row_in_run): (usize, usize),
        out: &mut Vec<f64>,
    ) -> bool {
        let (classes, features) = (predictor.query.size(), predictor.features.len());
        let omissions =
            predictor.omissions.get_or_init(|| predictor.members.iter().map(NetworkPredictor::omission).collect());
        let Some(omissions) = omissions else { return false };
        self.omissions.resize_with(omissions.len(), OmissionScratch::default);
        for (index, (member, state)) in predictor.members.iter().zip(&mut self.states).enumerate() {
            if !(member.forecast_fast(columns, (row, row_in_run), false, state)
                && member.leave_each_out(&omissions[index], (columns, row), state, &mut self.omissions[index]))
            {
                return false;
            }
        }
        out.clear();
        out.resize((features + 1) * classes, 0.0);
        self.mix(predictor, &mut out[features * classes..]);
        for (feature, means) in predictor.features.iter().zip(out.chunks_exact_mut(classes)) {
            let members = predictor.members.iter().zip(&self.omissions);
            for ((member, omission), MemberState { forecast, .. }) in members.zip(&mut self.states) {
                // A member reads at most one of a feature's columns, and any other holds its forecast of the whole row.
                let is_own = |column: &&usize| feature.len() == 1 || member.columns.contains(&Some(**column));
                let column = feature.iter().find(is_own).unwrap_or(&feature[0]);
                let without = &omission.forecasts[column * (forecast.means.len() + 1)..];
                forecast.means.iter_mut().zip(without).for_each(|(mean, &other)| *mean = other);
                forecast.log_evidence = without[forecast.means.len()];
            }
            self.mix(predictor, means);
        }
        true
    }

    pub fn prepare(&mut self, predictor: &Predictor, columns: &[Vec<u16>], rows: Range<usize>, draws_next: bool) {
        self.states.resize_with(predictor.members.len(), MemberState::default);
        self.shares.resize(predictor.members.len(), 1.0);
        for (member, state) in predictor.members.iter().zip(&mut self.states) {
            member.prepare(columns, rows.clone(), draws_next, state);
        }
    }

    fn forecast_members(
        &mut self,
        predictor: &Predictor,
        columns: &[Vec<u16>],
        (row, row_in_run): (usize, usize),
        draws_next: bool,
    ) -> Result<()> {
        for (member, state) in predictor.members.iter().zip(&mut self.states) {
            if !member.forecast_fast(columns, (row, row_in_run), draws_next, state) {
                member.forecast_any(columns, row, draws_next, state)?;
            }
        }
        Ok(())
    }

    fn recall_or_forecast(
        &mut self,
        predictor: &Predictor,
        columns: &[Vec<u16>],
        (row, row_in_run): (usize, usize),
        mut out: Destination,
    ) -> Result<(), Failure> {
        if self.resting > 0 {
            self.resting -= 1;
            return self.forecast(predictor, columns, (row, row_in_run), &mut out);
        }
        self.key.clear();
        self.key.extend(predictor.read_columns.iter().map(|&column| columns[column][row]));
        self.key.push(u16::from(out.spreads.is_empty()));
        if let Some((means, spreads, caveats)) = self.memory.get(&self.key[..]) {
            out.means.copy_from_slice(means);
            out.spreads.copy_from_slice(spreads);
            out.caveats[0] = *caveats;
            self.recalled += 1;
            return Ok(());
        }
        self.forecast(predictor, columns, (row, row_in_run), &mut out)?;
        let entry_bytes = 128 + size_of_val(&self.key[..]) + size_of_val(out.means) + size_of_val(out.spreads);
        if self.memory.len() * entry_bytes > MEMORY_BYTES {
            if (std::mem::take(&mut self.recalled) as f64) < LEAST_RECALLED * self.memory.len() as f64 {
                self.resting = REST * self.memory.len();
            }
            self.memory.clear();
        }
        self.memory.insert(self.key[..].into(), ((*out.means).into(), (*out.spreads).into(), out.caveats[0]));
        Ok(())
    }

    fn forecast(
        &mut self,
        predictor: &Predictor,
        columns: &[Vec<u16>],
        (row, row_in_run): (usize, usize),
        out: &mut Destination,
    ) -> Result<(), Failure> {
        let too_large = |error| Failure::TooLarge { row, error };
        self.forecast_members(predictor, columns, (row, row_in_run), !out.spreads.is_empty()).map_err(too_large)?;
        if !self.mix(predictor, out.means) {
            return Err(Failure::Impossible { row });
        }
        out.caveats[0] = self.caveats();
        if let Some(mass) = predictor.detail.interval.filter(|_| !out.spreads.is_empty()) {
            self.pool(predictor, columns, row).map_err(too_large)?;
            predictor.shift.inspect(|shift| shift.apply(&mut self.pooled, out.means.len()));
            self.summarise(mass, out.means, out.spreads);
        }
        Ok(())
    }

    /// Adds the members' forecasts to `means`, which starts at zero. False if the row is impossible for them all.
    #[inline]
    fn mix(&mut self, predictor: &Predictor, means: &mut [f64]) -> bool {
        let states = &self.states;
        let log_evidence = match &states[..] {
            [only] => only.forecast.log_evidence,
            _ => {
                predictor.blend.weigh(&|member| states[member].forecast.log_evidence, &mut self.shares, &mut self.stack)
            }
        };
        for ((member, state), share) in predictor.members.iter().zip(states).zip(&self.shares) {
            for (&class, mean) in member.classes.iter().zip(&state.forecast.means) {
                means[class] = (means[class] + share * mean).min(1.0);
            }
        }
        predictor.shift.inspect(|shift| shift.apply(means, predictor.query.size()));
        log_evidence > f64::NEG_INFINITY
    }

    fn caveats(&self) -> Caveats {
        let heard = || self.states.iter().zip(&self.shares).filter(|(_, share)| **share > NEGLIGIBLE_SHARE);
        Caveats {
            all_zero: heard().any(|(state, _)| state.forecast.caveats.all_zero),
            sampled: heard().any(|(state, _)| state.forecast.caveats.sampled),
        }
    }

    /// Pools draws from the members in proportion to their shares, so that a mixture costs about what one member does.
    fn pool(&mut self, predictor: &Predictor, columns: &[Vec<u16>], row: usize) -> Result<()> {
        let total = predictor.detail.draws;
        if let ([member], [state]) = (&predictor.members[..], &mut self.states[..]) {
            member.draw(columns, row, total, state)?;
            std::mem::swap(&mut self.pooled, &mut state.forecast.draws);
            return Ok(());
        }
        self.pooled.clear();
        self.pooled.resize(predictor.query.size() * total, 0.0);
        let (mut reached, mut start) = (0.0, 0);
        for ((member, state), share) in predictor.members.iter().zip(&mut self.states).zip(&self.shares) {
            reached += share;
            let end = ((reached * total as f64).round() as usize).min(total);
            if end > start {
                member.draw(columns, row, end - start, state)?;
                let draws = state.forecast.draws.chunks(state.forecast.draws.len() / member.classes.len());
                for (&class, draws) in member.classes.iter().zip(draws) {
                    for slots in self.pooled[class * total..][start..end].chunks_mut(draws.len()) {
                        slots.copy_from_slice(&draws[..slots.len()]);
                    }
                }
            }
            start = end;
        }
        Ok(())
    }

    fn summarise(&mut self, mass: f64, means: &[f64], spreads: &mut [Spread]) {
        let count = self.pooled.len() / means.len();
        if self.pooled.chunks(count).all(|draws| draws.iter().all(|&draw| draw == draws[0])) {
            spreads.iter_mut().zip(means).for_each(|(spread, &mean)| *spread = Spread::certain(mean));
        } else if let [first, second] = means {
            // The rarer class's draws have the more significant digits, and the other's mirror them.
            let rarer = usize::from(second < first);
            spreads[rarer] = Spread::of(&self.pooled[rarer * count..][..count], mass, &mut self.quantiles);
            spreads[1 - rarer] = spreads[rarer].complement();
        } else {
            let classes = spreads.iter_mut().zip(self.pooled.chunks(count));
            classes.for_each(|(spread, draws)| *spread = Spread::of(draws, mass, &mut self.quantiles));
        }
    }
}
