use bnql_model::ir::Kind;

use super::*;

pub(super) fn mixture(members: impl IntoIterator<Item = (f64, Fitted)>, joint: bool) -> Fitted {
    let member = |(weight, fitted)| bnql_engine::fit::Member { name: String::new(), weight, fitted };
    Fitted::Mixture { members: members.into_iter().map(member).collect(), joint }
}

/// Another random graph over the same variables.
pub(super) fn rewired(rng: &mut Stream, network: &Network) -> Network {
    let mut nodes = random_network(rng, network.nodes().len()).nodes().to_vec();
    nodes.iter_mut().zip(network.nodes()).for_each(|(node, like)| node.variable = like.variable.clone());
    Network::new(nodes, network.target()).unwrap()
}

#[test]
fn a_joint_mixture_nests_inside_a_plain_one() {
    for seed in 0..30 {
        let rng = &mut stream(seed, "mixture", 0);
        let first = random_network(rng, 5);
        let networks = [rewired(rng, &first), rewired(rng, &first), first];
        let tables = networks.each_ref().map(|network| random_tables(rng, network));
        let member = |index: usize| fitted(&networks[index], dirichlet(&networks[index], &tables[index], 9.0), None);
        let inner = mixture([(0.25, member(0)), (0.75, member(1))], true);
        let fit = fit(mixture([(0.6, inner), (0.4, member(2))], false));
        let rows = new_rows(rng, &networks[0], 8, 0.25);
        for detail in [Detail::MEANS, Detail { draws: 16, ..INTERVALS }] {
            let forecasts = forecast(&fit, detail, &rows);
            for (index, row) in rows.iter().enumerate() {
                let of = |member: usize| joint(&networks[member], &tables[member], row);
                let inner = normalised(weighted_sum([(0.25, of(0)), (0.75, of(1))]));
                assert_close(forecasts.means(index), &weighted_sum([(0.6, inner), (0.4, normalised(of(2)))]), 1e-12);
            }
        }
    }
}

#[test]
fn an_interval_holds_the_quantiles_of_the_mixture() {
    let network = naive_bayes(0, |_| Cpt::Dirichlet(1.0));
    let point = |p: f64| fitted(&network, vec![TablePosterior::Fixed(vec![p, 1.0 - p])], None);
    let fit = fit(mixture([(0.03, point(0.1)), (0.77, point(0.5)), (0.2, point(0.8))], false));
    let forecasts = forecast(&fit, INTERVALS, &[vec![MISSING]]);
    let spread = forecasts.spread(0, 0).unwrap();
    assert_close(&[forecasts.means(0)[0], spread.lower, spread.upper], &[0.548, 0.5, 0.8], 1e-12);
}

#[test]
fn members_may_differ_in_their_bins_and_in_the_order_of_their_classes() {
    let member = |classes: [&str; 2], cut: f64| {
        let mut nodes = naive_bayes(1, |_| Cpt::Dirichlet(1.0)).nodes().to_vec();
        nodes[0].variable.states = classes.map(String::from).to_vec();
        nodes[1].variable.kind = Kind::Binned(vec![cut]);
        let tables = vec![TablePosterior::Fixed(vec![0.5, 0.5]), TablePosterior::Fixed(vec![0.9, 0.1, 0.3, 0.7])];
        fitted(&Network::new(nodes, Some(0)).unwrap(), tables, None)
    };
    let fit = fit(mixture([(0.5, member(["a", "b"], 1.0)), (0.5, member(["b", "a"], 3.0))], false));
    let predictor = Predictor::for_target(&fit, Detail::MEANS).unwrap();
    let columns = predictor
        .columns()
        .iter()
        .map(|variable| vec![bnql_model::data::find_state(variable, "2").unwrap() as u16])
        .collect();
    let forecasts = predictor.predict(&Block { columns, counts: vec![1], ..Block::default() }).unwrap();
    assert_close(forecasts.means(0), &[(0.125 + 0.25) / 2.0, (0.875 + 0.75) / 2.0], 1e-12);
}
