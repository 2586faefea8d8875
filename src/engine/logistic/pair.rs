//! How two features go together, from rows that may have holes.

use bnql_base::math::normalised;

/// The counts of two features' groups, with a last row and column for holes.
pub struct Pair<'a> {
    shares: [&'a [f64]; 2],
    counts: Vec<f64>,
}

impl<'a> Pair<'a> {
    pub fn count(shares: [&'a [f64]; 2], groups: [&[u8]; 2], weights: &[f64], stride: usize) -> Self {
        let width = shares[1].len() + 1;
        let mut counts = vec![0.0; (shares[0].len() + 1) * width];
        for row in (0..weights.len()).step_by(stride) {
            counts[usize::from(groups[0][row]) * width + usize::from(groups[1][row])] += weights[row];
        }
        Self { shares, counts }
    }

    fn at(&self, a: usize, b: usize) -> f64 {
        self.counts[a * (self.shares[1].len() + 1) + b]
    }

    fn cells(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let [rows, columns] = self.shares.map(<[f64]>::len);
        (0..rows).flat_map(move |a| (0..columns).map(move |b| (a, b)))
    }

    /// What linking the two gains in log-likelihood, less Akaike's price.
    pub fn evidence(&self) -> f64 {
        let [mut rows, mut columns] = self.shares.map(|shares| vec![0.0; shares.len()]);
        let n_log_n = |&n: &f64| if n > 0.0 { n * n.ln() } else { 0.0 };
        let mut gain = 0.0;
        for (a, b) in self.cells() {
            (rows[a], columns[b]) = (rows[a] + self.at(a, b), columns[b] + self.at(a, b));
            gain += n_log_n(&self.at(a, b));
        }
        gain += n_log_n(&rows.iter().sum()) - rows.iter().chain(&columns).map(n_log_n).sum::<f64>();
        gain - ((rows.len() - 1) * (columns.len() - 1)) as f64
    }

    /// The second's distribution given the first, shrunk towards its shares by a few rows.
    pub fn conditional(&self) -> Vec<f64> {
        const PRIOR_ROWS: f64 = 2.0;
        let [rows, columns] = self.shares.map(<[f64]>::len);
        let seen: Vec<f64> = self.cells().map(|(a, b)| self.at(a, b) + PRIOR_ROWS * self.shares[1][b]).collect();
        let mut joint = seen.clone();
        for _ in 0..30 {
            let (mut across, mut down) = (vec![0.0; rows], vec![0.0; columns]);
            for ((a, b), cell) in self.cells().zip(&joint) {
                (across[a], down[b]) = (across[a] + cell, down[b] + cell);
            }
            for (((a, b), cell), seen) in self.cells().zip(&mut joint).zip(&seen) {
                *cell = seen + *cell * (self.at(a, columns) / across[a] + self.at(rows, b) / down[b]);
            }
        }
        joint.chunks(columns).flat_map(|row| normalised(row.to_vec())).collect()
    }
}
