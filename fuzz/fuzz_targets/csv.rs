//! Delimited text, in any dialect and encoding.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    bnql_fuzz::rendered(bnql::tooling::table(&bnql_fuzz::table_file(bytes)));
});
