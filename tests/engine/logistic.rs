//! Each piece against a plain computation. `tests/tables/logistic/` has the tests of the whole.

use bnql_base::math::vector::add;
use bnql_base::math::{log_sum_exp, softmax};
use bnql_base::random::{choose, stream};
use bnql_engine::features::{Examples, FeatureModel};
use bnql_engine::fit::TablePosterior;
use bnql_engine::infer::LogDensity;
use bnql_engine::logistic::*;
use bnql_model::data::MISSING;
use bnql_model::ir::{Cpt, Network, Node};
use bnql_model::ir::{Factor, Logistic, Shape, Term};
use rand::RngExt;

use crate::networks::{table_of, variable};

fn term(factors: &[(usize, Shape)], scale: Option<f64>) -> Term {
    Term { factors: factors.iter().map(|&(parent, shape)| Factor { parent, shape }).collect(), scale }
}

/// Two ordered features, of which one has a label too, and two of labels. Each follows the one before it.
fn cases(rows: usize, classes: usize, missing_cells: f64) -> Cases {
    let feature = |(states, valued, is_ordered): (usize, usize, bool)| Feature {
        states,
        values: (0..valued).map(|state| (state * state) as f64).collect(),
        repeated: vec![false; valued],
        is_ordered,
    };
    let features = [(9, 9, true), (6, 5, true), (3, 3, false), (14, 14, false)].map(feature);
    let (rng, mut columns, mut labels) = (&mut stream(classes as u64, "test", 0), vec![Vec::new(); 4], Vec::new());
    for _ in 0..rows {
        let (mut state, mut sum) = (0, 0.0);
        for (column, feature) in columns.iter_mut().zip(&features) {
            state = if rng.random_bool(0.5) { state % feature.states } else { rng.random_range(0..feature.states) };
            sum += state as f64 / feature.states as f64 - 0.4;
            column.push(if rng.random_bool(missing_cells) { MISSING } else { state as u16 });
        }
        labels.push(choose(rng, (0..classes).map(|class| (class as f64 * sum).exp())) as u16);
    }
    let node = |(index, states): (usize, usize)| Node {
        variable: variable(format!("v{index}"), states),
        parents: vec![],
        cpt: Cpt::Dirichlet(1.0),
    };
    let mut nodes: Vec<Node> = features.iter().map(|it| it.states).chain([classes]).enumerate().map(node).collect();
    (nodes[4].parents, nodes[4].cpt) = (vec![0, 1, 2, 3], Cpt::Logistic(Logistic { terms: vec![], search: None }));
    let network = Network::new(nodes, Some(4)).unwrap();
    columns.push(labels);
    let repeated = |row: usize| vec![columns.iter().map(|column| column[row]).collect::<Vec<u16>>(); 1 + row % 3];
    let examples =
        Examples::of(&network, 4, &table_of(&network, &(0..rows).flat_map(repeated).collect::<Vec<_>>())).unwrap();
    let tables = (0..5).map(|node| TablePosterior::Dirichlet(vec![1.0; network.cells(node).len()])).collect();
    Cases::new(&FeatureModel::learn(&network, 4, tables, &examples).unwrap(), 4, features.into(), &examples, &[])
        .unwrap()
}

fn learned(classes: usize, missing_cells: f64, first: Shape) -> Learned {
    let mut terms: Vec<Term> = (1..4).map(|parent| term(&[(parent, Shape::Free)], None)).collect();
    terms.push(term(&[(0, first)], None));
    terms.push(term(&[(1, Shape::Free), (2, Shape::Free)], Some(0.5)));
    terms.push(term(&[(3, Shape::Free), (0, Shape::Linear), (2, Shape::Free)], Some(0.2)));
    let cases = cases(150, classes, missing_cells);
    Learned::new(cases, &Logistic { terms, search: None }, |parent| parent.to_string()).unwrap()
}

const MODELS: [(usize, f64, Shape); 5] = [
    (2, 0.0, Shape::Free),
    (2, 0.2, Shape::Increasing),
    (2, 0.0, Shape::Decreasing),
    (3, 0.0, Shape::Linear),
    (4, 0.2, Shape::Free),
];

