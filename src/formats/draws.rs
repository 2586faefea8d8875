//! The draws of a posterior, as a CSV file or in memory.

use std::sync::Arc;

use bnql_base::diagnostic::Result;
use bnql_base::random;
use bnql_engine::fit::TargetModel;
use bnql_engine::fit::draw_count;
use bnql_engine::fit::{NetworkFit, TablePosterior};
use bnql_engine::logistic::{Axis, AxisKind, LogisticFit, outputs};
use bnql_engine::policy::sampling::{CHAINS, EXACT_DRAWS};
use bnql_engine::run::Effort;
use bnql_files::write::CsvFile;
use bnql_model::ir::Network;

use super::exchange::names::{Spelling, plain_forms};

/// The draws of a posterior's parameters.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ParameterDraws {
    /// Each parameter, named as in a file of draws.
    pub names: Vec<String>,
    /// The number of chains, which are equally long and lie end to end.
    pub chains: usize,
    /// Draw by draw, the value of each parameter.
    pub values: Vec<f64>,
}

/// A fit, with what it takes to list its draws. Tables with an exact posterior are drawn only then, independently.
#[derive(Debug, Clone)]
pub(crate) struct Drawn {
    pub fit: Arc<NetworkFit>,
    /// The number of draws and chains matters only where the posterior is exact.
    pub asked: Effort,
    pub plain_names: bool,
    /// Whether the tables of cells are part of the posterior, as those of a supervised logistic model are not.
    pub has_cells: bool,
    pub seed: u64,
}

impl Drawn {
    /// One row for each draw and one column for each cell, after the three that R's `posterior` package reserves.
    pub fn write(&self, mut file: CsvFile) -> Result<()> {
        [".chain", ".iteration", ".draw"].into_iter().for_each(|name| file.text(name));
        self.names().iter().for_each(|name| file.text(name));
        file.end_row()?;
        let length = shape(&self.fit, self.asked).1;
        for (draw, values) in self.rows().enumerate() {
            [draw / length, draw % length, draw].into_iter().for_each(|index| file.text(&(index + 1).to_string()));
            values.into_iter().for_each(|value| file.number(value));
            file.end_row()?;
        }
        file.finish()
    }

    pub fn collect(&self) -> ParameterDraws {
        let (names, chains) = (self.names(), shape(&self.fit, self.asked).0);
        ParameterDraws { names, chains, values: self.rows().flatten().collect() }
    }

    fn rows(&self) -> impl Iterator<Item = Vec<f64>> {
        let (fit, (chains, length)) = (&self.fit, shape(&self.fit, self.asked));
        let mut rng = random::stream(self.seed, "exact draws", 0);
        (0..chains * length).map(move |draw| {
            let mut values = Vec::new();
            for (node, table) in fit.tables.iter().enumerate() {
                match &fit.target {
                    TargetModel::Logistic(table) if fit.network.target() == Some(node) => {
                        add_log_odds(table, draw % table.draws.count(), &mut values)
                    }
                    TargetModel::Cells | TargetModel::Logistic(_) | TargetModel::Boosted(_) | TargetModel::Stack(_)
                        if !self.has_cells => {}
                    TargetModel::Cells | TargetModel::Logistic(_) | TargetModel::Boosted(_) | TargetModel::Stack(_) => {
                        let mut cells =
                            if let TablePosterior::Fixed(cells) = table { cells.clone() } else { Vec::new() };
                        if cells.is_empty() {
                            cells.resize(fit.network.cells(node).len(), 0.0);
                            let own = draw_count(std::slice::from_ref(table)).unwrap_or(1);
                            table.draw(draw % own, fit.network.size(node), &mut rng, &mut cells);
                            cells.iter_mut().for_each(|cell| *cell = cell.exp());
                        }
                        values.extend(fit.network.listed_cells(node).map(|cell| cells[cell]));
                    }
                }
            }
            values
        })
    }

    fn names(&self) -> Vec<String> {
        names(&self.fit, self.plain_names, self.has_cells)
    }
}

