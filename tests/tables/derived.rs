//! `column` and `filter`.

use bnql::{Data, Frame, Learner, Program, Run, Series, Settings, results::FitMethod};
use serde_json::{Value, json};

use crate::{Folder, has_code, items};

const TABLE: &str = "x,z,ward,day,y\n4,2,a,2024-02-28,p\n-9,0,b,2023-12-31 12:00,q\n,3,,,p\n";

/// The cells of a derived column. Each row is read alone, so that its cell is the only state.
fn cells(table: &str, expression: &str) -> Vec<String> {
    let cell = |row: usize| {
        let lines: Vec<&str> = table.lines().collect();
        let folder = Folder::new();
        folder.write("t.csv", format!("{}\n{}\n", lines[0], lines[row]));
        let run = folder.run(&format!("data \"t.csv\"\ncolumn it = {expression}\nshow 1"));
        items(&run["data"]["columns"]).last().unwrap()["states"][0].as_str().unwrap_or("-").to_owned()
    };
    (1..table.lines().count()).map(cell).collect()
}

#[test]
fn each_operation_gives_its_value_or_a_missing_cell() {
    let cases = [
        ("x / z + 1", "3 - -"),
        ("-x ^ 2 % 7", "5 3 -"),
        ("sqrt(x) * exp(log(z))", "4 - -"),
        ("min(abs(x), z, 1) + max(x, z)", "5 0 -"),
        ("x ^ 0", "1 1 -"),
        ("x > 0 and z >= 2", "true false -"),
        ("is_missing(x) or x < 0", "false true true"),
        ("ward not in [\"a\", \"c\"]", "false true -"),
        ("(ward == \"a\") + (z in [0, 2])", "2 1 -"),
        ("\"high\" if z > 2 else ward", "a b high"),
        ("z if is_missing(x) else x", "4 -9 3"),
        ("days(day, \"2024-03-01\")", "2 60.5 -"),
        ("year(day) * 1000 + month(day) * 10 + weekday(day)", "2024023 2023127 -"),
        ("day >= \"2024-01-01\"", "true false -"),
    ];
    for (expression, expected) in cases {
        assert_eq!(cells(TABLE, expression).join(" "), expected, "{expression}");
    }
    assert_eq!(cells("x;y\n1,5;p\n", "x * 2"), ["3"]);
    assert_eq!(cells("d,y\n13/02/2024,p\n02/13/2024,p\n01.02.2024,p\n1 Feb 2024,p\n", "month(d)"), ["2"; 4]);
}

#[test]
fn a_fault_names_its_place_and_its_first_row() {
    let folder = Folder::new();
    folder.write("t.csv", "x,d,y\n1,01/02/2024,p\nlost,01/03/2024,q\n3,01/04/2024,q\n");
    let fault = |lines: &str| {
        let error = folder.try_run(&format!("data \"t.csv\"\n{lines}\nshow 1"), 1, 1).unwrap_err();
        (error.faults()[0].place().unwrap().1, error.to_string())
    };
    for (lines, cause) in [
        ("column it = x + 1", "line 3, column `x`: `it` needs a number, but the cell is `lost`"),
        ("column it = month(d)", "line 2, column `d`: `01/02/2024` may have the day or the month first"),
        ("column it = xx + 1", "has no column `xx`"),
        ("column x = 1", "has a column `x` already"),
        ("column it = 1 if y == \"p\" else \"no\"", "expected a number, found a label"),
        ("filter y == \"P\"", "keeps no row"),
    ] {
        let (line, message) = fault(lines);
        assert!(line == 2 && message.contains(cause), "{message}");
    }
    // Neither a row that is left out nor a branch that is not taken is read.
    folder.run("data \"t.csv\"\nfilter x != \"lost\"\ncolumn it = x + 1\nshow 1");
    folder.run("data \"t.csv\"\ncolumn it = 0 if x == \"lost\" else x\nshow 1");
    assert!(has_code(&folder.run("data \"t.csv\"\ncolumn it = y == \"Q\"\nshow 1")["warnings"], "unmatched-label"));
}

#[test]
fn a_step_without_a_finite_result_is_named_with_its_first_row() {
    let folder = Folder::new();
    folder.write("t.csv", "x,z,y\n,1,p\n2,0,q\n0,1,q\n0,0,p\n");
    let warnings = |lines: &str| folder.run(&format!("data \"t.csv\"\n{lines}\nshow 1"))["warnings"].to_string();
    assert!(warnings("column it = log(x)").contains("line 4: `it` needs log(0), which is no finite number"));
    assert!(warnings("column it = log(x) + x / z").contains("line 3: `it` needs 2 / 0"));
    assert!(warnings("filter x / z < 5").contains("line 3: the filter needs 2 / 0"));
    for guarded in ["column it = log(x) if x > 0 else 0", "filter x > 0\ncolumn it = log(x)"] {
        assert!(!warnings(guarded).contains("no-finite-value"));
    }
}

