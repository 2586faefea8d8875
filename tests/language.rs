//! The language as a user meets it: its errors, its library, and its response to damaged text.

use std::fs;
use std::path::PathBuf;

use bnql::{Data, Program};
use miette::{GraphicalReportHandler, GraphicalTheme};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

fn model_files(folder: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "bn")).collect();
    files.sort();
    assert!(!files.is_empty(), "{folder} holds no model file");
    files
}

fn render(error: &bnql::Error) -> String {
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode_nocolor()).with_width(160);
    let mut text = String::new();
    error.faults().iter().for_each(|fault| handler.render_report(&mut text, fault).unwrap());
    text.replace('\\', "/")
}

/// To add a case, drop a faulty file into `tests/errors/` and run with `INSTA_UPDATE=always`.
#[test]
fn each_faulty_file_gives_the_errors_in_its_snapshot() {
    for path in model_files("tests/errors") {
        let error = Program::open(&path, None).err().unwrap_or_else(|| panic!("{} has no fault", path.display()));
        insta::with_settings!({ snapshot_path => "errors", prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), render(&error));
        });
    }
}

#[test]
fn a_fault_has_the_same_place_whatever_ends_the_lines() {
    for end in ["\n", "\r\n", "\r"] {
        let source = ["let a = 1", "", "let é = nothing"].join(end);
        let error = Program::compile("m.bn", &source, None).err().unwrap();
        assert_eq!(error.faults()[0].place(), Some(("m.bn", 3, 9)), "{end:?}");
    }
}

#[test]
fn every_library_file_is_a_documented_family_in_the_standard_form() {
    let families = bnql::families();
    assert_eq!(families.len(), model_files("stdlib").len(), "a file must define the family that it is named after");
    for family in families {
        assert!(!family.documentation.is_empty(), "{} has no ## text", family.name);
        assert!(family.signature.ends_with("y = target, xs = features - [y], alpha = 1)"), "{}", family.signature);
        assert_eq!(bnql::format(&family.name, &family.source).unwrap(), family.source);
    }
}

#[test]
fn every_library_family_builds_on_labels_numbers_missing_cells_and_few_features() {
    let tables = [("titanic", "survived"), ("heart", "diameter_narrowing")];
    for (family, (table, target)) in
        bnql::families().iter().flat_map(|family| tables.map(|table| (&family.name, table)))
    {
        let source = format!(
            "data \"{table}.csv\"; target {target}
             evaluate [{family}(xs = take(features, n), alpha = 2) for n in [0, 1, 3]]"
        );
        let program =
            Program::compile("examples/family.bn", &source, None).unwrap_or_else(|error| panic!("{}", render(&error)));
        assert_eq!(program.query_count(), 1);
    }
}

const TOUR: &str = r#"## Every kind of statement.
target outcome; ignore note
variable smoker: yes, no with missing = ["-9", NA]
hidden kind: 1, -2, "a b"
bin age at 30, 4.5e1  # cuts
let ranked = sort(features, x => -mutual_information(x, target))
family chain(k = 2, xs = take(ranked, k)) {
  for (a, b) in zip(xs, xs - [xs[0]]) { a -> b }
  if k > 1 and not false { prior xs: bdeu(k / 2) }
  else { bin features into 3 }
}
model m {
  chain(); outcome -> kind -> `blood pressure`
  prior dirichlet(0.5 if rows() < 9 else 1)
}
model known { table smoker given outcome with strength = 9 { ill: 0.5, 0.5; _: no = 0.9, yes = 0.1 } }
model either { noisy smoker given outcome, kind with absent = no { outcome = ill: 0.5, 0.5; kind = -2: 1, 0; _: 0.1, 0.9 } }
most probable either of kind given do outcome = ill, smoker != no
supervised posterior m of outcome given age = 40,
  smoker = yes
  with draws = 100
score [kdb(k) for k in range(2) if k in [1]], average([m, known], by = equal) by loo
evaluate search(tan(), keep = [(outcome, age)]) by ml with folds = 3, positive = ill
"#;

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "", " ", "\n", "\r\n", "\n\n  ", "\t", "# c\n", ";", ",", ":", "=", "=>", "->", "-", "+", "*", "/", "<", "==", "(", ")", "[",
    "]", "{", "}", "\"", "`", "“", "é", "\u{301}", "\0", "_", "0", "1e308", ".5", "[]", "[0]", " if ", " else ", " for ",
    " in ", " not ", " with ", " by ", "noisy ", " do ", "!=", "table ", "prior ", "bin ", "let ", "m", "age", "kind", "features", "target",
    "tan()", "true", "latent(\"z\", 2)",
];

/// A source with a few of its words, spaces or signs replaced, or with fragments put between them.
fn mutated() -> impl Strategy<Value = String> {
    let library = bnql::families()
        .into_iter()
        .map(|family| format!("target outcome\n{}posterior {}()", family.source, family.name));
    let source = prop_oneof![3 => Just(TOUR.to_owned()), 1 => select(library.collect::<Vec<_>>())];
    let edits = prop::collection::vec((any::<Index>(), select(FRAGMENTS), any::<bool>()), 1..4);
    (source, edits).prop_map(|(source, edits)| {
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
        let chunks = source.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b));
        let mut pieces: Vec<&str> = chunks.map(|chunk| std::str::from_utf8(chunk).unwrap()).collect();
        for (place, fragment, replace) in edits {
            let place = place.index(pieces.len());
            pieces.splice(place..place + usize::from(replace), [fragment]);
        }
        pieces.concat()
    })
}

/// The number of queries, or the first line of each error.
fn outcome(source: &str) -> Result<usize, Vec<String>> {
    let program =
        Program::compile("tests/errors/mutated.bn", source, Some(Data::file("tests/errors/files/clinic.csv")));
    program.map(|program| program.query_count()).map_err(|error| {
        assert!(render(&error).contains("╭─["), "no place in: {error}");
        error.faults().iter().map(ToString::to_string).collect()
    })
}

#[test]
fn the_source_that_is_mutated_is_sound() {
    assert_eq!(outcome(TOUR), Ok(4));
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damaged_text_gives_a_placed_error_and_formatting_changes_only_spaces(source in mutated()) {
        let before = outcome(&source);
        if let Ok(tidy) = bnql::format("mutated.bn", &source) {
            // The same characters on the same lines: every comment is kept, and every statement ends where it did.
            let lines = |text: &str| -> Vec<String> {
                text.lines().map(|line| line.split_whitespace().collect()).filter(|line: &String| !line.is_empty()).collect()
            };
            prop_assert_eq!(lines(&tidy), lines(&source));
            prop_assert_eq!(&bnql::format("mutated.bn", &tidy).unwrap(), &tidy);
            prop_assert_eq!(outcome(&tidy), before);
        } else {
            prop_assert!(before.is_err());
        }
    }
}

#[test]
fn the_editor_grammar_knows_every_keyword() {
    let editor: serde_json::Value =
        serde_json::from_str(&fs::read_to_string("grammar/bn.tmLanguage.json").unwrap()).unwrap();
    let (editor, grammar) = (editor.to_string(), fs::read_to_string("grammar/bn.pest").unwrap());
    let rules =
        grammar.lines().filter(|line| ["kw_", "plain_verb", "reserved"].iter().any(|rule| line.starts_with(rule)));
    for keyword in rules.flat_map(|rule| rule.split('"').skip(1).step_by(2)) {
        assert!(editor.split(|c: char| !c.is_alphabetic()).any(|word| word == keyword), "{keyword}");
    }
}
