//! ARFF files. The first line is given, so that no mutation turns one into CSV.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    bnql_fuzz::rendered(bnql::tooling::table(&bnql_fuzz::table_file(&[b"@relation r\n", bytes].concat())));
});
