//! A network as a `model` declaration that can be pasted into a file.

use bnql_base::math::sort::Order;
use bnql_model::data::{Binning, Rows};
use bnql_model::ir::{Cpt, Logistic, Network, Term, Variable};

use super::syntax::{quote_name, quote_string};
use super::wording::show_number;

/// No statement gives such a table, so the text says how to get it, or something near it.
const ZERO_IN_PRIOR: &str =
    "# Only `load` gives a prior a zero: call it in place of this table, or use small probabilities.";

/// Text that gives the same network beside the same table, whatever bins the file around it sets.
pub(crate) fn declaration(network: &Network, rows: &Rows) -> String {
    let variables = || network.nodes().iter().map(|node| &node.variable);
    let nodes = || 0..network.nodes().len();
    let mut lines: Vec<String> = variables().filter_map(preparation).collect();
    lines.extend(arcs(network));
    lines.extend(tables_and_priors(network));
    // A hidden variable is a node only of the models that mention it.
    let is_alone = |&node: &usize| network.parents(node).is_empty() && network.children(node).is_empty();
    let alone: Vec<usize> = nodes().filter(is_alone).filter(|&node| !is_column(network.variable(node), rows)).collect();
    lines.extend((!alone.is_empty()).then(|| format!("{} -> []", references(network, &alone))));

    let mut name = String::from("found");
    while network.find(&name).is_some() {
        name.push('_');
    }
    let statements: String = variables().filter_map(|variable| statement(variable, rows)).collect();
    format!("{statements}model {name} {{\n{}}}", lines.iter().map(|line| format!("  {line}\n")).collect::<String>())
}

fn is_column(variable: &Variable, rows: &Rows) -> bool {
    !variable.hidden && rows.table().columns().contains(&&*variable.name)
}

/// The declaration of a variable whose states came from another file.
fn statement(variable: &Variable, rows: &Rows) -> Option<String> {
    let keyword = if is_column(variable, rows) {
        let own = rows.variable(&variable.name, &Binning::Default).ok()?;
        let keyword = if variable.ordered_states() > 0 { "ordered" } else { "variable" };
        (variable.cuts().is_none() && own.states != variable.states).then_some(keyword)?
    } else {
        (!variable.hidden).then_some("hidden")?
    };
    let states: Vec<String> = variable.states.iter().map(|state| quote_string(state)).collect();
    Some(format!("{keyword} {}: {}\n", quote_name(&variable.name), states.join(", ")))
}

/// The call that makes a variable, if `latent` can.
fn latent(variable: &Variable) -> Option<String> {
    let is_numbered = variable.states.iter().zip(1..).all(|(state, number)| *state == format!("s{number}"));
    (variable.hidden && is_numbered).then(|| format!("latent({}, {})", quote_string(&variable.name), variable.size()))
}

/// The `let` or `bin` that a variable needs.
fn preparation(variable: &Variable) -> Option<String> {
    let name = quote_name(&variable.name);
    if let Some(call) = latent(variable) {
        return (name == variable.name).then(|| format!("let {name} = {call}"));
    }
    let cuts: Vec<String> = variable.cuts()?.iter().map(f64::to_string).collect();
    Some(format!("bin {name} at {}", if cuts.is_empty() { "[]".into() } else { cuts.join(", ") }))
}

/// A `let` cannot have a name in backticks, so such a variable is made wherever it is needed.
fn references(network: &Network, nodes: &[usize]) -> String {
    let reference = |variable: &Variable| {
        let name = quote_name(&variable.name);
        latent(variable).filter(|_| name != variable.name).unwrap_or(name)
    };
    nodes.iter().map(|&node| reference(network.variable(node))).collect::<Vec<_>>().join(", ")
}

