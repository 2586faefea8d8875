//! `posterior`, `supervised posterior` and `estimate`.

use bnql_base::math::sort::Order;
use bnql_engine::policy::sampling::{MAX_RHAT, MIN_ESS};

use super::{Medium, Narrator, assignments, contrasts, interval_cell, interval_title, reasoning};
use crate::queries::results::{Diagnostics, Estimate, Estimates, Graph, Parameter, Posterior, Summary};
use crate::report::chart::Axis;
use crate::report::document::{Block, Cell, Column, Table};
use crate::report::numbers::{counted, fixed, grouped, probability};

pub(super) const CELLS_SHOWN: usize = 24;

const NOT_FREQUENCIES: &str =
    "The probability tables are tuned to predict the target; they do not estimate frequencies.";
const BARS: &str = "The dot is the posterior mean and the line is its credible interval. A known probability has none.";

impl Narrator {
    pub(super) fn posterior(&mut self, posterior: &Posterior, supervised: bool) -> Vec<Block> {
        let kind = if supervised { "Supervised posterior" } else { "Posterior" };
        let mut blocks = vec![Block::Heading(format!("{kind} of {}", posterior.model))];
        blocks.extend(self.findings(posterior, supervised));
        blocks.extend(posterior.to.as_ref().map(|to| Block::Text(format!("Wrote draws of the tables to {to}."))));
        blocks.extend(self.marked_model(&posterior.model, &posterior.structure, reasoning::marks_of(posterior)));
        blocks.extend(self.members(posterior, supervised));
        blocks
    }

    fn findings(&self, posterior: &Posterior, supervised: bool) -> Vec<Block> {
        let mut blocks = Vec::new();
        if !posterior.probabilities.is_empty() || !posterior.joint.is_empty() {
            blocks.extend(self.case(posterior));
        }
        if !posterior.effects.is_empty() {
            let ordinary = self.compared.iter().find(|(model, _)| *model == posterior.model);
            blocks.extend(contrasts::blocks(posterior, ordinary.map_or(&[], |(_, effects)| effects), self.medium));
        }
        if !posterior.parameters.is_empty() {
            blocks.extend(self.tables(posterior, supervised));
        }
        match &posterior.diagnostics {
            Some(diagnostics) => blocks.push(self.diagnostics(diagnostics)),
            None if posterior.method == "exact" => blocks.push(Block::Aside("The posterior is exact.".into())),
            None => {}
        }
        blocks
    }

    /// The posteriors of an average's members. A short listing has room only for the heaviest.
    fn members(&self, posterior: &Posterior, supervised: bool) -> Vec<Block> {
        let candidates = posterior.structure.choice.iter().flat_map(|choice| &choice.members);
        let weight = |member: &Posterior| {
            candidates.clone().find(|candidate| candidate.model == member.model).map_or(0.0, |found| found.weight)
        };
        let mut members: Vec<&Posterior> = posterior.members.iter().collect();
        members.order_by(|a, b| weight(b).total_cmp(&weight(a)));
        let shown = match self.medium {
            Medium::Brief => usize::from(posterior.effects.is_empty()),
            Medium::Full => usize::MAX,
            Medium::Page => 4,
        };
        let mut blocks = Vec::new();
        for (index, member) in members.iter().take(shown).enumerate() {
            let title = format!("Member {}", member.model);
            let mut inside = self.findings(member, supervised);
            inside.extend(self.members(member, supervised));
            if self.medium == Medium::Page {
                let troubled = member.diagnostics.is_some_and(|diagnostics| !diagnostics.converged);
                let open = troubled || (index == 0 && posterior.effects.is_empty());
                blocks.push(Block::Folded { title, open, blocks: inside });
            } else {
                blocks.push(Block::Subheading(title));
                blocks.extend(inside);
            }
        }
        if members.len() > shown {
            let rest = counted(members.len() - shown, if shown == 0 { "member" } else { "more member" });
            blocks
                .push(Block::Aside(format!("Run the file with `--full` or `--format json` for the tables of {rest}.")));
        }
        blocks
    }

    fn tables(&self, posterior: &Posterior, supervised: bool) -> Vec<Block> {
        let parameters = &posterior.parameters;
        let row = |index: usize| {
            let mut cells = place_cells(&parameters[index]).to_vec();
            cells.extend(summary_cells(&parameters[index].summary));
            cells
        };
        let mut columns = Vec::from(place_columns());
        columns.extend(summary_columns("mean", posterior.interval));
        let rows = target_first(parameters, &posterior.structure.graph).map(row);
        let table =
            Table { keys: 3, grouped: 2, ..self.medium.table(columns, rows, parameters.len(), CELLS_SHOWN) }.tidy();
        let mut blocks = Vec::from_iter(supervised.then(|| Block::Aside(NOT_FREQUENCIES.into())));
        blocks.push(Block::Table(table));
        blocks.push(Block::Guide(format!("Each row is the probability of a state, given its parents' states. {BARS}")));
        match self.medium {
            _ if !supervised => blocks,
            Medium::Brief => vec![Block::Aside(format!("{NOT_FREQUENCIES} --full shows them."))],
            Medium::Page => vec![Block::Folded { title: "Probability tables".into(), open: false, blocks }],
            Medium::Full => std::iter::once(Block::Subheading("Probability tables".into())).chain(blocks).collect(),
        }
    }
}

/// The cells' indices: the target's table, then those of its Markov blanket, then the rest.
pub(super) fn target_first<'a>(parameters: &'a [Parameter], graph: &'a Graph) -> impl Iterator<Item = usize> + 'a {
    let mut start = 0;
    let place = |table: &[Parameter]| {
        let variable = &table[0].variable;
        start += table.len();
        (graph.target.as_ref() != Some(variable), !graph.markov_blanket.contains(variable), start - table.len()..start)
    };
    let mut tables: Vec<_> = parameters.chunk_by(|a, b| a.variable == b.variable).map(place).collect();
    tables.order_by_key(|&(other, outside, _)| (other, outside));
    tables.into_iter().flat_map(|(_, _, cells)| cells)
}

