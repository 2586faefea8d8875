//! `bnql families`.

use std::io::Write;

use crate::Family;
use crate::report::numbers::listed;
use anstyle::Style;
use bnql_base::diagnostic::closest;
use bnql_base::escape;

use super::console::{self, Stdout};
use super::failure::Failure;

const INDENT: usize = 4;

pub fn families(name: Option<&str>) -> Result<(), Failure> {
    let (mut families, builtins) = (crate::families(), crate::builtins());
    let text = match name {
        None => {
            let (library, others): (String, String) =
                (families.iter().map(entry).collect(), builtins.iter().map(entry).collect());
            format!(
                "{library}Built in:\n\n{}\n`bnql families NAME` shows a family's source.\n",
                others.replace("\n\n", "\n")
            )
        }
        Some(name) => {
            families.extend(builtins);
            let family = families.iter().find(|family| family.name == name).ok_or_else(|| unknown(name, &families))?;
            format!("{}{}", entry(family), family.source)
        }
    };
    Ok(Stdout::new(false).write_all(text.as_bytes())?)
}

/// The signature, and under it the documentation, filled to the screen.
fn entry(family: &Family) -> String {
    let screen = console::stdout();
    let signature = escape::wrap_phrases(&family.signature, screen.width - 2).join("\n  ");
    let mut text = screen.paint(Style::new().bold(), &signature) + "\n";
    for paragraph in family.documentation.split("\n\n") {
        let too_wide = paragraph.lines().any(|line| INDENT + escape::width(line) > screen.width);
        let lines = match too_wide {
            true => escape::wrap(&paragraph.split_whitespace().collect::<Vec<_>>().join(" "), screen.width - INDENT),
            false => paragraph.lines().map(String::from).collect(),
        };
        text.extend(lines.iter().map(|line| format!("{:INDENT$}{line}\n", "")));
    }
    text + "\n"
}

fn unknown(name: &str, families: &[Family]) -> Failure {
    let names = || families.iter().map(|family| family.name.as_str());
    let help = match closest(name, names()) {
        Some(close) => format!("did you mean `{close}`?"),
        None => format!(
            "the families are {}",
            listed(families.iter().filter(|it| !it.source.is_empty()).map(|it| &it.name), usize::MAX)
        ),
    };
    Failure::new(format!("there is no family called `{name}`")).help(help)
}