/// One line for each list of parents, so that their order, and with it that of each table's rows, is kept.
fn arcs(network: &Network) -> impl Iterator<Item = String> {
    let mut families: Vec<(&[usize], Vec<usize>)> = Vec::new();
    let has_arcs = |node: usize| !network.parents(node).is_empty() && !network.cells(node).is_empty();
    for &node in network.order().iter().filter(|&&node| has_arcs(node)) {
        match families.iter_mut().find(|(parents, _)| *parents == network.parents(node)) {
            Some((_, children)) => children.push(node),
            None => families.push((network.parents(node), vec![node])),
        }
    }
    families.order_by_key(|(parents, _)| parents.len());
    let line = |(parents, children): (&[usize], Vec<usize>)| {
        format!("{} -> {}", references(network, parents), references(network, &children))
    };
    families.into_iter().map(line)
}

fn tables_and_priors(network: &Network) -> Vec<String> {
    let mut lines = Vec::new();
    let mut priors: Vec<(String, Vec<usize>)> = Vec::new();
    for node in 0..network.nodes().len() {
        let prior = match &network.nodes()[node].cpt {
            Cpt::Dirichlet(alpha) => format!("dirichlet({alpha})"),
            Cpt::Bdeu(total) => format!("bdeu({total})"),
            Cpt::Known(cells) => {
                lines.push(table(network, node, cells, false));
                continue;
            }
            Cpt::Logistic(model) => {
                lines.extend(logistic(network, node, model));
                continue;
            }
            Cpt::Expert(cells) => {
                lines.extend(cells.contains(&0.0).then(|| ZERO_IN_PRIOR.into()));
                lines.push(table(network, node, cells, true));
                continue;
            }
        };
        match priors.iter_mut().find(|(known, _)| *known == prior) {
            Some((_, members)) => members.push(node),
            None => priors.push((prior, vec![node])),
        }
    }
    priors.order_by_key(|(_, members)| std::cmp::Reverse(members.len()));
    for (index, (prior, members)) in priors.iter().enumerate() {
        match index {
            0 if prior == "dirichlet(1)" => {}
            0 => lines.push(format!("prior {prior}")),
            _ => lines.push(format!("prior {}: {prior}", references(network, members))),
        }
    }
    lines
}

/// A statement for each run of terms that have one scale.
fn logistic(network: &Network, node: usize, model: &Logistic) -> Vec<String> {
    let head = format!("logistic {}", references(network, &[node]));
    let text = |term: &Term| term.text(|parent| references(network, &[network.parents(node)[parent]]));
    let statement = |terms: &[Term]| {
        let scale = terms[0].scale.map_or(String::new(), |scale| format!(" with scale = {scale}"));
        format!("{head} given {}{scale}", terms.iter().map(text).collect::<Vec<_>>().join(", "))
    };
    let statements: Vec<String> = model.terms.chunk_by(|a, b| a.scale == b.scale).map(statement).collect();
    if statements.is_empty() { vec![head] } else { statements }
}

fn table(network: &Network, node: usize, cells: &[f64], is_prior: bool) -> String {
    let (variable, parents) = (network.variable(node), network.parents(node));
    let strength: f64 = if is_prior { cells[..variable.size()].iter().sum() } else { 1.0 };
    let mut text = format!("table {}", references(network, &[node]));
    if !parents.is_empty() {
        text += &format!(" given {}", references(network, parents));
    }
    if is_prior {
        text += &format!(" with strength = {}", show_number(strength));
    }
    text += " {\n";
    for (index, row) in cells.chunks(variable.size()).enumerate() {
        let states = parents.iter().zip(network.row_states(node, index));
        let label: Vec<String> =
            states.map(|(&parent, state)| quote_string(&network.variable(parent).states[state])).collect();
        let entry = |(state, cell): (&String, &f64)| format!("{} = {}", quote_string(state), cell / strength);
        let entries: Vec<String> = variable.states.iter().zip(row).map(entry).collect();
        text +=
            &format!("    {}{}{}\n", label.join(", "), if label.is_empty() { "" } else { ": " }, entries.join(", "));
    }
    text + "  }"
}
