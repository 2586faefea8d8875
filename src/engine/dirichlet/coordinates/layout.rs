//! Choosing the rows, their reference states and their links, and laying them out for vector instructions.

use std::cmp::Reverse;
use std::ops::Range;

use bnql_base::math::log_beta;
use bnql_base::math::sort::Order;
use bnql_base::math::vector::LANES;
use bnql_model::ir::Network;

use super::{Coordinates, Level, NEVER, NONE, Row};

/// A row before it has a place.
struct PendingRow {
    node: usize,
    index: usize,
    /// (cell, pseudo-count), the reference first and any pool of unread states last.
    entries: Vec<(u32, f64)>,
}

impl Coordinates {
    /// `alphas` has each cell's pseudo-count, and `usage` is positive for the cells that are read: the greater, the
    /// better a reference. A node for which `straighten` holds is linked to a parent where one suits.
    /// The coordinates that belong to one label of a `wide` variable lie together.
    pub fn new(
        network: &Network,
        (alphas, usage): (&[f64], &[f64]),
        straighten: impl Fn(usize) -> bool,
        wide: impl Fn(usize) -> bool,
    ) -> Self {
        let hosts = hosts(network, straighten);
        let mut depths = vec![0; hosts.len()];
        network.order().iter().for_each(|&node| depths[node] = hosts[node].map_or(0, |host| depths[host] + 1));
        let mut drafts = drafts(network, alphas, usage);
        drafts.order_by_key(|draft| (Reverse(depths[draft.node]), draft.entries.len()));

        let mut built = Self {
            rows: Vec::new(),
            bundles: Vec::new(),
            levels: Vec::new(),
            alphas: Vec::new(),
            blank: Vec::new(),
            entries: Vec::new(),
            cells: Vec::new(),
            cell_of: Vec::new(),
            class_ends: Vec::new(),
            row_ends: Vec::new(),
            label_ends: Vec::new(),
            freed: Vec::new(),
            log_normaliser: 0.0,
        };
        // The place of the row that starts at each cell.
        let mut places = vec![NONE; network.total_cells()];
        for level in drafts.chunk_by(|a, b| depths[a.node] == depths[b.node]) {
            let (first_bundle, first_row) = (built.bundles.len(), built.rows.len());
            level.chunks(LANES).for_each(|bundle| built.add_bundle(network, bundle));
            let mut links = Vec::new();
            for row in &built.rows[first_row..] {
                places[row.cells.start] = row.place as u32;
                built.link(network, row, &hosts, &places, &mut links);
            }
            built.levels.push(Level { bundles: first_bundle..built.bundles.len(), links });
        }
        built.number_coordinates(network, wide);
        built
    }

    /// Frees the target's rows, so that every class has an intercept of its own. No variable is wide afterwards.
    pub fn free_target(&mut self, network: &Network) {
        for row in self.rows.iter().filter(|row| Some(row.node) == network.target()) {
            // A Dirichlet's entries are shares of independent gamma variables, whose sum has about this precision.
            let precision: f64 = row.entries().map(|entry| self.alpha(entry)).sum();
            self.freed.push((row.place, precision));
            self.log_normaliser += 0.5 * (std::f64::consts::TAU / precision).ln();
        }
        self.number_coordinates(network, |_| false);
    }

    fn add_bundle(&mut self, network: &Network, drafts: &[PendingRow]) {
        let start = self.alphas.len();
        let end = start + drafts.iter().map(|draft| draft.entries.len()).max().unwrap_or(1);
        self.alphas.resize(end, [0.0; LANES]);
        self.blank.resize(end, [NEVER; LANES]);
        self.cell_of.resize(end * LANES, NONE);
        for (lane, draft) in drafts.iter().enumerate() {
            let size = network.size(draft.node);
            let first_cell = network.cells(draft.node).start + draft.index * size;
            let row = Row {
                node: draft.node,
                cells: first_cell..first_cell + size,
                place: self.bundles.len() * LANES + lane,
                first_entry: start * LANES + lane,
                length: draft.entries.len(),
            };
            for (entry, &(cell, alpha)) in row.entries().zip(&draft.entries) {
                self.alphas.as_flattened_mut()[entry] = alpha;
                self.blank.as_flattened_mut()[entry] = 0.0;
                self.cell_of[entry] = cell;
                self.cells.extend((cell != NONE).then_some((entry as u32, cell)));
            }
            self.log_normaliser += log_beta(draft.entries.iter().map(|&(_, alpha)| alpha));
            self.rows.push(row);
        }
        self.bundles.push(start..end);
    }

