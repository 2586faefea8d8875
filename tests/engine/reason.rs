//! Every query against enumeration, on random networks with random evidence of all three kinds.

use std::sync::Arc;

use bnql_base::diagnostic::Log;
use bnql_base::random::{Stream, stream};
use bnql_engine::fit::summary::Summary;
use bnql_engine::fit::{Fit, FitMethod, Fitted, Member, NetworkFit, TablePosterior};
use bnql_engine::reason::*;
use bnql_engine::run::Effort;
use bnql_model::ir::{Cpt, Network, Node};
use ndarray::Array2;
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::networks::{random_network, random_tables};

const NAMES: [&str; 6] = ["v0", "v1", "v2", "v3", "v4", "v5"];
const STATES: [&str; 3] = ["s0", "s1", "s2"];
const MEANS: Effort = Effort { interval: None, draws: None, chains: None, precision: None, orders: None };

/// Every full row with its weight.
type Worlds = Vec<(Vec<usize>, f64)>;

fn fit_of(fitted: Fitted) -> Fit {
    Fit::new(FitMethod::Posterior, fitted, 1)
}

fn network_fit(network: &Network, tables: Vec<TablePosterior>) -> Fitted {
    Fitted::Network(Arc::new(NetworkFit::new(network.clone().into(), tables)))
}

/// The network with known tables, some of whose cells are zero, and those tables end to end.
fn known(rng: &mut Stream, network: &Network) -> (Fitted, Vec<f64>) {
    let mut theta: Vec<f64> = random_tables(rng, network).into_iter().map(f64::exp).collect();
    let mut nodes = network.nodes().to_vec();
    for (index, node) in nodes.iter_mut().enumerate() {
        for row in theta[network.cells(index)].chunks_mut(network.size(index)).filter(|_| rng.random_bool(0.15)) {
            row[0] += std::mem::take(&mut row[1]);
        }
        node.cpt = Cpt::Known(theta[network.cells(index)].to_vec());
    }
    let tables = (0..nodes.len()).map(|node| TablePosterior::Fixed(theta[network.cells(node)].to_vec())).collect();
    (network_fit(&Network::new(nodes, None).unwrap(), tables), theta)
}

/// Findings about some variables, and the others in a random order. Those with a state ruled out are among both.
fn random_findings(rng: &mut Stream, network: &Network) -> (Vec<Finding<'static>>, Vec<usize>) {
    let mut nodes: Vec<usize> = (0..NAMES.len()).collect();
    nodes.shuffle(rng);
    let (mut findings, mut free) = (Vec::new(), nodes.split_off(rng.random_range(0..4)));
    for node in nodes {
        let relation = [Relation::Is, Relation::IsNot, Relation::Do][rng.random_range(0..3)];
        findings.push(Finding {
            variable: NAMES[node],
            relation,
            state: STATES[rng.random_range(0..network.size(node))],
        });
        if relation == Relation::IsNot {
            free.insert(0, node);
        }
    }
    (findings, free)
}

/// p(row, evidence) by the truncated product.
fn worlds(network: &Network, theta: &[f64], findings: &[Finding]) -> Worlds {
    let rows = (0..NAMES.len()).fold(vec![Vec::new()], |rows: Vec<Vec<usize>>, node| {
        rows.iter().flat_map(|row| (0..network.size(node)).map(move |state| [&row[..], &[state]].concat())).collect()
    });
    let weight = |row: &[usize], node: usize| {
        let cell = theta[network.cells(node).start + network.cell(node, |member| row[member])];
        match findings.iter().find(|finding| finding.variable == NAMES[node]) {
            None => cell,
            Some(finding) => match (finding.relation, finding.state == STATES[row[node]]) {
                (Relation::Is, true) | (Relation::IsNot, false) => cell,
                (Relation::Do, true) => 1.0,
                _ => 0.0,
            },
        }
    };
    rows.into_iter().map(|row| (row.clone(), (0..row.len()).map(|node| weight(&row, node)).product())).collect()
}

fn total(worlds: &Worlds) -> f64 {
    worlds.iter().map(|(_, weight)| weight).sum()
}

fn table(network: &Network, worlds: &Worlds, nodes: &[usize]) -> Vec<f64> {
    let (mut cells, total) = (vec![0.0; nodes.iter().map(|&node| network.size(node)).product()], total(worlds));
    for (row, weight) in worlds {
        cells[nodes.iter().fold(0, |cell, &node| cell * network.size(node) + row[node])] += weight / total;
    }
    cells
}

fn entropy(network: &Network, worlds: &Worlds, nodes: &[usize]) -> f64 {
    table(network, worlds, nodes).into_iter().filter(|&p| p > 0.0).map(|p| -p * p.ln()).sum()
}

