//! Graphs and missing cells, drawn in turn (Tanner and Wong 1987).
//!
//! With missing cells a joint score is no sum over families, but that of the filled table is. So a chain draws each
//! missing cell given the graph and all the other cells, with the tables integrated out, and then moves the graph.

use bnql_base::cancel::checkpoint;
use bnql_base::diagnostic::Result;
use bnql_base::math::sort::Order;
use bnql_base::random::{Stream, index_at};
use bnql_model::data::{MISSING, Rows};
use bnql_model::ir::{Cpt, Network};
use rand::RngExt;
use rustc_hash::FxHashMap;

use super::families::{Set, listed, members};
use super::rules::ParentSets;
use super::screen::Screener;
use super::space::Space;

/// The rows, with a state in every cell.
#[derive(Clone)]
pub(super) struct Filled {
    sizes: Vec<usize>,
    columns: Vec<Vec<u16>>,
    masses: Vec<f64>,
    /// For each node, the rows in which it was missing.
    missing: Vec<Vec<usize>>,
}

/// One node's prior and counts together, and the cell that each row is in.
struct Tally {
    cells: Vec<f64>,
    totals: Vec<f64>,
    of_row: Vec<u32>,
    /// A known table takes no counts.
    learns: bool,
}

impl Filled {
    /// Each missing cell starts as a draw from its column. The copies of a counted row are filled apart.
    pub fn new(network: &Network, rows: &Rows, rng: &mut Stream) -> Result<Self> {
        let variables = || network.nodes().iter().map(|node| &node.variable);
        let stored: Vec<Vec<u16>> = variables().map(|variable| rows.states(variable)).collect::<Result<_>>()?;
        let mut order: Vec<(usize, (usize, u64))> = rows.entries().enumerate().collect();
        // Nothing may depend on the order of the table.
        let cells = |at: usize| stored.iter().map(move |column| column[at]);
        order.order_by(|a, b| cells(a.0).cmp(cells(b.0)).then(rows.mass(a.1.0, 1).total_cmp(&rows.mass(b.1.0, 1))));
        let (mut sources, mut masses) = (Vec::new(), Vec::new());
        for same in order.chunk_by(|a, b| cells(a.0).eq(cells(b.0))) {
            let own = same.iter().map(|it| it.1);
            match cells(same[0].0).any(|cell| cell == MISSING) {
                true => {
                    masses.extend(own.flat_map(|(row, count)| std::iter::repeat_n(rows.mass(row, 1), count as usize)))
                }
                false => masses.push(own.map(|(row, count)| rows.mass(row, count)).sum()),
            }
            sources.resize(masses.len(), same[0].0);
        }
        let (mut columns, mut missing) = (Vec::new(), Vec::new());
        for (variable, stored) in variables().zip(&stored) {
            let mut column: Vec<u16> = sources.iter().map(|&at| stored[at]).collect();
            let (own, counts): (Vec<usize>, _) =
                ((0..column.len()).filter(|&row| column[row] == MISSING).collect(), rows.counts(&[variable])?);
            own.iter().for_each(|&row| column[row] = index_at(rng.random(), counts.iter().map(|it| it + 1.0)) as u16);
            columns.push(column);
            missing.push(own);
        }
        Ok(Self { sizes: variables().map(|variable| variable.size()).collect(), columns, masses, missing })
    }

    /// The table of a family's counts, in which the child changes fastest.
    pub fn counts(&self, child: usize, parents: &[usize]) -> Vec<f64> {
        let mut counts = vec![0.0; parents.iter().fold(self.sizes[child], |cells, &it| cells * self.sizes[it])];
        self.cells(child, parents).iter().zip(&self.masses).for_each(|(&cell, mass)| counts[cell as usize] += mass);
        counts
    }

    fn cells(&self, child: usize, parents: &[usize]) -> Vec<u32> {
        let mut cells = vec![0u32; self.masses.len()];
        for &member in parents.iter().chain([&child]) {
            let size = self.sizes[member] as u32;
            cells
                .iter_mut()
                .zip(&self.columns[member])
                .for_each(|(cell, &state)| *cell = *cell * size + u32::from(state));
        }
        cells
    }

    fn tally(&self, start: &Network, child: usize, parents: &[usize]) -> Tally {
        let size = self.sizes[child];
        let count = parents.iter().fold(size, |cells, &it| cells * self.sizes[it]);
        let (mut cells, learns) = match &start.nodes()[child].cpt {
            &Cpt::Dirichlet(alpha) => (vec![alpha; count], true),
            &Cpt::Bdeu(total) => (vec![total / count as f64; count], true),
            Cpt::Expert(prior) => (prior.clone(), true),
            Cpt::Known(cells) => (cells.clone(), false),
            Cpt::Logistic(_) => (vec![1.0; count], false),
        };
        let of_row = self.cells(child, parents);
        of_row.iter().zip(&self.masses).filter(|_| learns).for_each(|(&cell, mass)| cells[cell as usize] += mass);
        Tally { totals: cells.chunks(size).map(|row| row.iter().sum()).collect(), cells, of_row, learns }
    }

