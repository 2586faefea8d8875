use bnql_base::diagnostic::{Log, Result};
use bnql_model::ir::Kind;
use bnql_model::ir::{Cpt, Network, Node, Variable};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::formats::exchange::NetworkFormat;

const VARIABLES: &str = "network n { property author = \"a; b\"; }
variable a { type discrete [ 2 ] { <7.5, >=7.5 }; property position = (1, 2) ; }
/* a block
   comment */ variable b { type discrete[3] { x/y, table, 12+ }; } // the rest of a line
probability ( a ) { table 0.25, 0.75; }
";
const ROWS: &str = "probability ( b | a ) { (>=7.5) 0.5, 0.25, 0.25; default 0.125, 0.125, 0.75; }";

fn read(name: &str, bytes: &[u8]) -> Result<Network> {
    NetworkFormat::Bif.read(name, bytes)
}

fn with(rest: &str) -> Result<Network> {
    read("n.bif", format!("{VARIABLES}{rest}").as_bytes())
}

fn tables(network: &Network) -> Vec<Vec<f64>> {
    let table = |node: &Node| if let Cpt::Known(table) = &node.cpt { table.clone() } else { Vec::new() };
    network.nodes().iter().map(table).collect()
}

fn round_trip(network: &Network, tables: &[Vec<f64>]) -> Network {
    read("n.bif", NetworkFormat::Bif.write("m(k = 1)", network, tables, &Log::default()).as_bytes()).unwrap()
}

#[test]
fn rows_are_matched_by_label_and_the_default_fills_the_rest() {
    let network = with(ROWS).unwrap();
    assert_eq!(network.variable(1).states, ["x/y", "table", "12+"]);
    assert_eq!(tables(&network)[1], [0.125, 0.125, 0.75, 0.5, 0.25, 0.25]);
}

#[test]
fn a_table_lists_the_child_slowest() {
    let network = with("probability ( \"b\" \"a\" ) { table 0.125 0.5 0.125 0.25 0.75 0.25; }").unwrap();
    assert_eq!(network, with(ROWS).unwrap());
}

#[test]
fn names_may_have_spaces() {
    let text = "variable my a { type discrete [2] { very low, \"a, b\" }; } variable b { type discrete [1] { on }; }
        probability (my a) { table 1, 0; } probability (b | \"my a\") { (very low) 1; (\"a, b\") 1; }";
    let network = read("n.bif", text.as_bytes()).unwrap();
    assert_eq!(*network.variable(0), Variable::labelled("my a", vec!["very low".into(), "a, b".into()]));
}

#[test]
fn names_may_be_intervals_or_hold_brackets() {
    for [low, high] in [["[1.5_4]", "_4_9.2]"], ["[1.5,4]", "(4,9.2]"], ["[1, 4)", "[4, Inf)"], ["low (<5)", "A|a"]] {
        let text = format!(
            "variable x[1] {{ type discrete [ 2 ] {{ {low}, {high} }}; }} variable y {{ type discrete [1] {{ {low} }}; }}
            variable z (cm) {{ type discrete [2] {{ no, yes }}; }}
            probability ( x[1] ) {{ table 0.6, 0.4; }} probability ( y | x[1] ) {{ ({high}) 1; ({low}) 1; }}
            probability ( z (cm) | x[1], y ) {{ ({high}, {low}) 0.25, 0.75; ({low}, {low}) 0.5, 0.5; }}"
        );
        let network = read("n.bif", text.as_bytes()).unwrap();
        assert_eq!(*network.variable(0), Variable::labelled("x[1]", vec![low.into(), high.into()]));
        assert_eq!(tables(&network)[2], [0.5, 0.5, 0.25, 0.75]);
    }
}

#[test]
fn text_between_blocks_is_passed_over() {
    let prose = "This network's last variable has a 5\" probability (roughly); see below.\n";
    let text =
        format!("{prose}{}{prose}{ROWS} The end.", VARIABLES.replace("\nvariable", &format!("\n{prose}variable")));
    assert_eq!(read("n.bif", text.as_bytes()).unwrap(), with(ROWS).unwrap());
}

#[test]
fn a_no_break_space_is_a_space() {
    assert_eq!(with(&ROWS.replace(' ', "\u{a0}")).unwrap(), with(ROWS).unwrap());
}

#[test]
fn a_file_may_be_gzipped() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, format!("{VARIABLES}{ROWS}").as_bytes()).unwrap();
    let bytes = encoder.finish().unwrap();
    assert_eq!(read("n.bif.gz", &bytes).unwrap(), with(ROWS).unwrap());
    assert!(read("n.bif.gz", &bytes[..40]).unwrap_err().to_string().contains("cut short"));
}

