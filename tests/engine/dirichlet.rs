use std::sync::Arc;

use bnql_base::math::vector::dot;
use bnql_base::math::{mean, variance};
use bnql_base::random::{Stream, stream};
use bnql_engine::dirichlet::*;
use bnql_engine::infer::{Gaussian, LogDensity};
use bnql_model::data::MISSING;
use bnql_model::ir::{Cpt, Network, Node};
use rand::RngExt;

use crate::networks::*;

const CLOSURES: [LikelihoodKind; 3] = [LikelihoodKind::Joint, LikelihoodKind::Features, LikelihoodKind::Conditional];

/// A random network, sometimes with a known table, and rows that are complete, incomplete or lack a whole variable.
fn random_case(seed: u64) -> (Arc<Network>, Vec<Vec<u16>>, Stream) {
    let mut rng = stream(seed, "case", 0);
    let mut network = random_network(&mut rng, 2 + seed as usize % 5);
    if seed.is_multiple_of(4) {
        let mut nodes = network.nodes().to_vec();
        nodes[0].cpt =
            Cpt::Known(random_tables(&mut rng, &network)[network.cells(0)].iter().map(|log| log.exp()).collect());
        network = Network::new(nodes, network.target()).unwrap();
    }
    let missing_cells = [0.0, 0.15, 0.5][seed as usize % 3];
    let mut rows: Vec<_> =
        (0..rng.random_range(1..60)).map(|_| random_row(&mut rng, &network, missing_cells)).collect();
    if seed.is_multiple_of(7) {
        rows.iter_mut().for_each(|row| row[1] = MISSING);
    }
    (Arc::new(network), rows, rng)
}

#[test]
fn the_closures_match_enumeration() {
    for seed in 0..300 {
        let (network, rows, mut rng) = random_case(seed);
        for kind in CLOSURES {
            let likelihood = Likelihood::new(&network, &table_of(&network, &rows), kind).unwrap();
            let mut tape = likelihood.tape(&network);
            let random = random_tables(&mut rng, &network);
            for cells in
                (0..network.nodes().len()).filter(|&node| !network.is_known(node)).map(|node| network.cells(node))
            {
                tape.values[cells.clone()].copy_from_slice(&random[cells]);
            }
            let expected = brute_force(&network, &tape.values, &rows, kind);
            assert!((likelihood.total(&mut tape) - expected).abs() < 1e-9, "seed {seed}, {kind:?}");
        }
    }
}

fn density_of(network: &Arc<Network>, rows: &[Vec<u16>], kind: LikelihoodKind) -> Density {
    let likelihood = Likelihood::new(network, &table_of(network, rows), kind).unwrap().into();
    Density::new(network.clone(), likelihood).unwrap()
}

/// Naive Bayes with so many classes, and so few rows, that the metric has a block for each class.
fn many_classes() -> (Arc<Network>, Vec<Vec<u16>>, Stream) {
    let node = |index: usize| Node {
        variable: variable(format!("v{index}"), if index == 0 { 30 } else { 2 }),
        parents: if index == 0 { vec![] } else { vec![0] },
        cpt: Cpt::Dirichlet(1.0),
    };
    let (network, mut rng) = (Network::new((0..=40).map(node).collect(), Some(0)).unwrap(), stream(1, "classes", 0));
    let rows = (0..3).map(|_| random_row(&mut rng, &network, 0.0)).collect();
    (Arc::new(network), rows, rng)
}

#[test]
fn gradients_match_finite_differences() {
    const STEP: f64 = 1e-5;
    for (seed, (network, rows, mut rng)) in (0..120).map(random_case).chain([many_classes()]).enumerate() {
        for kind in CLOSURES {
            let density = density_of(&network, &rows, kind);
            let density = density.freed().unwrap_or(density);
            let (point, mut scratch) = (density.start(Some(&mut rng)), density.scratch());
            let (mut gradient, mut unused) = (point.clone(), point.clone());
            density.evaluate(&point, 0.7, &mut gradient, &mut scratch);
            for (at, slope) in gradient.into_iter().enumerate() {
                let [below, above] = [-STEP, STEP].map(|step| {
                    let mut moved = point.clone();
                    moved[at] += step;
                    let parts = density.evaluate(&moved, 0.7, &mut unused, &mut scratch);
                    parts.prior + 0.7 * parts.likelihood
                });
                assert!(((above - below) / (2.0 * STEP) - slope).abs() < 1e-6, "seed {seed}, {kind:?}");
            }
        }
    }
}