#[test]
fn gradients_match_finite_differences() {
    for (classes, missing_cells, shape) in MODELS {
        let learned = learned(classes, missing_cells, shape);
        let density =
            LogisticDensity::new(learned.design(), learned.scales.clone(), std::slice::from_ref(&learned.mean));
        let (mut point, mut scratch) = (vec![0.0; density.dim()], density.scratch());
        density.draw_prior(&mut stream(1, "test", 0), &mut point);
        let (mut gradient, mut spare) = (point.clone(), point.clone());
        let parts = density.evaluate(&point, 0.7, &mut gradient, &mut scratch);
        let logs = pointwise(&density.design, &density.weights(&point));
        let plain: f64 = logs.iter().zip(&learned.cases.counts).map(|(log, count)| log * count).sum();
        assert!((parts.likelihood - plain).abs() < 1e-8, "{} is not {plain}", parts.likelihood);
        for (at, slope) in gradient.into_iter().enumerate() {
            let [above, below] = [1e-5, -1e-5].map(|step| {
                let mut moved = point.clone();
                moved[at] += step;
                let parts = density.evaluate(&moved, 0.7, &mut spare, &mut scratch);
                parts.prior + 0.7 * parts.likelihood
            });
            let numeric = (above - below) / 2e-5;
            assert!(
                (slope - numeric).abs() < 1e-5 * (1.0 + slope.abs()),
                "{classes} classes, {at}: {slope}, {numeric}"
            );
        }
    }
}

#[test]
fn the_forecaster_gives_the_likelihood_in_every_draw() {
    for (classes, _, shape) in MODELS {
        let learned = learned(classes, 0.0, shape);
        let deviations = learned.deviations(3, &mut stream(1, "test", 0));
        let draws = WeightDraws::new(learned.mean.clone(), 3, true, |weight, at| deviations[(weight, at)]);
        let (fit, design) = (LogisticFit::new(&learned, draws), learned.design());
        let (forecaster, mut out, mut logits) = (Forecaster::new(&fit, 100), RowDraws::default(), Vec::new());
        for draw in 0..6 {
            let logs = pointwise(&design, &fit.draws.weights(0..design.dim(), Some(draw)));
            let scores: Vec<Vec<f64>> = fit.terms().map(|term| term.scores(Some(draw))).collect();
            for (case, class) in learned.cases.labelled() {
                let mut row: Vec<u16> = learned.cases.columns.iter().map(|column| column[case]).collect();
                forecaster.predict(&mut row, &[], &Default::default(), &mut out);
                assert!((out.probabilities[class * 6 + draw].ln() - logs[case]).abs() < 1e-5);
                forecaster.logits_in_draw(|parent| row[parent], draw, &mut logits);
                assert!((softmax(&logits)[class].ln() - logs[case]).abs() < 1e-5);
                logits.fill(0.0);
                for (term, scores) in fit.terms().zip(&scores) {
                    add(&mut logits, &scores[term.table.cell(|column| row[column]) * classes..]);
                }
                assert!((logits[class] - log_sum_exp(&logits) - logs[case]).abs() < 1e-10);
            }
        }
    }
}

#[test]
fn the_prior_is_normalised_and_its_draws_follow_it() {
    // Under a normalised Gaussian, the mean log density of draws is that at the centre less half the dimension, and
    // the mean of x · gradient is minus the dimension.
    let learned = learned(2, 0.0, Shape::Increasing);
    let density = LogisticDensity::new(learned.design(), learned.scales.clone(), std::slice::from_ref(&learned.mean));
    let (mut point, mut scratch, rng) = (vec![0.0; density.dim()], density.scratch(), &mut stream(2, "test", 0));
    let mut gradient = point.clone();
    let top = density.evaluate(&point, 0.0, &mut gradient, &mut scratch).prior;
    let mut falls = Vec::new();
    for _ in 0..2000 {
        density.draw_prior(rng, &mut point);
        falls.push(top - density.evaluate(&point, 0.0, &mut gradient, &mut scratch).prior);
    }
    let half = density.dim() as f64 / 2.0;
    assert!((bnql_base::math::mean(&falls) - half).abs() < 4.0 * (half / 2000.0).sqrt());
}
