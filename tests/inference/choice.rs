//! `select`, `average` and `search`.

use std::collections::BTreeSet;

use bnql::results::Choice;

use super::*;

const TITANIC: &str = "data \"titanic.csv\"\ntarget survived\n";

fn choice_of(report: &Report, model: usize) -> &Choice {
    scores(report).models[model].structure.choice.as_ref().unwrap()
}

#[test]
fn search_recovers_the_markov_blanket() {
    let (header, rows) = simulated(
        "variable far, parent, y, child, spouse, grandchild, noise: no, yes\n\
         family echo(from, to) { table to given from { no: 0.8, 0.2; yes: 0.2, 0.8 } }\n\
         model source {\n for root in [far, spouse, noise] { table root { 0.5, 0.5 } }\n\
         echo(far, parent); echo(parent, y); echo(child, grandchild)\n\
         table child given y, spouse { no, no: 0.95, 0.05; yes, yes: 0.05, 0.95; _: 0.5, 0.5 } }\n\
         simulate source with rows = 3000",
    );
    for (by, start) in
        [("supervised", "naive_bayes()"), ("supervised", "naive_bayes(xs = [])"), ("marginal", "naive_bayes()")]
    {
        let report =
            run(&format!("target y\nscore search({start}, by = {by}) by {by}"), Some(Data::rows(&header, &rows)));
        let arcs = &scores(&report).models[0].arcs;
        let is_child = |name: &String| name == "y" || arcs.contains(&("y".into(), name.clone()));
        let families = arcs.iter().filter(|(_, to)| is_child(to)).flat_map(|(from, to)| [from.as_str(), to]);
        assert_eq!(families.collect::<BTreeSet<_>>(), ["child", "parent", "spouse", "y"].into(), "{by} from {start}");
    }
}

#[test]
fn what_a_search_prints_is_the_model_that_it_found() {
    let starts = [
        (TITANIC, "model start { naive_bayes(xs = [sex], alpha = 2); table age { adult = 0.9, child = 0.1 } }"),
        (TITANIC, "model start = latent_class(k = 2)"),
        ("data \"iris.csv\"\ntarget species\n", "model start { bin features into 3; naive_bayes(); prior bdeu(2) }"),
    ];
    for (data, start) in starts {
        let found = run(&format!("{data}{start}\nscore search(start, by = bic) by bic"), None);
        let pasted = run(&format!("{data}{}\nscore found by bic", choice_of(&found, 0).source.as_ref().unwrap()), None);
        let arcs = |report| scores(report).models[0].arcs.iter().cloned().collect::<BTreeSet<_>>();
        assert_eq!(arcs(&found), arcs(&pasted));
        assert!(
            (score_of(&found, 0, ScoreKind::Bic).value - score_of(&pasted, 0, ScoreKind::Bic).value).abs() < 0.01,
            "{start}"
        );
    }
}

#[test]
fn a_search_keeps_and_forbids_arcs() {
    let search =
        "search(naive_bayes(xs = []), by = marginal, keep = [(age, sex)], forbid = [(survived, sex), (sex, survived)])";
    let report = run(&format!("{TITANIC}score {search} by marginal"), None);
    let has = |from: &str, to: &str| scores(&report).models[0].arcs.contains(&(from.into(), to.into()));
    assert!(has("age", "sex") && !has("survived", "sex") && !has("sex", "survived"));
}

#[test]
fn an_average_is_scored_as_a_mixture_and_a_selection_as_its_choice() {
    let models = "model a = naive_bayes()\nmodel b = naive_bayes(alpha = 3)\n";
    let query = "score a, b, average([a, b], by = marginal), select([a, b], by = marginal) by marginal";
    let report = run(&format!("{TITANIC}{models}{query}"), None);
    let [a, b, average, selection] = [0, 1, 2, 3].map(|model| score_of(&report, model, ScoreKind::Marginal).value);
    assert!((average - a - ((1.0 + (b - a).exp()) / 2.0).ln()).abs() < 1e-9);
    assert_eq!(selection, a.max(b));
    assert!((choice_of(&report, 2).members[0].weight - 1.0 / (1.0 + (b - a).exp())).abs() < 1e-9);
    assert!(scores(&report).models[3].optimistic && !scores(&report).models[2].optimistic);
}

#[test]
fn a_hopeless_member_gets_only_a_labelled_approximation() {
    let report =
        run(&format!("{TITANIC}score select([naive_bayes(), tan(), naive_bayes(xs = [age])]) by marginal"), None);
    let members = choice_of(&report, 0).members.iter();
    let found: Vec<_> = members.map(|member| (member.weight, member.score.unwrap().method)).collect();
    assert_eq!(found, [(0.0, "variational"), (1.0, "annealing"), (0.0, "variational")]);
}

/// Every combination of six switches, four times over, with a target that follows `rule`.
fn switches(rule: impl Fn(u32) -> bool) -> Option<Data> {
    let row = |bits: u32| (0..6).map(move |at| bits >> at & 1 == 1).chain([rule(bits)]).collect::<Vec<_>>();
    Some(Data::rows(["a", "b", "c", "d", "e", "f", "y"], (0..256).map(|count| row(count % 64))))
}

#[test]
fn screening_keeps_a_weak_prior_whose_bound_is_far_too_low() {
    let models = "[family_of(alpha) for alpha in [0.03, 0.1, 0.4, 1.5, 6]]";
    let source = format!(
        "target y\nfamily family_of(alpha) = kdb(k = 1, alpha = alpha)\n\
         score select({models}), {models} by supervised with precision = 0.3"
    );
    let report = run(&source, switches(|bits| bits.count_ones() > 3));
    let real: Vec<Score> = (1..6).map(|model| score_of(&report, model, ScoreKind::Supervised)).collect();
    let best = real.iter().map(|score| score.value).fold(f64::NEG_INFINITY, f64::max);
    for (member, real) in choice_of(&report, 0).members.iter().zip(real) {
        let screened = member.score.unwrap();
        assert!((screened.value - real.value).abs() < 3.0 * screened.se.hypot(real.se), "{screened:?} {real:?}");
        assert!(member.weight == 0.0 || real.value > best - 2.0, "{} won with {real:?}", member.model);
    }
}

#[test]
fn auto_finds_an_interaction_that_naive_bayes_cannot() {
    let report =
        run("target y\nscore auto(), naive_bayes() by supervised", switches(|bits| (bits ^ bits >> 1) & 1 == 1));
    let [auto, plain] = [0, 1].map(|model| score_of(&report, model, ScoreKind::Supervised).value);
    assert!(auto > -40.0 && plain < -256.0 * 2f64.ln(), "{auto} and {plain}");
}

#[test]
fn ensemble_counts_its_binnings_alike_and_names_its_members_briefly() {
    let report = run(
        "data \"iris.csv\"\ntarget species\nignore sepal_length, sepal_width\nscore ensemble() by prequential",
        None,
    );
    let parts = &choice_of(&report, 0).members;
    let found: Vec<_> = parts.iter().map(|part| (part.model.as_str(), part.weight)).collect();
    let names = ["quantiles(bins = 3)", "quantiles(bins = 4)", "quantiles(bins = 7)", "mdl()"];
    assert_eq!(found, names.map(|name| (name, 0.25)));
    assert_eq!(
        parts[3].choice.as_ref().unwrap().members[0].model,
        "by_mdl(graph = a => naive_bayes(y, xs, a), alpha = 0.1)"
    );
}
