//! Texts that look like numbers and are not, and texts that do not and are.

use bnql_model::data::{Markers, find_state};

use super::columns::x_of;
use super::*;

fn numbers_and(extra: &[&str]) -> String {
    column_of((3..33).map(|n| n.to_string()).chain(extra.iter().map(ToString::to_string)))
}

#[test]
fn codes_are_not_merged_by_value() {
    assert_eq!(x_of(["052", "0052", "52"]).variable("x").states, ["0052", "052", "52"]);
    let diagnoses = x_of(["410.2", "410.20", "V17", "250", "250.0"]);
    assert_eq!((diagnoses.variable("x").size(), diagnoses.notes()), (5, vec!["codes"]));
    let doses = x_of(["1.5", "1.50", "2", "2.0"]);
    assert_eq!((doses.variable("x").size(), doses.notes()), (2, vec!["codes"]));
    let target =
        load(column_of(["410.2", "410.20", "1", "1.0"]), &Schema { target: Some("x".into()), ..Schema::default() });
    assert_eq!(target.variable("x").states, ["1", "410.2", "410.20"]);
    assert_eq!(target.warnings(), ["similar-labels"]);
}

#[test]
fn a_code_may_lose_its_zeros_but_gains_none() {
    let x = x_of(["052", "V17"]).variable("x");
    assert_eq!((find_state(&x, "52").ok(), find_state(&x, "0052").ok()), (Some(0), None));
}

#[test]
fn codes_are_not_binned() {
    for extra in [&["071", "0345"][..], &["V17", "E81.1"]] {
        let loaded = load(numbers_and(extra), &target_y());
        assert_eq!((loaded.variable("x").size(), loaded.notes()), (32, vec!["codes"]));
    }
    assert_eq!(x_of((5..40).map(|n| format!("{n:03}.5"))).role("x"), ColumnRole::Bins);
}

#[test]
fn a_bound_falls_in_the_bin_beyond_it() {
    let loaded = load(numbers_and(&["<3", "≤ 2", "-Inf", ">32", "40+", "inf"]), &target_y());
    let x = loaded.rows.variable("x", &Binning::At(vec![3.0, 32.0])).unwrap();
    assert_eq!(*loaded.rows.counts(&[&x]).unwrap(), [3.0, 29.0, 4.0]);
    assert_eq!((loaded.warnings(), loaded.notes()), (vec![], vec!["beyond-limit"]));
    assert_eq!([">1e3", "<0.1", "Inf"].map(|bound| find_state(&x, bound).unwrap()), [2, 0, 2]);
}

#[test]
fn frequent_infinities_get_bins_with_finite_cuts() {
    let loaded = load(numbers_and(&["Inf", "-Inf"].repeat(30)), &target_y());
    let x = loaded.rows.variable("x", &Binning::Into(3)).unwrap();
    assert_eq!(x.states, ["<3", "[3, 50)", ">=50"]);
    assert_eq!(*loaded.rows.counts(&[&x]).unwrap(), [30.0; 3]);
}

#[test]
fn a_word_may_stand_beside_the_bins() {
    let schema = Schema { markers: Markers { table: Some(vec![]), ..Markers::default() }, ..target_y() };
    let loaded = load(numbers_and(&["not done", "NA", "", "NA"]), &schema);
    let x = loaded.rows.variable("x", &Binning::At(vec![10.0, 100.0, 200.0])).unwrap();
    assert_eq!(x.states[3..], [">=200", "NA", "not done"]);
    assert_eq!(*loaded.rows.counts(&[&x]).unwrap(), [7.0, 23.0, 0.0, 0.0, 2.0, 1.0]);
    assert_eq!((loaded.rows.missing(&x), loaded.notes()), (1, vec!["words-beside-bins"]));
    let rounded: Vec<_> = loaded.rows.positions(&x).iter().map(|bin| (bin.value * 1e9).round() / 1e9).collect();
    assert_eq!(rounded, [6.0, 21.0, 150.0, 200.0]);

    let varied = load(column_of((0..60_000).map(|n| format!("{n}.5")).chain(["NA".into(), "<0".into()])), &schema);
    let x = varied.rows.variable("x", &Binning::At(vec![0.0])).unwrap();
    assert_eq!(*varied.rows.counts(&[&x]).unwrap(), [1.0, 60_000.0, 1.0]);
}

#[test]
fn other_programs_markers_get_a_warning() {
    for marker in [".", "*", "-", ".a", "n.a."] {
        assert_eq!(x_of(["a", "b", marker]).warnings(), ["possible-marker"], "{marker}");
    }
    for codes in [&["-999"][..], &["-9"], &["9999.0"], &["998", "999"], &["999.9"]] {
        assert_eq!(load(numbers_and(codes), &target_y()).warnings(), ["possible-marker"], "{codes:?}");
    }
    assert_eq!(x_of([1, 2, 3, 99]).warnings(), ["possible-marker"]);
    for scale in [["+", "-", "++"], ["*", "**", "***"], ["50", "99", "120"], ["-20", "-9", "5"]] {
        assert_eq!(x_of(scale).warnings(), [""; 0], "{scale:?}");
    }
}

#[test]
fn one_comma_does_not_turn_a_column_into_thousands_unannounced() {
    assert_eq!(x_of((1..20).map(|n| format!("{n}.125")).chain(["1,5".into()])).warnings(), ["ambiguous-number"]);
}

#[test]
fn truth_values_match_in_any_spelling() {
    let states =
        |labels: [&str; 2], written: [&str; 4]| written.map(|it| find_state(&x_of(labels).variable("x"), it).ok());
    assert_eq!(states(["FALSE", "TRUE"], ["1", "0.0", "T", "no"]), [Some(1), Some(0), Some(1), Some(0)]);
    assert_eq!(states(["0", "1"], ["True", "false", "F", "2"]), [Some(1), Some(0), None, None]);
}

#[test]
fn outline_numbers_stay_apart_beside_one_with_a_suffix() {
    assert_eq!(
        load(column_of(["4.1", "4.10", "4.1a", "4.1"]), &target_y()).variable("x").states,
        ["4.1", "4.10", "4.1a"]
    );
    let many = (0..48).map(|row| format!("4.{}", 1 + row % 12)).chain(["4.1.2".into()]);
    assert_eq!(load(column_of(many), &target_y()).variable("x").size(), 13);
}

#[test]
fn cuts_lie_between_fractions_whatever_their_width() {
    let values = || (0..200).map(|row| (row % 40) as f32 / 10.0);
    let variable = load(column_of(values()), &target_y()).variable("x");
    assert_eq!(variable.cuts().unwrap(), [0.75, 1.55, 2.35, 3.15]);
    assert_eq!(load(column_of(values().map(f64::from)), &target_y()).variable("x"), variable);
}
