//! Names in a form that other programs read, and the properties that bring the originals back.

use std::fmt::Write;

use bnql_model::data::bins;
use bnql_model::ir::Kind;
use bnql_model::ir::Variable;
use rustc_hash::{FxHashMap, FxHashSet};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const HUGIN_KEYWORDS: [&str; 14] = [
    "net",
    "class",
    "node",
    "discrete",
    "continuous",
    "decision",
    "utility",
    "function",
    "instance",
    "temporal",
    "potential",
    "data",
    "states",
    "nodes",
];
const BIF_KEYWORDS: [&str; 8] =
    ["network", "variable", "probability", "property", "type", "discrete", "table", "default"];

/// Which names are written as they are.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// The names that the strictest readers take.
    Identifiers,
    /// Identifiers and whole numbers, which may name a state.
    Integers,
    /// Identifiers and the names found in published networks, such as `>=7.5`.
    Words,
    /// A letter, and then letters, digits and underscores.
    Code,
    /// Anything that can stand between quotes or tags.
    Text,
}

impl Spelling {
    fn allows(self, name: &str) -> bool {
        let only = |extra: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c));
        // `1st` is a name, but `1e3` and `1.5_2` start like numbers.
        let after_digits = name.trim_start_matches(|c: char| c.is_ascii_digit());
        let has_exponent = after_digits.len() < name.len() && after_digits.starts_with(['e', 'E']);
        let starts_well = after_digits.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && !has_exponent;
        let allowed = match self {
            Self::Identifiers => starts_well && only("_-."),
            Self::Integers => Self::Identifiers.allows(name) || name.parse::<i32>().is_ok(),
            Self::Words => !name.is_empty() && only("_-.<>=+/%") && !name.contains("//"),
            Self::Code => {
                return name.starts_with(|c: char| c.is_ascii_alphabetic())
                    && only("_")
                    && !HUGIN_KEYWORDS.contains(&name);
            }
            Self::Text => {
                let is_odd = |c: char| c.is_control() || matches!(c, '"' | '\\' | '\u{fffe}' | '\u{ffff}');
                return !name.is_empty() && name.trim() == name && !name.contains(is_odd);
            }
        };
        allowed && !BIF_KEYWORDS.contains(&name)
    }
}

/// A different word for each name. Those that are allowed stay as they are.
pub fn plain_forms<'a>(names: impl Iterator<Item = &'a str> + Clone, spelling: Spelling) -> Vec<String> {
    let mut taken: FxHashSet<String> = names.clone().filter(|name| spelling.allows(name)).map(String::from).collect();
    let form = |(name, position): (&str, usize)| {
        if spelling.allows(name) {
            return name.to_string();
        }
        let mut word = spell(name, spelling);
        while !taken.insert(word.clone()) {
            word = format!("{word}_{position}");
        }
        word
    };
    names.zip(1..).map(form).collect()
}

/// `>=7.5` as `ge_7.5`, `[30, 45)` as `from_30_to_45`, `très bon` as `tres_bon`.
fn spell(name: &str, spelling: Spelling) -> String {
    let interval = name.strip_prefix('[').and_then(|ends| ends.strip_suffix(')')?.split_once(", "));
    let name = interval.map_or_else(|| name.into(), |(low, high)| format!("from {low} to {high}"));
    let signs = [(">=", " ge "), ("<=", " le "), (">", " gt "), ("<", " lt "), ("+", " plus ")];
    let name = signs.iter().fold(name, |name, (sign, word)| name.replace(sign, word));
    let unaccented: String = name.nfd().filter(|&c| !is_combining_mark(c)).collect();
    let parts = unaccented.split(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c));
    let word = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_");
    let (word, spelling) = match spelling {
        Spelling::Code => (word.replace(['-', '.'], "_"), spelling),
        _ => (word, Spelling::Identifiers),
    };
    if spelling.allows(&word) { word } else { format!("x_{word}") }
}

/// The properties that turn the written name and states back into `variable`.
pub fn properties(variable: &Variable, name: &str, states: &[String]) -> Vec<(&'static str, String)> {
    let mut properties = Vec::new();
    if name != variable.name {
        properties.push(("bnql_name", escape(&variable.name)));
    }
    let changed = states.iter().zip(&variable.states).filter(|(word, label)| word != label);
    let pairs: Vec<String> = changed.map(|(word, label)| format!("{word}:{}", escape(label))).collect();
    if !pairs.is_empty() {
        properties.push(("bnql_states", pairs.join(" ")));
    }
    if let Some(cuts) = variable.cuts() {
        properties.push(("bnql_cuts", cuts.iter().map(|cut| format!("{cut:?}")).collect::<Vec<_>>().join(" ")));
    }
    properties
}

/// Applies the properties that still fit the variable, which another program may have edited.
pub fn restore(mut variable: Variable, properties: &[(&str, &str)]) -> Variable {
    let value = |key: &str| properties.iter().find(|(own, _)| *own == key).map(|&(_, value)| value);
    if let Some(name) = value("bnql_name").and_then(unescape) {
        variable.name = name;
    }
    let pairs = value("bnql_states").unwrap_or_default().split(' ');
    let labels: FxHashMap<&str, &str> = pairs.filter_map(|pair| pair.split_once(':')).collect();
    let label =
        |word: &String| labels.get(word.as_str()).and_then(|label| unescape(label)).unwrap_or_else(|| word.clone());
    let states: Vec<String> = variable.states.iter().map(label).collect();
    if states.iter().collect::<FxHashSet<_>>().len() == states.len() {
        variable.states = states;
    }
    let finite = |cut: &str| cut.parse::<f64>().ok().filter(|cut| cut.is_finite());
    let cuts: Option<Vec<f64>> = value("bnql_cuts").and_then(|cuts| cuts.split_whitespace().map(finite).collect());
    // Labels may follow the bins.
    let fits = |cuts: &Vec<f64>| {
        cuts.len() + 1 == variable.size() || variable.states.starts_with(&bins::variable("", cuts.clone()).states)
    };
    variable.kind =
        cuts.filter(|cuts| fits(cuts) && cuts.is_sorted_by(|a, b| a < b)).map_or(Kind::Labels, Kind::Binned);
    variable
}

/// Percent-encoding, as in a URL.
fn escape(text: &str) -> String {
    text.bytes().fold(String::new(), |mut escaped, byte| {
        if byte.is_ascii_alphanumeric() || b"_-.<>+".contains(&byte) {
            escaped.push(byte.into());
        } else {
            // Writing to a string cannot fail.
            let _ = write!(escaped, "%{byte:02X}");
        }
        escaped
    })
}

fn unescape(text: &str) -> Option<String> {
    let mut parts = text.split('%');
    let mut bytes: Vec<u8> = parts.next()?.into();
    for part in parts {
        let (code, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(code, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}
