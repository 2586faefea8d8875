//! `--report`, and graphs saved as SVG.

use crate::{EVERY_QUERY, Folder, assert_in_order};

#[test]
fn the_page_covers_each_query_and_ends_with_its_source() {
    let folder = Folder::titanic(EVERY_QUERY);
    folder.run("query m.bn --seed 7 --report r.html").exits(0);
    let page = folder.read("r.html");
    let sections: [&[&str]; 6] = [
        &["<h2>Posterior of nb", "Graph of nb", "(in the Markov blanket)", "survived (target)"],
        &["<h2>Supervised posterior of nb", "class=\"other\"", "<details><summary>Sampler diagnostics: converged"],
        &["<h2>Posterior of mix", "<h2>Estimates of nb", "<h2>Scores", "± error", "weight"],
        &["<h2>Predictions", "2,171 further rows", "--format json"],
        &["<h2>Evaluation", "Reliability", "ROC curve", "Confusion matrix", "<h2>Simulation", "<h2>Saved mix"],
        &["model nb = naive_bayes()", env!("CARGO_PKG_VERSION"), "seed 7"],
    ];
    assert_in_order(&page, &sections.concat());
    assert!(!page.contains("://") && !page.contains("<script") && !page.contains("NaN"));
    assert!(folder.read("mix.svg").starts_with("<svg xmlns=\"http://www.w3.org/2000/svg\""));
}

#[test]
fn the_ordinary_posterior_is_drawn_only_if_it_was_asked_for() {
    let page = Folder::titanic("supervised posterior nb").report();
    assert!(page.contains("class=\"own\"") && !page.contains("class=\"other\""));
}

#[test]
fn trouble_is_at_the_top_and_unfolds_the_diagnostics() {
    let folder = Folder::titanic("supervised posterior nb with draws = 40");
    folder.run("query m.bn --format json --report r.html").exits(0);
    let parts = ["<b>warning:</b>", "<main>", "<details open><summary>Sampler diagnostics: did not converge"];
    assert_in_order(&folder.read("r.html"), &parts);
}

#[test]
fn labels_stay_text() {
    let page = Folder::hostile().report();
    assert!(page.contains("&lt;script&gt;alert(1)") && page.contains("&quot;&gt;&lt;img src=x&gt;"));
    assert!(!page.contains("<script") && !page.contains("<img") && !page.contains(['\u{1b}', '\u{202e}']));
}

#[test]
fn a_bad_place_for_the_report_is_refused_before_any_work() {
    let folder = Folder::titanic("save nb to \"nb.svg\"").with("sub/file", "");
    let (before, table) = (folder.names(), folder.read("titanic.csv"));
    for place in ["m.bn", "titanic.csv", "sub/../titanic.csv", "./nb.svg", "sub", "absent/r.html"] {
        let run = folder.run(&format!("query m.bn --report {place}")).exits(1);
        assert!(run.out.is_empty() && run.err.contains(place), "{}", run.err);
    }
    assert_eq!((folder.names(), folder.read("titanic.csv")), (before, table));
}

#[test]
fn the_page_opens_with_what_the_run_comes_to() {
    let findings = [
        "<code>m</code> clearly beats the base rate",
        "The probability that it gives to",
        "noise alone",
        "What matters most",
    ];
    let method =
        ["<code>arm</code>", "3-fold", "threshold of 0.25", "pseudo-count of 1", "No cell is missing", "<main>"];
    assert_in_order(&Folder::doses().report(), &[&findings[..], &method].concat());

    let source = "data \"vote.csv\"\ntarget party\nevaluate naive_bayes() by posterior";
    let parts =
        ["does not clearly beat", "does rank the rows", "too extreme", "No row was dropped for the 392 missing cells"];
    assert_in_order(&Folder::new().with("m.bn", source).report(), &parts);
}

#[test]
fn a_model_that_knows_no_more_than_the_base_rate_is_no_winner() {
    let rows: String = (0..200).map(|row| format!("{},{},{}\n", row % 2, row / 2 % 2, row / 4 % 2)).collect();
    let source = "data \"t.csv\"\ntarget y\nevaluate naive_bayes(), tan() by posterior";
    let page = Folder::new().with("t.csv", format!("a,b,y\n{rows}")).with("m.bn", source).report();
    let results = page.split_once("<main>").unwrap().1;
    assert!(page.contains("No model clearly beats the base rate") && !results.contains(" best\""));
}

#[test]
fn evidence_is_marked_in_the_graph_and_known_tables_have_no_intervals() {
    let source = "variable a, b, c: no, yes
        model m { table a { 0.5, 0.5 }; table b given a { _: 0.5, 0.5 }; table c given b { no: 0.9, 0.1; yes: 0.2, 0.8 } }
        posterior m\nposterior m of a given c = yes";
    let page = Folder::new().with("m.bn", source).report();
    assert_in_order(&page, &["Given c = yes", "a (asked about)", "c (given)"]);
    assert!(!page.contains("% interval"));
}

#[test]
fn with_three_classes_an_effect_is_said_to_be_against_the_first() {
    let source =
        "data \"titanic.csv\"\ntarget status\neffects naive_bayes() by posterior\nsupervised posterior diagnostic()";
    let page = Folder::new().with("m.bn", source).report();
    assert_eq!(page.matches("raises the odds of the row&#39;s class against crew").count(), 2);
    assert!(!page.contains("more likely than"));
}
