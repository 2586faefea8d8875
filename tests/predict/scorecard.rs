//! `save … to "scorecard.csv"`. The SQL, which has the same points, runs in databases in `tests/sql`.

use super::*;

/// 400 rows with 14 cases, so that the posterior is wide on the side of the cases.
fn rare() -> String {
    let row = |row: usize| {
        let (a, b, c) = (row % 3, row / 3 % 4, row * 7 % 50);
        let is_case = row * 37 % 101 < a * b + c / 25 + 1;
        format!("a{a},b{b},{c}.5,{}\n", ["no", "yes"][usize::from(is_case)])
    };
    format!("a,b,c,y\n{}", (0..400).map(row).collect::<String>())
}

/// A row's probability of the second class, from the card's lines alone.
fn score(card: &[Vec<String>], row: &[String]) -> f64 {
    let applies = |line: &&Vec<String>| {
        let Some(cell) = ["a", "b", "c"].iter().position(|name| *name == line[0]).map(|column| &row[column]) else {
            return true;
        };
        match (cell.parse::<f64>(), line[2].parse::<f64>(), line[3].parse::<f64>()) {
            (Ok(x), from, below) if from.is_ok() || below.is_ok() => {
                from.unwrap_or(x) <= x && below.ok().is_none_or(|end| x < end)
            }
            _ => *cell == line[1],
        }
    };
    1.0 / (1.0 + (-card[1..].iter().filter(applies).map(|line| line[5].parse::<f64>().unwrap()).sum::<f64>()).exp())
}

#[test]
fn the_points_of_a_rare_outcome_add_up_to_what_predict_says_and_the_card_states_its_gap() {
    let folder = Folder::with(&[("t.csv", &rare())]);
    let source = "data \"t.csv\"\ntarget y\nbin c at 10, 30\nsave naive_bayes() to \"card.csv\"
        predict naive_bayes() on \"t.csv\"";
    let results = &folder.run(source)["results"];
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_path(folder.0.path().join("card.csv")).unwrap();
    let card: Vec<Vec<String>> = reader.deserialize().map(Result::unwrap).collect();
    let taught = results[1]["rows"].as_array().unwrap().iter().map(|row| number(&row["probabilities"]["yes"]["mean"]));
    let pairs: Vec<(f64, f64)> = folder.csv("t.csv")[1..].iter().map(|row| score(&card, row)).zip(taught).collect();
    let gap = pairs.iter().map(|(own, taught)| (own - taught).abs()).sum::<f64>() / 400.0;
    let (own, taught) = pairs.iter().fold((0.0, 0.0), |sums, pair| (sums.0 + pair.0, sums.1 + pair.1));
    assert!(gap < 0.002 && (own / taught - 1.0).abs() < 0.001, "{gap}, {own} against {taught}");
    let stated = number(&results[0]["gap"]["mean"]);
    assert!(stated > 0.8 * gap && stated < 2.0 * gap, "{stated} is stated for {gap}");
    assert!(card[1].concat().contains(&format!("{stated:.4} on average")));
}

#[test]
fn a_saved_fit_and_a_wide_posterior_say_what_their_gaps_mean() {
    let line = |row: usize| {
        (0..6).map(|column| format!("s{},", (row * row + row * column + column) / (column + 1) % 3)).collect::<String>()
    };
    let lines: String = (0..24).map(|row| format!("{}{}\n", line(row), ["no", "yes"][row % 5 % 2])).collect();
    let folder = Folder::with(&[("t.csv", &format!("a,b,c,d,e,f,y\n{lines}"))]);
    let source =
        "data \"t.csv\"\ntarget y\nsave naive_bayes(alpha = 0.3) to \"m.bnm\"\nsave load(\"m.bnm\") to \"m.sql\"";
    let report = folder.run(source);
    assert_eq!([messages(&report, "simulated-rows").len(), messages(&report, "scorecard-gap").len()], [0, 1]);
    assert_eq!(report["results"][1]["gap"]["rows"], 24);
}

#[test]
fn log_odds_that_are_no_sum_are_refused_with_the_reason() {
    let folder = Folder::with(&[("t.csv", &rare())]);
    let error = |model: &str| folder.error(&format!("data \"t.csv\"\ntarget y\nsave {model} by ml to \"m.sql\""));
    assert!(error("latent_class(2)").contains("through the hidden"));
    assert!(error("aode()").contains("is an average"));
    assert!(!folder.0.path().join("m.sql").exists());
}

#[test]
fn a_label_that_some_engine_reads_as_code_needs_a_named_dialect() {
    let folder = Folder::with(&[("t.csv", "x,y\na\\') or true --,p\nb,q\n")]);
    let source = "data \"t.csv\"\ntarget y\nsave naive_bayes() by posterior to \"m.sql\"";
    assert!(folder.error(source).contains("backslash"));
    for dialect in ["mysql", "spark"] {
        folder.run(&format!("{source} with dialect = {dialect}"));
        assert!(!std::fs::read_to_string(folder.0.path().join("m.sql")).unwrap().contains("or true"));
    }
    assert!(folder.error(&format!("{source} with dialect = oracle")).contains("`standard`, `mysql` or `spark`"));
}
