//! What is known of a table before it is opened.

use bnql_base::diagnostic::Result;
use rustc_hash::FxHashSet;

use crate::read::{Pipes, Schema};
use crate::text::{Declared, encoding_named};

pub type Names<'a> = FxHashSet<&'a str>;

/// What is known of a table before it is opened.
pub struct Options<'a> {
    pub header: bool,
    pub delimiter: Option<char>,
    pub encoding: Declared,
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
        let names = schema
            .target
            .iter()
            .chain(&schema.count)
            .chain(&schema.weight)
            .chain(&schema.ignore)
            .chain(&schema.binned)
            .chain(declared);
        Ok(Self {
            header: schema.header != Some(false),
            delimiter: schema.delimiter,
            encoding: schema
                .encoding
                .as_deref()
                .map(encoding_named)
                .transpose()?
                .map_or(Declared::Nothing, Declared::As),
            sheet: schema.sheet.as_deref(),
            expected: names
                .map(String::as_str)
                .filter(|name| schema.derived.iter().all(|it| it.derived.name != *name))
                .chain(schema.operands())
                .collect(),
            unread: FxHashSet::default(),
            pipes: &schema.pipes,
        })
    }

    /// For training, where nothing but the table's variables, counts and groups is wanted.
    pub fn for_training(schema: &'a Schema) -> Result<Self> {
        let unread = schema
            .ignore
            .iter()
            .filter(|name| !schema.groups.contains(name) && schema.operands().all(|it| it != *name));
        Ok(Self { unread: unread.map(String::as_str).collect(), ..Self::of(schema)? })
    }

    /// For another table with the columns `names`, which may have been saved in another way.
    pub fn for_another(schema: &'a Schema, names: impl Iterator<Item = &'a str>) -> Result<Self> {
        let own = Self::of(schema)?;
        let encoding = match (own.encoding, schema.encoding_found.get()) {
            (Declared::As(encoding), _) | (_, Some(&encoding)) if encoding.is_ascii_compatible() => {
                Declared::AsOrUtf8(encoding)
            }
            (other, _) => other,
        };
        Ok(Self { delimiter: None, encoding, sheet: None, expected: names.collect(), ..own })
    }
}
