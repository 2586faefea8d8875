//! Every way of saving one table gives the same cells, and a broken file names its fault.

use std::io::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

pub const CLEAN: &str = "región,dose,y\nMálaga,1.5,well\n\"North, far\",2,ill\nMálaga,?,ill\n";
pub const CELLS: [&str; 3] = ["región: Málaga|North, far|Málaga", "dose: 1.5|2|·", "y: well|ill|ill"];
const ARFF: &str = "% a comment\n@RELATION r\n@attribute región {Málaga, 'North, far', unused}\n\
    @attribute 'dose' real\n@Attribute y{well,ill}\n\n@data\nMálaga, 1.5, well % note\n'North\\, far',2.0,ill\n{1 ?, 2 ill}\n";

#[track_caller]
pub fn assert_clean(bytes: impl AsRef<[u8]>) {
    for schema in [target_y(), Schema::default()] {
        let loaded = load(&bytes, &schema);
        assert_eq!(loaded.cells(), CELLS, "{}", bytes.as_ref().escape_ascii());
        assert_eq!(loaded.warnings(), [""; 0]);
    }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn delimiters_and_line_ends() {
    assert_clean(CLEAN);
    assert_clean(CLEAN.trim_end());
    assert_clean(CLEAN.replace('\n', "\r\n"));
    assert_clean(CLEAN.replace('\n', "\r"));
    for delimiter in [";", "\t", "|", "   ", " , "] {
        assert_clean(CLEAN.replace(',', delimiter).replace(&format!("North{delimiter}"), "North,"));
    }
    assert_clean("sep=;\r\nregión;dose;y\r\nMálaga;1,5;well\r\nNorth, far;2;ill\r\nMálaga;;ill\r\n");
}

#[test]
fn encodings_and_compression() {
    let marked = format!("\u{feff}{CLEAN}");
    assert_clean(&marked);
    assert_clean(marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_clean(marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    assert_clean(encoding_rs::WINDOWS_1252.encode(CLEAN).0);
    assert_clean(CLEAN.replacen('á', "a\u{301}", 1).replace('ó', "o\u{301}"));
    assert_clean(gzip(CLEAN.as_bytes()));
}

#[test]
fn titles_gaps_and_indexes() {
    for title in ["Clinic export\n", "Clinic export,,\n,,\n", "Clinic, 2024\n\n", "# a, b, c, d\n# e\n", "\n\n"] {
        assert_clean(format!("{title}{CLEAN}"));
    }
    assert_clean(CLEAN.replace('\n', "\n\n,,\n"));
    assert_clean(CLEAN.replace('\n', ",,\n"));
    assert_clean(CLEAN.replacen('\n', ",\n", 1));
    assert_clean(CLEAN.lines().map(|line| format!(",{line}\n")).collect::<String>());
    for corner in [",", "Unnamed: 0,", ""] {
        assert_clean(
            CLEAN.lines().zip([corner, "0,", "1,", "2,"]).map(|(line, id)| format!("{id}{line}\n")).collect::<String>(),
        );
    }
}

#[test]
fn what_is_skipped_is_named() {
    let loaded = load("A title\n,a,,y\n0,u,w,p\n,,,\n1,v,w,q\n", &target_y());
    assert_eq!(loaded.cells(), ["a: u|v", "y: p|q"]);
    assert_eq!(
        (loaded.notes(), loaded.warnings()),
        (vec!["title-rows", "empty-rows", "index-column"], vec!["unnamed-column"])
    );
}

#[test]
fn a_table_without_a_header_or_with_one_column() {
    let schema = Schema { header: Some(false), ..Schema::default() };
    assert_eq!(load("1,5;a\n2,5;b\n", &schema).cells(), ["c1: 1.5|2.5", "c2: a|b"]);
    assert_eq!(load("y\nNew York\nSan Jose\nEl Paso\n", &target_y()).cells(), ["y: New York|San Jose|El Paso"]);
    assert_eq!(load("1,2\n3,4\n5,6\n", &Schema::default()).warnings(), ["numeric-header"]);
}

#[test]
fn a_total_and_notes_at_the_end_are_skipped_with_a_warning() {
    for footer in ["Total,3.5,\n", "\nSource: the clinic,,\nAs of March,,\n", "TOTAL:,3.5,\n\nA note,,\n"] {
        let loaded = load(format!("{CLEAN}{footer}"), &target_y());
        assert_eq!((loaded.cells(), loaded.warnings()), (CELLS.map(String::from).into(), vec!["footer-rows"]));
    }
    for case in ["San José,,\n", "total,2,ill\n", "total,2,\ntotal,2,\n"] {
        assert_eq!(load(format!("{CLEAN}{case}"), &target_y()).rows.total(), 3 + case.lines().count() as u64);
    }
}

#[test]
fn arff_reads_like_csv() {
    assert_clean(ARFF.replace("2.0", "2"));
    let schema = target_y();
    assert_refused(ARFF.replace("1.5, well", "1.5, fine"), &schema, "line 8, column `y`: `fine` is not one of");
    assert_refused(ARFF.replace("1.5, well", "1.5"), &schema, "line 8: the row has 2 cells");
    assert_refused(ARFF.replace("well %", "well, {3} %"), &schema, "weights");
    assert_refused(ARFF.replace("real", "relational"), &schema, "line 4");
    assert_refused(ARFF.replace("{1 ?", "{7 ?"), &schema, "line 10");
}

#[test]
fn arff_keeps_the_values_that_it_declares() {
    let arff = |values: &str, rows: &str| {
        load(format!("@relation r\n@attribute x {values}\n@attribute y {{p q}}\n@data\n{rows}\n"), &target_y()).cells()
    };
    assert_eq!(arff("{NA, '?', a, A}", "NA,p\n'?',q\n?,p\na,p\nA,q\n{0 ?}")[0], "x: NA|?|·|a|A|·");
    assert_eq!(arff("{a, b}", "a,p\n'?',q")[0], "x: a|·");
    assert_eq!(arff("{3.1, 3.10, 4}", "3.1,p\n3.10,q\n4.0,q")[0], "x: 3.1|3.10|4");
    assert_eq!(arff("{u 'v, w'}", "u p % a, b\n'v, w' q\n{0 u 1 q}"), ["x: u|v, w|u", "y: p|q|q"]);
    assert_eq!(arff("numeric", "1.125,p\n'1,5',q")[0], "x: 1.125|1.5");
}

#[test]
fn a_delimiter_inside_quotes_is_not_the_delimiter() {
    let text = "\"a;\",\"b;\",\"y\"\n\"u;\",\"v;\",\"p\"\n\"w;\",\"v;\",\"q\"\n";
    assert_eq!(load(text, &Schema::default()).cells(), ["a;: u;|w;", "b;: v;|v;", "y: p|q"]);
    assert_eq!(load("n,\"a;b\"\n1,\"u;v\"\n2,\"w;v\"\n", &Schema::default()).cells(), ["n: 1|2", "a;b: u;v|w;v"]);
}

#[test]
fn rows_that_describe_the_columns_are_not_cases() {
    let rows: String = (0..12).map(|n| format!("{},{},{}\n", n % 3, n % 4, ["p", "q"][n % 2])).collect();
    let with = |extra: &str| load(format!("a,b,y\n{extra}\n{rows}"), &target_y());
    let survey = "How old?,How many?,Well?\n{\"ImportId\":\"Q1\"},{\"ImportId\":\"Q2\"},{\"ImportId\":\"Q3\"}";
    for extra in [survey, "c,c,d\n,,class", "continuous,discrete,p q\nmeta,,class", "c,c,d\n,,"] {
        let loaded = with(extra);
        assert_eq!((loaded.cells(), loaded.warnings()), (with("").cells(), vec![]), "{extra}");
        assert!(loaded.notes().contains(&"header-rows"));
    }
    for extra in ["kg,cm,", "Mass,Height,Outcome\nkg,cm,"] {
        assert_eq!((with(extra).cells(), with(extra).warnings()), (with("").cells(), vec!["header-rows"]), "{extra}");
    }
    for case in ["NA,NA,r", "<1,<1,r", "low,low,p"] {
        assert!(with(case).rows.total() == 13 && !with(case).warnings().contains(&"header-rows"), "{case}");
    }
    let questions = load(format!("x,y\nWhere?,Well?\n{}", "u,p\nv,q\n".repeat(6)), &target_y());
    assert_eq!((questions.rows.total(), questions.warnings()), (13, vec!["header-rows"]));
}

#[test]
fn broken_files_name_the_place() {
    for (text, words) in [
        ("a,b,y\nu,v,p\n\nu,q\nu,v,q\n", "t.csv, line 4: the row has 2 cells, but the table has 3 columns"),
        ("a,y\n\"u\nv\",p\nu,q,r\nu,p\n", "line 4: the row has 3 cells"),
        ("a,y,a\nu,p,v\n", "line 1: the name `a` is repeated, in columns 1 and 3"),
        ("a,y\nu,p\n\u{feff}a,y\nv,q\n", "line 3: the header is repeated"),
        ("a,y\nu,p\nu,\"q\nv,p\n", "line 3: the quote that opens column 2 is never closed"),
        ("a,y\n\"u,p\n\"v\",q\n", "line 2: the quote that opens column 1"),
        ("a,y\nu,p\nv,p\n", "line 2, column `y`: the target has only one class"),
        ("a,y\nu,\nv,?\n", "missing in every row"),
        ("a,y\n", "no rows"),
        ("\n \n", "is empty"),
        ("\0\u{1}\0\0binary\0\0", "not a text file"),
    ] {
        assert_refused(text, &target_y(), words);
    }
    assert_refused(&gzip(CLEAN.as_bytes())[..30], &target_y(), "cut short");
    assert_refused(CLEAN, &Schema { encoding: Some("klingon".into()), ..target_y() }, "unknown encoding");
}

#[test]
fn a_line_end_may_straddle_two_reads() {
    let table = load(format!("x,y\r\n{}", "a,p\r\nb,q\r\n".repeat(40_000)), &target_y()).rows;
    assert!(table.table().place(79_999).ends_with("line 80001"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn what_the_csv_crate_writes_is_read_back(
        rows in prop::collection::vec(prop::array::uniform3("[k-m]([k-m,;\"\n é]{0,12}[k-m\"])?"), 1..8),
        delimiter in prop::sample::select(&b",;\t|"[..]),
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        writer.write_record(["a", "b", "c"]).unwrap();
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        let column = |(name, at): (&str, usize)| {
            format!("{name}: {}", rows.iter().map(|row| row[at].as_str()).collect::<Vec<_>>().join("|"))
        };
        let expected: Vec<String> = ["a", "b", "c"].into_iter().zip(0..).map(column).collect();
        prop_assert_eq!(load(writer.into_inner().unwrap(), &Schema::default()).cells(), expected);
    }

    #[test]
    fn mutated_text_is_refused_or_has_a_state_or_a_gap_in_every_cell(
        text in prop::sample::select(vec![ARFF, CLEAN]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..4usize, "[ 02a{}%@,;'\"\\\\\n\té?]{0,2}"), 1..5),
    ) {
        let mut bytes = text.as_bytes().to_vec();
        for (place, removed, inserted) in edits {
            let start = place.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + removed), inserted.bytes());
        }
        match try_load(bytes, &target_y()) {
            Ok(loaded) => for column in loaded.rows.table().columns() {
                let variable = loaded.variable(column);
                let counted: f64 = loaded.rows.counts(&[&variable]).unwrap().iter().sum();
                prop_assert_eq!(counted as u64 + loaded.rows.missing(&variable), loaded.rows.total());
            },
            Err(error) => prop_assert!(error.to_string().contains("t.csv"), "{}", error),
        }
    }
}
