//! The description in a file, as JSON.
//!
//! These types are the format. They share nothing with those in memory, so that no refactoring can change it; a change
//! here needs a new version. Each version only added fields, which have defaults, so these types read them all.
//! Every real number is in the numbers section, in the order in which it is mentioned here.

use serde::{Deserialize, Serialize};

/// The deepest nesting of averages.
pub const DEPTH: usize = 100;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub by: Method,
    pub seed: u64,
    /// Version 1 has one set of markers for all its networks.
    #[serde(default, skip_serializing)]
    pub markers: Option<Vec<String>>,
    #[serde(default, skip_serializing)]
    pub column_markers: Vec<(String, Vec<String>)>,
    /// The tree of the model, with each mixture before its members.
    pub parts: Vec<Part>,
    /// The columns that the training table offered as features.
    #[serde(default)]
    pub columns: Vec<String>,
    /// The real rows that the gap of its points was measured on. Numbers, after those of the parts: the mean gap, the
    /// largest, that of the means, and the mean with one more cell missing.
    #[serde(default)]
    pub gap_rows: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Ml,
    Posterior,
    Cml,
    Supervised,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Part {
    /// The members' names. Numbers: their weights.
    Mixture {
        members: Vec<String>,
        joint: bool,
    },
    Network(Box<Network>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Network {
    pub nodes: Vec<Node>,
    pub target: Option<usize>,
    pub tables: Vec<Table>,
    pub ordinary: Option<Vec<Table>>,
    pub diagnostics: Option<Diagnostics>,
    #[serde(default)]
    pub ordinary_diagnostics: Option<Diagnostics>,
    #[serde(default)]
    pub markers: Option<Markers>,
    #[serde(default)]
    pub training: Option<Training>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub logistic: Option<logistic::Fit>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub boosted: Option<Boosted>,
    /// The names of a stack's members, whose parts come next. Numbers: each class's base logit, and each member's
    /// weight.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack: Option<Vec<String>>,
}

/// Numbers: each class's base logit, and the usual error of a logit. Then in single precision, two in the bytes of one
/// number, the values by table, cell and output, and each cell's share of the rows.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Boosted {
    /// Nodes, each with the code of each of its states.
    pub axes: Vec<(usize, Vec<u8>)>,
    pub depth: usize,
    pub bags: usize,
    /// An axis, and the lowest and the highest code that set the cut's bit.
    pub cuts: Vec<(usize, u8, u8)>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Markers {
    /// The missing markers of the table; none for the defaults.
    pub table: Option<Vec<String>>,
    pub columns: Vec<(String, Vec<String>)>,
    /// Binned columns, with the words among their numbers that were read as missing.
    #[serde(default)]
    pub words: Vec<(String, Vec<String>)>,
    /// Only files of version 2 have this field, which no longer means anything.
    #[serde(default, skip_serializing, rename = "version_1")]
    pub _unused: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub derived: Vec<Derived>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Derived {
    pub name: String,
    /// `number`, `truth`, `label` or `date`.
    pub gives: String,
    /// Each operation comes after its operands.
    pub formula: Vec<Token>,
    pub day_first: Vec<(String, bool)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Token {
    /// As text, which keeps every digit.
    Number(String),
    Label(String),
    /// A column, and what it is read as.
    Cell(String, String),
    /// An operation, and the number of its operands.
    Apply(String, usize),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Training {
    pub rows: f64,
    /// Sets of nodes. Numbers: the contingency table of each.
    pub margins: Vec<Vec<usize>>,
    /// Binned nodes. Numbers: the least and the greatest value of each.
    pub ranges: Vec<usize>,
    /// The nodes of `linear` terms, each with a count. Numbers: the value that each of so many states stands for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub positions: Vec<(usize, usize)>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Node {
    pub name: String,
    pub states: Vec<String>,
    /// Numbers, if so: the cut points.
    pub binned: bool,
    /// How many of the last states of a binned variable are labels and not bins.
    #[serde(default)]
    pub labels: usize,
    /// Whether its labels lie in the order of its states. Versions 1 and 2 do not say.
    #[serde(default)]
    pub ordered: Option<bool>,
    pub hidden: bool,
    #[serde(default)]
    pub role: Role,
    pub parents: Vec<usize>,
    pub prior: Prior,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Role {
    #[default]
    Declared,
    /// A feature whose arcs were learned.
    Linked,
    /// The group of the state of another node.
    Group { of: usize, group_of: Vec<u16> },
    /// Whether another node is missing.
    Missing { of: usize },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Prior {
    /// One number.
    Dirichlet,
    /// One number.
    Bdeu,
    /// This many numbers: one for each cell.
    Expert(usize),
    /// This many numbers: one for each cell.
    Known(usize),
    Logistic(logistic::Model),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Table {
    /// A probability for each cell.
    Fixed,
    /// A Dirichlet parameter for each cell.
    Dirichlet,
    /// This many draws, one after another, each with a log probability for each cell.
    Draws(usize),
    /// No numbers here: they are the network's `logistic`.
    Logistic,
}

/// Numbers: the smallest effective sample size and the largest R-hat, and with `tail` the smallest tail ESS.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Diagnostics {
    pub draws: usize,
    pub chains: usize,
    pub divergences: usize,
    pub gradients: u64,
    pub converged: bool,
    #[serde(default)]
    pub tail: bool,
    /// Whether NUTS made the draws. Versions 1 and 2 do not say.
    #[serde(default)]
    pub nuts: Option<bool>,
}

pub mod logistic {
    use serde::{Deserialize, Serialize};

    #[derive(Serialize, Deserialize)]
    #[serde(deny_unknown_fields)]
    pub struct Model {
        pub terms: Vec<Term>,
        pub search: Option<Search>,
    }

    #[derive(Serialize, Deserialize)]
    #[serde(deny_unknown_fields)]
    pub struct Term {
        /// Each with its variable's position among the parents.
        pub factors: Vec<(usize, Shape)>,
        /// A number, if so: the scale.
        pub fixed: bool,
    }

    #[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
    #[serde(rename_all = "snake_case")]
    pub enum Shape {
        Free,
        Linear,
        Increasing,
        Decreasing,
    }

    #[derive(Serialize, Deserialize)]
    #[serde(deny_unknown_fields)]
    pub struct Search {
        pub max_order: usize,
        pub forbid: Vec<[usize; 2]>,
    }

    /// Numbers, after those of its tables and branches: each weight's mean, each weight's unit, and then each weight's
    /// deviations in units. Those are 16-bit integers, four in the bytes of one number.
    #[derive(Serialize, Deserialize)]
    #[serde(deny_unknown_fields)]
    pub struct Fit {
        pub tables: Vec<Vec<Axis>>,
        /// Version 2 has its model of the features here, and not among the nodes: the parents that have a column, after
        /// all the parents', for being missing; a tree of the parents; and the order of its branches.
        #[serde(default, skip_serializing)]
        pub holed: Vec<usize>,
        #[serde(default, skip_serializing)]
        pub branches: Option<Vec<Branch>>,
        #[serde(default, skip_serializing, rename = "order")]
        pub _order: Vec<usize>,
        pub deviations: usize,
        /// Whether each deviation is also a draw when subtracted.
        pub mirrored: bool,
    }

    /// Numbers: the basis, level by direction. Without `directions` it is square, and they are its diagonal and then a
    /// row that is added to every row.
    #[derive(Serialize, Deserialize)]
    #[serde(deny_unknown_fields)]
    pub struct Axis {
        pub column: usize,
        pub kind: Kind,
        pub level_of: Vec<u16>,
        pub levels: usize,
        pub directions: Option<usize>,
    }

    #[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
    #[serde(rename_all = "snake_case")]
    pub enum Kind {
        Labels,
        Hole,
        Smooth,
        Monotone,
        Departures,
    }

    /// Numbers: each state's share, and each group's probability for each group of the parent.
    #[derive(Serialize, Deserialize)]
    #[serde(deny_unknown_fields)]
    pub struct Branch {
        pub group_of: Vec<u16>,
        pub parent: Option<usize>,
    }
}
