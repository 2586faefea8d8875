//! Networks that one file types and another uses.

use super::*;

const NETWORK: &str = "variable z: on, off\nvariable y: yes, no
    model typed { table z { 0.5, 0.5 }; table y given z { on: 0.25, 0.75; off: 1, 0 } }
    model a { z -> y }\nposterior typed";

fn using(used: &str, source: &str, table: Option<Origin>) -> Result<Arc<Network>> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("net.bn"), used).unwrap();
    let source = format!("use \"net.bn\"\n{source}");
    let script = Script::check(&folder.path().join("main.bn"), &source, table, Vec::new(), &Log::default())?;
    Ok(network_of(&script.on_rows(0, None)?[0]))
}

#[test]
fn a_used_network_can_be_asked_and_extended() {
    let network = using(NETWORK, "target y\nposterior typed given z = on", None).unwrap();
    assert_eq!((arcs(&network), network.target()), ("z>y".into(), network.find("y")));
    let network = using(NETWORK, "variable w: p, q\nmodel m { typed; z -> w }\nposterior m", None).unwrap();
    assert_eq!(arcs(&network), "z>w z>y");
}

#[test]
fn it_meets_the_columns_by_name_and_hides_none_of_them() {
    let network = using(NETWORK, "target y\nmodel m { typed; y -> a }\nposterior m", Some(table())).unwrap();
    assert_eq!((arcs(&network), network.nodes().len()), ("z>y y>a".into(), 7));
    assert_eq!(network.variable(0).states, ["yes", "no"]);
    let untouched = using(NETWORK, "target y\nposterior naive_bayes()", Some(table())).unwrap();
    assert_eq!((untouched.nodes().len(), &*untouched.variable(0).states[0]), (6, "no"));
}

#[test]
fn a_used_file_that_relies_on_its_table_gets_one_error_with_the_cause() {
    let error = using("data \"t.csv\"\nmodel m { p, q, r -> s }", "posterior m", None).unwrap_err();
    assert_eq!(error.faults().len(), 1);
    assert!(error.to_string().contains("`use` does not read a file's table"), "{error}");
}
