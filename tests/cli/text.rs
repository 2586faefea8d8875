//! What `query` and `check` print for people.

use unicode_width::UnicodeWidthStr;

use crate::{EVERY_QUERY, Folder, Run, assert_in_order};

#[test]
fn each_query_gets_its_section_in_order() {
    let out = Folder::titanic(EVERY_QUERY).run("query m.bn").exits(0).out;
    let sections: [&[&str]; 8] = [
        &["titanic.csv", "2,201 rows, 3 features, target survived (no: 68%, yes: 32%)"],
        &["Posterior of nb", "mean sd 90% interval", "survived no 0.677", "exact"],
        &["Supervised posterior of nb", "log odds of yes against no", "sex = female male +2.", "R-hat"],
        &["Posterior of mix", "Given sex = female", "mix averages 2 models by the prequential score"],
        &["Estimates of nb", "joint log-likelihood", "ml cml", "Scores on 2,201 rows", "marginal tan()", "best"],
        &["Predictions of survived", "row", "predicted", "2201 ", "Predicted 2,201 rows"],
        &["3-fold cross-validation", "gap to best", "base rate", "Confusion matrix of tan()"],
        &["sex,survived", "Saved mix", "mix.svg"],
    ];
    assert_in_order(&out, &sections.concat());
}

#[test]
fn text_fits_the_width() {
    let tables = EVERY_QUERY.replace("simulate nb with rows = 5\n", "");
    for folder in [Folder::titanic(&tables), Folder::hostile()] {
        let source = folder.read("m.bn").replace("simulate m with rows = 20\n", "");
        let folder = folder.with("m.bn", source);
        for (command, width) in [("query", 50), ("query", 80), ("check", 50)] {
            let out = Run::of(folder.command(&[command, "m.bn"]).env("COLUMNS", width.to_string())).exits(0).out;
            let too_wide: Vec<&str> = out.lines().filter(|line| line.width() > width).collect();
            assert!(too_wide.is_empty(), "wider than {width}:\n{}", too_wide.join("\n"));
        }
    }
}

#[test]
fn labels_send_no_control_codes() {
    let folder = Folder::hostile();
    for call in ["query m.bn", "query m.bn --full", "query m.bn --format json", "check m.bn"] {
        let Run { out, err, .. } = folder.run(call).exits(0);
        let is_code = |character: char| character != '\n' && (character.is_control() || character == '\u{202e}');
        assert!(!out.contains(is_code) && !err.contains(is_code), "{call}");
        assert!(out.contains("日本語"), "{call}");
    }
}

#[test]
fn a_long_table_is_shortened_and_full_shows_the_rest() {
    let folder = Folder::new().with("m.bn", "data \"vote.csv\"\ntarget party\nposterior naive_bayes()");
    let (brief, full) = (folder.run("query m.bn").exits(0).out, folder.run("query m.bn --full").exits(0).out);
    assert_eq!((brief.matches('●').count(), full.matches('●').count()), (24, 66));
    assert!(brief.contains("42 more rows; use --full") && !full.contains("more rows"));
}

#[test]
fn a_gap_within_the_error_is_called_out() {
    let out = Folder::titanic("model twin = naive_bayes()\nscore nb, twin by marginal").run("query m.bn").exits(0).out;
    assert_in_order(&out, &["best?", "nb and twin are tied"]);
}

#[test]
fn a_search_prints_a_model_that_can_be_pasted_back() {
    let folder = Folder::titanic("model found = search(nb, by = prequential)\nscore found by prequential");
    let json = folder.run("query m.bn --format json").json();
    let source = json["results"][0]["models"][0]["choice"]["source"].as_str().unwrap();
    assert!(folder.run("query m.bn").out.contains(source.trim_end()));
}

#[test]
fn a_lone_simulate_prints_the_same_csv_as_it_writes() {
    let table = "x,y\n=1+1,\"a,b\"\nplain,c\n=1+1,c\n";
    let source = "data \"t.csv\"\ntarget y\nsimulate naive_bayes() with rows = 300";
    let folder = Folder::new().with("t.csv", table).with("a.bn", source).with("b.bn", format!("{source} to \"s.csv\""));
    folder.run("query b.bn").exits(0);
    let printed = folder.run("query a.bn").exits(0).out;
    assert_eq!((printed.lines().count(), printed), (301, folder.read("s.csv")));
}

#[test]
fn check_shows_how_each_column_was_read() {
    let out =
        Folder::new().with("m.bn", "data \"vote.csv\"\ntarget party\nignore crime").run("check m.bn").exits(0).out;
    let parts = ["435 rows", "handicapped_infants 2 labels 12 (?) n (236), y (187)", "crime ignored", "party target"];
    assert_in_order(&out, &parts);
}

#[test]
fn a_long_curve_takes_a_few_lines_unless_all_is_asked_for() {
    let folder = Folder::doses();
    let lines = |flags: &str| {
        let out = folder.run(&format!("query m.bn {flags}")).exits(0).out;
        let lines = out.lines().skip_while(|line| !line.contains("dose (importance")).skip(1);
        lines.take_while(|line| line.starts_with("    ")).map(String::from).collect::<Vec<_>>()
    };
    let brief = lines("");
    assert!(brief.len() == 6 && brief[2].contains("reference") && brief[5].contains('█'), "{brief:#?}");
    assert_eq!(lines("--full").len(), 12);
}

#[test]
fn answers_about_a_case_show_their_evidence_in_text_and_in_the_report() {
    let queries = "model m { survived -> sex, status }
        posterior m of survived, sex given status != crew with joint = true
        most probable m given do sex = female\ninformation m given status != crew";
    let folder = Folder::titanic(queries);
    let joint = ["Given status != crew", "survived sex probability", "no male 0."];
    let explanation = ["Most probable states under m", "Given do sex = female", "status crew", "have probability 0."];
    let ranking =
        ["Information about survived", "90% interval", "sex 0.1", "status 0.0", "between survived and age", "nats"];
    assert_in_order(
        &folder.run("query m.bn --report m.html").exits(0).out,
        &[&joint[..], &explanation, &ranking].concat(),
    );
    assert_in_order(
        &folder.read("m.html"),
        &["status != crew", "Most probable states", "Information about", "of the entropy"],
    );
}
