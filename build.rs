//! Rebuilds the crate when a file is added to the embedded standard library, which the compiler cannot notice.

fn main() {
    println!("cargo::rerun-if-changed=stdlib");
    println!("cargo::rerun-if-changed=grammar/bn.pest");
}