pub(super) fn place_columns() -> [Column; 3] {
    [Column::label("variable"), Column::prose("given"), Column::label("state")]
}

pub(super) fn place_cells(parameter: &Parameter) -> [Cell; 3] {
    [Cell::from(&parameter.variable), assignments(&parameter.given).into(), Cell::from(&parameter.state)]
}

pub(super) fn summary_columns(mean: &str, interval: Option<f64>) -> [Column; 4] {
    let interval = Column::number(interval_title(interval));
    [Column::number(mean), Column::number("sd").optional(), interval, Column::plot(Axis::unit())]
}

/// A probability that comes from known tables alone has no spread to show.
pub(super) fn summary_cells(summary: &Summary) -> [Cell; 4] {
    if summary.sd == Some(0.0) {
        return [probability(summary.mean).into(), Cell::empty(), Cell::empty(), Cell::Interval(summary.into(), None)];
    }
    let sd = summary.sd.map_or_else(String::new, probability);
    [
        probability(summary.mean).into(),
        sd.into(),
        interval_cell(summary, probability),
        Cell::Interval(summary.into(), None),
    ]
}

impl Narrator {
    pub(super) fn diagnostics(&self, diagnostics: &Diagnostics) -> Block {
        let &Diagnostics { draws, chains, divergences, converged, .. } = diagnostics;
        let (ess, rhat) = (grouped(diagnostics.min_ess as u64), fixed(diagnostics.max_rhat, 3));
        let tail = diagnostics.min_tail_ess.map(|tail| grouped(tail as u64));
        let verdict = if converged { "converged" } else { "did not converge" };
        if self.medium != Medium::Page {
            let (draws, chains) = (counted(draws, "draw"), counted(chains, "chain"));
            let divergences = counted(divergences, "divergence");
            let tail = tail.map_or_else(String::new, |tail| format!(" ({tail} in the tails)"));
            let text =
                format!("The sampler {verdict}: {draws} in {chains}, ESS {ess}{tail}, R-hat {rhat}, {divergences}.");
            return if converged { Block::Aside(text) } else { Block::Caution(text) };
        }
        let (enough, small) = (format!("at least {MIN_ESS}"), format!("at most {MAX_RHAT}"));
        let rows = [
            ("draws", grouped(draws), ""),
            ("chains", grouped(chains), ""),
            ("divergences", grouped(divergences), "0"),
            ("smallest effective sample size", ess, enough.as_str()),
            ("the same in the tails, for the intervals", tail.unwrap_or("not saved".into()), enough.as_str()),
            ("largest R-hat", rhat, small.as_str()),
            ("gradients", grouped(diagnostics.gradients), ""),
        ];
        let rows = rows.map(|(name, value, wanted)| vec![name.into(), value.into(), wanted.into()]);
        let columns = vec![Column::label("measure"), Column::number("value"), Column::label("wanted")];
        let guide = "When a value misses what is wanted, the means and intervals above may be off.";
        let blocks = vec![Block::Table(Table::new(columns, rows.into())), Block::Guide(guide.into())];
        Block::Folded { title: format!("Sampler diagnostics: {verdict}"), open: !converged, blocks }
    }
}

impl Narrator {
    pub(super) fn estimates(&mut self, estimates: &Estimates) -> Vec<Block> {
        let fits = &estimates.estimates;
        let likelihoods = |fit: &Estimate| {
            let conditional = fit.conditional_log_likelihood.map_or_else(String::new, |value| fixed(value, 2));
            vec![fit.by.name().into(), fixed(fit.joint_log_likelihood, 2).into(), conditional.into()]
        };
        let columns = vec![Column::label("fit"), Column::number("joint log-likelihood"), Column::number("conditional")];
        let mut blocks = vec![
            Block::Heading(format!("Estimates of {}", estimates.model)),
            Block::Table(Table::new(columns, fits.iter().map(likelihoods).collect()).tidy()),
            Block::Guide(
                "Larger is better. The joint figure is about all columns, the conditional about the target.".into(),
            ),
        ];
        // Fits of a `select` or `search` share one graph, so their cells line up; otherwise each gets its own table.
        for fits in fits.chunk_by(same_cells).filter(|fits| !fits[0].parameters.is_empty()) {
            blocks.push(Block::Table(self.estimate_table(fits, &estimates.structure.graph)));
            blocks.push(Block::Guide("Each row is the probability of a state, given its parents' states.".into()));
        }
        blocks.extend(self.model(&estimates.model, &estimates.structure));
        blocks
    }

    fn estimate_table(&self, fits: &[Estimate], graph: &Graph) -> Table {
        let parameters = &fits[0].parameters;
        let row = |index: usize| {
            let values = fits.iter().map(|fit| probability(fit.parameters[index].summary.mean).into());
            place_cells(&parameters[index]).into_iter().chain(values).collect()
        };
        let columns = place_columns().into_iter().chain(fits.iter().map(|fit| Column::number(fit.by.name()))).collect();
        let table = self.medium.table(columns, target_first(parameters, graph).map(row), parameters.len(), CELLS_SHOWN);
        Table { keys: 3, grouped: 2, ..table }.tidy()
    }
}

fn same_cells(a: &Estimate, b: &Estimate) -> bool {
    let same = |(a, b): (&Parameter, &Parameter)| a.variable == b.variable && a.state == b.state && a.given == b.given;
    a.parameters.len() == b.parameters.len() && a.parameters.iter().zip(&b.parameters).all(same)
}
