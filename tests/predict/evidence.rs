//! `posterior … given`.

use super::*;

const CLINIC: &str = "
variable ill: yes, no
variable test: positive, negative
variable ward: a, b
model m {
  table ill { 0.1, 0.9 }
  table test given ill { yes: 1, 0; no: 0.2, 0.8 }
  table ward { 1, 0 }
}
";

#[test]
fn known_tables_follow_bayes_rule_without_uncertainty() {
    let report = Folder::with(&[]).run(&format!("{CLINIC}posterior m of ill, ward given test = positive"));
    let found = report["results"][0]["probabilities"].as_array().unwrap();
    assert_eq!(found.len(), 4);
    for (probability, expected) in found.iter().zip([0.1 / 0.28, 0.18 / 0.28, 1.0, 0.0]) {
        ["mean", "lower", "upper"].iter().for_each(|field| assert_near(&probability[field], expected));
        assert_eq!(probability["sd"], 0.0);
    }
}

#[test]
fn impossible_evidence_is_an_error_wherever_it_lies() {
    for question in ["of ward given ill = yes, test = negative", "of ill given ward = b"] {
        let error = Folder::with(&[]).error(&format!("{CLINIC}posterior m {question}"));
        assert!(error.contains("probability zero"), "{error}");
    }
}

#[test]
fn a_number_finds_its_bin_in_each_member_of_an_average() {
    let folder = Folder::with(&[("t.csv", "age,y\n10,a\n20,a\n30,a\n40,b\n50,b\n60,b\n")]);
    let report = folder.run(
        "data \"t.csv\"\ntarget y\nbin age at 35
         model early { age -> y; bin age at 15 }
         model late { age -> y }
         posterior average([early, late], by = equal) given age = 22",
    );
    assert_near(&report["results"][0]["probabilities"][0]["mean"], (3.0 / 7.0 + 4.0 / 5.0) / 2.0);
    assert_eq!(report["results"][0]["given"]["age"], "22");
}

#[test]
fn a_supervised_query_with_few_features_agrees_with_predict() {
    let folder = Folder::with(&[("vote.csv", VOTE), ("new.csv", "crime,immigration\ny,n\n")]);
    let report = folder.run(
        "data \"vote.csv\"\ntarget party
         model m { party -> crime, immigration, physician_fee_freeze, mx_missile }
         supervised posterior m given crime = y, immigration = n with draws = 1000
         predict m on \"new.csv\" with draws = 1000",
    );
    let (asked, predicted) = (&report["results"][0]["probabilities"][0], &report["results"][1]["rows"][0]);
    assert_near(&predicted["probabilities"]["democrat"]["mean"], number(&asked["mean"]));
    assert!(number(&asked["sd"]) > 0.0);
}

#[test]
fn asking_about_a_hidden_variable_with_arbitrary_labels_is_warned_of() {
    let folder = Folder::with(&[("t.csv", "a,y\nu,p\nv,q\nu,q\n")]);
    let model = "data \"t.csv\"\ntarget y\nhidden h: low, high\nmodel m { h -> a, y }\n";
    assert_eq!(messages(&folder.run(&format!("{model}posterior m of h given a = u")), "hidden-labels").len(), 1);
    assert!(messages(&folder.run(&format!("{model}posterior m given a = u")), "hidden-labels").is_empty());
}
