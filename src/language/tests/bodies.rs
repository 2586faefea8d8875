//! Arcs, priors, tables, bins and hidden variables.

use bnql_model::ir::Cpt;

use super::*;

#[test]
fn arcs_cross_chain_and_do_not_repeat() {
    let network = network("model m { y, a -> b, [c] -> gap; y -> b; [] -> a }");
    assert_eq!(arcs(&network), "y>b a>b y>c a>c b>gap c>gap");
    assert_eq!((network.nodes().len(), network.target()), (6, Some(0)));
}

#[test]
fn named_beats_all_then_own_beats_called_then_later_wins() {
    let network = network(
        "family f(k) { prior a, b: dirichlet(k); prior dirichlet(k) }
         model m { prior bdeu(1); prior bdeu(2); prior b: dirichlet(3); f(4); f(5) }",
    );
    let priors = ["y", "a", "b"].map(|name| node(&network, name).cpt);
    assert_eq!(priors, [Cpt::Bdeu(2.0), Cpt::Dirichlet(5.0), Cpt::Dirichlet(3.0)]);
}

#[test]
fn a_called_table_beats_a_prior_and_loses_to_an_own_table() {
    let called = "family f() { table a given y { _: u = 0.25, v = 0.75 } }\n";
    let kept = network(&format!("{called}model m {{ f(); prior a: dirichlet(9); y -> a }}"));
    assert_eq!(node(&kept, "a").cpt, Cpt::Known(vec![0.25, 0.75, 0.25, 0.75]));
    let replaced = network(&format!("{called}model m {{ table a {{ v = 1, u = 0 }}; f() }}"));
    assert_eq!((node(&replaced, "a").cpt, arcs(&replaced)), (Cpt::Known(vec![0.0, 1.0]), String::new()));
}

#[test]
fn the_most_specific_row_wins() {
    let network = network(
        "variable y: yes, no
         model m { table y given a, b with strength = 8 { _, p: 1/4, 3/4; u, _: 1/2, 1/2; u, p: 1/8, 7/8; _: 3/4, 1/4 } }",
    );
    assert_eq!(node(&network, "y").cpt, Cpt::Expert(vec![1.0, 7.0, 4.0, 4.0, 2.0, 6.0, 6.0, 2.0]));
}

#[test]
fn a_nearly_whole_row_is_rescaled_and_a_number_picks_its_bin() {
    let network = network("bin n at 10\nmodel m { table a given n { 3: u = 0.495, v = 0.495; 99: u = 1, v = 0 } }");
    assert_eq!(node(&network, "a").cpt, Cpt::Known(vec![0.5, 0.5, 1.0, 0.0]));
}

#[test]
fn bins_belong_to_the_model_and_carry_over_from_calls() {
    let source = "let k = 3\nbin features into k\nfamily cut(k) { bin features into k }
                  model own { bin n at 5; cut(4) }\nposterior naive_bayes(), cut(4), own";
    let sizes: Vec<_> = models(source).iter().map(|model| node(&network_of(model), "n").variable.size()).collect();
    assert_eq!(sizes, [3, 4, 2]);
    assert_eq!(node(&network("variable n\nmodel m { bin n into 2 }"), "n").variable.size(), 40);
}

#[test]
fn built_ins_see_the_bins_that_the_model_ends_with() {
    let probe = "family probe() { prior dirichlet(len(states(n))) }\nfamily cut(k) { bin n into k; probe() }\n";
    for body in ["bin n into 7; probe()", "probe(); bin n into 7", "cut(7)", "cut(3); bin n into 7", "cut(7); probe()"]
    {
        assert_eq!(node(&network(&format!("{probe}model m {{ {body} }}")), "y").cpt, Cpt::Dirichlet(7.0), "{body}");
    }
}

#[test]
fn hidden_variables_belong_to_the_models_that_mention_them() {
    let source = "hidden h: p, q\nmodel one { h -> a }\nposterior one, naive_bayes(), latent_class(3), latent_class(4)";
    let hidden =
        |model: &Model| network_of(model).nodes().get(6).map(|node| (node.variable.hidden, node.variable.size()));
    let found: Vec<_> = models(source).iter().map(hidden).collect();
    assert_eq!(found, [Some((true, 2)), None, Some((true, 3)), Some((true, 4))]);
    assert_eq!(arcs(&network(r#"model m { y -> latent("z", 2); latent("z", 2) -> a }"#)), "z>a y>z");
    fails(r#"model m { latent("z", 2) -> a; latent("z", 3) -> b }"#, "two different sets of states");
}

#[test]
fn the_library_builds_the_graphs_that_it_documents() {
    for (call, expected) in [
        ("naive_bayes(xs = [a, b])", "y>a y>b"),
        ("tan(xs = [a, b, c])", "y>a y>b a>b y>c b>c"),
        ("fan(xs = [a, b, c])", "y>a y>b y>c b>c"),
        ("kdb(1, xs = [b, a, c])", "y>a y>b a>b y>c b>c"),
        ("kdb(0, xs = [b, a])", "y>a y>b"),
        ("spode(c, xs = [a, b, c])", "y>a c>a y>b c>b y>c"),
        ("spode(xs = [b, a])", "y>a y>b a>b"),
        ("diagnostic(xs = [a, b])", "a>y b>y"),
    ] {
        assert_eq!(arcs(&network(&format!("model m = {call}"))), expected, "{call}");
    }
}
