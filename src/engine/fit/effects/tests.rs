use std::sync::Arc;

use bnql_base::{math, random};
use bnql_model::ir::{Cpt, Node, Variable};
use ndarray::Array2;

use super::*;

/// Node 0 is the target. Each node is (states, parents), and is called by its number, as are its states.
fn network(nodes: &[(usize, &[usize])], hidden: Option<usize>) -> Arc<Network> {
    let node = |(index, &(states, parents)): (usize, &(usize, &[usize]))| {
        let variable = Variable::labelled(index.to_string(), (0..states).map(|state| state.to_string()).collect());
        let variable = Variable { hidden: hidden == Some(index), ..variable };
        Node { variable, parents: parents.to_vec(), cpt: Cpt::Dirichlet(1.0) }
    };
    Arc::new(Network::new(nodes.iter().enumerate().map(node).collect(), Some(0)).unwrap())
}

/// The target has a parent (1), children with co-parents (2, 3, 4) and a grandchild (5).
fn tangled() -> Arc<Network> {
    network(&[(3, &[1]), (2, &[]), (3, &[0, 1]), (2, &[2, 0, 4]), (2, &[]), (2, &[3])], None)
}

fn counts(network: &Network, node: usize) -> Vec<f64> {
    network.cells(node).map(|cell| 0.5 + (cell * 7 % 11) as f64).collect()
}

fn fit(network: &Arc<Network>, posterior: impl Fn(usize) -> TablePosterior) -> NetworkFit {
    let tables = (0..network.nodes().len()).map(posterior).collect();
    NetworkFit::new(network.clone(), tables)
}

fn draws(network: &Network, node: usize, count: usize) -> Array2<f64> {
    let (counts, states) = (counts(network, node), network.size(node));
    let mut rng = random::stream(1, "test", node as u64);
    let mut logs = vec![0.0; count * counts.len()];
    for (logs, row) in logs.chunks_mut(states).zip(counts.chunks(states).cycle()) {
        random::log_dirichlet(&mut rng, row, logs);
    }
    Array2::from_shape_vec((count, counts.len()), logs).unwrap()
}

fn effects(fit: &NetworkFit, baselines: &[usize]) -> (Vec<(Contrast, Summary)>, Vec<&'static str>) {
    let log = Log::default();
    let effects = of(fit, baselines, Some(0.9), 1, Audience::Reader { model: "m", log: &log });
    (effects, log.notes().iter().map(|note| note.code).collect())
}

#[test]
fn effects_are_differences_of_the_log_odds_of_whole_rows() {
    let (network, baselines) = (tangled(), [0, 1, 2, 0, 1, 0]);
    let tables: Vec<_> = (0..6).map(|node| draws(&network, node, 50)).collect();
    let (found, notes) = effects(&fit(&network, |node| TablePosterior::Draws(tables[node].clone())), &baselines);
    // For each feature, its other states × its partners' configurations; then the intercept; all for two classes.
    assert_eq!((found.len(), notes), ((3 + 2 * 8 + 6 + 6 + 1) * 2, vec![]));
    for (contrast, summary) in &found {
        let log_odds = |draw: usize, change: Option<(usize, usize)>| {
            let mut row = baselines;
            contrast.given.iter().copied().chain(change).for_each(|(node, state)| row[node] = state);
            let [class, versus] = [contrast.class, 0].map(|class| {
                row[0] = class;
                (0..6).map(|node| tables[node][[draw, network.cell(node, |member| row[member])]]).sum::<f64>()
            });
            class - versus
        };
        let before = |draw| if contrast.change.is_some() { log_odds(draw, None) } else { 0.0 };
        let expected: Vec<f64> = (0..50).map(|draw| log_odds(draw, contrast.change) - before(draw)).collect();
        assert!((summary.mean - math::mean(&expected)).abs() < 1e-10, "{contrast:?}");
        assert!((summary.sd.unwrap().powi(2) - math::variance(&expected)).abs() < 1e-10, "{contrast:?}");
    }
    let (features, intercepts) = found.split_at(found.len() - 2);
    assert!(features.is_sorted_by_key(|(_, summary)| -summary.mean.abs()));
    assert!(intercepts.iter().all(|(contrast, _)| contrast.change.is_none()));
}

#[test]
fn exact_effects_agree_with_sampled_ones() {
    const DRAWS: usize = 10_000;
    let network = tangled();
    let (exact, notes) = effects(&fit(&network, |node| TablePosterior::Dirichlet(counts(&network, node))), &[0; 6]);
    let (sampled, _) = effects(&fit(&network, |node| TablePosterior::Draws(draws(&network, node, DRAWS))), &[0; 6]);
    assert_eq!(notes, ["effects-drawn"]);
    for (contrast, a) in exact {
        let b = sampled.iter().find(|(other, _)| *other == contrast).unwrap().1;
        // Four standard errors. With an exponential tail, the heaviest here, the sd has √2 times the error of the
        // mean, and the difference of two 5% quantiles has √38 times it.
        let error = 4.0 * a.sd.unwrap() / (DRAWS as f64).sqrt();
        assert!((a.mean - b.mean).abs() < error, "{a:?} {b:?}");
        assert!((a.sd.unwrap() - b.sd.unwrap()).abs() < error * 2f64.sqrt(), "{a:?} {b:?}");
        assert!((a.lower.unwrap() - b.lower.unwrap()).abs() < error * 38f64.sqrt(), "{a:?} {b:?}");
    }
}

#[test]
fn what_is_left_out_is_noted() {
    let exact = |network: Arc<Network>| fit(&network, |node| TablePosterior::Dirichlet(counts(&network, node)));
    let (found, notes) = effects(&exact(network(&[(2, &[]), (2, &[0]), (2, &[1])], Some(1))), &[0; 3]);
    assert_eq!((found.len(), notes), (0, vec!["effects-hidden"]));

    let wide = network(&[(2, &[]), (2100, &[0]), (2, &[0, 1])], None);
    let (found, notes) = effects(&fit(&wide, |node| TablePosterior::Draws(draws(&wide, node, 4))), &[0; 3]);
    assert_eq!((found.len(), notes), (2001, vec!["effects-at-baselines", "effects-shortened"]));

    let tables = [vec![0.5, 0.5], vec![0.5, 0.5, 0.0, 0.25, 0.5, 0.25]];
    let known = fit(&network(&[(2, &[]), (3, &[0])], None), |node| TablePosterior::Fixed(tables[node].clone()));
    let (found, notes) = effects(&known, &[0; 2]);
    assert_eq!((found.len(), notes), (2, vec!["effects-infinite"]));
    assert!((found[0].1.mean - 2f64.ln()).abs() < 1e-15 && found[0].1.sd == Some(0.0));
}
