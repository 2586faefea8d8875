//! XML as a small tree. A document type is skipped, so no entity that it declares is expanded and nothing is fetched.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use bnql_base::diagnostic::{Error, Result, Source};
use bnql_base::limits;
use bnql_base::wording::quote;
use bnql_files::text::{Declared, encoding_named};
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::declared::{Name, error_at, probability, too_many};

pub struct Element<'a> {
    pub source: &'a Arc<Source>,
    /// In lower case, since programs disagree about it.
    pub tag: String,
    /// The opening tag.
    pub at: Range<usize>,
    pub children: Vec<Element<'a>>,
    attributes: Vec<(String, String)>,
    text: String,
}

/// The encoding that an XML declaration names. One that can be read as ASCII is not in UTF-16, whatever it says.
pub fn declared_encoding(name: &str, bytes: &[u8]) -> Result<Declared> {
    let Ok(Event::Decl(declaration)) = Reader::from_reader(bytes).read_event() else { return Ok(Declared::Nothing) };
    let Some(Ok(label)) = declaration.encoding() else { return Ok(Declared::Nothing) };
    let encoding = encoding_named(&label).map_err(|error| Error::new(format!("{name}, line 1: {error}")))?;
    Ok(Declared::As(encoding.output_encoding()))
}

/// The root element.
pub fn parse(source: &Arc<Source>) -> Result<Element<'_>> {
    let text = without_broken_comments(source.inner());
    let mut reader = Reader::from_str(&text);
    reader.config_mut().expand_empty_elements = true;
    let (mut open, mut items) = (Vec::<Element>::new(), 0);
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event();
        let at = whole_characters(source.inner(), start..reader.buffer_position() as usize);
        let text = match event.map_err(|error| malformed(source, &at, error))? {
            Event::Start(tag) => {
                let element = Element::open(source, &tag, at, limits::XML_ITEMS - items)?;
                items += 1 + element.attributes.len();
                if open.len() >= limits::NESTING {
                    return Err(too_many(source, &element.at, limits::NESTING, "levels of elements"));
                }
                open.push(element);
                continue;
            }
            Event::End(_) => {
                let closed = open.pop().ok_or_else(|| malformed(source, &at, "this tag closes nothing"))?;
                match open.last_mut() {
                    Some(parent) => parent.children.push(closed),
                    None => return Ok(closed),
                }
                continue;
            }
            Event::Text(text) => text.into_inner(),
            Event::CData(text) => text.into_inner(),
            Event::GeneralRef(reference) => resolve(source, &reference, &at)?.into(),
            Event::Eof => {
                return Err(match open.last() {
                    Some(element) => element.error("this element is never closed").help("is the file cut short?"),
                    None => Error::new(format!("{} holds no XML element", source.name())),
                });
            }
            Event::Comment(_) | Event::Decl(_) | Event::PI(_) | Event::DocType(_) | Event::Empty(_) => continue,
        };
        if let Some(element) = open.last_mut() {
            element.text.push_str(&text);
        }
    }
}

/// Blanks out the comments that some releases of aGrUM write as `<!- … ->`. Every other byte keeps its place.
fn without_broken_comments(text: &str) -> Cow<'_, str> {
    let (mut mended, mut from) = (Cow::Borrowed(text), 0);
    while let Some(start) = text[from..].find("<!- ").map(|at| from + at) {
        let Some(end) = text[start..].find("->").map(|at| start + at + 2) else { break };
        mended.to_mut().replace_range(start..end, &" ".repeat(end - start));
        from = end;
    }
    mended
}

/// After a fault the reader may stop inside a character, or a byte-order mark may have shifted its positions.
fn whole_characters(text: &str, bytes: Range<usize>) -> Range<usize> {
    text.floor_char_boundary(bytes.start)..text.ceil_char_boundary(bytes.end.max(bytes.start))
}

fn malformed(source: &Arc<Source>, at: &Range<usize>, cause: impl std::fmt::Display) -> Error {
    error_at(source, at, format!("this is not well-formed XML: {}", quote(&cause.to_string())))
}

/// A numbered character, or one of the five entities that XML itself defines.
fn resolve(source: &Arc<Source>, reference: &BytesRef, at: &Range<usize>) -> Result<String> {
    if let Some(character) = reference.resolve_char_ref().map_err(|error| malformed(source, at, error))? {
        return Ok(character.into());
    }
    resolve_xml_entity(reference).map(String::from).ok_or_else(|| {
        error_at(source, at, format!("the entity {} is not expanded", quote(reference))).help("write its text out")
    })
}

impl<'a> Element<'a> {
    /// `room` is how many more elements and attributes the document may have.
    fn open(source: &'a Arc<Source>, tag: &BytesStart, at: Range<usize>, room: usize) -> Result<Self> {
        let mut attributes = Vec::new();
        // The check for repeated attributes would take quadratic time.
        for attribute in tag.attributes().with_checks(false).take(room) {
            let attribute = attribute.map_err(|error| malformed(source, &at, error))?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0);
            let value = value.map_err(|error| malformed(source, &at, error))?;
            attributes.push((attribute.key.into_inner().to_lowercase(), value.into_owned()));
        }
        if attributes.len() >= room {
            return Err(too_many(source, &at, limits::XML_ITEMS, "elements and attributes"));
        }
        let tag = tag.local_name().into_inner().to_lowercase();
        Ok(Self { source, tag, at, children: Vec::new(), attributes, text: String::new() })
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        error_at(self.source, &self.at, message)
    }

    pub fn attribute(&self, key: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| own == key).map(|(_, value)| value.trim())
    }

    pub fn all(&self, tag: &'static str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.tag == tag)
    }

    pub fn optional(&self, tag: &'static str) -> Result<Option<&Self>> {
        match self.all(tag).nth(1) {
            Some(second) => Err(second.error(format!("this is a second `{tag}` element"))),
            None => Ok(self.all(tag).next()),
        }
    }

    pub fn only(&self, tag: &'static str) -> Result<&Self> {
        self.optional(tag)?.ok_or_else(|| self.error(format!("this element holds no `{tag}` element")))
    }

    pub fn text(&self) -> &str {
        self.text.trim()
    }

    /// Its text, as a name.
    pub fn name(&self) -> Result<Name<'_>> {
        self.named(self.text()).ok_or_else(|| self.error("this element holds no name"))
    }

    pub fn id(&self) -> Result<Name<'_>> {
        self.attribute("id").and_then(|id| self.named(id)).ok_or_else(|| self.error("this element has no `id`"))
    }

    /// The words of its text, as names.
    pub fn words(&self) -> Result<Vec<Name<'_>>> {
        let words = self.text.split_whitespace().filter_map(|word| self.named(word));
        self.bounded(words.map(Ok))
    }

    pub fn probabilities(&self) -> Result<Vec<f64>> {
        let number =
            |word| probability(word).ok_or_else(|| self.error(format!("{} is not a probability", quote(word))));
        self.bounded(self.text.split_whitespace().map(number))
    }

    fn bounded<T>(&self, items: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
        let items = items.take(limits::TABLE_CELLS + 1).collect::<Result<Vec<T>>>()?;
        if items.len() > limits::TABLE_CELLS {
            return Err(too_many(self.source, &self.at, limits::TABLE_CELLS, "items"));
        }
        Ok(items)
    }

    fn named<'t>(&self, text: &'t str) -> Option<Name<'t>> {
        (!text.is_empty()).then(|| Name { text: text.into(), at: self.at.clone() })
    }
}