#[test]
fn a_filter_is_the_same_as_leaving_the_rows_out_of_the_file() {
    let folder = Folder::new();
    let row = |at: usize| {
        format!(
            "{},{},k{},{},{}\n",
            at % 50,
            at * 7 % 31,
            at % 50 / 9,
            1 + at % 3,
            ["p", "q"][usize::from(at * 7 % 31 + at % 11 > 20)]
        )
    };
    folder.write("all.csv", format!("age,x,kind,w,y\n{}", (0..3000).map(row).collect::<String>()));
    folder.write(
        "some.csv",
        format!("age,x,kind,w,y\n{}", (0..3000).filter(|at| at % 50 >= 18).map(row).collect::<String>()),
    );
    for option in ["", "with count = w", "with weight = w"] {
        let run = |table: &str, filter: &str| {
            folder.run(&format!("data \"{table}\" {option}\ntarget y\nlet adult = 18\n{filter}\nscore tan() by marginal\nevaluate tan() on \"{table}\" by posterior\npredict tan() on \"all.csv\" by posterior with interval = none"))
        };
        let (filtered, plain) = (run("all.csv", "filter age >= adult"), run("some.csv", ""));
        assert_eq!(filtered["data"]["columns"], plain["data"]["columns"]);
        for (at, field) in [(0, "models"), (1, "models"), (2, "rows")] {
            assert_eq!(filtered["results"][at][field], plain["results"][at][field], "{option}");
        }
        assert!(has_code(&filtered["notes"], "filter"));
    }
}

#[test]
fn a_saved_fit_derives_its_columns_and_its_target_as_training_did() {
    let folder = Folder::new();
    let row = |at: usize| {
        format!(
            "{:02}/{:02}/2024,{},{}\n",
            1 + at % 28,
            1 + at % 12,
            if at.is_multiple_of(9) { -1 } else { at as i32 % 40 },
            at % 12 * 5 + at % 7
        )
    };
    folder.write("t.csv", format!("day,dose,level\n{}", (0..600).map(row).collect::<String>()));
    // Alone, these dates could be read in either way.
    folder.write("new.csv", "day,DOSE,level\n02/11/2024,-1,50\n11/02/2024,20,3\n");
    folder.write("less.csv", "day\n02/11/2024\n");
    let live = folder.run(
        "data \"t.csv\" with missing = [\"-1\"]\ntarget high\ncolumn high = level > 30\ncolumn m = month(day)\ncolumn both = m + log(dose + 1)\n\
         ignore level, dose\nsave additive() to \"m.bnm\"\npredict additive() on \"new.csv\"\nevaluate additive() on \"new.csv\"",
    );
    let saved = folder.run("predict load(\"m.bnm\") on \"new.csv\"\nevaluate load(\"m.bnm\") on \"new.csv\"\npredict load(\"m.bnm\") on \"less.csv\"");
    assert_eq!(saved["results"][0]["rows"], live["results"][1]["rows"]);
    let of_rows =
        |field: &str| items(&saved["results"][0]["rows"]).iter().map(|row| row[field].clone()).collect::<Value>();
    assert_eq!((of_rows("predicted"), of_rows("missing")), (json!(["true", "false"]), json!([1, 0])));
    assert_eq!(saved["results"][1]["models"][0]["log_loss"], live["results"][2]["models"][0]["log_loss"]);
    assert!(saved["warnings"][0]["message"].as_str().unwrap().contains("no column `dose`, so `both` is averaged over"));
    assert!(folder.error("save load(\"m.bnm\") to \"m.sql\"").contains("SQL cannot derive the column `m`"));
}

#[test]
fn a_frame_gives_what_its_file_does() {
    let (x, days): (Vec<f64>, Vec<f64>) = (0..200).map(|at| (f64::from(at % 37), f64::from(19_000 + 3 * at))).unzip();
    let y = Series::booleans(x.iter().map(|&x| Some(x > 20.0)));
    let frame = Frame::new([("x", Series::numbers(x)), ("day", Series::dates(&days)), ("y", y)]).unwrap();
    let rows = (0..200).map(|row| frame.columns.iter().map(|column| column.text(row)).collect::<Vec<_>>());
    let lines = "target y\nfilter x > 2\ncolumn it = x * month(day)\nignore x";
    let [typed, text] = [Data::frame(frame.clone()), Data::rows(frame.names(), rows)].map(|data| {
        let source = format!("{lines}\npredict tan() on \"new\" by posterior");
        let program = Program::compile_with("m.bn", &source, Some(data.clone()), vec![("new".into(), data)]).unwrap();
        serde_json::to_value(&program.run(&Settings::default()).unwrap().results).unwrap()
    });
    assert_eq!(typed, text);
    let run = Run::new(&Settings::default(), None).unwrap();
    let fit =
        Learner::new("tan()", lines, Data::frame(frame.clone())).unwrap().fit(FitMethod::Posterior, &run).unwrap();
    assert_eq!(fit.columns(), ["x", "day"]);
    crate::assert_near(
        &text[0]["rows"][7]["probabilities"]["true"]["mean"],
        fit.predict(&frame, None, &run).unwrap().means(7)[1],
        1e-6,
    );
}
