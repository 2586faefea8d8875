//! `noisy` statements, and the text that stands for a network.

use bnql_model::ir::Cpt;

use super::*;
use crate::language::declaration::declaration;

const FEVER: &str = "hidden flu, cold, fever: yes, no\nhidden pain: none, mild, bad\n";

fn cells(source: &str, name: &str) -> Vec<f64> {
    let network = network(&format!("{FEVER}{source}"));
    let Cpt::Known(cells) = node(&network, name).cpt else { panic!("the table is known") };
    cells
}

#[test]
fn a_noisy_or_fails_only_if_every_cause_and_the_leak_do() {
    let body =
        "noisy fever given flu, cold with absent = no { flu = yes: 0.8, 0.2; cold = yes: 0.3, 0.7; _: 0.01, 0.99 }";
    let spared: Vec<f64> = cells(&format!("model m {{ {body} }}"), "fever").into_iter().skip(1).step_by(2).collect();
    let expected = [0.2 * 0.7 * 0.99, 0.2 * 0.99, 0.7 * 0.99, 0.99];
    assert!(spared.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-15), "{spared:?}");
}

#[test]
fn a_cause_may_be_a_parameter_and_without_a_leak_nothing_happens() {
    let source =
        "family hurts(by) { noisy pain given by with absent = none { by = yes: bad = 0.5, mild = 0.25, none = 0.25 } }
                  model m = hurts(flu)";
    assert_eq!(cells(source, "pain"), [0.25, 0.25, 0.5, 1.0, 0.0, 0.0]);
}

#[test]
fn a_faulty_noisy_statement_says_what_is_wrong() {
    for (statement, says) in [
        ("fever given flu { flu = yes: 1, 0 }", "needs `absent`"),
        ("pain given flu with absent = mild { flu = yes: 1, 0, 0 }", "first or the last"),
        ("fever given flu with absent = no { cold = yes: 1, 0 }", "not among the causes"),
        ("fever given flu with absent = no { flu = yes: 1, 0; flu = yes: 0, 1 }", "already has a row"),
        ("fever given flu with absent = no { flu = maybe: 1, 0 }", "not a state"),
        ("fever given flu with absent = no { flu = yes: 0.5, 0.2 }", "sums to 0.7"),
        ("fever given flu with absent = no, strength = 5 { flu = yes: 0.5, 0.5 }", "add a leak"),
    ] {
        fails(&format!("{FEVER}model m {{ noisy {statement} }}"), says);
    }
}

#[test]
fn words_that_are_keywords_only_before_a_name_can_name_variables() {
    let source = "hidden noisy, do, most: u, v\nmodel m { noisy -> do; noisy, do -> most }
                  posterior m given do = u, do noisy = v, most != u";
    let script = check(source).unwrap();
    let given = script.requests()[0].given.iter().map(|given| format!("{} {:?}", given.variable.text, given.relation));
    assert_eq!(given.collect::<Vec<_>>(), ["do Is", "noisy Do", "most IsNot"]);
}

#[test]
fn a_declaration_gives_back_its_network() {
    let folder = tempfile::tempdir().unwrap();
    let main = folder.path().join("main.bn");
    let bif =
        "network t {} variable z { type discrete [2] { on, off }; } variable y { type discrete [3] { yes, no, odd }; }
               probability (z) { table 0.5, 0.5; } probability (y | z) { (on) 0.25, 0.5, 0.25; (off) 1, 0, 0; }";
    std::fs::write(folder.path().join("t.bif"), bif).unwrap();
    for (around, body) in [
        ("", "bin n by mdl; y -> n; bin n at []"),
        ("bin n into 2", "bin n into 5; y -> n"),
        ("", "c, y -> a; y, c -> b; prior bdeu(3); prior a: dirichlet(0.1)"),
        ("", "latent(\"two words\", 2) -> a, b; prior latent(\"idle\", 3): dirichlet(1)"),
        ("hidden found: f, g", "found -> a; table n given found with strength = 4 { _: 0.5, 0.5 }; bin n at -0.5"),
        ("", "load(\"t.bif\"); y -> a"),
    ] {
        let script = check_at(&main, &format!("{around}\nmodel m {{ {body} }}\nposterior m")).unwrap();
        let original = network_of(&script.on_rows(0, None).unwrap()[0]);
        let text = declaration(&original, script.rows().unwrap());
        let name = text.split("model ").nth(1).unwrap().split(' ').next().unwrap();
        let pasted = network_of(&models(&format!("{around}\n{text}\nposterior {name}"))[0]);
        // A variable with no column can only be declared as hidden.
        let plain = |network: &Network| {
            let mut nodes = network.nodes().to_vec();
            nodes.iter_mut().for_each(|node| node.variable.hidden = false);
            nodes
        };
        assert_eq!(plain(&pasted), plain(&original), "{text}");
    }
}

#[test]
fn a_declaration_says_what_to_do_about_a_zero_in_a_loaded_prior() {
    let folder = tempfile::tempdir().unwrap();
    let bif = "network t {} variable a { type discrete [2] { u, v }; } probability (a) { table 1, 0; }";
    std::fs::write(folder.path().join("t.bif"), bif).unwrap();
    for (call, is_advised) in [("load(\"t.bif\", strength = 5)", true), ("load(\"t.bif\")", false)] {
        let script = check_at(&folder.path().join("main.bn"), &format!("posterior {call}")).unwrap();
        let text = declaration(&network_of(&script.on_rows(0, None).unwrap()[0]), script.rows().unwrap());
        assert_eq!(text.contains("# Only `load` gives a prior a zero"), is_advised, "{text}");
    }
}
