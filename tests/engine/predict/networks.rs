use super::*;

/// A random network; for odd seeds, one of its features is hidden.
fn network_for(seed: u64, rng: &mut Stream) -> Network {
    let network = random_network(rng, 6);
    let (mut nodes, target) = (network.nodes().to_vec(), network.target().unwrap());
    nodes[(target + 1) % 6].variable.hidden = seed % 2 == 1;
    Network::new(nodes, Some(target)).unwrap()
}

/// p(y | row, θ), averaged over every completion of the missing features under `ordinary`.
fn completed(network: &Network, log_theta: &[f64], ordinary: &[f64], row: &[u16]) -> Vec<f64> {
    let is_missing_cell =
        |&node: &usize| row[node] == MISSING && Some(node) != network.target() && !network.variable(node).hidden;
    let Some(missing_cell) = (0..row.len()).find(is_missing_cell) else {
        return normalised(joint(network, log_theta, row));
    };
    let rows = (0..network.size(missing_cell)).map(|state| with(row, missing_cell, state as u16));
    let total = enumerate(network, ordinary, row);
    weighted_sum(
        rows.map(|row| (enumerate(network, ordinary, &row) / total, completed(network, log_theta, ordinary, &row))),
    )
}

#[test]
fn a_dirichlet_posterior_plugs_in_its_mean_tables() {
    for seed in 0..60 {
        let rng = &mut stream(seed, "plug-in", 0);
        let network = network_for(seed, rng);
        let log_theta = random_tables(rng, &network);
        let rows = new_rows(rng, &network, 12, 0.3);
        let forecasts =
            forecast(&fit(fitted(&network, dirichlet(&network, &log_theta, 9.0), None)), Detail::MEANS, &rows);
        for (index, row) in rows.iter().enumerate() {
            assert_close(forecasts.means(index), &normalised(joint(&network, &log_theta, row)), 1e-12);
        }
    }
}

#[test]
fn a_sampled_posterior_gives_a_ratio_of_averages_and_the_spread_of_its_draws() {
    for seed in 0..30 {
        let rng = &mut stream(seed, "ratio", 0);
        let network = network_for(seed, rng);
        let draws: Vec<Vec<f64>> = (0..21).map(|_| random_tables(rng, &network)).collect();
        let rows = new_rows(rng, &network, 4, 0.3);
        let forecasts = forecast(&fit(fitted(&network, sampled(&network, &draws), None)), INTERVALS, &rows);
        for (index, row) in rows.iter().enumerate() {
            let joints = || draws.iter().map(|draw| joint(&network, draw, row));
            assert_close(forecasts.means(index), &normalised(weighted_sum(joints().map(|p| (1.0, p)))), 1e-12);
            let mut first: Vec<f64> = joints().map(|p| normalised(p)[0]).collect();
            first.sort_by(f64::total_cmp);
            let Spread { sd, lower, upper } = forecasts.spread(index, 0).unwrap();
            assert_close(&[sd, lower, upper], &[math::variance(&first).sqrt(), first[1], first[19]], 1e-12);
        }
    }
}

#[test]
fn a_supervised_posterior_averages_over_completions_under_the_ordinary_one() {
    for seed in 0..40 {
        let rng = &mut stream(seed, "supervised", 0);
        let network = network_for(seed, rng);
        let draws: Vec<Vec<f64>> = (0..1 + seed % 5).map(|_| random_tables(rng, &network)).collect();
        let ordinary = random_tables(rng, &network);
        let tables = if draws.len() == 1 { fixed(&network, &draws[0]) } else { sampled(&network, &draws) };
        let fit = fit(fitted(&network, tables, Some(dirichlet(&network, &ordinary, 9.0))));
        let rows = new_rows(rng, &network, 6, 0.3);
        let forecasts = forecast(&fit, Detail { completions: 4096, ..INTERVALS }, &rows);
        for (index, row) in rows.iter().enumerate() {
            let each: Vec<Vec<f64>> = draws.iter().map(|draw| completed(&network, draw, &ordinary, row)).collect();
            let expected = normalised(weighted_sum(each.iter().map(|p| (1.0, p.clone()))));
            assert_close(forecasts.means(index), &expected, 1e-12);
            let sd = math::variance(&each.iter().map(|p| p[0]).collect::<Vec<_>>()).sqrt();
            assert_close(&[forecasts.spread(index, 0).unwrap().sd], &[sd], 1e-12);
        }
    }
}