    /// Draws every missing cell afresh.
    fn redraw(&mut self, start: &Network, graph: &ParentSets, rng: &mut Stream) {
        let mut tallies: Vec<Tally> = graph.iter().enumerate().map(|(node, it)| self.tally(start, node, it)).collect();
        let mut chances = Vec::new();
        for node in 0..graph.len() {
            // The families that hold this node, each with the distance between its states there.
            let stride = |child: usize| {
                let members = graph[child].iter().chain([&child]).rev();
                let later: Vec<usize> = members.take_while(|&&it| it != node).map(|&it| self.sizes[it]).collect();
                (later.len() <= graph[child].len()).then(|| (child, later.iter().product::<usize>()))
            };
            let families: Vec<(usize, usize)> = (0..graph.len()).filter_map(stride).collect();
            for &row in &self.missing[node] {
                let (old, mass) = (usize::from(self.columns[node][row]), self.masses[row]);
                chances.clear();
                chances.resize(self.sizes[node], 1.0);
                for &(child, stride) in &families {
                    let (tally, size) = (&mut tallies[child], self.sizes[child]);
                    tally.add(row, size, -mass);
                    let first = tally.of_row[row] as usize - old * stride;
                    let (mut top, step) = (f64::MIN_POSITIVE, stride / size);
                    for (state, chance) in chances.iter_mut().enumerate() {
                        *chance *=
                            tally.cells[first + state * stride].max(0.0) / tally.totals[first / size + state * step];
                        top = top.max(*chance);
                    }
                    chances.iter_mut().for_each(|chance| *chance /= top);
                }
                let is_possible = chances.iter().any(|&chance| chance > 0.0);
                let new = if is_possible { index_at(rng.random(), chances.iter().copied()) } else { old };
                self.columns[node][row] = new as u16;
                for &(child, stride) in &families {
                    let tally = &mut tallies[child];
                    tally.of_row[row] = (tally.of_row[row] as usize + new * stride - old * stride) as u32;
                    tally.add(row, self.sizes[child], mass);
                }
            }
        }
    }
}

impl Tally {
    fn add(&mut self, row: usize, size: usize, mass: f64) {
        if self.learns {
            self.cells[self.of_row[row] as usize] += mass;
            self.totals[self.of_row[row] as usize / size] += mass;
        }
    }
}

pub(super) struct Augmented {
    pub graph: Vec<Set>,
    pub filled: Filled,
    rng: Stream,
}

impl Augmented {
    pub fn new(space: &Space, rows: &Rows, graph: &[Set], mut rng: Stream) -> Result<Self> {
        let (start, parents) = (space.rules.start, listed(space.rules, graph));
        let mut filled = Filled::new(start, rows, &mut rng)?;
        // Cells drawn from their columns alone would hide the graph's weaker arcs.
        (0..3).for_each(|_| filled.redraw(start, &parents, &mut rng));
        Ok(Self { graph: graph.to_vec(), filled, rng })
    }

    /// The work of one sweep, which is known before any row is copied.
    pub fn sweep_work(network: &Network, rows: &Rows) -> f64 {
        let missing = || network.nodes().iter().map(|node| (rows.missing(&node.variable) as f64, node.variable.size()));
        let length = (rows.len() as f64 + missing().map(|it| it.0).sum::<f64>()).min(rows.total() as f64);
        let families = 0.3 * steps(network.nodes().len()) as f64 + network.nodes().len() as f64;
        missing().map(|(cells, size)| 25.0 * cells * (size + 5) as f64).sum::<f64>() + families * (2e3 + 2.5 * length)
    }

    /// Fills the cells, and then moves the graph at the inverse temperature `heat`.
    pub fn sweep(&mut self, space: &Space, screen: &Screener, heat: f64) {
        checkpoint();
        self.filled.redraw(space.rules.start, &listed(space.rules, &self.graph), &mut self.rng);
        let mut terms = FxHashMap::default();
        for _ in 0..steps(self.graph.len()) {
            let Some(next) = space.propose(&self.graph, &mut self.rng) else { continue };
            let mut term = |child: usize, set: Set| -> f64 {
                let counts = || self.filled.counts(child, &members(set).collect::<Vec<_>>());
                *terms.entry((child, set)).or_insert_with(|| screen.term(child, &counts()))
            };
            let changed = (0..next.len()).filter(|&node| next[node] != self.graph[node]);
            let gain: f64 = changed.map(|node| term(node, next[node]) - term(node, self.graph[node])).sum();
            if self.rng.random::<f64>().ln() < heat * gain {
                self.graph = next;
            }
        }
    }
}

/// The moves that are tried between two fillings. Most break a rule, and cost nothing.
fn steps(nodes: usize) -> usize {
    2 * nodes * nodes
}
