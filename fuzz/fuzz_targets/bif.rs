//! BIF files: loading never panics.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    bnql_fuzz::compile_beside("n.bif", bytes, "model m = load(\"n.bif\")", None);
});