    /// Links to each of a row's cells the rows of the hosted children that go with it.
    fn link(&self, network: &Network, row: &Row, hosts: &[Option<usize>], places: &[u32], links: &mut Vec<(u32, u32)>) {
        let family: Vec<usize> = network.family(row.node).collect();
        let mut states = parent_states(network, row);
        for entry in row.entries().filter(|&entry| self.cell_of[entry] != NONE) {
            states.push(self.cell_of[entry] as usize - row.cells.start);
            for &child in network.children(row.node).iter().filter(|&&child| hosts[child] == Some(row.node)) {
                let state_of = |member| family.iter().position(|&own| own == member).map_or(0, |at| states[at]);
                let place = places[network.cells(child).start + network.cell(child, state_of)];
                links.extend((place != NONE).then_some((place, entry as u32)));
            }
            states.pop();
        }
    }

    /// Orders the coordinates by class and then by cell, since those of one class are the most strongly correlated.
    /// Those of wide variables come last, label by label.
    fn number_coordinates(&mut self, network: &Network, wide: impl Fn(usize) -> bool) {
        let mut free = Vec::new();
        for row in &self.rows {
            let family: Vec<usize> = network.family(row.node).collect();
            let mut states: Vec<Option<usize>> = parent_states(network, row).into_iter().map(Some).collect();
            let target = family.iter().position(|&member| Some(member) == network.target());
            let widest = (0..family.len()).filter(|&at| wide(family[at])).max_by_key(|&at| network.size(family[at]));
            let is_freed = self.freed.iter().any(|&(place, _)| place == row.place);
            for entry in row.entries().skip(usize::from(!is_freed)) {
                states.push((self.cell_of[entry] != NONE).then(|| self.cell_of[entry] as usize - row.cells.start));
                let label = widest.and_then(|at| Some((family[at], states[at]?)));
                free.push((label, target.and_then(|at| states[at]), row.cells.start, entry as u32));
                states.pop();
            }
        }
        free.sort_unstable();
        let shared = free.partition_point(|(label, ..)| label.is_none());
        let ends = |part: Range<usize>, differ: &dyn Fn(usize) -> bool| {
            (part.start + 1..=part.end).filter(|&at| at == part.end || differ(at)).collect()
        };
        self.class_ends = ends(0..shared, &|at| free[at - 1].1 != free[at].1);
        self.row_ends = ends(0..shared, &|at| (free[at - 1].1, free[at - 1].2) != (free[at].1, free[at].2));
        self.label_ends = ends(shared..free.len(), &|at| free[at - 1].0 != free[at].0);
        self.entries = free.into_iter().map(|(.., entry)| entry).collect();
    }
}

fn parent_states(network: &Network, row: &Row) -> Vec<usize> {
    network.row_states(row.node, (row.cells.start - network.cells(row.node).start) / row.cells.len())
}

/// For each node, the parent whose table takes in its normalisers: one at or below the target whose family holds all
/// the node's parents. At most one parent can do that.
fn hosts(network: &Network, straighten: impl Fn(usize) -> bool) -> Vec<Option<usize>> {
    let mut below = vec![false; network.nodes().len()];
    let mut hosts = vec![None; below.len()];
    for &node in network.order() {
        let parents = network.parents(node);
        below[node] = Some(node) == network.target() || parents.iter().any(|&parent| below[parent]);
        let suits = |&host: &usize| {
            below[host]
                && network.is_dirichlet(host)
                && parents.iter().all(|&p| network.family(host).any(|own| own == p))
        };
        hosts[node] = parents.iter().copied().find(suits).filter(|_| straighten(node));
    }
    hosts
}

