//! Training rows as a network sees them.

use bnql_base::cancel::checkpoint;
use bnql_base::diagnostic::{Error, ErrorKind, Result};
use bnql_model::data::{MISSING, Rows};
use bnql_model::ir::Network;
use rustc_hash::FxHashMap;

use crate::eliminate::{Plan, Workspace};

/// Visits each row in order, as one state for each node, with its [mass](Rows::mass) and its index in the table.
pub fn for_each_row(
    network: &Network,
    rows: &Rows,
    mut visit: impl FnMut(&[u16], f64, usize) -> Result<()>,
) -> Result<()> {
    let variables: Vec<_> = network.nodes().iter().map(|node| &node.variable).collect();
    let mut row = vec![0; variables.len()];
    rows.scan(&variables, &mut |block| {
        checkpoint();
        (0..block.counts.len()).try_for_each(|at| {
            row.iter_mut().zip(&block.columns).for_each(|(state, column)| *state = column[at]);
            visit(&row, rows.mass(block.origins[at], block.counts[at]), block.origins[at])
        })
    })
}

/// Names the first row that the fixed zeros rule out, whatever the other cells may be.
pub fn check_possible(network: &Network, rows: &Rows) -> Result<()> {
    let strict: Vec<(usize, &[f64])> =
        (0..network.nodes().len()).filter_map(|node| Some((node, network.fixed_zeros(node)?))).collect();
    if strict.is_empty() {
        return Ok(());
    }
    let nodes: Vec<usize> = strict.iter().map(|&(node, _)| node).collect();
    let mut plans: FxHashMap<Vec<bool>, Plan> = FxHashMap::default();
    let mut workspace = Workspace::default();
    for_each_row(network, rows, |row, _, origin| {
        let seen: Vec<bool> = row.iter().map(|&state| state != MISSING).collect();
        if !plans.contains_key(&seen) {
            plans.retain(|_, _| row.len() * nodes.len() < 1000);
            let needed = crate::eliminate::ancestral(network, |node| seen[node]);
            let needed: Vec<usize> = nodes.iter().copied().filter(|&node| needed[node]).collect();
            plans.insert(seen.clone(), Plan::new(network, &needed, |node| seen[node], &[])?);
        }
        let plan = &plans[&seen];
        let log_p = plan.forward(1, &mut workspace, |factor, offset, out| {
            let factor = &plan.factors()[factor];
            let table = strict[nodes.partition_point(|&node| node < factor.node)].1;
            out[0] = table[factor.base(|member| row[member].into()) + offset].ln();
        });
        if log_p[0].is_finite() {
            return Ok(());
        }
        let is_zero = |&&(node, table): &&(usize, &[f64])| {
            network.family(node).all(|member| seen[member])
                && table[network.cell(node, |member| row[member].into())] == 0.0
        };
        let cause = strict.iter().find(is_zero).map_or("the known tables".into(), |&(node, _)| {
            let kind = if network.is_known(node) { "known" } else { "loaded" };
            format!("the {kind} table of `{}`", network.variable(node).name)
        });
        Err(Error::new(format!("{}: this row has probability zero under {cause}", rows.table().place(origin)))
            .of_kind(ErrorKind::Data)
            .help("correct the row, or replace the zero in the table with a small probability"))
    })
}
