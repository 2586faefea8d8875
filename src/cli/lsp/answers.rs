//! The protocol's JSON for what a document knows.

use std::path::Path;

use serde_json::{Value, json};

use super::positions::{self, range};
use crate::language::assist::{Completion, CompletionKind, Document, Finding, Home, Severity};

/// The scheme of the library's files, which the server gives the text of.
pub const LIBRARY: &str = "bnql:///";

pub fn capabilities() -> Value {
    json!({
        "textDocumentSync": { "openClose": true, "change": 1, "save": true },
        "completionProvider": { "triggerCharacters": ["(", "`", "\"", "="] },
        "hoverProvider": true,
        "definitionProvider": true,
        "documentFormattingProvider": true,
        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
        "workspace": { "textDocumentContent": { "schemes": ["bnql"] } },
    })
}

pub fn diagnostic(document: &Document, finding: &Finding) -> Value {
    let severity = if finding.severity == Severity::Error { 1 } else { 2 };
    json!({ "range": range(&document.text, &finding.place), "severity": severity, "source": "bnql", "message": finding.message })
}

pub fn fixes(document: &Document, uri: &str, start: usize, end: usize) -> Value {
    let fix = |finding: &Finding| {
        let text = finding.fix.as_ref().filter(|_| finding.place.start <= end && start <= finding.place.end)?;
        Some(json!({
            "title": format!("Change to {text}"),
            "kind": "quickfix",
            "isPreferred": true,
            "diagnostics": [diagnostic(document, finding)],
            "edit": { "changes": { uri: [{ "range": range(&document.text, &finding.place), "newText": text }] } },
        }))
    };
    document.findings.iter().filter_map(fix).collect()
}

pub fn completions(document: &Document, offset: usize) -> Value {
    let (typed, found) = document.completions(offset);
    let (quote, place) =
        (document.text[typed.clone()].get(..1).filter(|it| matches!(*it, "`" | "\"")), range(&document.text, &typed));
    let item = |Completion { kind, label, text, detail }: Completion| {
        let kind = match kind {
            CompletionKind::Family => 3,
            CompletionKind::Column => 5,
            CompletionKind::Value => 6,
            CompletionKind::Parameter => 10,
            CompletionKind::Keyword => 14,
            CompletionKind::State => 20,
        };
        let filter = format!("{}{label}", quote.unwrap_or_default());
        json!({ "label": label, "kind": kind, "detail": detail, "filterText": filter, "textEdit": { "range": place, "newText": text } })
    };
    found.into_iter().map(item).collect()
}

pub fn hover(document: &Document, offset: usize) -> Value {
    let describe = |(place, text)| json!({ "range": range(&document.text, &place), "contents": { "kind": "plaintext", "value": text } });
    document.hover(offset).map_or(Value::Null, describe)
}

pub fn definition(document: &Document, uri: &str, offset: usize) -> Value {
    let Some(Home { path, span }) = document.definition(offset) else { return Value::Null };
    let (name, bytes) = (span.source.name(), span.start..span.end);
    let text: &str = if path == Some(positions::path(uri)) { &document.text } else { span.source.inner() };
    // Every editor can open the sources that bnql was built from, for as long as they are there.
    let built_from = || {
        Some(Path::new(env!("CARGO_MANIFEST_DIR")).join(name))
            .filter(|it| std::fs::read_to_string(it).is_ok_and(|own| own == text))
    };
    let home = match path.or_else(built_from) {
        Some(path) if path == positions::path(uri) => uri.into(),
        Some(path) => positions::uri(&path),
        None => format!("{LIBRARY}{name}"),
    };
    json!({ "uri": home, "range": range(text, &bytes) })
}

/// A text that does not parse is left as it is.
pub fn formatted(document: &Document) -> Value {
    let edit = |tidy: String| json!({ "range": range(&document.text, &(0..document.text.len())), "newText": tidy });
    crate::format("", &document.text).ok().filter(|tidy| *tidy != document.text).map(edit).into_iter().collect()
}
