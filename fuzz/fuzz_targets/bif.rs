//! BIF files.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    bnql_fuzz::rendered(bnql::tooling::network("bif", bytes));
});
