//! Tests of bins, counts and folds, on tables that are written as text.

use bnql_model::data::bins::{Histogram, minimum_description_length};
use bnql_model::data::{Binning, MISSING, Rows, find_state};
use bnql_model::ir::Variable;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;

use super::{Loaded, column_of, load, target_y};
use crate::read::Schema;

/// Columns `a`, `b` and `y` with missing cells, where `y` is mostly `0`, and a `site` for every ten rows.
fn random_table(rows: usize) -> Loaded {
    let mut rng = bnql_base::random::stream(1, "table", 0);
    let mut cell = |labels: &[&'static str]| labels[rng.random_range(0..labels.len())];
    let mut row = |n| {
        format!(
            "{},{},{},s{}\n",
            cell(&["0", "1", "2", ""]),
            cell(&["0", "1"]),
            cell(&["0", "0", "0", "1", ""]),
            n / 10
        )
    };
    let schema = Schema { groups: vec!["site".into()], ignore: vec!["site".into()], ..target_y() };
    load(format!("a,b,y,site\n{}", (0..rows).map(&mut row).collect::<String>()), &schema)
}

fn counted(scale: u64) -> Loaded {
    let text = format!("a,y,n\nu,p,{}\nv,p,{}\nw,q,0\nu,q,{}\n", 6 * scale, 3 * scale, scale);
    load(text, &Schema { count: Some("n".into()), ..target_y() })
}

/// How often each of the table's rows is selected.
fn multiplicities(rows: &Rows) -> Vec<u64> {
    let mut weights = vec![0; Rows::all(rows.table().clone()).entries().last().map_or(0, |last| last.0 + 1)];
    rows.entries().for_each(|(row, weight)| weights[row] += weight);
    weights
}

#[test]
fn every_way_of_counting_agrees_with_a_scan() {
    let loaded = random_table(40_003);
    let [a, b, y] = ["a", "b", "y"].map(|column| loaded.variable(column));
    let weighted = Rows::of(loaded.rows.table(), (0..2000).map(|row| (row, row as u64 % 3)));
    for rows in [loaded.rows.clone(), loaded.rows.shuffled(1).head(777), weighted] {
        for variables in [&[][..], &[&a], &[&y, &a], &[&a, &b, &y], &[&a, &y], &[&b, &a, &a, &y]] {
            let mut expected = vec![0.0; variables.iter().map(|variable| variable.size()).product()];
            rows.scan(variables, &mut |block| {
                for (row, &weight) in block.counts.iter().enumerate() {
                    let cell = variables.iter().zip(&block.columns).try_fold(0, |cell, (variable, states)| {
                        (states[row] != MISSING).then(|| cell * variable.size() + usize::from(states[row]))
                    });
                    cell.inspect(|&cell| expected[cell] += weight as f64);
                }
                Ok(())
            })
            .unwrap();
            assert_eq!(*rows.counts(variables).unwrap(), *expected);
        }
    }
}

#[test]
fn a_foreign_variable_is_matched_by_label() {
    let rows = load("x,y\nb,p\na,q\nb,p\nc,q\n", &target_y()).rows;
    let variable = Variable::labelled("x", vec!["b".into(), "z".into(), "a".into()]);
    assert_eq!(*rows.head(3).counts(&[&variable]).unwrap(), [2.0, 0.0, 1.0]);
    assert!(rows.counts(&[&variable]).unwrap_err().to_string().contains("line 5, column `x`: `c`"));
    assert_eq!(rows.missing(&Variable { hidden: true, ..variable }), 4);
}

#[test]
fn folds_partition_the_labelled_rows_evenly_by_class() {
    for loaded in [random_table(203), counted(7)] {
        let (rows, y) = (&loaded.rows, loaded.variable("y"));
        let (all, classes) = (multiplicities(rows), rows.counts(&[&y]).unwrap());
        let mut tested = vec![0; all.len()];
        for (training, test) in splits(rows.folds(&y, 10, None, 1).unwrap()) {
            let both: Vec<u64> =
                multiplicities(&training).iter().zip(multiplicities(&test)).map(|(a, b)| a + b).collect();
            assert_eq!((both, test.missing(&y)), (all.clone(), 0));
            assert!(
                test.counts(&[&y]).unwrap().iter().zip(&*classes).all(|(held, all)| (held - all / 10.0).abs() < 1.0)
            );
            test.entries().for_each(|(row, weight)| tested[row] += weight);
        }
        assert!(tested.iter().zip(&all).all(|(tested, all)| tested == all || *tested == 0));
        assert_eq!(tested.iter().sum::<u64>(), rows.total() - rows.missing(&y));
    }
}

fn splits(folds: bnql_model::data::Folds) -> Vec<(Rows, Rows)> {
    (0..folds.count()).map(|fold| folds.split(fold)).collect()
}

#[test]
fn a_group_is_never_on_both_sides() {
    let loaded = random_table(200);
    let y = loaded.variable("y");
    for (training, test) in splits(loaded.rows.folds(&y, 5, Some("site"), 1).unwrap()) {
        assert!(test.total() > 0 && test.entries().all(|(a, _)| training.entries().all(|(b, _)| a / 10 != b / 10)));
    }
    assert!(loaded.rows.folds(&y, 21, Some("site"), 1).unwrap_err().to_string().contains("20 groups"));
    assert!(loaded.rows.folds(&y, 201, None, 1).unwrap_err().to_string().contains("too many"));
}

#[test]
fn samples_are_exact_stratified_and_nested() {
    for loaded in [random_table(300), counted(30), counted(1_000_000_000)] {
        let (rows, y) = (&loaded.rows, loaded.variable("y"));
        let mut smaller = multiplicities(&rows.sample(0, 1));
        for count in [1, 2, 3, 50, 51, 299, rows.total() - 1] {
            let sample = rows.sample(count, 1);
            assert_eq!(sample.total(), count);
            let due = |all: f64| all * count as f64 / rows.total() as f64;
            let (taken, all) = (sample.counts(&[&y]).unwrap(), rows.counts(&[&y]).unwrap());
            assert!(taken.iter().zip(&*all).all(|(taken, &all)| (taken - due(all)).abs() < 2.0));
            let larger = multiplicities(&sample);
            assert!(smaller.iter().zip(&larger).all(|(a, b)| a <= b));
            smaller = larger;
        }
    }
}

#[test]
fn billions_of_counted_rows_are_not_expanded() {
    let loaded = counted(1_000_000_000);
    assert_eq!(loaded.variable("a").states, ["u", "v"]);
    assert_eq!(multiplicities(&loaded.rows.head(6_000_000_005)), [6_000_000_000, 5, 0, 0]);
    assert_eq!(multiplicities(&loaded.rows.shuffled(1)), multiplicities(&loaded.rows));
    let folds = splits(loaded.rows.folds(&loaded.variable("y"), 10, None, 1).unwrap());
    assert_eq!(folds.iter().map(|(_, test)| test.total()).sum::<u64>(), 10_000_000_000);
    // A fold's size is binomial, with a standard deviation of 30,000.
    assert!(folds.iter().all(|(_, test)| test.total().abs_diff(1_000_000_000) < 5 * 30_000));
}

#[test]
fn equal_frequency_cuts_are_round_numbers_in_the_gaps() {
    let cuts = |values: &[f64], bins| Histogram::unweighted(values.into()).equal_frequency(bins);
    assert_eq!(cuts(&(0..100).map(f64::from).collect::<Vec<_>>(), 4), [25.0, 50.0, 75.0]);
    assert_eq!(cuts(&[0.2, 0.3, 4.123, 17.9], 4), [0.25, 2.0, 10.0]);
    assert_eq!(cuts(&[-f64::MAX, f64::MAX], 2), [0.0]);
}

#[test]
fn a_heavy_tie_has_its_own_bin_and_the_rest_share_the_others() {
    let rest = (1..=80).map(|value| (f64::from(value), 1));
    assert_eq!(
        Histogram::weighted(rest.clone().chain([(0.0, 920)]).collect()).equal_frequency(5),
        [1.0, 21.0, 41.0, 61.0]
    );
    assert_eq!(Histogram::weighted(rest.chain([(3.0, 920)]).collect()).equal_frequency(4), [3.0, 4.0, 43.0]);
}

#[test]
fn mdl_cuts_only_where_the_class_changes() {
    let cuts =
        |class: fn(u16) -> u16| minimum_description_length((0..90).map(|x| (x.into(), class(x), 1.0)).collect(), 3);
    assert_eq!(cuts(|x| x / 30), [30.0, 60.0]);
    assert!(cuts(|x| x % 3).is_empty());
    // One row of one class against n of another: the gain is (n + 1) H, the cost log n + log 7 - 2 H.
    let lone = |n: u16| minimum_description_length((0..=n).map(|x| (x.into(), u16::from(x == 0), 1.0)).collect(), 2);
    assert_eq!((lone(5).len(), lone(6).len()), (1, 0));
}

#[test]
fn mdl_follows_the_bins_of_a_numeric_target() {
    let text = format!("x,y\n{}", (0..100).map(|n| format!("{n},{}\n", 2 * n)).collect::<String>());
    let rows = load(text, &Schema { binned: vec!["y".into()], ..target_y() }).rows;
    rows.table().bin_target(&Binning::At(vec![66.0]));
    assert_eq!(rows.variable("x", &Binning::Mdl).unwrap().cuts(), Some(&[33.0][..]));
    assert!(rows.variable("y", &Binning::Mdl).is_err());
}

#[test]
fn cuts_come_from_the_selected_rows_and_the_outer_bins_are_open() {
    let rows = load(column_of(0..100), &target_y()).rows;
    let variable = rows.head(10).variable("x", &Binning::Into(2)).unwrap();
    assert_eq!(variable.states, ["<5", ">=5"]);
    assert_eq!(*rows.counts(&[&variable]).unwrap(), [5.0, 95.0]);
}

#[test]
fn numbers_and_interval_labels_find_their_bin() {
    let age = load(column_of(0..100), &target_y()).rows.variable("x", &Binning::At(vec![30.0, 45.5, 100.0])).unwrap();
    let found = ["-7", "30", "45.5", "[30, 45.5)", "1e9"].map(|written| find_state(&age, written).unwrap());
    assert_eq!(found, [0, 1, 2, 1, 3]);
    assert!(find_state(&age, "old").unwrap_err().to_string().contains("give a number"));
    let simulated = load(column_of(age.states.iter().rev().chain(&age.states[..1])), &target_y());
    assert_eq!(simulated.variable("x").states, age.states);
    assert_eq!(*simulated.rows.counts(&[&age]).unwrap(), [2.0, 1.0, 1.0, 1.0]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_bin_is_empty_and_none_is_lost(
        pairs in prop::collection::vec((prop_oneof![(0..9).prop_map(f64::from), prop::num::f64::NORMAL], prop_oneof![1..3u64, 1..500u64]), 1..30),
        bins in 1..12usize,
    ) {
        let distinct: std::collections::BTreeSet<u64> = pairs.iter().map(|pair| pair.0.to_bits()).collect();
        let variable = bnql_model::data::bins::variable("x", Histogram::weighted(pairs.clone()).equal_frequency(bins));
        let used: std::collections::BTreeSet<_> = pairs.iter().map(|pair| bnql_model::data::StateFinder::of(&variable).of_number(pair.0)).collect();
        prop_assert_eq!(variable.size(), bins.min(distinct.len()));
        prop_assert_eq!(used.len(), variable.size());
    }
}
