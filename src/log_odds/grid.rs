//! The cells of a table over some variables, with the last changing fastest.

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Grid {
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
