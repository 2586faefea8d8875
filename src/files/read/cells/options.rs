//! What is known of a table before it is opened.

use bnql_base::diagnostic::{Error, Result};
use bnql_base::wording::quote;
use encoding_rs::{Encoding, WINDOWS_1252};
use rustc_hash::FxHashSet;

use crate::read::{Pipes, Schema};

pub type Names<'a> = FxHashSet<&'a str>;

/// What is known of a table before it is opened.
pub struct Options<'a> {
    pub header: bool,
    pub delimiter: Option<char>,
    pub encoding: Option<&'static Encoding>,
    /// For cells that are not UTF-8.
    pub fallback: &'static Encoding,
    pub sheet: Option<&'a str>,
    /// The names that the caller expects, which are the best sign of the header.
    pub expected: Names<'a>,
    /// The columns whose cells will not be looked at.
    #[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "only Parquet can skip a column"))]
    pub unread: FxHashSet<&'a str>,
    pub pipes: &'a Pipes,
}

impl<'a> Options<'a> {
    /// For the table that `schema` describes.
    pub fn of(schema: &'a Schema) -> Result<Self> {
        let declared = schema.declared.iter().map(|(name, _)| name);
        let names =
            schema.target.iter().chain(&schema.count).chain(&schema.ignore).chain(&schema.binned).chain(declared);
        Ok(Self {
            header: schema.header != Some(false),
            delimiter: schema.delimiter,
            encoding: schema.encoding.as_deref().map(encoding_named).transpose()?,
            fallback: WINDOWS_1252,
            sheet: schema.sheet.as_deref(),
            expected: names.map(String::as_str).collect(),
            unread: FxHashSet::default(),
            pipes: &schema.pipes,
        })
    }

    /// The same where nothing but the table's variables, counts and groups is wanted.
    pub fn for_training(schema: &'a Schema) -> Result<Self> {
        let unread = schema.ignore.iter().filter(|name| !schema.groups.contains(name));
        Ok(Self { unread: unread.map(String::as_str).collect(), ..Self::of(schema)? })
    }

    /// For another table with the columns `names`, which may have been saved in another way.
    pub fn for_another(self, names: impl Iterator<Item = &'a str>) -> Self {
        let legacy = self.encoding.filter(|encoding| encoding.output_encoding() != encoding_rs::UTF_8);
        let (fallback, expected) = (legacy.unwrap_or(WINDOWS_1252), names.collect());
        Self { delimiter: None, encoding: None, fallback, sheet: None, expected, ..self }
    }
}

fn encoding_named(label: &str) -> Result<&'static Encoding> {
    let spellings =
        [label.to_string(), label.replace('_', "-"), label.replace(['-', '_'], ""), label.replace("-sig", "")];
    spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes())).ok_or_else(|| {
        Error::new(format!("unknown encoding {}", quote(label)))
            .help("some known ones are utf-8, utf-16, windows-1252, windows-1251, macintosh, shift_jis and gbk")
    })
}
