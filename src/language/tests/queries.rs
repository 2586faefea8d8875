//! Requests, the names of models, and what is run again on new rows.

use bnql_engine::fit::FitMethod;
use bnql_engine::learn::ScoreKind;

use super::*;

fn names(models: &[Model]) -> Vec<&str> {
    models.iter().map(|model| &*model.name).collect()
}

#[test]
fn a_model_without_a_name_is_called_by_its_call() {
    let source = "let few = [a, b]\nmodel nb = naive_bayes()
                  score nb, [[kdb(k)] for k in [1, 2]], tan(xs = few, alpha = 0.1 + 0.2), nb, select([nb], by = bic)";
    let expected = ["nb", "kdb(k = 1)", "kdb(k = 2)", "tan(xs = few, alpha = 0.3)", "nb #2", "select([nb], by = bic)"];
    assert_eq!(names(&models(source)), expected);
    let Recipe::Average { members, by: None, joint: true } = &models("posterior aode(alpha = 2)")[0].recipe else {
        panic!("aode is an equal, joint average");
    };
    assert_eq!(members[0].name, "spode(parent = a, alpha = 2)");
}

#[test]
fn only_models_that_the_target_shaped_are_marked() {
    let source = "let best = take(sort(features, x => -mutual_information(x, y)), 1)
                  let pool = [naive_bayes(), tan()]
                  model cut { bin n by mdl }
                  model unused { let i = mutual_information(a, y); y -> a }
                  model blind { if mutual_information(b, c) > 0 { b -> c } }
                  model called { tan() }
                  model picked = naive_bayes() if mutual_information(a, y) > 0 else diagnostic()
                  posterior pool, naive_bayes(xs = best), cut, unused, blind, called, picked, average(pool)";
    let marks: Vec<bool> = models(source).iter().map(|model| model.saw_target).collect();
    assert_eq!(marks, [false, true, true, true, false, false, true, true, true]);
}

#[test]
fn lets_and_bins_are_learned_again_on_new_rows() {
    let script = check("let size = rows()\nbin n into 2\nevaluate naive_bayes(alpha = size)").unwrap();
    let (all, part) =
        (script.on_rows(0, None).unwrap(), script.on_rows(0, Some(&script.rows().unwrap().head(3))).unwrap());
    assert_eq!(node(&network_of(&part[0]), "y").cpt, bnql_model::ir::Cpt::Dirichlet(3.0));
    assert_ne!(node(&network_of(&part[0]), "n").variable.cuts(), node(&network_of(&all[0]), "n").variable.cuts());
    assert_eq!(names(&part), names(&all));
}

#[test]
fn a_computed_bin_statement_follows_the_rows() {
    let script = check("bin n into rows() / 10\nscore naive_bayes() with rows = [20, 40, 900]").unwrap();
    let part = script.on_rows(0, Some(&script.rows().unwrap().head(20))).unwrap();
    assert_eq!(node(&network_of(&part[0]), "n").variable.size(), 2);
    assert_eq!(script.requests()[0].options.rows, [20, 40]);
}

#[test]
fn clauses_fill_the_request() {
    let script = check(
        "model m = naive_bayes()\nmodel fine { bin n into 9 }\nlet k = 5
         posterior m
           of target, a
           given n = -2.5, b = \"p\" with interval = none
         evaluate m by ml, cml with folds = k, rows = [20, 10], positive = yes, threshold = 0.2, group = gap
         score m, fine
         save m to \"m.bif\"; save m to \"m.bnm\"; estimate m; simulate m",
    )
    .unwrap();
    let [posterior, evaluate, score, bif, bnm, estimate, simulate] = script.requests() else { panic!("seven queries") };
    assert_eq!(posterior.of.iter().map(|name| &*name.text).collect::<Vec<_>>(), ["y", "a"]);
    assert_eq!((&*posterior.given[0].state.text, posterior.options.interval), ("-2.5", None));
    assert_eq!((evaluate.options.folds, &evaluate.options.rows[..]), (5, &[10, 20][..]));
    assert_eq!((evaluate.options.threshold, &script.schema().groups[..]), (Some(0.2), &["gap".to_owned()][..]));
    assert_eq!(score.scores, [ScoreKind::Conditional, ScoreKind::Prequential, ScoreKind::Supervised]);
    assert_eq!([&bif.fits[..], &bnm.fits], [[FitMethod::Posterior], [FitMethod::Supervised]]);
    assert_eq!((&estimate.fits, &simulate.options.rows[..]), (&evaluate.fits, &[1000][..]));
}

