//! `init`.

use crate::{Folder, Run, assert_in_order};

/// A table of forty rows under `header`, with `cells(row)` and then a class.
fn table(header: &str, cells: impl Fn(usize) -> String) -> String {
    let row = |row: usize| format!("{},{}\n", cells(row), ["no", "yes"][usize::from(row % 7 < 3)]);
    header.to_string() + &(0..40).map(row).collect::<String>()
}

/// Runs the file as it stands, and gives the roles of its table's columns.
fn roles(folder: &Folder, file: &str) -> Vec<String> {
    let json = Run::of(&mut folder.command(&["query", file, "--format", "json"])).json();
    assert_eq!(json["results"][0]["models"].as_array().unwrap().len(), 2);
    json["data"]["columns"].as_array().unwrap().iter().map(|column| column["role"].as_str().unwrap().into()).collect()
}

#[test]
fn the_file_runs_and_ignores_identifiers() {
    let cells = |row| format!("{row},person {row},{},{}", 100 + row / 2, row % 2);
    let folder = Folder::new().with("t.csv", table("id,name,store_id,x,y\n", cells));
    assert!(folder.run("init t.csv --target y").exits(0).out.contains("bnql query t.bn --report t.html"));
    let parts = [
        "target y",
        "ignore id, name, store_id",
        "40 rows",
        "x 2 ordered labels: 0, 1",
        "(), auto() with",
        "effects auto()",
    ];
    assert_in_order(&folder.read("t.bn"), &parts);
    folder.run("fmt --check t.bn").exits(0);
    assert_eq!(roles(&folder, "t.bn"), ["ignored", "ignored", "ignored", "labels", "labels"]);
}

#[test]
fn odd_names_and_other_folders_work() {
    let header = ",if,target,\"a `b`\n# c\",tan,Did \"it\" work?\n";
    let cells = |row| format!("{row},{},{},{},{}", row % 2, row % 3, row / 20, row / 30);
    let folder = Folder::new().with("my data/2024.v2.csv", table(header, cells)).with("models/other", "");
    let call = ["init", "my data/2024.v2.csv", "--target", "Did \"it\" work?", "--output", "models/m.bn"];
    Run::of(&mut folder.command(&call)).exits(0);
    assert!(folder.read("models/m.bn").contains("data \".."));
    assert_eq!(roles(&folder, "models/m.bn")[1..], ["labels"; 5]);
    Run::of(&mut folder.command(&call[..4])).exits(0);
    folder.run("check 2024.v2.bn").exits(0);
}

#[test]
fn a_table_without_a_header_takes_its_target_by_position() {
    let folder = Folder::new().with("t.csv", table("", |row| format!("{},{}", row % 2, row % 3)));
    assert!(folder.run("init t.csv --target y").exits(1).err.contains("by position"));
    folder.run("init t.csv --target c3").exits(0);
    assert_in_order(&folder.read("t.bn"), &["header = false", "40 rows"]);
    assert_eq!(roles(&folder, "t.bn"), ["labels"; 3]);
}

#[test]
fn a_target_of_measurements_is_binned() {
    let folder = Folder::new().with("t.csv", table("price,x\n", |row| format!("{}.5", row * 7 % 31)));
    folder.run("init t.csv --target price").exits(0);
    assert_eq!(roles(&folder, "t.bn"), ["bins", "labels"]);
}

#[test]
fn nothing_is_overwritten_or_left_after_a_failure() {
    let folder = Folder::new().with("vote.bn", "mine").with("one.csv", "x,y\na,k\nb,k\n");
    let before = folder.names();
    assert!(folder.run("init vote.csv --target party").exits(1).err.contains("vote.bn already exists"));
    assert!(folder.run("init titanic.csv --target survive").exits(1).err.contains("did you mean `survived`?"));
    assert!(folder.run("init one.csv --target y").exits(1).err.contains("one class"));
    assert!(folder.run("init absent.csv --target y").exits(1).err.contains("absent.csv"));
    assert_eq!((folder.read("vote.bn"), folder.names()), ("mine".into(), before));
}

#[test]
fn a_short_table_of_many_classes_is_said_to_be_slow() {
    let header: String = (0..30).map(|column| format!("x{column},")).collect();
    let row = |row: usize| (0..30).map(|column| format!("s{},", (row + column) % 4)).collect::<String>();
    for (classes, is_slow) in [(2, false), (20, true)] {
        let rows: String = (0..100).map(|at| format!("{}c{}\n", row(at), at % classes)).collect();
        let folder = Folder::new().with("t.csv", format!("{header}y\n{rows}"));
        folder.run("init t.csv --target y").exits(0);
        assert_eq!(folder.read("t.bn").contains("may take minutes"), is_slow);
    }
}

#[test]
fn no_name_brings_a_control_code_into_the_file() {
    let folder =
        Folder::new().with("t.csv", table("\u{1b}[31m id,x\u{1b}[0m,y\n", |row| format!("person {row},{}", row % 2)));
    let refused = Run::of(&mut folder.command(&["init", "t.csv", "--target", "x\u{1b}[0m"])).exits(1);
    assert!(refused.err.contains("control character") && !refused.err.contains('\u{1b}'));
    folder.run("init t.csv --target y").exits(0);
    assert!(!folder.read("t.bn").contains('\u{1b}'));
}
