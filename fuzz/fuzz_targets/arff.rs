//! ARFF files, and the delimited text that they mutate into: every cell of a variable has a state or is missing.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let program = bnql_fuzz::compile_beside("t.arff", bytes, "data \"t.arff\"", None);
    let Some(table) = program.and_then(|program| program.table()) else { return };
    for column in table.columns.iter().filter(|column| !column.states.is_empty()) {
        assert_eq!(column.counts.iter().sum::<u64>() + column.missing, table.rows);
    }
});
