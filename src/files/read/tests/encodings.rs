//! Text in any encoding gives the labels that were typed, or an error that names the line.

use encoding_rs::{Encoding, SHIFT_JIS, UTF_8, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252};

use super::formats::CELLS;
use super::streams::{drain, labelled};
use super::*;

fn declaring(encoding: &str) -> Schema {
    Schema { encoding: Some(encoding.into()), ..target_y() }
}

/// The states of a column with these labels, saved in this encoding.
fn states(labels: &[&str], encoding: &'static Encoding, schema: &Schema) -> Vec<String> {
    load(encoding.encode(&column_of(labels)).0, schema).variable("x").states
}

#[test]
fn western_labels_are_the_same_in_a_short_table_and_a_long_one() {
    for label in ["é", "café", "ü", "Müller", "€", "5 €", "°", "20 °C", "µ", "µg/l", "x\u{a0}z", "Größe", "sí", "Ærø"]
    {
        for rows in [1, 2, 30, 3000] {
            let labels = [vec!["a"], vec![label; rows]].concat();
            assert_eq!(states(&labels, WINDOWS_1252, &target_y()), states(&labels, UTF_8, &target_y()), "{rows} rows");
        }
    }
}

#[test]
fn an_encoding_is_detected_after_any_amount_of_ascii_and_decoded_across_pieces() {
    let labels = [vec!["a"; 60_000], vec!["é€"; 30_000]].concat();
    for encoding in [WINDOWS_1252, UTF_8] {
        assert_eq!(states(&labels, encoding, &target_y()), ["a", "é€"]);
    }
}

#[test]
fn a_declared_encoding_is_obeyed_unless_there_is_a_mark() {
    assert_eq!(states(&["duży", "mały"], WINDOWS_1250, &declaring("cp1250")), ["duży", "mały"]);
    assert_eq!(states(&["女", "男"], SHIFT_JIS, &declaring("shift_jis")), ["女", "男"]);
    assert_eq!(states(&["a", "é"], UTF_8, &declaring("latin1")), ["a", "Ã©"]);
    assert_eq!(load("\u{feff}y\nда\nнет\n", &declaring("cp1251")).cells(), ["y: да|нет"]);
}

#[test]
fn utf_16_without_a_mark_must_be_declared() {
    let bytes: Vec<u8> = super::formats::CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_refused(&bytes, &target_y(), "UTF-16 without a byte-order mark");
    assert_eq!(load(&bytes, &declaring("utf-16le")).cells(), CELLS);
}

#[test]
fn an_invalid_byte_is_an_error_with_its_line() {
    for end in ["\n", "\r\n", "\r"] {
        let text = format!("y{end}{}", format!("é{end}").repeat(70_000));
        let says = "t.csv, line 70002: the text is not valid UTF-8 (save it as UTF-8, or name its encoding";
        assert_refused([text.as_bytes(), b"caf\xe9,"].concat(), &target_y(), says);
    }
    assert_refused(b"y\na\nb\xc3", &declaring("utf-8"), "line 3: the text is not valid UTF-8");
    assert_refused(b"y\n\x82\na\n", &declaring("shift_jis"), "line 2: the text is not valid Shift_JIS");
}

#[test]
fn a_short_new_table_is_read_in_the_encoding_that_was_detected_in_training() {
    let (schema, labels) = (target_y(), ["Москва", "да"]);
    assert_eq!(states(&labels, WINDOWS_1251, &schema), labels);
    let new = drain(WINDOWS_1251.encode("x\nда\n").0, &schema, &[&labelled("x", &labels)], &Log::default());
    assert_eq!(new.unwrap().columns, [[1]]);
}

#[test]
fn a_new_table_is_in_the_declared_encoding_or_in_utf_8() {
    let x = labelled("x", &["да", "я"]);
    let read = |bytes: &[u8], encoding| drain(bytes, &declaring(encoding), &[&x], &Log::default());
    for encoding in [WINDOWS_1251, UTF_8] {
        assert_eq!(read(&encoding.encode("x\nя\n").0, "cp1251").unwrap().columns, [[1]]);
    }
    assert!(read(b"x\n\xff\n", "utf-8").unwrap_err().to_string().contains("line 2: the text is not valid UTF-8"));
}
