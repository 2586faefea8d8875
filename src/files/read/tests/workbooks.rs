//! Workbooks, whose cells have types and formats.

use std::io::{Cursor, Write};

use super::formats::{CELLS, assert_clean};
use super::*;

const STYLES: &str = r#"<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/>
    <numFmt numFmtId="165" formatCode="000\-00"/><numFmt numFmtId="166" formatCode="0.0&quot;%&quot;"/></numFmts>
    <cellXfs><xf numFmtId="0"/><xf numFmtId="9"/><xf numFmtId="164"/><xf numFmtId="165"/><xf numFmtId="166"/></cellXfs>
    </styleSheet>"#;

/// A workbook with one sheet for each (name, rows), whose cells are separated by `|`. A number may name one of the
/// `STYLES` after `@`, and a row `+B2:C2` merges that range.
fn workbook(sheets: &[(&str, &[&str])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, text: String| {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    };
    let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link =
        |id: &str, kind: &str, to: &str| format!(r#"<Relationship Id="{id}" Type="{kinds}/{kind}" Target="{to}"/>"#);
    let (mut list, mut links) = (String::new(), String::new());
    for (name, rows) in sheets {
        let mut data = String::new();
        for (row, number) in rows.iter().filter(|row| !row.starts_with('+')).zip(2..) {
            let cell = |(text, letter): (&str, char)| match text.split_once('@').unwrap_or((text, "0")) {
                (text, style) if text.parse::<f64>().is_ok() => {
                    format!(r#"<c r="{letter}{number}" s="{style}"><v>{text}</v></c>"#)
                }
                _ => format!(r#"<c r="{letter}{number}" t="inlineStr"><is><t>{text}</t></is></c>"#),
            };
            data += &format!(r#"<row r="{number}">{}</row>"#, row.split('|').zip('B'..).map(cell).collect::<String>());
        }
        let ranges = rows.iter().filter_map(|row| row.strip_prefix('+'));
        let merged: String = ranges.map(|range| format!(r#"<mergeCell ref="{range}"/>"#)).collect();
        add(
            &format!("xl/worksheets/{name}.xml"),
            format!("<worksheet><sheetData>{data}</sheetData><mergeCells>{merged}</mergeCells></worksheet>"),
        );
        list += &format!(r#"<sheet name="{name}" r:id="{name}"/>"#);
        links += &link(name, "worksheet", &format!("worksheets/{name}.xml"));
    }
    add("_rels/.rels", format!("<Relationships>{}</Relationships>", link("book", "officeDocument", "xl/workbook.xml")));
    add("xl/workbook.xml", format!(r#"<workbook xmlns:r="{kinds}"><sheets>{list}</sheets></workbook>"#));
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>"));
    add("xl/styles.xml", STYLES.into());
    archive.finish().unwrap().into_inner()
}

#[test]
fn workbooks() {
    let rows = ["Title", "región|dose|y", "Málaga|1.5000000000000002|well", "North, far|2|ill", "Málaga||ill"];
    let book = workbook(&[("Blank", &[]), ("Data", &rows), ("Other", &["y", "a", "b"])]);
    assert_clean(&book);
    assert_eq!(load(workbook(&[("Cover", &["Notes"]), ("Data", &rows)]), &target_y()).cells(), CELLS);
    let sheet = |name: &str| Schema { sheet: Some(name.into()), ..target_y() };
    assert_eq!(load(&book, &sheet("Other")).cells(), ["y: a|b"]);
    assert!(load(&book, &sheet("Data")).rows.table().place(0).ends_with("row 4"));
    assert_refused(&book, &sheet("Dta"), "it has `Blank`, `Data`, `Other`");
    assert_refused(&book[..book.len() / 2], &target_y(), "cannot be read as an xlsx workbook");
}

#[test]
fn a_number_is_read_as_its_format_shows_it() {
    let rows = ["y|share|zip|code|mark", "p|0.07@1|501@2|1234@3|7@4", "q|1.125@1|123456@2|5@3|8@4"];
    assert_eq!(
        load(workbook(&[("Data", &rows)]), &target_y()).cells()[1..],
        ["share: 7%|112.5%", "zip: 00501|123456", "code: 012-34|000-05", "mark: 7|8"]
    );
}

#[test]
fn a_long_identifier_keeps_its_digits() {
    let book = workbook(&[("Data", &["y|id", "p|4111111111111111", "q|4111111111111112"])]);
    assert_eq!(load(book, &target_y()).cells()[1], "id: 4111111111111111|4111111111111112");
}

#[test]
fn a_typed_comma_leaves_the_numbers_alone() {
    let book = workbook(&[("Data", &["y|x|z", "p|1.125|2.125", "q|1,5|3", "p|2,250|3"])]);
    assert_eq!(load(book, &target_y()).cells()[1..], ["x: 1.125|1.5|2.250", "z: 2.125|3|3"]);
}

#[test]
fn merged_cells_share_their_value_but_a_title_stays_one() {
    let rows = ["Title", "x|z|y", "u|a|p", "|b|q", "v||p", "+B2:D2", "+B4:B5", "+B6:C6"];
    assert_eq!(load(workbook(&[("Data", &rows)]), &target_y()).cells(), ["x: u|u|v", "z: a|b|v", "y: p|q|p"]);
}

#[test]
fn a_codebook_is_not_taken_for_the_table() {
    let codebook = ["variable|meaning", "x|the region", "y|the outcome"];
    for schema in [target_y(), Schema::default()] {
        let book =
            workbook(&[("About", &codebook), ("Data", &["x|y", "u|p", "v|q"]), ("Test", &["x|y", "w|p", "w|q"])]);
        let loaded = load(book, &schema);
        assert_eq!((loaded.cells(), loaded.notes()), (vec!["x: u|v".into(), "y: p|q".into()], vec!["sheet"]));
    }
}
