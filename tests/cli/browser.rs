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

/// Holds the page in a frame, unfolds it, and writes down what the expression FINDINGS comes to.
const HARNESS: &str = r#"<!DOCTYPE html><link rel="icon" href="data:,"><body>
<iframe src="/page" width="WIDTH" height="700" onload="
  const page = this.contentDocument, root = page.documentElement;
  page.querySelectorAll('details').forEach(details => details.open = true);
  const boxes = selector => [...page.querySelectorAll(selector)].map(it => it.getBoundingClientRect());
  const drawn = selector => boxes(selector).filter(box => box.width > 0);
  const inView = selector => drawn(selector).filter(box => box.left >= 0 && box.right <= root.clientWidth).length;
  const fetched = this.contentWindow.performance.getEntriesByType('resource').length;
  const overflow = root.scrollWidth - root.clientWidth;
  page.querySelectorAll('.scroll:has(.matrix)').forEach(panel => panel.scrollLeft = 10000);
  document.title = `FINDINGS`;
"></iframe>"#;
const SOUNDNESS: &str = "fetched=${fetched} overflow=${overflow} drawn=${drawn('svg').length > 0}";

const PHONE: usize = 360;
/// The width between the margins of A4.
const PAPER: usize = 700;

struct Visit {
    findings: String,
    console: Vec<String>,
    /// The paths asked of the server, besides the harness and the page.
    requests: Vec<String>,
}

fn serve(mut stream: TcpStream, harness: &str, page: &str, requests: &mpsc::Sender<String>) {
    let head: Vec<String> =
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { return };
    let body = match path {
        "/" => harness,
        "/page" => page,
        _ => requests.send(path.into()).map_or("", |()| ""),
    };
    let _ =
        write!(stream, "HTTP/1.0 200 OK\r\nContent-Type: text/html\r\nContent-Length: {}\r\n\r\n{body}", body.len());
}

fn visit(page: String, width: usize, findings: &str) -> Visit {
    let harness = HARNESS.replace("WIDTH", &width.to_string()).replace("FINDINGS", findings);
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, requests)) = (server.local_addr().unwrap(), mpsc::channel());
    thread::spawn(move || {
        for stream in server.incoming().map_while(Result::ok) {
            let (harness, page, sender) = (harness.clone(), page.clone(), sender.clone());
            thread::spawn(move || serve(stream, &harness, &page, &sender));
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

/// The page's policy turns any request for anything into a console error, wherever it is addressed.
#[test]
#[ignore = "needs Chromium"]
fn the_page_fits_a_phone_and_makes_no_errors_or_requests() {
    for folder in [Folder::titanic(EVERY_QUERY), Folder::hostile(), Folder::doses()] {
        let visit = visit(folder.report(), PHONE, SOUNDNESS);
        assert_eq!(visit.findings, "fetched=0 overflow=0 drawn=true");
        assert_eq!((visit.console, visit.requests), (vec![], vec![]));
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_request_would_be_noticed() {
    let spoilt = Folder::titanic("posterior nb").report().replace("<main>", "<main><img src=\"/stray.png\">");
    assert!(visit(spoilt.clone(), PHONE, SOUNDNESS).console.iter().any(|line| line.contains("stray.png")));
    assert_eq!(visit(spoilt.replace("Content-Security-Policy", "none"), PHONE, SOUNDNESS).requests, ["/stray.png"]);
}

#[test]
#[ignore = "needs Chromium"]
fn bands_curves_and_heat_maps_are_drawn_within_a_phone() {
    let findings = "charts=${inView('.chart')} bands=${inView('.band')} cells=${inView('.heat path')} \
                    reasons=${inView('.annotated td:last-child:not(:empty)') >= 30}";
    // Reliability, ROC and net benefit; the curve of `dose`; the map of its 12 bins by the 2 arms.
    assert_eq!(visit(Folder::doses().report(), PHONE, findings).findings, "charts=5 bands=2 cells=24 reasons=true");
}

#[test]
#[ignore = "needs Chromium"]
fn a_wide_confusion_matrix_keeps_its_names_on_a_phone_and_its_columns_on_paper() {
    let row = |row: usize| format!("x{},the class called {}\n", row % 36, (row + row / 3000) % 36);
    let source = "data \"t.csv\"\ntarget y\nevaluate naive_bayes() by posterior with folds = 2";
    let table = format!("x,y\n{}", (0..7200).map(row).collect::<String>());
    let page = Folder::new().with("t.csv", table).with("m.bn", source).report();
    let names = "names=${inView('.matrix td:first-child')} overflow=${overflow}";
    assert_eq!(visit(page.clone(), PHONE, names).findings, "names=36 overflow=0");
    let printed = page.replace("@media print", "@media all").replace("@media screen and", "@media print and");
    let counts = "counts=${inView('.matrix td.number')} overflow=${overflow}";
    assert_eq!(visit(printed, PAPER, counts).findings, "counts=1296 overflow=0");
}

#[test]
#[ignore = "needs Chromium"]
fn blanks_are_reasons_and_learning_curves_subgroups_and_folded_graphs_are_drawn() {
    // A blank income nearly always goes with a refusal.
    let row = |row: usize| {
        let (income, is_bad) = (
            if row.is_multiple_of(5) { String::new() } else { (row * 37 % 90).to_string() },
            row.is_multiple_of(5) != row.is_multiple_of(13),
        );
        format!("{income},{},{}\n", ["north", "south"][row % 2], if is_bad { "bad" } else { "good" })
    };
    let source = "data \"t.csv\"\ntarget y\npredict auto() on \"t.csv\" with explain = true\n\
                  evaluate auto() with folds = 3, rows = [50, 150, 400], subgroup = region\neffects additive()";
    let table = format!("income,region,y\n{}", (0..600).map(row).collect::<String>());
    let page = Folder::new().with("t.csv", table).with("m.bn", source).report();
    let has = |words: &str| format!("${{page.body.innerText.includes('{words}')}}");
    let words = ["income = (missing) +", "measured from the average training row", "By region", "Learning curve"]
        .map(has)
        .join(" ");
    let findings = format!("{words} hidden=${{drawn('.chart').length - inView('.chart')}} overflow=${{overflow}}");
    assert_eq!(visit(page.clone(), PHONE, &findings).findings, "true true true true hidden=0 overflow=0");
    // On paper, a graph is there once whether or not its fold is open.
    let printed = page.replace("@media print", "@media all");
    let graphs = "${drawn('.on-paper .graph').length} ${(page.querySelectorAll('details').forEach(it => it.open = false), drawn('.on-paper .graph').length)}";
    assert_eq!(visit(printed, PAPER, graphs).findings, "0 1");
}