const BIF: &str = "network t {}
    variable z { type discrete [2] { on, off }; }
    variable y { type discrete [2] { yes, no }; }
    probability (z) { table 0.5, 0.5; }
    probability (y | z) { (on) 0.25, 0.75; (off) 1, 0; }";

#[test]
fn a_loaded_network_takes_the_target_and_the_other_columns() {
    let folder = tempfile::tempdir().unwrap();
    let main = folder.path().join("main.bn");
    std::fs::write(folder.path().join("t.bif"), BIF).unwrap();
    let script = check_at(&main, "model m { load(\"t.bif\"); y -> a }\nposterior m of z").unwrap();
    let network = network_of(&script.on_rows(0, None).unwrap()[0]);
    assert_eq!((arcs(&network), network.nodes().len(), network.target()), ("z>y y>a".into(), 7, Some(0)));
    assert_eq!(network.variable(0).states, ["yes", "no"]);

    let script =
        Script::check(&main, "target y\nposterior load(\"t.bif\") given z = on", None, Vec::new(), &Log::default())
            .unwrap();
    assert_eq!(network_of(&script.on_rows(0, None).unwrap()[0]).target(), Some(1));
}

#[test]
fn a_file_that_the_script_saves_is_loaded_when_its_query_runs() {
    let folder = tempfile::tempdir().unwrap();
    let source = "model back = load(\"t.bif\")\nsave tan() to \"./t.bif\"\nposterior back of z\nposterior back of w";
    let script = check_at(&folder.path().join("main.bn"), source).unwrap();
    assert_eq!(script.inputs().len(), 1);
    std::fs::write(folder.path().join("t.bif"), BIF).unwrap();
    assert_eq!(arcs(&network_of(&script.on_rows(1, None).unwrap()[0])), "z>y");
    assert!(script.on_rows(2, None).unwrap_err().to_string().contains("no variable `w`"));
}

#[test]
fn options_that_contradict_each_other_are_refused() {
    fails("evaluate naive_bayes() with time = n, group = b", "`time` and `group` cannot be set together");
    fails("evaluate naive_bayes() with costs = 5", "expected a pair");
    fails("effects naive_bayes() with reference = last", "`first`, `commonest` or a list of pairs");
    fails("posterior naive_bayes() with joint = true", "`joint` needs `of`");
    fails("posterior naive_bayes() given a = u, a != v", "appears twice");
    fails("supervised posterior naive_bayes() given do a = u", "not mechanisms");
    fails("information naive_bayes() of a, b", "one variable");
}

#[test]
fn the_manual_lists_each_verb_with_its_clauses_and_options() {
    let manual = include_str!("../../../docs/language.md");
    for form in crate::language::syntax::verbs::VERBS {
        let row = manual.lines().find(|line| line.starts_with(&format!("| `{}` |", form.words))).expect(form.words);
        let row = row.replace("\\|", "");
        let words = |column: usize| {
            let cell = row.split('|').nth(column).unwrap();
            let mut words: Vec<&str> = cell.split('`').skip(1).step_by(2).flat_map(str::split_whitespace).collect();
            words.sort_unstable();
            words
        };
        let (mut clauses, mut options) = (form.clauses.to_vec(), crate::language::options::taken_by(form.verb));
        clauses.sort_unstable();
        options.sort_unstable();
        assert_eq!((words(3), words(5)), (clauses, options), "{}", form.words);
    }
}