#[test]
fn multiplying_odds_gives_what_adding_logits_does() {
    for seed in 0..30 {
        let rng = &mut stream(seed, "odds", 0);
        let network = random_network(rng, 9);
        // Some cases have logits that only a product in double precision could hold, and some that none could.
        let steepness = [1.0, 20.0, 400.0][seed as usize % 3];
        let draw = |_| random_tables(rng, &network).into_iter().map(|log| steepness * log).collect();
        let tables = sampled(&network, &(0..32).map(draw).collect::<Vec<_>>());
        let fit = fit(fitted(&network, tables, Some(dirichlet(&network, &random_tables(rng, &network), 9.0))));
        let rows = new_rows(rng, &network, 50, 0.0);
        let [fast, plain] = [true, false].map(|many_rows| forecast(&fit, Detail { many_rows, ..INTERVALS }, &rows));
        let [double, single] = [Detail::MEANS, Detail::of_new_rows(None, None)].map(|it| forecast(&fit, it, &rows));
        for row in 0..rows.len() {
            assert_close(fast.means(row), plain.means(row), 1e-12);
            assert_close(double.means(row), plain.means(row), 1e-12);
            assert_close(single.means(row), plain.means(row), 1e-6);
            let ends = |forecasts: &Forecasts| forecasts.spread(row, 1).map(|it| [it.sd, it.lower, it.upper]).unwrap();
            assert_close(&ends(&fast), &ends(&plain), 1e-12);
        }
    }
}

#[test]
fn sampled_completions_agree_with_enumerated_ones() {
    let mut sampled_rows = 0;
    for seed in 0..12 {
        let rng = &mut stream(seed, "completions", 0);
        let network = random_network(rng, 12);
        let draws: Vec<Vec<f64>> = (0..40).map(|_| random_tables(rng, &network)).collect();
        let ordinary = dirichlet(&network, &random_tables(rng, &network), 9.0);
        let fit = fit(fitted(&network, sampled(&network, &draws), Some(ordinary)));
        let rows = new_rows(rng, &network, 3, 0.7);
        let exact = forecast(&fit, Detail { completions: 1 << 20, ..Detail::MEANS }, &rows);
        for detail in [Detail::MEANS, INTERVALS] {
            let forecasts = forecast(&fit, detail, &rows);
            for row in 0..rows.len() {
                sampled_rows += usize::from(forecasts.caveats(row).sampled);
                assert_close(forecasts.means(row), exact.means(row), detail.sampling_error());
            }
        }
    }
    assert!(sampled_rows >= 10, "only {sampled_rows} rows were sampled");
}

#[test]
fn sampled_completions_follow_the_ordinary_posterior() {
    const MISSING_CELLS: usize = 14;
    let rng = &mut stream(1, "completions", 1);
    let network = naive_bayes(MISSING_CELLS + 2, |_| Cpt::Dirichlet(1.0));
    let (log_theta, ordinary) = (random_tables(rng, &network), random_tables(rng, &network));
    let fit = fit(fitted(&network, fixed(&network, &log_theta), Some(dirichlet(&network, &ordinary, 9.0))));
    let rows = [[vec![MISSING; MISSING_CELLS + 1], vec![0, 1]].concat()];
    let exact = forecast(&fit, Detail { completions: 4 << MISSING_CELLS, ..Detail::MEANS }, &rows);
    let detail = Detail { completions: 2 << MISSING_CELLS, ..Detail::MEANS };
    let estimate = forecast(&fit, detail, &rows);
    assert!(estimate.caveats(0).sampled && !exact.caveats(0).sampled);
    assert_close(estimate.means(0), exact.means(0), 3.0 * detail.sampling_error());
}

#[test]
fn the_interval_of_one_table_row_is_that_of_its_beta_distribution() {
    let network = naive_bayes(0, |_| Cpt::Dirichlet(1.0));
    let beliefs = vec![TablePosterior::Dirichlet(vec![2.0, 1.0])];
    for ordinary in [None, Some(beliefs.clone())] {
        let fit = fit(fitted(&network, beliefs.clone(), ordinary));
        let forecasts = forecast(&fit, Detail::thorough(&fit, Some(0.9), 4000), &[vec![MISSING]]);
        assert_close(forecasts.means(0), &[2.0 / 3.0, 1.0 / 3.0], 1e-15);
        // Beta(2, 1) has the distribution function x², which turns each end into a share of the draws.
        let Spread { lower, upper, .. } = forecasts.spread(0, 0).unwrap();
        assert_close(&[lower * lower, upper * upper], &[0.05, 0.95], 4.0 * (0.05 * 0.95 / 4000f64).sqrt());
    }
}

