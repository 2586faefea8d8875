//! The posterior of a table of cells, and a network's tables as log probabilities with the draws of each cell side by
//! side, so that sums over them vectorise.

use std::sync::OnceLock;

use bnql_base::math::aligned::Aligned;
use bnql_base::random::{self, Stream, log_dirichlet};
use bnql_model::ir::Network;
use ndarray::{Array2, Axis};
use statrs::function::gamma::digamma;

/// What a fit knows about one node's table. Cells are laid out as in [`bnql_model::ir::Cpt`].
#[derive(Debug, Clone, PartialEq)]
pub enum TablePosterior {
    /// One probability for each cell: a known table or a point estimate. A logistic table has no cells.
    Fixed(Vec<f64>),
    /// Independent Dirichlet rows with these parameters.
    Dirichlet(Vec<f64>),
    /// Log probabilities, one row for each draw. Row `i` of every node is the same draw; chains lie end to end.
    Draws(Array2<f64>),
}

impl TablePosterior {
    /// The mean of each cell of a table whose rows have `size` cells.
    pub fn mean(&self, size: usize) -> Vec<f64> {
        let mut table = match self {
            Self::Fixed(table) => return table.clone(),

            Self::Dirichlet(counts) => counts.clone(),
            Self::Draws(draws) => draws.fold_axis(Axis(0), 0.0, |total, log| total + log.exp()).to_vec(),
        };
        for row in table.chunks_mut(size) {
            let total: f64 = row.iter().sum();
            row.iter_mut().for_each(|cell| *cell /= total);
        }
        table
    }

    /// The posterior mean of the logarithm of each cell of a table whose rows have `size` cells.
    pub fn mean_logs(&self, size: usize) -> Vec<f64> {
        match self {
            Self::Fixed(table) => table.iter().map(|cell| cell.ln()).collect(),
            Self::Draws(draws) => (draws.sum_axis(Axis(0)) / draws.nrows() as f64).to_vec(),
            Self::Dirichlet(counts) => {
                let mean_log = |count: f64| if count > 0.0 { digamma(count) } else { f64::NEG_INFINITY };
                let row = |row: &[f64]| {
                    let whole = mean_log(row.iter().sum());
                    row.iter().map(|&count| mean_log(count) - whole).collect::<Vec<_>>()
                };
                counts.chunks(size).flat_map(row).collect()
            }
        }
    }

    /// Writes the log probabilities of draw `index` of a learned table whose rows have `size` cells. A fixed table has
    /// no draws, and leaves `logs` as they are.
    pub fn draw(&self, index: usize, size: usize, rng: &mut Stream, logs: &mut [f64]) {
        match self {
            Self::Draws(draws) => logs.iter_mut().zip(draws.row(index)).for_each(|(out, &log)| *out = log),
            Self::Dirichlet(alphas) => {
                logs.chunks_mut(size)
                    .zip(alphas.chunks(size))
                    .for_each(|(row, alphas)| log_dirichlet(rng, alphas, row));
            }
            Self::Fixed(_) => {}
        }
    }
}

/// The number of draws, if any of the tables was sampled.
pub fn draw_count(tables: &[TablePosterior]) -> Option<usize> {
    tables.iter().find_map(|table| match table {
        TablePosterior::Draws(draws) => Some(draws.nrows()),
        TablePosterior::Fixed(_) | TablePosterior::Dirichlet(_) => None,
    })
}

/// How beliefs become numbers.
#[derive(Debug, Clone, Copy)]
pub enum Reading {
    /// Every table at its mean, with estimates of zero raised to `floor`.
    Means { floor: f64 },
    /// Sampled tables by their draws, and Dirichlet ones at their means. That is exact for an average of products,
    /// since a Dirichlet row is independent of all else.
    Sampled,
    /// Sampled tables by their draws, and Dirichlet ones drawn from this seed.
    Drawn { seed: u64 },
}

enum Table {
    /// The same in every lane.
    Shared(Vec<f64>),
    /// Each row of the table, state by lane. A row is made when first read, as a query may need only a few.
    Varying(Vec<OnceLock<Aligned>>),
}