/// E[∇ log p] = 0 and E[x ∂ log p / ∂x] = −1 hold only if the draws follow the density, Jacobian and links included.
#[test]
fn prior_draws_follow_the_prior_density() {
    const DRAWS: usize = 3000;
    for (seed, (network, rows, mut rng)) in (0..25).map(random_case).chain([many_classes()]).enumerate() {
        let density = density_of(&network, &rows, LikelihoodKind::Conditional);
        let density = density.freed().unwrap_or(density);
        let (mut point, mut gradient, mut scratch) = (density.start(None), density.start(None), density.scratch());
        let mut statistics = [Vec::new(), Vec::new()];
        for _ in 0..DRAWS {
            density.draw_prior(&mut rng, &mut point);
            density.evaluate(&point, 0.0, &mut gradient, &mut scratch);
            statistics[0].push(gradient.iter().sum());
            statistics[1].push(point.iter().zip(&gradient).map(|(x, slope)| 1.0 + x * slope).sum());
        }
        for values in statistics {
            assert!(mean(&values).abs() <= 4.0 * (variance(&values) / DRAWS as f64).sqrt(), "seed {seed}");
        }
    }
}

/// The squared length of a white draw has a variance of a few times the dimension, unless some direction is far wider
/// than the metric says.
#[test]
fn blocks_by_class_leave_no_wide_direction_in_the_prior() {
    let (network, rows, mut rng) = many_classes();
    let with_reference = density_of(&network, &rows, LikelihoodKind::Conditional);
    let freed = with_reference.freed().unwrap();
    assert_eq!(freed.dim(), with_reference.dim() + 1);
    let [freed, with_reference] = [freed, with_reference].map(|density| {
        let mut draws = vec![density.start(None); 400];
        draws.iter_mut().for_each(|draw| density.draw_prior(&mut rng, draw));
        let draws: Vec<&[f64]> = draws.iter().map(Vec::as_slice).collect();
        let centre = (0..density.dim()).map(|at| mean(&draws.iter().map(|draw| draw[at]).collect::<Vec<_>>()));
        let gaussian = Gaussian::new(centre.collect(), &density.curvature(&draws));
        let squares: Vec<f64> = draws.iter().map(|draw| gaussian.to_white(draw)).map(|z| dot(&z, &z)).collect();
        variance(&squares) / density.dim() as f64
    });
    assert!(freed < 20.0 && with_reference > 200.0, "{freed} and {with_reference}");
}

/// A tree-augmented network: the target is node 0, and each feature but the first has the one before as a parent.
fn chain(classes: usize) -> Arc<Network> {
    let node = |index: usize| Node {
        variable: variable(format!("v{index}"), if index == 0 { classes } else { 2 + index % 2 }),
        parents: [vec![], vec![0]].get(index).cloned().unwrap_or_else(|| vec![0, index - 1]),
        cpt: Cpt::Dirichlet(1.0),
    };
    Arc::new(Network::new((0..4).map(node).collect(), Some(0)).unwrap())
}

#[test]
fn where_the_likelihood_is_straight_the_curvature_is_the_hessian() {
    for classes in [2, 3] {
        let (network, rng) = (chain(classes), &mut stream(1, "test", 0));
        let rows: Vec<_> = (0..40).map(|_| random_row(rng, &network, 0.0)).collect();
        let density = density_of(&network, &rows, LikelihoodKind::Conditional);
        assert!(density.is_straight());
        let point: Vec<f64> = (0..density.dim()).map(|_| rng.random_range(-0.3..0.3)).collect();
        let (curvature, mut scratch) = (density.curvature(&[&point]), density.scratch());
        for row in 0..point.len() {
            let [below, above] = [-1e-5, 1e-5].map(|step| {
                let (mut moved, mut gradient) = (point.clone(), point.clone());
                moved[row] += step;
                density.evaluate(&moved, 1.0, &mut gradient, &mut scratch);
                gradient
            });
            for column in 0..point.len() {
                assert!(((below[column] - above[column]) / 2e-5 - curvature.get(row, column)).abs() < 1e-6);
            }
        }
    }
}

#[test]
fn missing_cells_in_the_features_of_naive_bayes_keep_it_conjugate() {
    let mut nodes = chain(2).nodes().to_vec();
    nodes.iter_mut().for_each(|node| node.parents.truncate(1));
    let network = Arc::new(Network::new(nodes, Some(0)).unwrap());
    let rows = [vec![0, MISSING, 1, 2], vec![1, 0, MISSING, MISSING]];
    assert_eq!(density_of(&network, &rows, LikelihoodKind::Joint).dim(), 0);
}

#[test]
fn a_gradient_allocates_nothing() {
    for seed in 0..60 {
        let (network, rows, mut rng) = random_case(seed);
        for kind in CLOSURES {
            let density = density_of(&network, &rows, kind);
            let (point, mut scratch) = (density.start(Some(&mut rng)), density.scratch());
            let mut gradient = point.clone();
            let mut evaluate =
                || assert!(density.evaluate(&point, 1.0, &mut gradient, &mut scratch).total().is_finite());
            // The first call sizes the workspaces.
            evaluate();
            assert_eq!(allocation_counter::measure(evaluate).count_total, 0, "seed {seed}, {kind:?}");
        }
    }
}
