//! What a column's texts come to mean.

use bnql_model::data::Markers;

use super::*;

pub fn x_of(cells: impl IntoIterator<Item: ToString>) -> Loaded {
    load(column_of(cells), &target_y())
}

fn declaring(states: Option<&[&str]>) -> Schema {
    let states = states.map(|states| states.iter().map(ToString::to_string).collect());
    Schema { declared: vec![("x".into(), states)], ..target_y() }
}

#[test]
fn spellings_of_a_number_are_one_label_and_sort_by_value() {
    assert_eq!(x_of(["10", "2.0", "b", "2", "-0", "0", "+2", "a"]).variable("x").states, ["0", "2", "10", "a", "b"]);
    assert_eq!(x_of(["1,234.5", "1234.50", "1 234.5"]).variable("x").states, ["1234.50"]);
    assert_eq!(x_of(["1.234,5", "1.234", "0,5"]).variable("x").states, ["0.5", "1234", "1234.5"]);
    assert_eq!(x_of(["12345678901234567890", "12345678901234567891"]).variable("x").size(), 2);
}

#[test]
fn an_ambiguous_mark_is_announced() {
    let loaded = x_of(["1,234", "999"]);
    assert_eq!(
        (loaded.variable("x").states, loaded.warnings()),
        (vec!["999".into(), "1234".into()], vec!["ambiguous-number"])
    );
    assert_eq!(x_of(["1.234", "999"]).warnings(), [""; 0]);
    assert_eq!(load("a;x;y\n0,5;1,234;p\n1;2;q\n", &target_y()).variable("x").states, ["1.234", "2"]);
}

#[test]
fn letter_case_merges_unless_it_carries_meaning() {
    let loaded = x_of(["yes", "Yes", "yes", "NO"]);
    assert_eq!((&*loaded.cells()[1], loaded.warnings()), ("x: yes|yes|yes|NO", vec!["letter-case"]));
    assert_eq!(x_of(["M", "m", "F", "f"]).variable("x").size(), 2);
    assert_eq!(x_of(["AA", "Aa", "aa"]).variable("x").size(), 3);
    assert_eq!(x_of(["AaBb", "AABB", "aabb"]).variable("x").size(), 3);
    assert_eq!(load(column_of(["yes", "Yes"]), &declaring(Some(&["Yes", "yes"]))).cells()[1], "x: yes|Yes");
    assert_eq!(load(column_of(["YES", "no"]), &declaring(Some(&["yes", "no"]))).warnings(), ["letter-case"]);
}

#[test]
fn markers_can_be_replaced_and_a_declared_state_beats_one() {
    let text = column_of(["NA", "None", "", "-99.0", "?"]);
    assert_eq!(load(&text, &target_y()).cells()[1], "x: ·|None|·|-99.0|·");
    let markers =
        Markers { table: Some(vec![]), columns: vec![("x".into(), vec!["-99".into()])], ..Markers::default() };
    assert_eq!(load(&text, &Schema { markers, ..target_y() }).cells()[1], "x: NA|None|·|·|?");
    assert_eq!(load(&text, &declaring(Some(&["NA", "None", "-99"]))).cells()[1], "x: NA|None|·|-99|·");
}

#[test]
fn an_undeclared_state_is_quoted_safely() {
    let text = column_of(["a".into(), format!("\u{1b}[31m{}", "z".repeat(9999))]);
    let error = try_load(text, &declaring(Some(&["a"]))).err().unwrap().to_string();
    assert!(error.contains("line 3, column `x`") && !error.contains('\u{1b}') && error.len() < 400, "{error}");
}

#[test]
fn identifiers_are_left_out_but_measurements_are_not() {
    let row = |n: u32| format!("{n},P{n},{},{},{}.5,{}\n", n * 7, n * n, n, n % 2);
    let loaded = load(format!("n,name,PatientId,income,mass,y\n{}", (1..30).map(row).collect::<String>()), &target_y());
    assert_eq!(loaded.rows.table().columns(), ["income", "mass", "y"]);
    assert_eq!(loaded.notes(), ["identifier"; 3]);
    assert_eq!(load(column_of((0..30).map(|n| format!("P{n}"))), &declaring(None)).variable("x").size(), 30);
}

#[test]
fn constant_and_empty_columns_get_a_note() {
    assert_eq!(x_of(["7", "7.0"]).notes(), ["constant-column"]);
    let empty = x_of(["", "NA"]);
    assert_eq!((empty.role("x"), empty.notes()), (ColumnRole::Unusable, vec!["empty-column"]));
    let binned = load(column_of([7, 7]), &Schema { binned: vec!["x".into()], ..target_y() });
    assert_eq!(binned.variable("x").states, ["any"]);
}