#[track_caller]
fn close<'a>(found: impl IntoIterator<Item = &'a Summary>, expected: &[f64]) {
    let found: Vec<f64> = found.into_iter().map(|summary| summary.mean).collect();
    let is_close = found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-11);
    assert!(is_close, "{found:?} against {expected:?}");
}

/// Holds every query against `worlds`. Returns whether the evidence was possible.
fn agrees(network: &Network, fit: &Fit, findings: &[Finding], free: &[usize], worlds: &Worlds, modes: bool) -> bool {
    let log = Log::default();
    let case = Case::new(fit, findings, &log).unwrap();
    let names: Vec<&str> = free.iter().map(|&node| NAMES[node]).collect();
    if total(worlds) == 0.0 {
        let errors = [
            marginal(&case, names[0], MEANS, None).err(),
            joint(&case, &names, MEANS).err(),
            most_probable(&case, &[]).err(),
            information(&case, names[0], MEANS).err(),
        ];
        assert!(errors.iter().all(|error| error.as_ref().unwrap().to_string().contains("probability zero")));
        return false;
    }
    let marginal = marginal(&case, names[0], MEANS, None).unwrap();
    close(marginal.iter().map(|(_, summary)| summary), &table(network, worlds, &free[..1]));
    close(&joint(&case, &names[..3], MEANS).unwrap().cells, &table(network, worlds, &free[..3]));
    for asked in [&names[..2], &[]].into_iter().filter(|_| modes) {
        let mode = most_probable(&case, asked).unwrap();
        let nodes: Vec<usize> = mode.states.iter().map(|(name, _)| network.find(name).unwrap()).collect();
        assert_eq!(nodes.len(), if asked.is_empty() { free.len() } else { 2 });
        let cells = table(network, worlds, &nodes);
        let position = |state: &String| STATES.iter().position(|own| own == state).unwrap();
        let cell =
            nodes.iter().zip(&mode.states).fold(0, |cell, (&node, own)| cell * network.size(node) + position(&own.1));
        let best = cells.iter().copied().fold(0.0, f64::max);
        assert!((cells[cell] - best).abs() < 1e-12 && (mode.log_probability.exp() - best).abs() < 1e-12);
    }
    let ranking = information(&case, names[0], MEANS).unwrap();
    let entropy = |nodes: &[usize]| entropy(network, worlds, nodes);
    let others = ranking.variables.iter().map(|(name, _)| network.find(name).unwrap());
    let expected: Vec<f64> = others.map(|x| entropy(&free[..1]) + entropy(&[x]) - entropy(&[free[0], x])).collect();
    close(ranking.variables.iter().map(|(_, summary)| summary), &expected);
    assert!(ranking.variables.is_sorted_by(|a, b| a.1.mean >= b.1.mean) && expected.len() + 1 == free.len());
    assert!((ranking.entropy - entropy(&free[..1])).abs() < 1e-11);
    true
}

#[test]
fn known_tables_agree_with_enumeration() {
    let is_possible = |seed: &u64| {
        let rng = &mut stream(*seed, "test", 0);
        let network = random_network(rng, NAMES.len());
        let ((fitted, theta), (findings, free)) = (known(rng, &network), random_findings(rng, &network));
        agrees(&network, &fit_of(fitted), &findings, &free, &worlds(&network, &theta, &findings), true)
    };
    let possible = (0..600).filter(is_possible).count();
    assert!((500..600).contains(&possible), "both outcomes must be met: {possible}");
}

#[test]
fn sampled_tables_agree_with_the_mean_of_the_draws_joints() {
    for seed in 0..40 {
        let rng = &mut stream(seed, "test", 1);
        let network = random_network(rng, NAMES.len());
        let draws: Vec<Vec<f64>> = (0..1 + 7 * seed as usize).map(|_| random_tables(rng, &network)).collect();
        let sampled = |node: usize| {
            let cells = network.cells(node);
            TablePosterior::Draws(Array2::from_shape_fn((draws.len(), cells.len()), |(i, j)| draws[i][cells.start + j]))
        };
        let fit = fit_of(network_fit(&network, (0..NAMES.len()).map(sampled).collect()));
        let (findings, free) = random_findings(rng, &network);
        let each = draws.iter().map(|logs| logs.iter().map(|log| log.exp()).collect::<Vec<_>>());
        let pooled = each.flat_map(|theta| worlds(&network, &theta, &findings)).collect();
        assert!(agrees(&network, &fit, &findings, &free, &pooled, false));
    }
}