/// Each cell of each term, as the log odds of the later classes against the first.
fn add_log_odds(table: &LogisticFit, draw: usize, values: &mut Vec<f64>) {
    for cells in table.all_terms().map(|term| term.cells(Some(draw))) {
        for cell in cells.chunks(outputs(table.classes)) {
            let (first, others) = if let [first, _, ..] = *cell { (first, &cell[1..]) } else { (0.0, cell) };
            values.extend(others.iter().map(|value| value - first));
        }
    }
}

/// The number of chains, and the length of each.
fn shape(fit: &NetworkFit, asked: Effort) -> (usize, usize) {
    match fit.target.draw_count().or(fit.draw_count()) {
        Some(draws) => {
            let chains = fit.diagnostics.map(|diagnostics| diagnostics.chains);
            let chains = chains.filter(|&chains| draws.is_multiple_of(chains)).unwrap_or(1);
            (chains, draws / chains)
        }
        None => {
            let chains = asked.chains.unwrap_or(CHAINS);
            (chains, asked.draws.unwrap_or(EXACT_DRAWS).div_ceil(chains))
        }
    }
}

/// A cell is called `lung[yes,smoke=no]`, which R reads as an element of an array `lung`. It splits at every comma and
/// bracket, so plain names have `from_30_to_45` for `[30, 45)`.
fn names(fit: &NetworkFit, is_plain: bool, has_cells: bool) -> Vec<String> {
    let network = &fit.network;
    let spell = |texts: &[String], spelling| match is_plain {
        true => plain_forms(texts.iter().map(String::as_str), spelling),
        false => texts.to_vec(),
    };
    let variables = || network.nodes().iter().map(|node| &node.variable);
    let names = spell(&variables().map(|variable| variable.name.clone()).collect::<Vec<_>>(), Spelling::Code);
    // R would take a label that is a whole number for a position in the array.
    let states: Vec<Vec<String>> = variables().map(|variable| spell(&variable.states, Spelling::Identifiers)).collect();
    let mut cells = Vec::new();
    for (node, name) in names.iter().enumerate() {
        match &fit.target {
            TargetModel::Logistic(table) if network.target() == Some(node) => {
                for given in term_cells(table, network, &names, &states) {
                    cells.extend(states[node][1..].iter().map(|class| format!("logit_{name}[{class}{given}]")));
                }
            }
            TargetModel::Cells | TargetModel::Logistic(_) | TargetModel::Boosted(_) | TargetModel::Stack(_) => {}
        }
        for cell in network.listed_cells(node).filter(|_| has_cells) {
            let given = network.parents(node).iter().zip(network.row_states(node, cell / network.size(node)));
            let given: String =
                given.map(|(&parent, state)| format!(",{}={}", names[parent], states[parent][state])).collect();
            cells.push(format!("{name}[{}{given}]", states[node][cell % network.size(node)]));
        }
    }
    cells
}

/// What each cell of each term is given. A group of states goes by its first.
fn term_cells(table: &LogisticFit, network: &Network, names: &[String], states: &[Vec<String>]) -> Vec<String> {
    let (parents, mut all) = (network.parents(network.target().unwrap_or_default()), Vec::new());
    for term in &table.tables {
        let level = |axis: &Axis, level: usize| match parents[axis.column] {
            node if network.is_auxiliary(node) => {
                format!(",{}_missing={}", names[network.owner(node)], ["no", "yes"][level])
            }
            node => {
                let state = axis.level_of.iter().position(|&own| usize::from(own) == level);
                // A second term of one variable needs names of its own.
                let suffix = match axis.kind {
                    AxisKind::Departures => "_departure",
                    AxisKind::Labels if axis.basis.levels() < axis.level_of.len() => "_label",
                    _ => "",
                };
                format!(",{}{suffix}={}", names[node], state.map_or("other", |state| &states[node][state]))
            }
        };
        all.extend(term.axes.iter().fold(vec![String::new()], |cells, axis| {
            cells
                .iter()
                .flat_map(|cell| (0..axis.basis.levels()).map(move |at| cell.clone() + &level(axis, at)))
                .collect()
        }));
    }
    all
}
