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

fn load_folder(files: &[(&str, &[u8])]) -> Result<Loaded> {
    let (folder, log) = (tempfile::tempdir().unwrap(), Log::default());
    for (name, bytes) in files {
        std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    let table = read::table(&Origin::File(folder.path().into()), &target_y(), &log)?;
    Ok(Loaded { rows: Rows::all(Arc::new(table)), log })
}

#[test]
fn a_folder_is_one_table_with_its_partitions_as_columns() {
    let files = [
        ("site=a%2Fb/year=2023/0.parquet", FILES[0]),
        ("site=c/year=2024/0.parquet", FILES[1]),
        ("site=d/year=__HIVE_DEFAULT_PARTITION__/0.parquet", FILES[2]),
        ("_SUCCESS", b""),
        ("site=c/.0.parquet.crc", b"crc"),
    ];
    let (cells, one) = (load_folder(&files).unwrap().cells(), load(CSV, &target_y()).cells());
    let repeated = |name: &str, labels: [&str; 3]| format!("{name}: {}", labels.map(|it| [it; 5].join("|")).join("|"));
    assert!(
        cells.contains(&repeated("site", ["a/b", "c", "d"]))
            && cells.contains(&repeated("year", ["2023", "2024", "·"]))
    );
    let price = one[1].strip_prefix("price: ").unwrap();
    assert_eq!(cells[1], format!("price: {price}|{price}|{price}"));
}

#[test]
fn a_folder_that_is_not_one_table_is_refused() {
    let error = |files: &[(&str, &[u8])]| load_folder(files).err().unwrap().to_string();
    assert!(error(&[("a=1/0.parquet", FILES[0]), ("b=1/0.parquet", FILES[0])]).contains("both have the column `a`"));
    assert!(error(&[("0.parquet", FILES[0]), ("notes.txt", b"some notes")]).contains("notes.txt"));
    assert!(error(&[("0.parquet", FILES[0]), ("_delta_log/0.json", b"{}")]).contains("Delta"));
    assert!(error(&[]).contains("no Parquet files"));
}

#[test]
fn a_flipped_bit_and_encryption_are_named() {
    let mut bytes = include_bytes!("checked.parquet").to_vec();
    assert_eq!(load(&bytes, &target_y()).cells(), ["y: first|second"]);
    let at = bytes.windows(6).position(|text| text == b"second").unwrap();
    bytes[at] ^= 1;
    assert_refused(bytes, &target_y(), "checksum");
    assert_refused(b"PARE\x1c\x00\x00\x00PARE", &target_y(), "encrypted");
}
