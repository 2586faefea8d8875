//! The `simulate` query.
//!
//! Each row has its own draw of the tables, and of the member of an average. Rows are therefore independent, and follow
//! the posterior predictive distribution.

use bnql_base::diagnostic::{Error, Result};
use bnql_base::parallel;
use bnql_base::{limits, random};
use bnql_engine::fit::simulate::AncestralSampler;
use bnql_engine::fit::{FitMethod, Fitted};
use bnql_engine::learn::Model;
use bnql_engine::learn::fitting::{self, Purpose};
use bnql_engine::run::Context;
use bnql_files::write::{WholeFile, write_csv_cell};
use bnql_model::ir::{Network, Node};
use rustc_hash::FxHashMap;

use super::results::{Answer, Simulation};
use crate::language::{Request, Script};

/// About this many cells are drawn from one random stream.
const BLOCK_CELLS: usize = 1 << 16;
/// Blocks drawn side by side before they are written in order.
const BLOCKS_AT_ONCE: u64 = 32;

pub(super) fn run(context: Context, script: &Script, request: &Request, model: &Model) -> Result<Answer> {
    let row_count = request.options.rows[0];
    let file = request.to.as_deref().map(WholeFile::create).transpose()?;
    let fit = fitting::fit(
        context,
        model,
        script.rows(),
        FitMethod::Posterior,
        (request.options.effort(), Purpose::Prediction),
    )?
    .fit;
    let simulator = Simulator::new(&fit.fitted)?;
    if simulator.columns.is_empty() {
        return Err(Error::new(format!("`{}` has no variable to simulate: hidden ones are left out", model.name)));
    }
    if let Some(column) = simulator.mixed_bins {
        let name = &model.name;
        let message = format!("the members of `{name}` bin `{column}` differently; each row has its own member's bins");
        context.log.note("simulated-bins", message);
    }
    let rows = match file {
        Some(file) => simulator.write(context, row_count, file).map(|()| None),
        None => simulator.collect(context, row_count).map(Some),
    }?;
    Ok(Answer::Simulate(Simulation {
        model: model.name.clone(),
        columns: simulator.columns.iter().map(|&name| name.to_owned()).collect(),
        row_count,
        to: request.to.as_ref().map(|path| path.display().to_string()),
        rows,
    }))
}

struct Simulator<'a> {
    /// Every member's variables that are not hidden.
    columns: Vec<&'a str>,
    /// A column whose states differ between members.
    mixed_bins: Option<&'a str>,
    members: Vec<SimulatedMember<'a>>,
}

struct SimulatedMember<'a> {
    weight: f64,
    network: &'a Network,
    sampler: AncestralSampler<'a>,
    /// (node, column).
    shown: Vec<(usize, usize)>,
}

impl<'a> Simulator<'a> {
    fn new(fitted: &'a Fitted) -> Result<Self> {
        let mut simulator = Self { columns: Vec::new(), mixed_bins: None, members: Vec::new() };
        let mut seen = FxHashMap::default();
        for (weight, fit) in fitted.networks() {
            let mut shown = Vec::new();
            for (node, variable) in fit.network.nodes().iter().map(|node| &node.variable).enumerate() {
                if variable.hidden {
                    continue;
                }
                let &mut (column, states) = seen.entry(&variable.name).or_insert_with(|| {
                    simulator.columns.push(&variable.name);
                    (simulator.columns.len() - 1, &variable.states)
                });
                if variable.cuts().is_some() && *states != variable.states {
                    simulator.mixed_bins.get_or_insert(&variable.name);
                }
                shown.push((node, column));
            }
            let sampler = AncestralSampler::new(fit)?;
            simulator.members.push(SimulatedMember { weight, network: &fit.network, sampler, shown });
        }
        Ok(simulator)
    }

    fn write(&self, context: Context, row_count: u64, mut file: WholeFile) -> Result<()> {
        let escape = |label: &str| {
            let mut cell = Vec::new();
            write_csv_cell(label, &mut cell);
            cell.push(b',');
            cell
        };
        let add_line = |text: &mut Vec<u8>, cells: &[&Vec<u8>]| {
            cells.iter().for_each(|cell| text.extend_from_slice(cell));
            text.pop();
            text.push(b'\n');
        };
        let (names, mut header) = (self.columns.iter().map(|name| escape(name)).collect::<Vec<_>>(), Vec::new());
        add_line(&mut header, &names.iter().collect::<Vec<_>>());
        file.write(&header)?;
        self.each_block(context, row_count, escape, add_line, |text| file.write(&text))?;
        file.finish()
    }

    fn collect(&self, context: Context, row_count: u64) -> Result<Vec<Vec<String>>> {
        let (columns, limit) = (self.columns.len(), limits::SIMULATED_CELLS);
        if row_count.saturating_mul(columns as u64) > limit {
            let message = format!("{row_count} rows of {columns} columns pass the limit of {limit} cells in a result");
            return Err(Error::limit(message).help("add `to \"rows.csv\"`, which takes any number of rows"));
        }
        let mut rows = Vec::new();
        let add_row = |block: &mut Vec<_>, cells: &[&String]| block.push(cells.iter().copied().cloned().collect());
        self.each_block(context, row_count, str::to_owned, add_row, |block| {
            rows.extend(block);
            Ok(())
        })?;
        Ok(rows)
    }

    /// Draws blocks of rows in parallel, and hands them to `take` in order. Each label is made into a `cell` once,
    /// and a missing cell, or a variable that a row's member lacks, has the empty label.
    fn each_block<Cell: Sync, Item: Send>(
        &self,
        context: Context,
        row_count: u64,
        cell: impl Fn(&str) -> Cell,
        add_row: impl Fn(&mut Vec<Item>, &[&Cell]) + Sync,
        mut take: impl FnMut(Vec<Item>) -> Result<()>,
    ) -> Result<()> {
        let of_node = |node: &Node| node.variable.states.iter().map(|label| cell(label)).collect();
        let of_member = |member: &SimulatedMember| member.network.nodes().iter().map(of_node).collect();
        let (cells, empty): (Vec<Vec<Vec<Cell>>>, _) = (self.members.iter().map(of_member).collect(), cell(""));
        let block_rows = BLOCK_CELLS.div_ceil(self.columns.len()) as u64;
        let draw_block = |index: u64| {
            let rng = &mut random::stream(context.seed, "simulate", index);
            let (mut block, mut states, mut row) = (Vec::new(), Vec::new(), vec![&empty; self.columns.len()]);
            for _ in 0..block_rows.min(row_count - index * block_rows) {
                let member = random::choose(rng, self.members.iter().map(|member| member.weight));
                self.members[member].sampler.draw(rng, &mut states)?;
                row.fill(&empty);
                for &(node, column) in &self.members[member].shown {
                    row[column] = cells[member][node].get(states[node]).unwrap_or(&empty);
                }
                add_row(&mut block, &row);
            }
            Result::Ok(block)
        };
        let blocks = row_count.div_ceil(block_rows);
        context.plan(blocks);
        for first in (0..blocks).step_by(BLOCKS_AT_ONCE as usize) {
            let batch = first..blocks.min(first + BLOCKS_AT_ONCE);
            for block in parallel::map(batch, draw_block) {
                take(block?)?;
                context.advance(1);
            }
        }
        Ok(())
    }
}
