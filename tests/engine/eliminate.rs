use bnql_base::random::stream;
use bnql_engine::eliminate::{Factor, Plan, Workspace};
use bnql_model::data::MISSING;
use bnql_model::ir::{Cpt, Network, Node};

use crate::networks::*;

fn cell(network: &Network, factor: &Factor, row: &[u16], offset: usize) -> usize {
    network.cells(factor.node).start + factor.base(|member| row[member].into()) + offset
}

fn run(plan: &Plan, network: &Network, lanes: &[Vec<f64>], row: &[u16], workspace: &mut Workspace) -> Vec<f64> {
    let load = |factor: usize, offset, out: &mut [f64]| {
        for (out, log_theta) in out.iter_mut().zip(lanes) {
            *out = log_theta[cell(network, &plan.factors()[factor], row, offset)];
        }
    };
    plan.forward(lanes.len(), workspace, load).to_vec()
}

#[test]
fn elimination_matches_enumeration_even_with_zeros() {
    for seed in 0..200 {
        let rng = &mut stream(seed, "test", 0);
        let network = random_network(rng, 7);
        let mut lanes: Vec<_> = (0..1 + seed % 11).map(|_| random_tables(rng, &network)).collect();
        // A row that puts all its mass on one state.
        let first = &mut lanes[0][..network.size(0)];
        first.fill(f64::NEG_INFINITY);
        first[0] = 0.0;
        let keep = network.target().unwrap();
        let row = with(&random_row(rng, &network, 0.6), keep, MISSING);
        let plan = Plan::for_query(&network, |node| row[node] != MISSING, &[keep]).unwrap();
        let got = run(&plan, &network, &lanes, &row, &mut Workspace::default());
        for (at, log_p) in got.into_iter().enumerate() {
            let expected = enumerate(&network, &lanes[at % lanes.len()], &with(&row, keep, (at / lanes.len()) as u16));
            assert!((log_p.exp() - expected).abs() <= 1e-12 * expected, "seed {seed}");
        }
    }
}

#[test]
fn the_gradient_matches_finite_differences() {
    for seed in 0..30 {
        let rng = &mut stream(seed, "test", 1);
        let network = random_network(rng, 6);
        let (log_theta, row) = (random_tables(rng, &network), random_row(rng, &network, 0.5));
        let plan = Plan::for_query(&network, |node| row[node] != MISSING, &[]).unwrap();
        let workspace = &mut Workspace::default();
        let centre = run(&plan, &network, std::slice::from_ref(&log_theta), &row, workspace)[0];
        let mut gradient = vec![0.0; log_theta.len()];
        plan.backward(workspace, &[1.0], |factor, offset, part| {
            gradient[cell(&network, &plan.factors()[factor], &row, offset)] += part[0];
        });
        for (at, slope) in gradient.into_iter().enumerate() {
            let mut moved = log_theta.clone();
            moved[at] += 1e-6;
            assert!(((run(&plan, &network, &[moved], &row, workspace)[0] - centre) / 1e-6 - slope).abs() < 1e-6);
        }
    }
}

#[test]
fn completions_follow_the_conditional_distribution() {
    const DRAWS: usize = 20_000;
    let rng = &mut stream(3, "test", 2);
    let network = random_network(rng, 5);
    let log_theta = random_tables(rng, &network);
    let row = [MISSING, 1, MISSING, MISSING, 0];
    let plan = Plan::new(&network, network.order(), |node| row[node] != MISSING, &[]).unwrap();
    let workspace = &mut Workspace::default();
    run(&plan, &network, std::slice::from_ref(&log_theta), &row, workspace);
    let mut seen = std::collections::BTreeMap::new();
    for _ in 0..DRAWS {
        let mut completed = row;
        plan.sample(workspace, 0, rng, &mut completed);
        *seen.entry(completed).or_insert(0.0) += 1.0 / DRAWS as f64;
    }
    for (completed, share) in seen {
        let p = enumerate(&network, &log_theta, &completed) / enumerate(&network, &log_theta, &row);
        assert!((share - p).abs() < 4.0 * (p * (1.0 - p) / DRAWS as f64).sqrt());
    }
}

fn binary(parents: Vec<Vec<usize>>) -> Network {
    let node =
        |(parents, index)| Node { variable: variable(format!("v{index}"), 2), parents, cpt: Cpt::Dirichlet(1.0) };
    Network::new(parents.into_iter().zip(0..).map(node).collect(), None).unwrap()
}

#[test]
fn thousands_of_children_do_not_underflow() {
    let network = binary((0..5001).map(|node| if node == 0 { vec![] } else { vec![0] }).collect());
    let row = with(&[0; 5001], 0, MISSING);
    let plan = Plan::for_query(&network, |node| node > 0, &[]).unwrap();
    let got = run(&plan, &network, &[vec![0.5f64.ln(); network.total_cells()]], &row, &mut Workspace::default());
    assert!((got[0] - 5000.0 * 0.5f64.ln()).abs() < 1e-8);
}

#[test]
fn large_factors_are_summed_correctly_and_larger_ones_are_refused() {
    // An observed child for each pair of roots ties all the roots into one factor.
    let tied = |roots: usize| {
        let pairs = (0..roots).flat_map(|a| (0..a).map(move |b| vec![a, b]));
        binary(std::iter::repeat_n(vec![], roots).chain(pairs).collect())
    };
    let network = tied(11);
    let log_theta = random_tables(&mut stream(1, "test", 3), &network);
    let row: Vec<u16> = (0..network.nodes().len()).map(|node| if node < 11 { MISSING } else { 1 }).collect();
    let plan = Plan::for_query(&network, |node| node >= 11, &[]).unwrap();
    let got = run(&plan, &network, std::slice::from_ref(&log_theta), &row, &mut Workspace::default());
    assert!((got[0] - enumerate(&network, &log_theta, &row).ln()).abs() < 1e-10);

    let message = Plan::for_query(&tied(40), |node| node >= 40, &[]).unwrap_err().to_string();
    assert!(message.contains("limit") && message.contains("`v7`"), "{message}");
}
