//! The effects that a posterior lists, against the log odds of whole rows.

use std::sync::Arc;

use bnql_base::diagnostic::Log;
use bnql_base::{math, random};
use bnql_engine::fit::{Fit, FitMethod, Fitted, NetworkFit, TablePosterior, Training};
use bnql_engine::log_odds::effects::contrasts::{self, Effect};
use bnql_model::ir::{Cpt, Network, Node, Variable};
use ndarray::Array2;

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

/// The `baselines` are made the commonest states.
fn effects(fit: &NetworkFit, baselines: &[usize]) -> (Vec<Effect>, Vec<&'static str>) {
    let margin = |(node, &baseline): (usize, &usize)| {
        (vec![node], (0..fit.network.size(node)).map(|state| f64::from(state == baseline)).collect())
    };
    let training = Training {
        rows: 1.0,
        margins: baselines.iter().enumerate().map(margin).collect(),
        ranges: Vec::new(),
        positions: Vec::new(),
    };
    let fitted = Fitted::Network(NetworkFit { training: Some(training.into()), ..fit.clone() }.into());
    let (fit, log) = (Fit::new(FitMethod::Supervised, fitted, 1), Log::default());
    (contrasts::of(&fit, "m", Some(0.9), Some(&log)).unwrap(), log.notes().iter().map(|note| note.code).collect())
}

#[test]
fn effects_are_differences_of_the_log_odds_of_whole_rows() {
    let (network, baselines) = (tangled(), [0, 1, 2, 0, 1, 0]);
    let tables: Vec<_> = (0..6).map(|node| draws(&network, node, 50)).collect();
    let (found, notes) = effects(&fit(&network, |node| TablePosterior::Draws(tables[node].clone())), &baselines);
    // For each feature, its other states × its partners' configurations; then the intercept; all for two classes.
    assert_eq!((found.len(), notes), ((3 + 2 * 8 + 6 + 6 + 1) * 2, vec![]));
    let number = |text: &String| text.parse::<usize>().unwrap();
    for contrast @ Effect { summary, .. } in &found {
        let change =
            contrast.variable.iter().zip(&contrast.state).map(|(node, state)| (number(node), number(state))).next();
        let log_odds = |draw: usize, change: Option<(usize, usize)>| {
            let mut row = baselines;
            contrast
                .given
                .iter()
                .map(|(node, state)| (number(node), number(state)))
                .chain(change)
                .for_each(|(node, state)| row[node] = state);
            let [class, versus] = [number(&contrast.class), 0].map(|class| {
                row[0] = class;
                (0..6).map(|node| tables[node][[draw, network.cell(node, |member| row[member])]]).sum::<f64>()
            });
            class - versus
        };
        let before = |draw| if change.is_some() { log_odds(draw, None) } else { 0.0 };
        let expected: Vec<f64> = (0..50).map(|draw| log_odds(draw, change) - before(draw)).collect();
        assert!((summary.mean - math::mean(&expected)).abs() < 1e-10, "{contrast:?}");
        assert!((summary.sd.unwrap().powi(2) - math::variance(&expected)).abs() < 1e-10, "{contrast:?}");
    }
    let (features, intercepts) = found.split_at(found.len() - 2);
    assert!(features.is_sorted_by_key(|effect| -effect.summary.mean.abs()));
    assert!(intercepts.iter().all(|effect| effect.variable.is_none()));
}

#[test]
fn exact_effects_agree_with_sampled_ones() {
    const DRAWS: usize = bnql_engine::policy::effects::LISTED.1;
    let network = tangled();
    let (exact, notes) = effects(&fit(&network, |node| TablePosterior::Dirichlet(counts(&network, node))), &[0; 6]);
    let (sampled, _) = effects(&fit(&network, |node| TablePosterior::Draws(draws(&network, node, DRAWS))), &[0; 6]);
    assert_eq!(notes, ["effects-drawn"]);
    let place = |it: &Effect| (it.variable.clone(), it.state.clone(), it.given.clone(), it.class.clone());
    for effect in exact {
        let (a, b) = (effect.summary, sampled.iter().find(|other| place(other) == place(&effect)).unwrap().summary);
        // Four standard errors. With an exponential tail, the heaviest here, the difference of two sds has twice the
        // error of the mean, and that of two 5% quantiles has √38 times it.
        let error = 4.0 * a.sd.unwrap() / (DRAWS as f64).sqrt();
        assert!((a.mean - b.mean).abs() < error, "{a:?} {b:?}");
        assert!((a.sd.unwrap() - b.sd.unwrap()).abs() < error * 2.0, "{a:?} {b:?}");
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
    assert!((found[0].summary.mean - 2f64.ln()).abs() < 1e-15 && found[0].summary.sd == Some(0.0));
}