#[test]
fn a_row_is_renormalised_once() {
    let network = with("probability ( b ) { table 0.33, 0.33, 0.33; }").unwrap();
    assert!(tables(&network)[1].iter().all(|cell| (cell - 1.0 / 3.0).abs() < 1e-15));
    assert_eq!(round_trip(&network, &tables(&network)), network);
}

#[test]
fn faults_name_their_cause() {
    for (rest, cause) in [
        ("probability (b | a) { (<7.5) 0.3, 0.3, 0.3; }", "the row `<7.5` of `b` sums to 0.9"),
        ("probability (b | a) { (<7.5) 1, 0, 0; }", "the row `>=7.5` of `b` is missing"),
        ("probability (b | a) { (<7.5) 1, 0, 0; (<7.5) 1, 0, 0; }", "given twice"),
        ("probability (b | a) { (<7.6) 1, 0, 0; }", "`<7.6` is not a state of `a`"),
        ("probability (b | c) { }", "`c` is not a declared variable"),
        ("probability (b | b) { }", "in this table twice"),
        ("probability (b) { table 0.5, 0.5; }", "needs 3 probabilities"),
        ("probability (b) { table 1.5, -0.5, 0; }", "expected a probability"),
        ("probability (b) { table NaN, 0, 0; }", "expected a probability"),
        ("probability (b) { table 1, 0, 0", "the end of the file"),
        ("probability (a) { table 1, 0; }", "a second table"),
        ("", "`b` has no table"),
        ("variable a { type discrete [1] { x }; }", "`a` is declared twice"),
        ("variable c { type discrete [3] { x, y }; }", "3 states are announced, but 2 listed"),
        ("variable c { type discrete [99999999999] { x }; }", "limit"),
        ("probabilty (b) { table 1, 0, 0; }", "found `probabilty`"),
        ("probability (b | a) { default 1, 0, 0; } (<7.5) 0, 1, 0; }", "found `(`"),
        ("/* open", "never closed"),
    ] {
        let error = with(rest).unwrap_err();
        assert!(error.to_string().contains(cause), "{rest}: {error}");
        assert!(miette::Diagnostic::labels(&error.faults()[0]).is_some(), "{rest} has no span");
    }
}

#[test]
fn a_huge_table_is_refused_before_it_is_made() {
    let names: Vec<String> = (0..70).map(|index| format!("v{index}")).collect();
    let variables: String =
        names.iter().map(|name| format!("variable {name} {{ type discrete [2] {{ x, y }}; }}")).collect();
    let error =
        with(&format!("{variables} probability (b | {}) {{ default 1, 0, 0; }}", names.join(", "))).unwrap_err();
    assert!(error.to_string().contains("limit"), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_names_and_bins_survive_a_round_trip(
        names in prop::collection::btree_set("[a-c1e \"/*;,(){}%é\n<=.-]{0,5}|table", 2..6),
        p in 0.0..1.0f64,
        cut in -1e20..1e20f64,
        is_known: bool,
    ) {
        let names: Vec<String> = names.into_iter().collect();
        let given = [vec![1.0 / names.len() as f64; names.len()], [p * 1e-30, 1.0].repeat(names.len())];
        let cpt = |node: usize| if is_known { Cpt::Known(given[node].clone()) } else { Cpt::Dirichlet(1.0) };
        let binned = Variable { kind: Kind::Binned(vec![cut]), ..Variable::labelled(&names[1], names[..2].to_vec()) };
        let root = Node { variable: Variable::labelled(&names[0], names.clone()), parents: vec![], cpt: cpt(0) };
        let network = Network::new(vec![root, Node { variable: binned, parents: vec![0], cpt: cpt(1) }], None).unwrap();
        let back = round_trip(&network, &given);
        prop_assert_eq!([back.variable(0), back.variable(1)], [network.variable(0), network.variable(1)]);
        prop_assert_eq!(tables(&back), given);
    }

    #[test]
    fn mutated_text_is_refused_or_survives_a_round_trip(
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..4usize, "[ 019a{}()|,;\"/*é.-]{0,2}"), 1..4),
    ) {
        let mut bytes = format!("{VARIABLES}{ROWS}").into_bytes();
        for (place, removed, inserted) in edits {
            let start = place.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + removed), inserted.bytes());
        }
        match read("n.bif", &bytes) {
            Ok(network) => prop_assert_eq!(round_trip(&network, &tables(&network)), network),
            Err(error) => prop_assert!(error.to_string().len() < 500),
        }
    }
}