#[test]
fn any_variable_can_be_asked_about_even_one_that_is_given() {
    for seed in 0..40 {
        let rng = &mut stream(seed, "evidence", 0);
        let network = random_network(rng, 6);
        let (log_theta, row) = (random_tables(rng, &network), random_row(rng, &network, 0.6));
        let fit = fit(fitted(&network, fixed(&network, &log_theta), None));
        for node in 0..6 {
            let predictor =
                Predictor::new(&fit, &format!("v{node}"), |_| true, Detail::thorough(&fit, Some(0.9), 50)).unwrap();
            let forecasts = predictor.predict(&block(&predictor, std::slice::from_ref(&row))).unwrap();
            let weight = |state: u16| match row[node] {
                MISSING => enumerate(&network, &log_theta, &with(&row, node, state)),
                given => f64::from(given == state),
            };
            assert_close(forecasts.means(0), &normalised((0..network.size(node) as u16).map(weight).collect()), 1e-12);
            let mean = forecasts.means(0)[0];
            assert_eq!(forecasts.spread(0, 0), Some(Spread { sd: 0.0, lower: mean, upper: mean }));
        }
    }
}

#[test]
fn thousands_of_features_do_not_underflow() {
    let network = naive_bayes(4001, |_| Cpt::Dirichlet(1.0));
    let mut beliefs = vec![TablePosterior::Dirichlet(vec![8e6, 2e6, 2e6, 8e6]); 4002];
    beliefs[0] = TablePosterior::Dirichlet(vec![5e6, 5e6]);
    // The features cancel in pairs, and one is left over.
    let row: Vec<u16> = (0..4002).map(|node| (node + 1) % 2).collect();
    let forecasts = forecast(&fit(fitted(&network, beliefs, None)), Detail { draws: 32, ..INTERVALS }, &[row]);
    assert_close(forecasts.means(0), &[0.8, 0.2], 1e-9);
    let spread = forecasts.spread(0, 0).unwrap();
    assert!(0.7 < spread.lower && spread.lower < spread.upper && spread.upper < 0.9, "{spread:?}");
}

#[test]
fn estimates_that_rule_out_every_class_still_give_probabilities() {
    let network = naive_bayes(2, |_| Cpt::Dirichlet(1.0));
    let tables = [vec![0.5, 0.5], vec![1.0, 0.0, 0.25, 0.75], vec![0.75, 0.25, 1.0, 0.0]];
    let fit = fit(fitted(&network, tables.map(TablePosterior::Fixed).to_vec(), None));
    let forecasts = forecast(&fit, Detail::MEANS, &[vec![0, 1, 1], vec![0, 1, 0]]);
    assert_close(forecasts.means(0), &[0.25, 0.75], 1e-12);
    assert_eq!(forecasts.means(1), [0.0, 1.0]);
    assert!(forecasts.caveats(0).all_zero && !forecasts.caveats(1).all_zero);
}

#[test]
fn a_row_that_a_known_table_rules_out_is_named() {
    let never = vec![1.0, 0.0, 1.0, 0.0];
    let network = naive_bayes(1, |node| if node == 0 { Cpt::Dirichlet(1.0) } else { Cpt::Known(never.clone()) });
    let beliefs = vec![TablePosterior::Dirichlet(vec![1.0, 1.0]), TablePosterior::Fixed(never.clone())];
    for ordinary in [None, Some(beliefs.clone())] {
        let fit = fit(fitted(&network, beliefs.clone(), ordinary));
        let predictor = Predictor::for_target(&fit, INTERVALS).unwrap();
        let outcome = predictor.predict(&block(&predictor, &[vec![0, 0], vec![0, MISSING], vec![0, 1], vec![0, 1]]));
        assert!(matches!(outcome, Err(Failure::Impossible { row: 2 })), "{outcome:?}");
    }
}

#[test]
fn a_row_is_predicted_alike_in_any_company_and_on_any_number_of_threads() {
    let rng = &mut stream(2, "company", 0);
    let network = naive_bayes(10, |_| Cpt::Dirichlet(1.0));
    let beliefs = dirichlet(&network, &random_tables(rng, &network), 30.0);
    let rows = new_rows(rng, &network, 40, 0.5);
    let detail = Detail { draws: 32, ..INTERVALS };
    for ordinary in [None, Some(beliefs.clone())] {
        let fit = fit(fitted(&network, beliefs.clone(), ordinary));
        let on = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let twice = [rows.clone(), rows.clone()].concat();
        let together = on(1).install(|| forecast(&fit, detail, &twice));
        assert_eq!(together, on(3).install(|| forecast(&fit, detail, &twice)));
        for (index, row) in twice.iter().enumerate().step_by(3) {
            assert_eq!(forecast(&fit, detail, std::slice::from_ref(row)).summary(0, 1), together.summary(index, 1));
        }
    }
}
