//! The cells of a table over some variables, and runs of neighbouring states that a table treats alike.

use std::ops::Range;

use bnql_model::data::bins;
use bnql_model::ir::Variable;

#[derive(Debug, Clone, PartialEq)]
pub struct Grid {
    pub sizes: Vec<usize>,
}

impl Grid {
    pub fn new(sizes: impl IntoIterator<Item = usize>) -> Self {
        Self { sizes: sizes.into_iter().collect() }
    }

    pub fn cells(&self) -> usize {
        self.sizes.iter().fold(1, |cells, &size| size.saturating_mul(cells))
    }

    /// The distance from one state of an axis to the next.
    pub fn stride(&self, axis: usize) -> usize {
        self.sizes[axis + 1..].iter().product()
    }

    pub fn state(&self, cell: usize, axis: usize) -> usize {
        cell / self.stride(axis) % self.sizes[axis]
    }

    pub fn states(&self, cell: usize) -> impl Iterator<Item = usize> + '_ {
        (0..self.sizes.len()).map(move |axis| self.state(cell, axis))
    }

    pub fn cell(&self, states: impl IntoIterator<Item = usize>) -> usize {
        self.sizes.iter().zip(states).fold(0, |cell, (size, state)| cell * size + state)
    }

    /// The grid of some of the axes, and where each cell falls in it.
    pub fn project(&self, axes: &[usize]) -> (Self, Vec<usize>) {
        let kept = Self::new(axes.iter().map(|&axis| self.sizes[axis]));
        let places = (0..self.cells()).map(|cell| kept.cell(axes.iter().map(|&axis| self.state(cell, axis)))).collect();
        (kept, places)
    }

    /// Sums a table of counts down to some of its axes.
    pub fn marginal(&self, counts: &[f64], axes: &[usize]) -> Vec<f64> {
        let (kept, places) = self.project(axes);
        let mut sums = vec![0.0; kept.cells()];
        places.into_iter().zip(counts).for_each(|(place, count)| sums[place] += count);
        sums
    }

    /// Along one axis, takes the weighted sum of each line of cells from all of them. A cell holds several values.
    pub fn centre(&self, values: &mut [f64], axis: usize, weights: &[f64]) {
        let run = values.len() / self.cells() * self.stride(axis);
        for lines in values.chunks_mut(run * self.sizes[axis]) {
            for start in 0..run {
                let weighed = lines[start..].iter().step_by(run).zip(weights).filter(|(_, weight)| **weight > 0.0);
                let level: f64 = weighed.map(|(value, weight)| value * weight).sum();
                lines[start..].iter_mut().step_by(run).for_each(|value| *value -= level);
            }
        }
    }
}

// Neighbouring states that a look-up treats alike. An interaction reads a finely binned number only coarsely, and is
// shown and exported at that grain.

/// Stretches of a variable's states, ascending.
#[derive(Debug, Clone, PartialEq)]
pub struct Runs(pub Vec<Range<usize>>);

impl Runs {
    /// Covers `size` states. Among the first `ordered`, a state joins the one before it if `continues` says so.
    pub fn new(size: usize, ordered: usize, continues: impl Fn(usize) -> bool) -> Self {
        let starts: Vec<usize> =
            (0..size).filter(|&state| state == 0 || state >= ordered || !continues(state)).collect();
        Self(starts.iter().zip(starts[1..].iter().chain([&size])).map(|(&start, &end)| start..end).collect())
    }

    /// The run that holds a state.
    pub fn place(&self, state: usize) -> Option<usize> {
        let place = self.0.partition_point(|run| run.end <= state);
        self.0.get(place).filter(|run| run.contains(&state)).map(|_| place)
    }

    /// Adds up a count for each state, run by run.
    pub fn totals(&self, counts: &[f64]) -> Vec<f64> {
        self.0.iter().map(|run| counts[run.clone()].iter().sum()).collect()
    }

    /// The cut points below and above a run of bins.
    pub fn ends(&self, variable: &Variable, place: usize) -> [Option<f64>; 2] {
        let run = &self.0[place];
        let cuts = variable.cuts().filter(|_| run.end <= variable.bins()).unwrap_or_default();
        [run.start, run.end].map(|bin| cuts.get(bin.checked_sub(1)?).copied())
    }

    pub fn label(&self, variable: &Variable, place: usize) -> String {
        match (&variable.states[self.0[place].clone()], self.ends(variable, place)) {
            ([first, .., last], _) if variable.cuts().is_none() => format!("{first} to {last}"),
            ([only], _) => only.clone(),
            (_, ends) => {
                let mut coarse = bins::variable(&variable.name, ends.into_iter().flatten().collect());
                coarse.states.swap_remove(usize::from(ends[0].is_some()))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_named_by_its_ends() {
        let mut binned = bins::variable("x", vec![1.0, 2.0, 3.0, 4.0, 5.0]);
        binned.states.push("not measured".into());
        let runs = Runs::new(7, 6, |state| state % 2 == 1 || state == 6);
        let labels = |variable: &Variable| (0..4).map(|place| runs.label(variable, place)).collect::<Vec<_>>();
        assert_eq!(labels(&binned), ["<2", "[2, 4)", ">=4", "not measured"]);
        let graded = Variable::labelled("x", "abcdefg".chars().map(String::from).collect());
        assert_eq!(labels(&graded), ["a to b", "c to d", "e to f", "g"]);
        assert_eq!([3, 6, 7].map(|state| runs.place(state)), [Some(1), Some(3), None]);
    }
}
