//! `bnql lsp`: a language server on standard input and output.

mod answers;
mod positions;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use bnql_base::limits;
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use super::failure::Failure;
use crate::language::assist::Document;

const LENGTH_HEADER: &[u8] = b"Content-Length:";

pub fn serve() -> Result<(), Failure> {
    let (sender, messages) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        std::iter::from_fn(|| next_message(&mut io::stdin().lock())).try_for_each(|it| sender.send(it))
    })?;
    let mut server = Server::default();
    loop {
        // Keystrokes that came while the last was being checked are checked as one.
        let message = match messages.try_recv() {
            Ok(message) => message,
            Err(_) => {
                server.check_changed()?;
                let Ok(message) = messages.recv() else { return Ok(()) };
                message
            }
        };
        match message {
            Ok(Message::Request(request)) => {
                server.check_changed()?;
                send(server.respond(request))?;
            }
            Ok(Message::Notification(Notification { method, .. })) if method == "exit" => {
                return if server.is_shut_down {
                    Ok(())
                } else {
                    Err(Failure::new("the editor left without a shutdown"))
                };
            }
            Ok(Message::Notification(notification)) => server.hear(&notification)?,
            Ok(Message::Response(_)) => {}
            Err(error) => {
                notify("window/logMessage", json!({ "type": 1, "message": format!("a message was skipped: {error}") }))?
            }
        }
    }
}

/// None at the end of the input. Each message is sought by its header, so that a bad one cannot spoil the next.
fn next_message(input: &mut impl BufRead) -> Option<io::Result<Message>> {
    let mut seen = Vec::new();
    while !seen.to_ascii_lowercase().ends_with(&LENGTH_HEADER.to_ascii_lowercase()) {
        seen.clear();
        input.read_until(b':', &mut seen).ok().filter(|&read| read > 0)?;
    }
    let mut rest = Vec::new();
    input.read_until(b'\n', &mut rest).ok()?;
    // JSON may spell each byte of a source in six.
    match String::from_utf8_lossy(&rest).trim().parse::<usize>() {
        Ok(length) if length <= 7 * limits::SOURCE_BYTES => {
            Message::read(&mut LENGTH_HEADER.chain(&rest[..]).chain(input)).transpose()
        }
        _ => Some(Err(io::Error::other("its length is no number, or is past the limit"))),
    }
}

fn send(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}

fn notify(method: &str, params: Value) -> io::Result<()> {
    send(Notification::new(method.into(), params))
}

fn publish(uri: &str, diagnostics: Vec<Value>) -> io::Result<()> {
    notify("textDocument/publishDiagnostics", json!({ "uri": uri, "diagnostics": diagnostics }))
}

#[derive(Default)]
struct Server {
    /// By URI.
    documents: BTreeMap<String, Document>,
    changed: BTreeSet<String>,
    is_shut_down: bool,
}

impl Server {
    fn hear(&mut self, Notification { method, params }: &Notification) -> io::Result<()> {
        let uri = params["textDocument"]["uri"].as_str().unwrap_or_default().to_owned();
        match &**method {
            "textDocument/didOpen" if let Some(text) = params["textDocument"]["text"].as_str() => {
                self.documents.entry(uri.clone()).or_default().text = text.into();
                self.changed.insert(uri);
            }
            "textDocument/didChange" if let Some(Document { text, .. }) = self.documents.get_mut(&uri) => {
                for change in params["contentChanges"].as_array().into_iter().flatten() {
                    let [start, end] = ["start", "end"].map(|end| positions::offset(text, &change["range"][end]));
                    let (start, end) = start.zip(end).unwrap_or((0, text.len()));
                    change["text"].as_str().inspect(|new| text.replace_range(start..end.max(start), new));
                }
                self.changed.insert(uri);
            }
            "textDocument/didClose" => {
                self.documents.remove(&uri);
                publish(&uri, Vec::new())?;
            }
            // Any open file may use the one that changed.
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => {
                self.changed.extend(self.documents.keys().cloned())
            }
            _ => {}
        }
        Ok(())
    }

    fn check_changed(&mut self) -> io::Result<()> {
        for uri in std::mem::take(&mut self.changed) {
            let Some(document) = self.documents.get_mut(&uri) else { continue };
            if catch_unwind(AssertUnwindSafe(|| document.check(&positions::path(&uri)))).is_ok() {
                publish(&uri, document.findings.iter().map(|it| answers::diagnostic(document, it)).collect())?;
            }
        }
        Ok(())
    }

    fn respond(&mut self, Request { id, method, params }: Request) -> Response {
        self.is_shut_down |= method == "shutdown";
        match catch_unwind(AssertUnwindSafe(|| self.answer(&method, &params))).unwrap_or(Err(ErrorCode::InternalError))
        {
            Ok(result) => Response::new_ok(id, result),
            Err(code) => Response::new_err(id, code as i32, format!("cannot answer `{method}`: {code:?}")),
        }
    }

    fn answer(&self, method: &str, params: &Value) -> Result<Value, ErrorCode> {
        let uri = params["textDocument"]["uri"].as_str().unwrap_or_default();
        let document = || self.documents.get(uri).ok_or(ErrorCode::InvalidParams);
        let at = |position: &Value| positions::offset(&document()?.text, position).ok_or(ErrorCode::InvalidParams);
        Ok(match method {
            "initialize" => {
                json!({ "capabilities": answers::capabilities(), "serverInfo": { "name": "bnql", "version": env!("CARGO_PKG_VERSION") } })
            }
            "shutdown" => Value::Null,
            "textDocument/completion" => answers::completions(document()?, at(&params["position"])?),
            "textDocument/hover" => answers::hover(document()?, at(&params["position"])?),
            "textDocument/definition" => answers::definition(document()?, uri, at(&params["position"])?),
            "textDocument/formatting" => answers::formatted(document()?),
            "textDocument/codeAction" => {
                answers::fixes(document()?, uri, at(&params["range"]["start"])?, at(&params["range"]["end"])?)
            }
            "workspace/textDocumentContent" => {
                let is_wanted =
                    |name: &str| params["uri"].as_str().is_some_and(|uri| uri.ends_with(&format!("/stdlib/{name}.bn")));
                json!({ "text": crate::families().into_iter().find(|it| is_wanted(&it.name)).ok_or(ErrorCode::InvalidParams)?.source })
            }
            _ => return Err(ErrorCode::MethodNotFound),
        })
    }
}
