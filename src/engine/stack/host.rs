//! The network that holds a stack: all its members' features as the target's parents, with a learned graph over them.

use std::sync::Arc;

use bnql_base::diagnostic::{Error, Result};
use bnql_model::data::Rows;
use bnql_model::ir::{Cpt, Factor, Logistic, Network, Node, Shape, Term, Variable};
use rustc_hash::FxHashMap;

use crate::fit::{Fitted, Member, NetworkFit};
use crate::learn::logistic::feature_model;
use crate::log_odds::refine;
use crate::run::Context;

/// Its target has no model yet.
pub fn of(context: Context, name: &str, members: &[Member], rows: &Rows) -> Result<NetworkFit> {
    let (mut variables, mut places) = (Vec::<(Variable, bool)>::new(), FxHashMap::default());
    let networks = members.iter().flat_map(|member| member.fitted.networks()).map(|(_, fit)| &*fit.network);
    let mut target = 0;
    for network in networks {
        let own = network.target().ok_or_else(|| Error::new(format!("a member of {name} has no target")))?;
        for (node, is_read) in network.joined_to(own).into_iter().enumerate() {
            let variable = network.variable(node);
            if !variable.hidden {
                let place = *places.entry(&variable.name).or_insert(variables.len());
                variables.extend((place == variables.len()).then(|| (variable.clone(), false)));
                refine(&mut variables[place].0, variable)?;
                variables[place].1 |= is_read && node != own;
                target = if node == own { place } else { target };
            }
        }
    }
    let parents: Vec<usize> = (0..variables.len()).filter(|&node| variables[node].1).collect();
    // A member that already describes just these features lends its description.
    let lender = members.iter().find_map(|member| match &member.fitted {
        Fitted::Network(fit) if !fit.network.has_only_cells() => {
            let has = |(variable, is_read): &(Variable, bool)| {
                let node = fit.network.find(&variable.name).filter(|&node| fit.network.variable(node) == variable);
                node.zip(fit.network.target())
                    .is_some_and(|(node, target)| !is_read || fit.network.children(node).contains(&target))
            };
            variables.iter().all(has).then_some(fit)
        }
        _ => None,
    });
    if let Some(fit) = lender {
        return Ok(NetworkFit::new(fit.network.clone(), fit.tables.clone()));
    }
    let main = |parent: usize| Term { factors: vec![Factor { parent, shape: Shape::Free }], scale: None };
    let mut nodes: Vec<Node> = variables
        .into_iter()
        .map(|(variable, _)| Node { variable, parents: Vec::new(), cpt: Cpt::Dirichlet(1.0) })
        .collect();
    nodes[target].cpt = Cpt::Logistic(Logistic { terms: (0..parents.len()).map(main).collect(), search: None });
    nodes[target].parents = parents;
    let features = feature_model(context, name, &Arc::new(Network::new(nodes, Some(target))?), rows)?.0;
    Ok(NetworkFit::new(features.network, features.tables))
}
