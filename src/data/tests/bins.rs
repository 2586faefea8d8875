//! Cut points, and the numbers and labels that find their bins.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::data::bins::Histogram;
use crate::data::find_state;
use crate::data::mdl::minimum_description_length;

#[test]
fn equal_frequency_cuts_are_round_numbers_in_the_gaps() {
    let cuts = |values: &[f64], bins| Histogram::unweighted(values.into()).equal_frequency(bins);
    assert_eq!(cuts(&(0..100).map(f64::from).collect::<Vec<_>>(), 4), [25.0, 50.0, 75.0]);
    assert_eq!(cuts(&[0.2, 0.3, 4.123, 17.9], 4), [0.3, 2.0, 10.0]);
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
        |class: fn(u16) -> u16| minimum_description_length((0..90).map(|x| (x.into(), class(x), 1)).collect(), 3);
    assert_eq!(cuts(|x| x / 30), [30.0, 60.0]);
    assert!(cuts(|x| x % 3).is_empty());
    // One row of one class against n of another: the gain is (n + 1) H, the cost log n + log 7 - 2 H.
    let lone = |n: u16| minimum_description_length((0..=n).map(|x| (x.into(), u16::from(x == 0), 1)).collect(), 2);
    assert_eq!((lone(5).len(), lone(6).len()), (1, 0));
}

#[test]
fn mdl_follows_the_bins_of_a_numeric_target() {
    let text = format!("x,y\n{}", (0..100).map(|n| format!("{n},{}\n", 2 * n)).collect::<String>());
    let rows = load(text, &Schema { binned: vec!["y".into()], ..target_y() }).rows;
    rows.table().bin_target(&Binning::At(vec![66.0]));
    assert_eq!(rows.variable("x", &Binning::Mdl).unwrap().cuts, Some(vec![33.0]));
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
        let variable = crate::data::bins::variable("x", Histogram::weighted(pairs.clone()).equal_frequency(bins));
        let used: std::collections::BTreeSet<_> = pairs.iter().map(|pair| variable.bin_of(pair.0)).collect();
        prop_assert_eq!(variable.size(), bins.min(distinct.len()));
        prop_assert_eq!(used.len(), variable.size());
    }
}