fn drafts(network: &Network, alphas: &[f64], usage: &[f64]) -> Vec<PendingRow> {
    let mut drafts = Vec::new();
    for node in (0..network.nodes().len()).filter(|&node| network.is_dirichlet(node)) {
        let size = network.size(node);
        for (index, first) in network.cells(node).step_by(size).enumerate() {
            // A cell with no pseudo-count is fixed at zero.
            let possible = (first..first + size).filter(|&cell| alphas[cell] > 0.0);
            if possible.clone().all(|cell| usage[cell] == 0.0) {
                continue;
            }
            let (mut read, unread): (Vec<usize>, Vec<usize>) = possible.partition(|&cell| usage[cell] > 0.0);
            read.order_descending(|&at| usage[at]);
            let mut entries: Vec<(u32, f64)> = read.into_iter().map(|cell| (cell as u32, alphas[cell])).collect();
            entries.extend((!unread.is_empty()).then(|| (NONE, unread.iter().map(|&cell| alphas[cell]).sum())));
            drafts.push(PendingRow { node, index, entries });
        }
    }
    drafts
}

#[cfg(test)]
mod tests {
    use bnql_base::math::log_sum_exp;
    use bnql_base::random::stream;
    use bnql_model::ir::{Cpt, Node, Variable};
    use rand::RngExt;

    use super::*;

    #[test]
    fn a_freed_row_integrates_to_the_same_prior_on_the_same_tables() {
        const STEP: f64 = 0.02;
        let mut checked = 0;
        for seed in 0..40 {
            let rng = &mut stream(seed, "freed", 0);
            let node = |index: usize| Node {
                variable: Variable::labelled(
                    format!("v{index}"),
                    (0..rng.random_range(2..4)).map(|state| format!("s{state}")).collect(),
                ),
                parents: (0..index).filter(|_| rng.random_bool(0.5)).collect(),
                cpt: Cpt::Dirichlet(1.0),
            };
            let network = Network::new((0..4).map(node).collect(), Some(seed as usize % 4)).unwrap();
            let alphas: Vec<f64> = (0..network.total_cells()).map(|_| rng.random_range(0.3..3.0)).collect();
            let build = || Coordinates::new(&network, (&alphas, &alphas), |_| true, |_| false);
            let (plain, mut freed) = (build(), build());
            freed.free_target(&network);
            let [(place, _)] = freed.freed[..] else { continue };
            let intercepts: Vec<usize> =
                freed.rows.iter().filter(|row| row.place == place).flat_map(Row::entries).collect();

            let (mut point, mut tables) = (vec![0.0; plain.dim()], alphas.clone());
            plain.draw(0.0, rng, &mut point);
            let prior = plain.forward(&point, &mut plain.state(), &mut tables);
            let coordinates = plain.coordinate_of();
            let along_the_shift = (-2500..2500).map(|step| {
                let potential = |entry: usize| {
                    let shift = if intercepts.contains(&entry) { f64::from(step) * STEP } else { 0.0 };
                    point.get(coordinates[entry] as usize).unwrap_or(&0.0) + shift
                };
                let shifted: Vec<f64> = freed.entries.iter().map(|&entry| potential(entry as usize)).collect();
                let mut found = alphas.clone();
                let prior = freed.forward(&shifted, &mut freed.state(), &mut found);
                assert!(found.iter().zip(&tables).all(|(found, log)| (found - log).abs() < 1e-9), "seed {seed}");
                prior + STEP.ln()
            });
            assert!((log_sum_exp(&along_the_shift.collect::<Vec<_>>()) - prior).abs() < 1e-9, "seed {seed}");
            checked += 1;
        }
        assert!(checked >= 5);
    }
}
