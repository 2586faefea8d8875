//! Weka's attribute-relation file format, dense or sparse.

use bnql_base::diagnostic::Result;
use bnql_base::limits;
use bnql_base::wording::quote;

use super::batch::{Batch, Records};
use super::delimited::Lines;
use crate::text::Encoding;

/// Whether the first line that is no comment is an ARFF declaration.
pub fn is_arff(sample: &[u8]) -> bool {
    let mut lines = sample.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
    let first = lines.find(|line| !line.is_empty() && line[0] != b'%');
    first.is_some_and(|line| keyword(line, "@relation").or(keyword(line, "@attribute")).is_some())
}

pub struct Attribute {
    pub name: Vec<u8>,
    /// The declared values of a nominal attribute.
    pub values: Option<Vec<Vec<u8>>>,
}

/// The rows of an ARFF file.
pub struct Arff {
    lines: Lines,
    /// The value of each attribute that a sparse row leaves out.
    defaults: Vec<Vec<u8>>,
    /// For each attribute, whether a quoted `?` is one of its values.
    has_question: Vec<bool>,
}

type Parsed<T> = std::result::Result<T, String>;

impl Arff {
    /// Reads the declarations.
    pub fn open(mut lines: Lines) -> Result<(Self, Vec<Attribute>)> {
        let (mut attributes, mut last) = (Vec::new(), 1);
        while let Some((line, number)) = lines.next()? {
            let line = line.trim_ascii();
            last = number;
            if let Some(rest) = keyword(line, "@attribute") {
                attributes.push(attribute(rest).map_err(|cause| lines.error(number, &cause))?);
                if attributes.len() > limits::COLUMNS {
                    return Err(lines.error(number, &format!("the attributes pass the limit of {}", limits::COLUMNS)));
                }
            } else if keyword(line, "@data").is_some() {
                let first_value = |attribute: &Attribute| attribute.values.as_ref()?.first().cloned();
                let defaults =
                    attributes.iter().map(|attribute| first_value(attribute).unwrap_or(b"0".into())).collect();
                let has_question =
                    attributes.iter().map(|it| it.values.iter().flatten().any(|value| value == b"?")).collect();
                return Ok((Self { lines, defaults, has_question }, attributes));
            } else if !is_end(line) && keyword(line, "@relation").is_none() {
                let cause = format!("expected `@attribute` or `@data`, found {}", shown(line));
                return Err(lines.error(number, &cause));
            }
        }
        Err(lines.error(last, "the file ends without a `@data` line"))
    }
}

impl Records for Arff {
    fn encoding(&self) -> Option<&'static Encoding> {
        Some(self.lines.input.encoding())
    }

    fn next(&mut self, batch: &mut Batch) -> Result<Option<u64>> {
        let Some((line, number)) = self.lines.next()? else { return Ok(None) };
        let parsed = match line.trim_ascii() {
            [b'{', rest @ ..] => sparse_row(rest, &self.defaults, &self.has_question, batch),
            line => dense_row(line, &self.has_question, batch),
        };
        parsed.map_err(|cause| self.lines.error(number, &cause))?;
        Ok(Some(number))
    }
}

fn shown(text: &[u8]) -> String {
    quote(&String::from_utf8_lossy(text))
}

fn is_end(text: &[u8]) -> bool {
    matches!(text, [] | [b'%', ..])
}

/// What follows a keyword in any letter case.
fn keyword<'a>(line: &'a [u8], word: &str) -> Option<&'a [u8]> {
    let (start, rest) = line.split_at_checked(word.len())?;
    let whole = rest.first().is_none_or(|byte| byte.is_ascii_whitespace() || b"%'\"".contains(byte));
    (whole && start.eq_ignore_ascii_case(word.as_bytes())).then(|| rest.trim_ascii_start())
}