/// One set of tables in each *lane*. Any run of lanes is a fair sample of the posterior.
pub struct Tables<'a> {
    network: &'a Network,
    beliefs: &'a [TablePosterior],
    reading: Reading,
    lanes: usize,
    tables: Vec<OnceLock<Table>>,
}

impl<'a> Tables<'a> {
    pub fn new(network: &'a Network, beliefs: &'a [TablePosterior], reading: Reading, most_lanes: usize) -> Self {
        let has_dirichlet = beliefs.iter().any(|belief| matches!(belief, TablePosterior::Dirichlet(_)));
        let lanes = match (reading, draw_count(beliefs)) {
            (Reading::Sampled | Reading::Drawn { .. }, Some(draws)) => draws.min(most_lanes),
            (Reading::Drawn { .. }, None) if has_dirichlet => most_lanes,
            _ => 1,
        };
        Self { network, beliefs, reading, lanes, tables: beliefs.iter().map(|_| OnceLock::new()).collect() }
    }

    pub fn means(network: &'a Network, beliefs: &'a [TablePosterior]) -> Self {
        Self::new(network, beliefs, Reading::Means { floor: 0.0 }, 1)
    }

    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// A cell's log probability in each lane, or just one value if it is the same in all.
    #[inline]
    pub fn cell(&self, node: usize, cell: usize) -> &[f64] {
        match self.tables[node].get_or_init(|| self.table(node)) {
            Table::Shared(table) => &table[cell..=cell],
            Table::Varying(rows) => {
                let size = self.network.size(node);
                let row = rows[cell / size].get_or_init(|| self.row(node, cell / size));
                &row[cell % size * self.lanes..][..self.lanes]
            }
        }
    }

    fn table(&self, node: usize) -> Table {
        let belief = &self.beliefs[node];
        let floor = match (belief, self.reading) {
            (TablePosterior::Draws(_), Reading::Sampled)
            | (TablePosterior::Draws(_) | TablePosterior::Dirichlet(_), Reading::Drawn { .. }) => {
                return Table::Varying((0..self.network.rows(node)).map(|_| OnceLock::new()).collect());
            }
            (_, Reading::Means { floor }) => floor,
            _ => 0.0,
        };
        let means = belief.mean(self.network.size(node));
        let zeros = self.network.fixed_zeros(node);
        let stays = |cell: usize| means[cell] > 0.0 || zeros.is_some_and(|zeros| zeros[cell] == 0.0);
        Table::Shared((0..means.len()).map(|cell| if stays(cell) { means[cell] } else { floor }.ln()).collect())
    }

    fn row(&self, node: usize, row: usize) -> Aligned {
        let size = self.network.size(node);
        let cells = row * size..(row + 1) * size;
        let mut aligned = Aligned::zeros(size * self.lanes);
        let values = &mut *aligned;
        match (&self.beliefs[node], self.reading) {
            (TablePosterior::Draws(draws), _) => {
                let step = scattering_step(draws.nrows());
                for (lane, (state, cell)) in
                    (0..self.lanes).flat_map(|l| cells.clone().enumerate().map(move |c| (l, c)))
                {
                    values[state * self.lanes + lane] = draws[[lane * step % draws.nrows(), cell]];
                }
            }
            (TablePosterior::Dirichlet(counts), Reading::Drawn { seed }) => {
                let first_cell = self.network.cells(node).start + cells.start;
                let mut rng = random::stream(seed, "table row", first_cell as u64);
                let mut draw = vec![0.0; size];
                for lane in 0..self.lanes {
                    random::log_dirichlet(&mut rng, &counts[cells.clone()], &mut draw);
                    draw.iter().enumerate().for_each(|(state, &value)| values[state * self.lanes + lane] = value);
                }
            }
            _ => unreachable!("only drawn tables vary between lanes"),
        }
        aligned
    }
}

/// A step that visits each of `count` draws once, with every run of visits spread evenly over the chains: the first
/// number coprime to `count` from its golden section up.
fn scattering_step(count: usize) -> usize {
    let coprime = |&step: &usize| {
        let (mut a, mut b) = (count, step);
        while b > 0 {
            (a, b) = (b, a % b);
        }
        a == 1
    };
    ((count as f64 * 0.618_034) as usize..count).find(coprime).unwrap_or(1)
}
