//! Typed columns are believed, and otherwise read as their CSV is.

use bnql_model::data::{Frame, Markers, Series, bins};
use bnql_model::data::{NEW, UNKNOWN};

use super::streams::{drain, expected, labelled};
use super::*;
use crate::read;
use crate::read::new_rows::coder::Coder;

fn load_frame(frame: &Frame, schema: &Schema) -> Result<Loaded> {
    let log = Log::default();
    let table = read::table(&Origin::Frame(Arc::new(frame.clone())), schema, &log)?;
    Ok(Loaded { rows: Rows::all(Arc::new(table)), log })
}

fn strings(labels: &[&str]) -> Series {
    Series::strings(labels.iter().copied().map(Some))
}

fn states_of(frame: &Frame, variables: &[&Variable], log: &Log) -> Vec<Vec<u16>> {
    let mut all = vec![Vec::new(); variables.len()];
    let coder = Coder::expecting(&expected(variables, &Markers::default()), Some("y"));
    let gathered = coder.scan(frame, log, &mut |block| {
        all.iter_mut().zip(&block.columns).for_each(|(all, more)| all.extend(more));
        Ok(())
    });
    gathered.map(|()| all).unwrap()
}

#[test]
fn a_frame_and_its_csv_are_the_same_table() {
    let rows = 0..70_000usize;
    let numbers = |of: fn(f64) -> f64| {
        Series::numbers(rows.clone().map(|n| if n % 11 == 0 { f64::NAN } else { of(n as f64) }).collect())
    };
    let frame = Frame::new([
        ("few", numbers(|n| n % 7.0 - 3.0)),
        ("tied", numbers(|n| if n % 50.0 == 1.0 { f64::INFINITY } else { (n % 97.0).powi(2) / 8.0 })),
        ("varied", numbers(|n| n.sqrt())),
        ("word", Series::strings(rows.clone().map(|n| [Some("b"), Some("10"), None, Some("9"), Some("a")][n % 5]))),
        ("n", Series::numbers(rows.clone().map(|n| (n % 4) as f64).collect())),
        ("y", Series::booleans(rows.clone().map(|n| Some(n % 3 == 0)))),
    ]);
    let frame = frame.unwrap();
    let line = |row| frame.columns.iter().map(|series| series.text(row)).collect::<Vec<_>>().join(",") + "\n";
    let text = format!("{}\n{}", frame.names.join(","), rows.clone().map(line).collect::<String>());
    for schema in [target_y(), Schema { count: Some("n".into()), ..target_y() }] {
        let (typed, written) = (load_frame(&frame, &schema).unwrap(), load(&text, &schema));
        assert!(typed.cells() == written.cells() && typed.rows.occurrences() == written.rows.occurrences());
        let variables: Vec<Variable> = typed.rows.table().columns().iter().map(|name| typed.variable(name)).collect();
        assert!(variables.iter().all(|variable| *variable == written.variable(&variable.name)));
        let variables: Vec<&Variable> = variables.iter().collect();
        assert!(
            states_of(&frame, &variables, &typed.log)
                == drain(&text, &target_y(), &variables, &typed.log).unwrap().columns
        );
    }
}

#[test]
fn types_are_believed() {
    let ids: Vec<String> = (0..12).map(|n| n.to_string()).collect();
    let frame = Frame::new([
        ("id", Series::labels((0..12).collect(), ids.clone())),
        ("row", Series::numbers((0..12).map(f64::from).collect())),
        ("region", strings(&["NA", "na", " na", "1", "1.0", "?"].repeat(2))),
        ("stage", Series::ordered([0, 2].repeat(6), vec!["low".into(), "mid".into(), "high".into()])),
        ("void", Series::numbers(vec![f64::NAN; 12])),
    ]);
    let (frame, schema) = (frame.unwrap(), Schema::default());
    let loaded = load_frame(&frame, &schema).unwrap();
    assert_eq!((loaded.variable("id").states, loaded.role("row")), (ids, ColumnRole::Bins));
    let region = loaded.variable("region");
    assert_eq!(region.states, ["1", "1.0", " na", "?", "NA", "na"]);
    assert_eq!(states_of(&frame, &[&region], &loaded.log), [loaded.rows.states(&region).unwrap()]);
    assert_eq!(loaded.variable("stage").states, ["low", "mid", "high"]);
    assert_eq!(["stage", "region"].map(|name| loaded.rows.table().column(name).unwrap().is_ordered), [true, false]);
    assert_eq!(loaded.warnings(), ["empty-column"]);
}

