use super::mixtures::{mixture, rewired};
use super::*;

#[test]
fn naive_bayes_is_explained_by_its_weights_of_evidence() {
    let network = naive_bayes(4, |_| Cpt::Dirichlet(1.0));
    let table =
        |given_first: f64, given_second: f64| vec![given_first, 1.0 - given_first, given_second, 1.0 - given_second];
    let tables = [vec![0.3, 0.7], table(0.6, 0.3), table(0.2, 0.6), table(0.8, 0.1), table(0.5, 0.5)];
    let fit = fit(fitted(&network, tables.map(TablePosterior::Fixed).to_vec(), None));
    let predictor = Predictor::for_target(&fit, Detail::MEANS).unwrap();
    // The row with a missing cell takes the general path, and the other the fast one.
    let columns = block(&predictor, &[vec![0, 0, 0, 0, MISSING], vec![0; 5]]).columns;
    for (row, explanation) in predictor.explain(&columns, &[0, 0]).unwrap().into_iter().enumerate() {
        let describe = |reason| predictor.contribution(&columns, row, reason);
        let cells: Vec<Contribution> = explanation.into_iter().flatten().flatten().map(describe).collect();
        assert_eq!(cells.iter().map(|cell| cell.variable.as_str()).collect::<Vec<_>>(), ["v3", "v1", "v2"]);
        let log_odds: Vec<f64> = cells.iter().map(|cell| cell.log_odds).collect();
        assert_close(&log_odds, &[8.0, 2.0, 1.0 / 3.0].map(f64::ln), 1e-12);
    }
}

#[test]
fn changing_one_cell_gives_what_predicting_without_it_does() {
    let mut served = [0; 5];
    for seed in 0..40 {
        let rng = &mut stream(seed, "omission", 0);
        let first = random_network(rng, 8);
        let networks = [rewired(rng, &first), first];
        let mut ordinary = |network: &Network| dirichlet(network, &random_tables(rng, network), 9.0);
        let [[a, b], [c, d]] = networks.each_ref().map(|network| [ordinary(network), ordinary(network)]);
        let plain = |index: usize, tables: &Vec<TablePosterior>| fitted(&networks[index], tables.clone(), None);
        let mut supervised = |index: usize, ordinary: &Vec<TablePosterior>, draws: usize| {
            let draws: Vec<_> = (0..draws).map(|_| random_tables(rng, &networks[index])).collect();
            fitted(&networks[index], sampled(&networks[index], &draws), Some(ordinary.clone()))
        };
        let fits = [
            plain(0, &a),
            mixture([(0.3, plain(0, &b)), (0.7, plain(1, &c))], true),
            supervised(0, &a, 32),
            supervised(1, &c, 21),
            mixture([(0.5, supervised(0, &b, 32)), (0.5, supervised(1, &d, 32))], false),
        ];
        let rows = new_rows(rng, &networks[0], 5, 0.0);
        for (fit, served) in fits.map(fit).iter().zip(&mut served) {
            for (single, tolerance) in [(false, 1e-12), (true, 1e-6)] {
                let [fast, exact] = [Detail { single, ..Detail::MEANS }, Detail { many_rows: false, ..Detail::MEANS }]
                    .map(|detail| Predictor::for_target(fit, detail).unwrap());
                let (columns, mut found, mut expected) = (block(&fast, &rows).columns, Vec::new(), Vec::new());
                let mut worker = Worker::default();
                worker.prepare(&fast, &columns, 0..rows.len(), false);
                for row in 0..rows.len() {
                    if worker.leave_each_out(&fast, &columns, (row, row), &mut found) {
                        exact.predict_variants(&columns, row, &mut expected).unwrap();
                        assert_close(&found, &expected, tolerance);
                        *served += 1;
                    }
                }
            }
        }
    }
    assert!(served.iter().all(|&rows| rows >= 100), "{served:?}");
}
