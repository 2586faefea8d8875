//! What files of versions 1 and 2 lack, worked out once on loading, so that nothing else knows of them.

use bnql_engine::features::{FeatureModel, Vertex, is_free};
use bnql_engine::fit::{NetworkFit, Training};
use bnql_model::data::{number, ordinal_values};
use bnql_model::ir::Variable;

use super::layout::{self, logistic::Branch, logistic::Kind};
use super::logistic::{Numbers, bounded, require, unsound};
use super::{Flaw, flaw};

/// For each node, whether a logistic table follows the order of its states.
pub fn curved_nodes(saved: &layout::Network) -> Vec<bool> {
    let mut curved = vec![false; saved.nodes.len()];
    let parents = saved.target.and_then(|target| saved.nodes.get(target)).map_or(&[][..], |node| &node.parents);
    for axis in saved.logistic.iter().flat_map(|fit| fit.tables.iter().flatten()) {
        if let Some(curved) = parents.get(axis.column).and_then(|&node| curved.get_mut(node)) {
            *curved |= matches!(axis.kind, Kind::Smooth | Kind::Monotone) && axis.level_of.is_sorted();
        }
    }
    curved
}

/// Those versions took any labels that are all numbers to be ordered, unless they were codes.
pub fn is_ordered(states: &[String], is_curved: bool) -> bool {
    let are_numbers = ordinal_values(&Variable::labelled("", states.into()).with_order(true)).is_some();
    is_curved || are_numbers && !states.iter().any(|label| number::is_code(label))
}

/// Makes the tree of a version 2 logistic table part of its network, with an independent indicator for each parent in
/// `incomplete`. The features that have declared arcs or tables keep those.
pub fn with_feature_model(
    fit: NetworkFit,
    branches: &[Branch],
    incomplete: &[usize],

    numbers: Numbers,
) -> Result<NetworkFit, Flaw> {
    let (network, target) = (&*fit.network, fit.network.target().ok_or_else(unsound)?);
    let (parents, training) = (network.parents(target), fit.training.as_deref().ok_or_else(unsound)?);
    let rows = training.rows;
    require(branches.len() == parents.len() && !parents.iter().any(|&node| network.is_auxiliary(node)))?;
    let (mut vertices, mut givens) = (Vec::new(), Vec::new());
    let groups = |branch: &Branch| branch.group_of.iter().max().map_or(0, |&last| usize::from(last) + 1);
    for (branch, &node) in branches.iter().zip(parents) {
        let above = branch.parent.map_or(Some(1), |parent| branches.get(parent).map(groups)).ok_or_else(unsound)?;
        let (shares, given) = (bounded(numbers, network.size(node))?, bounded(numbers, above * groups(branch))?);
        require(branch.group_of.len() == shares.len() && groups(branch) <= shares.len())?;
        require(shares.iter().chain(&given).all(|&chance| chance > 0.0))?;
        let present = training.counts(&[node]).map_or(rows, |counts| counts.iter().sum());
        vertices.push(Vertex {
            node,
            is_indicator: false,
            counts: shares.iter().map(|share| share * present).collect(),
            group_of: if groups(branch) == shares.len() {
                (0..shares.len() as u16).collect()
            } else {
                branch.group_of.clone()
            },
            parents: branch.parent.filter(|_| is_free(network, node)).into_iter().collect(),
        });
        givens.push(given);
    }
    for &parent in incomplete {
        let present = vertices[parent].counts.iter().sum::<f64>().round();
        vertices.push(Vertex::indicator(parents[parent], present, rows - present));
    }

    let declared = fit.ordinary.as_deref().unwrap_or(&fit);
    let mut model = FeatureModel::new(network, target, declared.tables.clone(), &vertices).map_err(flaw)?;
    // Where each state is a group, the file numbers the groups by their shares.
    let old_group = |vertex: usize, group: usize| {
        let state = vertices[vertex].group_of.iter().position(|&own| usize::from(own) == group).unwrap_or(0);
        usize::from(branches[vertex].group_of[state])
    };
    for (index, vertex) in vertices.iter().enumerate() {
        let totals = |vertex: &Vertex| vertex.totals(vertex.counts.iter().copied());
        let mut counts = totals(vertex);
        if let [parent] = vertex.parents[..] {
            let (above, size) = (totals(&vertices[parent]), vertex.groups());
            let share =
                |cell: usize| givens[index][old_group(parent, cell / size) * size + old_group(index, cell % size)];
            counts = (0..above.len() * size).map(|cell| above[cell / size] * share(cell)).collect();
        }
        model.set_counts(index, &counts);
    }
    let FeatureModel { network: extended, tables, .. } = model;

    let mut training = Training::clone(training);
    for (&node, vertex) in extended.parents(target).iter().zip(&vertices).filter(|(_, vertex)| vertex.is_indicator) {
        training.margins.push((vec![node], vertex.counts[..].into()));
    }
    let diagnostics = declared.diagnostics.or(fit.diagnostics);
    Ok(NetworkFit {
        network: extended,
        tables,
        diagnostics,
        ordinary: None,
        training: Some(training.into()),
        ..fit.clone()
    })
}