#[test]
fn stray_words_dates_and_many_labels_get_a_warning() {
    let strays = x_of((0..20).map(|n| n.to_string()).chain(["unknown".into()]));
    assert_eq!((strays.rows.missing(&strays.variable("x")), strays.warnings()), (1, vec!["stray-words"]));
    assert!(strays.log.warnings()[0].message.contains("line 22, column `x`"));
    for pattern in ["2024-03-D", "D/3/2024", "D.03.24", "March D, 2024", "2024-03-DT10:00:00Z", "10:D"] {
        let dates = x_of((10..30).map(|day| pattern.replace('D', &day.to_string())));
        assert_eq!((dates.role("x"), dates.warnings()), (ColumnRole::Unusable, vec!["date-column"]), "{pattern}");
    }
    for (labels, role) in [(300, ColumnRole::Labels), (1500, ColumnRole::Labels), (2000, ColumnRole::Unusable)] {
        let many = x_of((0..3000).map(|n| format!("w{}", n % labels)));
        assert_eq!((many.role("x"), many.warnings()), (role, vec!["many-labels"]));
    }
    assert_refused(column_of(0..10_001), &declaring(None), "limit");
}

#[test]
fn numbers_are_binned_past_eight_values_unless_they_are_codes() {
    assert_eq!(x_of(0..8).role("x"), ColumnRole::Labels);
    assert_eq!(x_of(0..9).role("x"), ColumnRole::Bins);
    assert_eq!(x_of((1..10).map(|n| format!("${n},000.50"))).role("x"), ColumnRole::Bins);
    assert_eq!(x_of((0..40).map(|n| format!("0{}", 1000 + n % 20))).role("x"), ColumnRole::Labels);
    assert_eq!(load(column_of(0..20), &declaring(None)).variable("x").size(), 20);
}

#[test]
fn a_numeric_target_is_binned_only_on_request() {
    let schema = Schema { target: Some("x".into()), ..Schema::default() };
    assert_eq!(load(column_of(0..10), &schema).variable("x").size(), 10);
    assert_eq!(load(column_of(0..10), &schema).notes(), ["numeric-target"]);
    assert_refused(column_of(0..100), &schema, "`bin x into 3`");
    assert_eq!(load(column_of(0..100), &Schema { binned: vec!["x".into()], ..schema }).role("x"), ColumnRole::Bins);
}

#[test]
fn counts_are_whole_numbers_within_the_limit() {
    let schema = Schema { count: Some("x".into()), ..target_y() };
    assert_eq!(load(column_of(["3", "2.0", "0", "1e9"]), &schema).rows.total(), 1_000_000_005);
    for bad in ["-1", "1.5", "many", ""] {
        assert_refused(column_of(["1", bad]), &schema, "line 3, column `x`");
    }
    assert_refused(column_of(["1e300", "1"]), &schema, "limit");
}

#[test]
fn declared_states_need_no_rows() {
    let loaded = load("x\n", &Schema { target: None, ..declaring(Some(&["a", "b"])) });
    assert_eq!(*loaded.rows.counts(&[&loaded.variable("x")]).unwrap(), [0.0, 0.0]);
}

#[test]
fn very_varied_columns_keep_no_text() {
    let row = |n: u32| format!("P{n},{},{}\n", if n == 59_000 { "oops".into() } else { format!("{n}.5") }, n % 2);
    let loaded = load(format!("name,x,y\n{}", (0..60_001).map(row).collect::<String>()), &target_y());
    assert!(matches!(loaded.rows.table().column("x").unwrap().cells, bnql_model::data::column::Cells::Numbers(_)));
    assert_eq!((loaded.role("name"), loaded.warnings()), (ColumnRole::Identifier, vec!["stray-words"]));
    let thirds = loaded.rows.variable("x", &Binning::Into(3)).unwrap();
    assert_eq!(*loaded.rows.counts(&[&thirds]).unwrap(), [20_000.0; 3]);
}

#[test]
fn accountants_negatives_and_full_width_text_are_understood() {
    let amounts = x_of((1..10).map(|n| format!("{n}.5")).chain(["(1.5)".into(), "2.5-".into(), "－３".into()]));
    let signs = amounts.rows.variable("x", &Binning::At(vec![0.0])).unwrap();
    assert_eq!(*amounts.rows.counts(&[&signs]).unwrap(), [3.0, 9.0]);
    assert_eq!(
        x_of(["well", "ｗｅｌｌ", "well", "1", "１", "(1)", "-1"]).variable("x").states,
        ["(1)", "-1", "1", "well"]
    );
}

#[test]
fn labels_that_look_like_slips_get_a_warning() {
    assert_eq!(x_of(["a", "b", "n/a"]).warnings(), ["possible-marker"]);
    assert_eq!(x_of(["1", "2", "#DIV/0!"]).warnings(), ["possible-marker"]);
    assert_eq!(x_of(["well", "ill", "well."]).warnings(), ["similar-labels"]);
    assert_eq!(x_of(["1", "2"].repeat(20).into_iter().chain(["about 2"])).warnings(), ["stray-words"]);
    assert_eq!(x_of(["2", "4", "more"].repeat(20)).warnings(), [""; 0]);
}
