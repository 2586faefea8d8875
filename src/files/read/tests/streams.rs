//! New tables read under a fit's variables, and written files read back.

use bnql_model::data::{Block, Expected, Markers, bins};
use bnql_model::data::{NEW, UNKNOWN};

use super::*;
use crate::read::Stream;
use crate::write::CsvFile;

pub fn expected<'a>(variables: &[&'a Variable], markers: &'a Markers) -> Vec<Expected<'a>> {
    variables.iter().map(|variable| Expected::new(variable, markers)).collect()
}

/// The whole stream as one block.
pub fn drain(bytes: impl AsRef<[u8]>, schema: &Schema, variables: &[&Variable], log: &Log) -> Result<Block> {
    with_file(bytes, |origin| {
        let mut stream = Stream::expecting(origin, schema, &expected(variables, &schema.markers), true, log)?;
        let (mut all, mut block) = (Block::default(), Block::default());
        (all.columns, all.carried) = (vec![Vec::new(); variables.len()], vec![Vec::new(); stream.carried().len()]);
        while stream.next_block(&mut block, log)? {
            all.columns.iter_mut().zip(&block.columns).for_each(|(all, more)| all.extend(more));
            all.carried.iter_mut().zip(&block.carried).for_each(|(all, more)| all.extend_from_slice(more));
            all.counts.extend(&block.counts);
        }
        Ok(all)
    })
}

pub fn labelled(name: &str, states: &[&str]) -> Variable {
    Variable::labelled(name, states.iter().map(ToString::to_string).collect())
}

#[test]
fn columns_are_matched_by_name_and_what_is_new_or_absent_is_not_missing() {
    let (colour, size, y) =
        (labelled("colour", &["NA", "red"]), labelled("size", &["big"]), labelled("y", &["p", "q"]));
    let (age, log) = (bins::variable("age", vec![30.5]), Log::default());
    let text = "id;Age;colour\n7;30,6;RED\nNA;<30.5;blue\n9;?;blue\n10;1;NA\n";
    let block = drain(text, &target_y(), &[&y, &colour, &size, &age], &log).unwrap();
    assert_eq!(block.columns, [[UNKNOWN; 4], [1, NEW, NEW, 0], [UNKNOWN; 4], [1, 0, MISSING, 0]]);
    assert_eq!(block.carried, [["7", "NA", "9", "10"]]);
    let warnings = log.warnings();
    assert_eq!(warnings.len(), 2);
    assert!(warnings[0].message.contains("no column `size`"));
    assert!(warnings[1].message.contains("column `colour` has `blue`, never seen in training, in 2 rows"));
    assert!(
        drain("a,b\n1,x\n", &target_y(), &[&colour], &log).unwrap_err().to_string().contains("none of the model's")
    );
}

#[test]
fn a_test_table_with_no_known_class_names_both_sets() {
    let error = with_file("x,y\na,good\na,bad\n", |origin| {
        let (schema, y) = (target_y(), labelled("y", &["p", "q"]));
        let mut stream = Stream::expecting(origin, &schema, &expected(&[&y], &schema.markers), false, &Log::default())?;
        while stream.next_block(&mut Block::default(), &Log::default())? {}
        Result::<()>::Ok(())
    });
    let error = error.unwrap_err().to_string();
    assert!(error.contains("`bad`, `good`") && error.contains("`p`, `q`"), "{error}");
}

#[test]
fn a_long_stream_agrees_with_the_table() {
    let text = format!("n,x,y\n{}", (0..20_000).map(|n| format!("{},{n}.5,{}\n", n % 3, n % 2)).collect::<String>());
    let schema = Schema { count: Some("n".into()), ..target_y() };
    let loaded = load(&text, &schema);
    let (x, y) = (loaded.variable("x"), loaded.variable("y"));
    let block = drain(&text, &schema, &[&x, &y], &loaded.log).unwrap();
    assert_eq!(block.columns, [loaded.rows.states(&x).unwrap(), loaded.rows.states(&y).unwrap()]);
    assert_eq!(block.counts, loaded.rows.occurrences().unwrap());
}

#[test]
fn written_labels_cannot_run_and_read_back_unchanged() {
    let labels = ["=1+1", "@sum", "-a", "+b", "'=c", "'d", "NA", "?", "-2.5", "-", "a,\"b\"\nc", "e;=f", "'NA"];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    let mut file = CsvFile::create(&path).unwrap();
    for label in ["=x"].iter().chain(&labels).chain(&labels) {
        file.text(label);
        file.end_row().unwrap();
    }
    file.finish().unwrap();
    for record in csv::ReaderBuilder::new().has_headers(false).from_path(&path).unwrap().records() {
        let cell = &record.unwrap()[0];
        assert!(!cell.starts_with(['=', '@', '+', '-']) || cell == "-2.5" || cell == "-", "{cell}");
    }
    let loaded = load(std::fs::read(&path).unwrap(), &Schema::default());
    assert_eq!(loaded.cells(), [format!("=x: {}", labels.repeat(2).join("|"))]);
}