#[test]
fn dates_are_labels_and_many_are_left_out() {
    let with =
        |days: &[f64]| load_frame(&Frame::new([("x", Series::dates(days))]).unwrap(), &Schema::default()).unwrap();
    assert_eq!(with(&[19_782.0, -0.25, f64::NAN]).cells(), ["x: 2024-02-29|1969-12-31 18:00:00|·"]);
    let many = with(&(0..20).map(f64::from).collect::<Vec<_>>());
    assert_eq!((many.role("x"), many.warnings()), (ColumnRole::Unusable, vec!["date-column"]));
}

#[test]
fn chosen_markers_and_counts_apply() {
    let frame = Frame::new([("x", Series::numbers(vec![1.0, -99.0, 2.0, 3.0])), ("y", strings(&["p", "q", "-", "r"]))]);
    let markers = Markers { table: Some(vec!["-99".into(), "-".into()]), ..Markers::default() };
    let frame = frame.unwrap().with_counts(vec![5, 1, 1, 0]).unwrap();
    let loaded = load_frame(&frame, &Schema { markers, ..target_y() }).unwrap();
    assert_eq!((loaded.cells(), loaded.rows.total()), (vec!["x: 1|·|2".into(), "y: p|q|·".into()], 7));
}

#[test]
fn new_rows_match_across_types_and_what_is_new_is_marked() {
    let frame = Frame::new([
        ("Flag", Series::singles(&[1.0, 0.0, 0.1])),
        ("age", strings(&["31", "<5", "old"])),
        ("colour", Series::strings([Some("red"), None, Some("NA")])),
    ]);
    let (flag, age) = (labelled("flag", &["FALSE", "TRUE"]), bins::variable("age", vec![30.0]));
    let (colour, size, log) = (labelled("colour", &["red"]), labelled("size", &["big"]), Log::default());
    let states = states_of(&frame.unwrap(), &[&flag, &age, &colour, &size], &log);
    assert_eq!(states, [[1, 0, NEW], [1, 0, NEW], [0, MISSING, NEW], [UNKNOWN; 3]]);
    assert!(log.warnings()[1].message.contains("`0.1`"));
    let codes: Vec<&str> = log.warnings().iter().map(|warning| warning.code).collect();
    assert_eq!(codes, ["absent-column", "unseen-label", "unseen-label", "unseen-label"]);
}

#[test]
fn a_faulty_frame_is_refused() {
    let one = || strings(&["a"]);
    let many = Series::labels((0..10_001).collect(), (0..10_001).map(|n| n.to_string()).collect());
    for (frame, words) in [
        (Frame::new([("x", one()), ("x", one())]), "`x` occurs twice"),
        (Frame::new([("x", one()), ("y", strings(&[]))]), "`y` has 0 rows"),
        (Frame::new([("", one())]), "no name"),
        (Frame::new([("x", Series::labels(vec![1], vec!["a".into()]))]), "the code 1 in row 1"),
        (Frame::new([("x", Series::ordered(vec![0], vec!["a".into(); 2]))]), "`a` twice"),
        (Frame::new([("x", one())]).and_then(|frame| frame.with_counts(vec![])), "but 0 counts"),
        (Frame::new([("x", strings(&[]))]), "no rows"),
        (Frame::new([("x", many)]), "limit"),
    ] {
        let error = frame.and_then(|frame| load_frame(&frame, &Schema::default())).err().unwrap().to_string();
        assert!(error.contains(words), "{error}");
    }
}
