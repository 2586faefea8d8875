//! Warnings about sound files that are unlikely to do what was meant.

use super::*;

const BIF: &str =
    "network t {} variable a { type discrete [2] { u, v }; } variable y { type discrete [2] { no, yes }; }
    probability (y) { table 0.5, 0.5; } probability (a | y) { default 0.25, 0.75; }";

/// The codes of the warnings and notes of checking a source beside `t.bif`, `other.bif` and `t.csv`.
fn codes(source: &str, replaced: bool) -> Vec<&'static str> {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("t.bif", BIF);
    write("other.bif", &BIF.replace(" a ", " aa ").replace("(a ", "(aa ").replace(" y ", " yy ").replace("y)", "yy)"));
    ["t.csv", "new.csv"].into_iter().for_each(|name| write(name, &format!("y,a\n{}", "no,u\nyes,v\n".repeat(20))));
    let data = if replaced { Origin::File(folder.path().join("t.csv")) } else { table() };
    let log = Log::default();
    Script::check(&folder.path().join("main.bn"), &format!("target y\n{source}"), Some(data), Vec::new(), &log)
        .unwrap();
    let ours = ["unread-let", "known-target", "learns-nothing", "data-not-predicted"];
    let messages = log.warnings().into_iter().chain(log.notes().into_iter().map(|mut note| {
        note.code = if note.code == "data-not-predicted" { "note" } else { "" };
        note
    }));
    messages.map(|message| message.code).filter(|code| *code == "note" || ours.contains(code)).collect()
}

#[test]
fn a_let_that_looks_like_an_assignment_is_warned_of() {
    let warned = |body: &str| codes(&format!("let top = []\nmodel m {{ {body} }}"), false) == ["unread-let"];
    assert!(warned("let kept = []; for x in features { let kept = kept + [x] }; y -> kept"));
    assert!(warned("let k = 1; if rows() > 9 { let k = 2 }; kdb(k)"));
    assert!(warned("for x in features { let top = top + [x] }; y -> top"));
    assert!(!warned("let k = []; for x in features { let k = [x]; y -> k }"));
    assert!(!warned("let k = 1; let k = k + 1; for x in features { let unused = x }"));
}

#[test]
fn a_known_table_for_the_target_is_warned_of_only_where_a_supervised_fit_undoes_it() {
    let model = "model m { naive_bayes(); table y { no = 0.99, yes = 0.01 } }\n";
    assert_eq!(codes(&format!("{model}supervised posterior m"), false), ["known-target"]);
    assert_eq!(codes(&format!("{model}evaluate average([m, tan()], by = equal)"), false), ["known-target"]);
    assert!(codes(&format!("{model}evaluate m by posterior"), false).is_empty());
}

#[test]
fn a_loaded_network_that_ignores_the_table_is_warned_of() {
    assert_eq!(codes("posterior load(\"t.bif\")", false), ["learns-nothing"]);
    assert_eq!(codes("posterior load(\"other.bif\", strength = 5)", false), ["learns-nothing"]);
    for quiet in ["posterior load(\"t.bif\", strength = 5)", "evaluate load(\"t.bif\")", "posterior naive_bayes()"] {
        assert!(codes(quiet, false).is_empty(), "{quiet}");
    }
}

#[test]
fn a_replaced_table_is_not_taken_for_the_one_to_predict() {
    assert!(codes("predict load(\"t.bif\") on \"new.csv\"", true).contains(&"data-not-predicted"));
    assert_eq!(codes("predict naive_bayes() on \"new.csv\"", true), ["note"]);
    assert!(codes("predict naive_bayes() on \"new.csv\"; score tan()", true).is_empty());
}