#[test]
fn averages_agree_with_enumeration_under_both_ways_of_mixing() {
    for seed in 0..120 {
        let (rng, joint) = (&mut stream(seed, "test", 2), seed % 2 == 0);
        let first = random_network(rng, NAMES.len());
        let unlinked = |node: &Node| Node { parents: node.parents.iter().copied().skip(1).collect(), ..node.clone() };
        let second = Network::new(first.nodes().iter().map(unlinked).collect(), None).unwrap();
        let (findings, free) = random_findings(rng, &first);
        let (mut members, mut pooled) = (Vec::new(), Worlds::new());
        for (network, weight) in [(&first, 0.3), (&second, 0.7)] {
            let (fitted, theta) = known(rng, network);
            let own = worlds(network, &theta, &findings);
            let scale = if joint || total(&own) == 0.0 { weight } else { weight / total(&own) };
            pooled.extend(own.into_iter().map(|(row, p)| (row, scale * p)));
            members.push(Member { name: String::new(), weight, fitted });
        }
        agrees(&first, &fit_of(Fitted::Mixture { members, joint }), &findings, &free, &pooled, true);
    }
}

#[test]
fn intervals_are_those_of_enumeration_over_independent_draws() {
    let rng = &mut stream(3, "test", 3);
    let network = random_network(rng, NAMES.len());
    let flat = (0..NAMES.len()).map(|node| TablePosterior::Dirichlet(vec![1.0; network.cells(node).len()]));
    let fit = fit_of(network_fit(&network, flat.collect()));
    let (parent, child) = network.arcs().next().unwrap();
    let other = |skip: usize| NAMES[(0..).filter(|node| ![parent, child].contains(node)).nth(skip).unwrap()];
    let findings = [
        Finding { variable: other(0), relation: Relation::Do, state: "s1" },
        Finding { variable: other(1), relation: Relation::IsNot, state: "s0" },
    ];
    let log = Log::default();
    let (case, effort) = (Case::new(&fit, &findings, &log).unwrap(), Effort { interval: Some(0.8), ..MEANS });
    let cell = joint(&case, &[NAMES[parent], NAMES[child]], effort).unwrap().cells[0];
    let ranking = information(&case, NAMES[child], effort).unwrap();
    let gain = ranking.variables.iter().find(|(name, _)| name == NAMES[parent]).unwrap().1;

    let (mut below, mut above) = ([0.0; 2], [0.0; 2]);
    for _ in 0..3000 {
        let theta: Vec<f64> = random_tables(rng, &network).into_iter().map(f64::exp).collect();
        let worlds = worlds(&network, &theta, &findings);
        let entropy = |nodes: &[usize]| entropy(&network, &worlds, nodes);
        let values = [
            table(&network, &worlds, &[parent, child])[0],
            entropy(&[parent]) + entropy(&[child]) - entropy(&[parent, child]),
        ];
        for (index, summary) in [cell, gain].into_iter().enumerate() {
            below[index] += f64::from(values[index] < summary.lower.unwrap()) / 3000.0;
            above[index] += f64::from(values[index] > summary.upper.unwrap()) / 3000.0;
        }
    }
    // Each tail holds 0.1, with a standard error of 0.007 from the two samples together.
    assert!(below.iter().chain(&above).all(|tail| (tail - 0.1).abs() < 0.025), "{below:?} {above:?}");
}

#[test]
fn a_network_too_tangled_as_a_whole_is_ranked_one_leaf_at_a_time() {
    // A child of every pair of roots: together they tie all 30 roots into one factor.
    let variable = |index: usize| crate::networks::variable(format!("v{index}"), 2);
    let root = |index| Node { variable: variable(index), parents: Vec::new(), cpt: Cpt::Known(vec![0.5, 0.5]) };
    let mut nodes: Vec<Node> = (0..30).map(root).collect();
    for (a, b) in (0..30).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let both = Cpt::Known(vec![1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 1.0]);
        nodes.push(Node { variable: variable(nodes.len()), parents: vec![a, b], cpt: both });
    }
    let fixed =
        |node: &Node| if let Cpt::Known(cells) = &node.cpt { TablePosterior::Fixed(cells.clone()) } else { panic!() };
    let fit = fit_of(network_fit(&Network::new(nodes.clone(), None).unwrap(), nodes.iter().map(fixed).collect()));
    let log = Log::default();
    let case = Case::new(&fit, &[], &log).unwrap();
    let ranking = information(&case, "v0", MEANS).unwrap();
    let of_and = -(0.25 * 0.25f64.ln() + 0.75 * 0.75f64.ln()) - 0.5 * 2f64.ln();
    close(ranking.variables.iter().map(|(_, summary)| summary), &[vec![of_and; 29], vec![0.0; 435]].concat());
    assert!(most_probable(&case, &[]).err().unwrap().to_string().contains("limit"));
}
