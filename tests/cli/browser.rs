//! The report in a real browser: `cargo test --test cli -- --ignored browser::`.
//!
//! It needs `chromium` on the path, or another build of it named in `CHROMIUM`.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::mpsc;
use std::{env, thread};

use crate::{EVERY_QUERY, Folder, Run};

const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--enable-logging=stderr",
    "--dump-dom",
];

/// Holds the page in a frame as wide as a phone, unfolds it, and writes down what it finds.
const HARNESS: &str = r#"<!DOCTYPE html><link rel="icon" href="data:,"><body>
<iframe src="/page" width="360" height="700" onload="
  const page = this.contentDocument, root = page.documentElement;
  page.querySelectorAll('details').forEach(details => details.open = true);
  const fetched = this.contentWindow.performance.getEntriesByType('resource').length;
  const figures = [...page.querySelectorAll('svg')].filter(svg => svg.getBoundingClientRect().width > 0).length;
  document.title = `fetched=${fetched} overflow=${root.scrollWidth - root.clientWidth} drawn=${figures > 0}`;
"></iframe>"#;

struct Visit {
    findings: String,
    console: Vec<String>,
    /// The paths asked of the server, besides the harness and the page.
    requests: Vec<String>,
}

fn serve(mut stream: TcpStream, page: &str, requests: &mpsc::Sender<String>) {
    let head: Vec<String> =
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { return };
    let body = match path {
        "/" => HARNESS,
        "/page" => page,
        _ => requests.send(path.into()).map_or("", |()| ""),
    };
    let _ =
        write!(stream, "HTTP/1.0 200 OK\r\nContent-Type: text/html\r\nContent-Length: {}\r\n\r\n{body}", body.len());
}

fn visit(page: String) -> Visit {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, requests)) = (server.local_addr().unwrap(), mpsc::channel());
    thread::spawn(move || {
        for stream in server.incoming().map_while(Result::ok) {
            let (page, sender) = (page.clone(), sender.clone());
            thread::spawn(move || serve(stream, &page, &sender));
        }
    });
    let profile = tempfile::TempDir::new().unwrap();
    let mut browser = Command::new(env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    browser.args(FLAGS).arg(format!("--user-data-dir={}", profile.path().display()));
    // Chromium will not start as root with its sandbox on. A folder that we have just made shows who we are.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&profile.path().metadata().unwrap()) == 0 {
        browser.arg("--no-sandbox");
    }
    let Run { out, err, .. } = Run::of(browser.arg(format!("http://{address}/"))).exits(0);
    Visit {
        findings: out.split("<title>").nth(1).and_then(|rest| rest.split('<').next()).unwrap_or(&out).into(),
        console: err.lines().filter(|line| line.contains(":CONSOLE")).map(String::from).collect(),
        requests: requests.try_iter().collect(),
    }
}

fn page(folder: &Folder) -> String {
    folder.run("query m.bn --report r.html").exits(0);
    folder.read("r.html")
}

/// The page's policy turns any request for anything into a console error, wherever it is addressed.
#[test]
#[ignore = "needs Chromium"]
fn the_page_fits_a_phone_and_makes_no_errors_or_requests() {
    for folder in [Folder::titanic(EVERY_QUERY), Folder::hostile()] {
        let visit = visit(page(&folder));
        assert_eq!(visit.findings, "fetched=0 overflow=0 drawn=true");
        assert_eq!((visit.console, visit.requests), (vec![], vec![]));
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_request_would_be_noticed() {
    let spoilt = page(&Folder::titanic("posterior nb")).replace("<main>", "<main><img src=\"/stray.png\">");
    assert!(visit(spoilt.clone()).console.iter().any(|line| line.contains("stray.png")));
    assert_eq!(visit(spoilt.replace("Content-Security-Policy", "none")).requests, ["/stray.png"]);
}
