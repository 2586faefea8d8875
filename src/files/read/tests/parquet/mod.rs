//! Parquet as three programs write it. `make.py` wrote the files.

use super::streams::drain;
use super::*;

const FILES: [&[u8]; 3] =
    [include_bytes!("pyarrow.parquet"), include_bytes!("polars.parquet"), include_bytes!("duckdb.parquet")];

const CSV: &str = "region,price,wide,dose,serial,day,seen,hour,void,n,y
'NA,1.1,-0.1,5.1,9223372036854775809,2024-02-29,2024-03-01 10:15:00.25,08:30:00,,1,true
EU,-2.25,-0.1,,9223372036854775810,1969-12-31,1960-01-02,,,2,false
,,-0.1,0.1,7,,,,,1,
007,1.1,-0.1,,,2000-01-01,,,,1,true
EU,0,12.5,5.1,7,2024-02-29,,23:59:59,,3,false
";

#[test]
fn it_trains_as_its_csv_does() {
    let counted = Schema { count: Some("n".into()), ignore: vec!["day".into()], ..target_y() };
    for (file, schema) in FILES.iter().flat_map(|file| [(file, target_y()), (file, counted.clone())]) {
        let (loaded, written) = (load(file, &schema), load(CSV, &schema));
        assert_eq!((loaded.cells(), loaded.rows.total()), (written.cells(), written.rows.total()));
        assert_eq!(loaded.warnings()[0], "nested-column");
        assert!(loaded.log.warnings()[0].message.contains("`tags`, `point`"));
    }
}

#[test]
fn it_streams_as_its_csv_does() {
    let loaded = load(CSV, &target_y());
    let variables = ["y", "region", "price", "dose", "serial"].map(|name| loaded.variable(name));
    let stream = |bytes: &[u8]| {
        let block = drain(bytes, &target_y(), &variables.each_ref(), &Log::default()).unwrap();
        (block.columns, block.carried)
    };
    FILES.into_iter().for_each(|file| assert_eq!(stream(file), stream(CSV.as_bytes())));
    assert_eq!(stream(&super::formats::gzip(FILES[0])), stream(CSV.as_bytes()));
}

#[test]
fn a_damaged_file_is_refused_or_read_but_never_a_crash() {
    assert_refused(&FILES[2][..2000], &target_y(), "cannot be read as a Parquet file");
    for file in FILES {
        for at in (0..file.len()).step_by(file.len() / 300) {
            let mut bytes = file.to_vec();
            bytes[at] ^= 1 << (at % 8);
            assert!(try_load(bytes, &Schema::default()).err().is_none_or(|error| !error.to_string().is_empty()));
        }
    }
}

#[test]
fn a_header_may_start_like_parquet() {
    assert_eq!(load("PAR1,y\na,p\nb,q\n", &target_y()).cells(), ["PAR1: a|b", "y: p|q"]);
}
