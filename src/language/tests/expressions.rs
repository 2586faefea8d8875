//! Expressions, built-ins, names and limits.

use super::*;

#[track_caller]
fn holds(condition: &str) {
    assert_eq!(arcs(&network(&format!("model m {{ if {condition} {{ y -> a }} }}"))), "y>a", "{condition}");
}

#[test]
fn operators_bind_as_usual() {
    holds("1 + 2 * 3 == 7 and 8 / 2 / 2 == 2 and 5 - 2 - 1 == 2 and -[2][0] * -1 == 2");
    holds("not 1 > 2 and (true or false and false) and (1 if false else 2 if true else 3) == 2");
    holds("(true or 1 / 0 > 0) and not (false and 1 / 0 > 0)");
    holds(r#"a in features and y not in features and (1, "b") < (1, "c")"#);
    holds("[a, b] + [c] - [b] == [a, c] and [1, 2, 1] - [1] == [2]");
}

#[test]
fn list_functions() {
    holds("range(3) == [0, 1, 2] and range(1, 6, 2) == [1, 3, 5] and range(2, 1) == []");
    holds("take([1, 2], 5) == [1, 2] and take([1, 2], -1) == [] and before(c, features) == [a, b]");
    holds("sum([]) == 0 and product([2, 3]) == 6 and sum([true, false, true]) == 2 and log(1) == 0");
    holds("min(3, 2) == 2 and max([1, 5], 2) == 5 and max([false, true]) and len(features) == 5");
    holds("sort([3, 1, 2]) == [1, 2, 3] and sort([a, b, c], x => 0 if x == c else 1) == [c, a, b]");
    holds("[i * j for (i, j) in zip([1, 2, 3], [4, 5]) if i > 1 for k in range(2)] == [10, 10]");
    holds("product([1e300, 1e300]) > 1e300");
}

#[test]
fn statistics_use_the_complete_rows() {
    holds("rows() == 40 and rows(a, y) == 40 and rows(gap) == 30 and rows(features, y) == 30");
    holds(r#"states(y) == ["no", "yes"] and is_numeric(n) and not is_numeric(a)"#);
    holds("mutual_information(a, y) == log(2) and mutual_information(b, y) == 0");
    holds("mutual_information(a, n, given = y) == 0 and mutual_information(b, c, given = [y, a]) == log(2)");
    holds("mutual_information(gap, n) == mutual_information(n, gap)");
}

#[test]
fn definitions_come_in_any_order_and_scope_is_lexical() {
    let source = "model m = f(a)\nfamily f(x, z = x) { y -> z, extra }\nlet extra = b";
    assert_eq!(arcs(&network(source)), "y>a y>b");
    assert_eq!(arcs(&network("model m { let a = b; y -> a, `a` }")), "y>a y>b");
    fails("family f() { y -> x }\nmodel m { let x = a; f() }", "unknown name `x`");
    fails("let a = 1\nmodel m { y -> a }", "could be a `let` or a variable");
}

#[test]
fn a_family_hides_the_library_in_its_own_file_only() {
    let source = "family naive_bayes() { a -> y }\nposterior naive_bayes(), tan(xs = [a])";
    assert_eq!(models(source).iter().map(|model| arcs(&network_of(model))).collect::<Vec<_>>(), ["a>y", "y>a"]);
}

#[test]
fn keywords_and_decomposed_accents_are_column_names() {
    let header = ["target", "table", "prior", "model", "caf\u{e9}", "in"].map(String::from).into();
    let rows = ["x", "z", "x", "z"].map(|cell| vec![cell.to_owned(); 6]).into();
    let source =
        "target target\nmodel m { table -> prior; prior, target -> model -> cafe\u{301} -> `in` }\nposterior m";
    let script =
        Script::check(Path::new("t.bn"), source, Some(Origin::Memory { header, rows }), Vec::new(), &Log::default());
    let network = network_of(&script.unwrap().on_rows(0, None).unwrap()[0]);
    assert_eq!(arcs(&network), "table>prior prior>model target>model model>caf\u{e9} caf\u{e9}>in");
}

#[test]
fn used_files_bring_families_and_lets() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("lib")).unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("lib/outer.bn", "use \"inner.bn\"\nlet few = take(features, size)\nfamily f() { target -> few }");
    write("lib/inner.bn", "let size = 2");
    let main = folder.path().join("main.bn");
    let script =
        check_at(&main, "use \"lib/outer.bn\"\nuse \"lib/outer.bn\"\nposterior f(), diagnostic(xs = few)").unwrap();
    assert_eq!(arcs(&network_of(&script.on_rows(0, None).unwrap()[0])), "y>a y>b");
    assert_eq!(script.inputs().len(), 3);
    let error = check_at(&main, "use \"lib/outer.bn\"\nlet k = size").err().unwrap();
    assert!(error.to_string().contains("unknown name `size`"), "{error}");
}

#[test]
fn a_long_chain_of_lets_needs_no_stack() {
    let chain: String = (0..5_000).map(|i| format!("let v{i} = v{}\n", i + 1)).collect();
    assert_eq!(arcs(&network(&format!("model m {{ y -> v0 }}\n{chain}let v5000 = a"))), "y>a");
}

#[test]
fn runaway_evaluation_meets_a_limit() {
    let families: String = (0..2_000).map(|i| format!("family f{i}() {{ f{}() }}\n", i + 1)).collect();
    fails(&format!("{families}family f2000() {{}}\nposterior f0()"), "limit of 1000 levels");
    let nested: String = (0..200).map(|i| format!("let v{} = [v{i}]\n", i + 1)).collect();
    fails(&format!("let v0 = 1\n{nested}"), "limit of 100 levels");
    let doubled: String = (0..90).map(|i| format!("let v{} = [v{i}, v{i}]\n", i + 1)).collect();
    fails(&format!("let v0 = 1\n{doubled}"), "limit of 1000000 items");
    fails("let f = x => sort([x], x)\nlet forever = sort([f], f)", "recursion");
    fails("let big = range(1e18)", "limit");
    fails("let xs = range(900000)\nlet slow = [1 for i in xs if i in xs]\nlet later = 1", "steps");
}

#[test]
fn a_tree_with_too_many_pairs_is_refused_after_a_few() {
    let source = "let tree = spanning_tree(range(20000), (a, b) => a + b)";
    fails(source, "a tree over 20000 items weighs 199990000 pairs");
}

#[test]
fn a_loop_over_too_many_pairs_is_refused_before_it_reaches_its_last_item() {
    let pairs = "[len([b for b in range(a)]) / 1 + [0][0 if a < 300 else 1] for a in range(COUNT)]";
    fails(&format!("let sums = {}", pairs.replace("COUNT", "50000")), "steps");
    fails(&format!("let sums = {}", pairs.replace("COUNT", "1000")), "no item 1");
}
