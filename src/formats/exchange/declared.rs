//! What a network file declares, which every format's parser gives, and from that to a checked network.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use bnql_base::diagnostic::{Error, ErrorKind, Result, Source, Span};
use bnql_base::limits;
use bnql_base::wording::quote;
use bnql_model::ir::{Cpt, Network, Node, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::names;
use super::table::{Labelled, TableReader};

/// A name, without its quotes.
#[derive(Clone)]
pub struct Name<'a> {
    pub text: Cow<'a, str>,
    pub at: Range<usize>,
}

#[derive(Default)]
pub struct Declared<'a> {
    pub variables: Vec<Declaration<'a>>,
    pub tables: Vec<Potential<'a>>,
}

pub struct Declaration<'a> {
    pub name: Name<'a>,
    pub states: Vec<Name<'a>>,
    /// (key, value).
    pub properties: Vec<(&'a str, &'a str)>,
}

/// One variable's table, in one or more parts.
pub struct Potential<'a> {
    pub child: Name<'a>,
    pub parents: Vec<Name<'a>>,
    pub parts: Vec<TablePart<'a>>,
}

pub struct TablePart<'a> {
    pub arrangement: Arrangement<'a>,
    pub values: Vec<f64>,
    pub at: Range<usize>,
}

/// Which cells a part's values stand for. Rows run through the parents' states with the last parent changing fastest.
pub enum Arrangement<'a> {
    /// The whole table, row after row.
    ByRow,
    /// The whole table, row after row, where a row may have any positive sum. Without values, all cells are equal.
    Weights,
    /// The whole table: the first state's probability in every row, and then the second's.
    ByState,
    /// The row for these states of the parents.
    Row(Vec<Name<'a>>),
    /// Every row that no other part gives.
    Default,
    /// No values, but the one state that each row leads to.
    Outcomes(Vec<Name<'a>>),
    /// A noisy-MAX whose last state is the absent one. The values are a distribution for each state of each parent, in
    /// the order of these state numbers, and then the leak.
    NoisyMax(Vec<usize>),
}

pub fn error_at(source: &Arc<Source>, at: &Range<usize>, message: impl Into<String>) -> Error {
    Error::new(message).at(&Span { source: source.clone(), start: at.start, end: at.end })
}

/// The error for a file that has more of `what` than a limit allows.
pub fn too_many(source: &Arc<Source>, at: &Range<usize>, limit: usize, what: &str) -> Error {
    error_at(source, at, format!("this passes the limit of {limit} {what}")).of_kind(ErrorKind::Limit)
}

/// The error for a node of a `kind` that has no discrete distribution of its own, such as "a decision".
pub fn unsupported(source: &Arc<Source>, name: &Name, kind: &str) -> Error {
    error_at(source, &name.at, format!("{} is {kind} node", quote(&name.text)))
        .help("only networks of discrete chance nodes can be loaded; remove it, or make it one")
}

/// A number that can be a probability or a weight. What rounding leaves below zero, in 1 less the other cells, is zero.
pub fn probability(text: &str) -> Option<f64> {
    text.parse::<f64>().ok().filter(|value| value.is_finite() && *value > -1e-5).map(|value| value.max(0.0).abs())
}

/// The key and value of a property written as `key = "value"`.
pub fn property(text: &str) -> Option<(&str, &str)> {
    let (key, value) = text.split_once('=')?;
    Some((key.trim(), value.trim().trim_matches('"')))
}

pub fn network(source: &Arc<Source>, file: Declared) -> Result<Network> {
    if file.variables.is_empty() {
        let error = Error::new(format!("{} declares no variables", source.name()));
        return Err(error.help("is it in the format that its extension names?"));
    }
    let variables = variables(source, &file.variables)?;
    let index: FxHashMap<&str, usize> = file.variables.iter().map(|own| &*own.name.text).zip(0..).collect();
    // All sizes are checked first, since a `default` row or a noisy node lets a short file describe huge tables.
    let (mut families, mut total) = (vec![None; variables.len()], 0);
    for table in &file.tables {
        let (child, parents) = family(source, &index, table)?;
        let place = Span { source: source.clone(), start: table.child.at.start, end: table.child.at.end };
        let axes = parents.iter().map(|&node| &variables[node].variable);
        total += Network::table_cells(&variables[child].variable, axes).map_err(|error| error.at(&place))?;
        if total > limits::NETWORK_CELLS {
            let message = format!("the network's tables pass the limit of {} cells", limits::NETWORK_CELLS);
            return Err(Error::limit(message).at(&place));
        }
        if families[child].replace((table, parents)).is_some() {
            return Err(Error::new(format!("{} has a second table", quote(&table.child.text))).at(&place));
        }
    }
    let mut nodes = Vec::new();
    for ((family, child), Declaration { name, .. }) in families.into_iter().zip(&variables).zip(&file.variables) {
        let absent = || error_at(source, &name.at, format!("{} has no table of probabilities", quote(&name.text)));
        let (potential, parents) = family.ok_or_else(absent)?;
        let reader =
            TableReader { source, potential, child, parents: parents.iter().map(|&at| &variables[at]).collect() };
        nodes.push(Node { variable: child.variable.clone(), parents, cpt: Cpt::Known(reader.cells()?) });
    }
    Network::new(nodes, None)
}

fn variables<'a>(source: &Arc<Source>, declarations: &'a [Declaration]) -> Result<Vec<Labelled<'a>>> {
    let twice = |name: &Name| error_at(source, &name.at, format!("{} is declared twice", quote(&name.text)));
    let (mut written, mut restored) = (FxHashSet::default(), FxHashSet::default());
    let variable = |Declaration { name, states, properties }: &'a Declaration| {
        if states.is_empty() {
            return Err(error_at(source, &name.at, format!("{} has no states", quote(&name.text))));
        }
        let mut positions = FxHashMap::default();
        if let Some((state, _)) =
            states.iter().zip(0..).find(|&(state, at)| positions.insert(&*state.text, at).is_some())
        {
            return Err(twice(state));
        }
        let labels = states.iter().map(|state| state.text.to_string()).collect();
        let variable = names::restore(Variable::labelled(&*name.text, labels), properties);
        if !written.insert(&name.text) || !restored.insert(variable.name.clone()) {
            return Err(twice(name));
        }
        Ok(Labelled { variable, positions })
    };
    declarations.iter().map(variable).collect()
}

/// The nodes of a table's child and of its parents.
fn family(source: &Arc<Source>, index: &FxHashMap<&str, usize>, table: &Potential) -> Result<(usize, Vec<usize>)> {
    let mut seen = FxHashSet::default();
    let mut node = |name: &Name| match index.get(&*name.text) {
        Some(&node) if seen.insert(node) => Ok(node),
        Some(_) => Err(error_at(source, &name.at, format!("{} is in this table twice", quote(&name.text)))),
        None => Err(error_at(source, &name.at, format!("{} is not a declared variable", quote(&name.text)))
            .suggest(&name.text, index.keys().copied())),
    };
    Ok((node(&table.child)?, table.parents.iter().map(node).collect::<Result<_>>()?))
}