/// Takes a quoted value, or a bare one that ends at any of `stops`, and the spaces after it.
fn value(text: &mut &[u8], stops: &[u8]) -> Parsed<Vec<u8>> {
    let Some((&mark @ (b'\'' | b'"'), inside)) = text.split_first() else {
        let (bare, rest) = text.split_at(text.iter().position(|byte| stops.contains(byte)).unwrap_or(text.len()));
        *text = rest.trim_ascii_start();
        return Ok(bare.trim_ascii_end().into());
    };
    let (mut bytes, mut unescaped) = (inside.iter(), Vec::new());
    while let Some(&byte) = bytes.next() {
        if byte == mark {
            *text = bytes.as_slice().trim_ascii_start();
            return Ok(unescaped);
        }
        unescaped.push(match if byte == b'\\' { bytes.next() } else { None } {
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            Some(&escaped) => escaped,
            None => byte,
        });
    }
    Err(format!("the quote in {} is never closed", shown(text)))
}

/// Whether commas part the values, so that a bare one may hold spaces. Weka takes spaces for separators too.
fn has_comma(mut text: &[u8]) -> bool {
    while !is_end(text) && !text.starts_with(b"}") {
        if text.starts_with(b",") {
            return true;
        }
        if value(&mut text, b" \t,%}").is_err() {
            break;
        }
    }
    false
}

/// Takes a value into the open row. Only a bare `?` is missing, so it is emptied where a quoted one is a value.
fn push_value(text: &mut &[u8], stops: &[u8], has_question: &[bool], batch: &mut Batch) -> Parsed<()> {
    let (is_bare, cell) = (text.starts_with(b"?"), value(text, stops)?);
    let is_missing = is_bare && cell == b"?" && has_question.get(batch.open_row().len()) == Some(&true);
    batch.push_cell(if is_missing { b"" } else { &cell });
    Ok(())
}

fn skip_comma(text: &mut &[u8]) -> bool {
    text.strip_prefix(b",").map(|rest| *text = rest.trim_ascii_start()).is_some()
}

fn attribute(mut text: &[u8]) -> Parsed<Attribute> {
    let name = value(&mut text, b" \t{")?;
    let Some(list) = text.strip_prefix(b"{") else {
        let kind = value(&mut text, b" \t%[(")?.to_ascii_lowercase();
        return match &kind[..] {
            b"numeric" | b"real" | b"integer" | b"string" | b"date" => Ok(Attribute { name, values: None }),
            _ => Err(format!("attribute {} has the type {}, which cannot be read", shown(&name), shown(&kind))),
        };
    };
    let (mut list, mut values) = (list.trim_ascii_start(), Vec::new());
    let stops: &[u8] = if has_comma(list) { b",\t}" } else { b" \t}" };
    while !list.starts_with(b"}") {
        if list.is_empty() {
            return Err(format!("the values of attribute {} have no closing `}}`", shown(&name)));
        }
        values.push(value(&mut list, stops)?);
        skip_comma(&mut list);
    }
    Ok(Attribute { name, values: Some(values) })
}

const WEIGHTS: &str = "row weights in braces are not read; put them in an attribute and name it with `count = …`";

fn dense_row(mut text: &[u8], has_question: &[bool], batch: &mut Batch) -> Parsed<()> {
    let stops: &[u8] = if has_comma(text) { b",\t%" } else { b" \t%" };
    let mut expected = false;
    while expected || !is_end(text) {
        if text.starts_with(b"{") {
            return Err(WEIGHTS.into());
        }
        push_value(&mut text, stops, has_question, batch)?;
        expected = skip_comma(&mut text);
    }
    Ok(())
}

fn sparse_row(text: &[u8], defaults: &[Vec<u8>], has_question: &[bool], batch: &mut Batch) -> Parsed<()> {
    let (mut text, mut next) = (text.trim_ascii_start(), 0);
    let stops: &[u8] = if has_comma(text) { b",}" } else { b" \t}" };
    while !text.starts_with(b"}") {
        let written = value(&mut text, b" \t,}")?;
        let index =
            String::from_utf8_lossy(&written).parse().ok().filter(|index| (next..defaults.len()).contains(index));
        let index: usize = index.ok_or_else(|| {
            format!("expected `}}` or the next attribute's index in a sparse row, found {}", shown(&written))
        })?;
        defaults[next..index].iter().for_each(|cell| batch.push_cell(cell));
        push_value(&mut text, stops, has_question, batch)?;
        skip_comma(&mut text);
        next = index + 1;
    }
    defaults[next..].iter().for_each(|cell| batch.push_cell(cell));
    if is_end(text[1..].trim_ascii_start()) { Ok(()) } else { Err(WEIGHTS.into()) }
}
