//! `fmt`, `families` and `completions`.

use crate::{Folder, assert_in_order};

const UNTIDY: &str = "data   \"titanic.csv\"   # keep me\ntarget    survived";

#[test]
fn fmt_check_changes_nothing_and_fmt_settles() {
    let folder = Folder::new().with("m.bn", UNTIDY);
    assert!(folder.run("fmt --check m.bn").exits(1).out.contains("m.bn"));
    assert_eq!(folder.read("m.bn"), UNTIDY);
    folder.run("fmt m.bn").exits(0);
    assert!(folder.read("m.bn").contains("# keep me\ntarget survived\n"));
    assert_eq!(folder.run("fmt --check m.bn").exits(0).out, "");
}

#[test]
fn fmt_leaves_a_broken_file_alone_and_goes_on() {
    let folder = Folder::new().with("broken.bn", "model   m = (").with("m.bn", UNTIDY);
    assert_in_order(&folder.run("fmt broken.bn absent.bn m.bn").exits(1).err, &["broken.bn", "absent.bn"]);
    assert_eq!(folder.read("broken.bn"), "model   m = (");
    assert_ne!(folder.read("m.bn"), UNTIDY);
}

#[test]
fn families_lists_the_library_and_shows_one() {
    let folder = Folder::new();
    let listing = folder.run("families").exits(0).out;
    for family in bnql::families() {
        let first_words = family.documentation.split_whitespace().take(5).collect::<Vec<_>>().join(" ");
        assert_in_order(&listing, &[&format!("{}(", family.name), &first_words]);
    }
    assert!(folder.run("families tan").exits(0).out.contains("family tan("));
    assert!(folder.run("families naive_bays").exits(1).err.contains("did you mean `naive_bayes`?"));
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert!(Folder::new().run(&format!("completions {shell}")).exits(0).out.contains("report"), "{shell}");
    }
}
