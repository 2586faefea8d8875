//! Lambdas, loops, `show`, and the families that search for themselves.

use bnql_base::random::stream;
use rand::RngExt;
use serde_json::{Value, json};

use crate::{Folder, IRIS, assert_near, items, number};

fn shown(source: &str) -> Value {
    Folder::new().result(source)["values"].take()
}

#[test]
fn lambdas_are_named_passed_and_called() {
    let source = "let add = a => b => a + b\nlet next = add(1)\nlet twice = (f, x) => f(f(x))\n\
                  show twice(next, 5), fold([1, 2, 3], [], (all, x) => [x] + all), climb(0, n => [n - 1, n + 1], n => -abs(n - 4))";
    assert_eq!(shown(source), json!([7, [3, 2, 1], 4]));
    assert_eq!(
        shown("show -2 ^ 2, 2 ^ 3 ^ 2, 2 ^ -1, -7 % 3, 7 % -3, 7%4, (\"a\", true)"),
        json!([-4, 512, 0.5, 2, -2, 3, ["a", true]])
    );
    assert_eq!(shown("show climb((0, 0), s => [(1, 1), (1, 2)], s => s[0])"), json!([[1, 1]]));
}

#[test]
fn a_value_may_share_its_name_with_a_function() {
    assert_eq!(
        shown(
            "let fold = 3\nlet abs = x => abs(x) + 1\nshow fold([1], fold, (a, b) => a + b), abs(-1), [max(max, 2) for max in [1]]"
        ),
        json!([4, 2, [2]])
    );
}

#[test]
fn evaluation_ends() {
    let folder = Folder::new();
    assert!(folder.error("let f = x => f(x)\nshow f(1)").contains("recursive"));
    assert!(folder.error("let again = f => f(f)\nshow again(again)").contains("limit"));
    assert!(folder.error("show climb(0, n => [n + len(range(100000))], n => n)").contains("limit"));
    assert!(folder.error("show 1 % 0").contains("division by zero"));
    assert!(folder.error("show 95%\nshow 1").contains("`%`"));
}

#[test]
fn a_shuffle_follows_both_seeds() {
    let orders = |seed| {
        Folder::new().try_run("show [shuffle(range(9), own) for own in [1, 1, 2]]", seed, 1).unwrap()["results"][0]["values"][0].take()
    };
    let (first, second) = (orders(1), orders(2));
    assert!(first[0] == first[1] && first[0] != first[2] && first[0] != second[0]);
}

#[test]
fn a_score_is_that_of_the_query_and_sees_the_bins_around_it() {
    let family = "family f() { bin features into 3; show score(naive_bayes(), marginal); naive_bayes() }";
    let run = Folder::new().run(&format!("{IRIS}{family}\nscore f(), tan() by supervised\nshow score(tan()), parents(tan(), sepal_length), arcs(spode())[0]\nscore f() by marginal"));
    assert_near(
        &run["results"][1]["values"][0],
        number(&run["results"][0]["models"][1]["scores"]["supervised"]["value"]),
        1e-9,
    );
    assert_eq!(run["results"][1]["values"][1], json!(["species"]));
    let note = items(&run["notes"]).iter().find(|note| note["code"] == "show").unwrap()["message"].as_str().unwrap();
    assert_near(
        &run["results"][2]["models"][0]["scores"]["marginal"]["value"],
        note.rsplit(' ').next().unwrap().parse().unwrap(),
        1e-6,
    );
}

#[test]
fn the_greedy_families_find_what_was_planted_and_are_run_again_in_each_fold() {
    let folder = Folder::new();
    // y is mostly a, and where a is 2 it is whether b and c differ. d is noise.
    let rng = &mut stream(1, "planted", 0);
    let row = |_| {
        let [a, b, c, d] = [3, 2, 2, 2].map(|states| rng.random_range(0..states));
        format!("a{a},b{b},c{c},d{d},y{}\n", if a == 2 { b ^ c } else { a })
    };
    folder.write("t.csv", format!("a,b,c,d,y\n{}", (0..240).map(row).collect::<String>()));
    let run = folder.run("data \"t.csv\"\ntarget y\nshow arcs(forward()), len(arcs(super_parent(by = prequential))) > 4\n\
        evaluate forward(), semi_naive(), subspaces(), super_parent() by posterior with folds = 2\nscore forward() by marginal");
    assert_eq!(run["results"][0]["values"], json!([[["y", "a"]], true]));
    assert!(items(&run["results"][1]["models"]).iter().all(|model| number(&model["log_loss"]) < 0.6));
    assert_eq!(run["results"][2]["models"][0]["optimistic"], true);
}
