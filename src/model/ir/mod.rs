//! Plain checked data: variables, a graph, priors and known tables.

mod graph;
mod logistic;
mod network;
mod noisy;
mod variable;

pub use self::graph::{BlanketMember, Graph, GraphArc, topological_order};
pub use self::logistic::{Factor, Interactions, Logistic, Shape, Term};
pub use self::network::{Cpt, LogitTable, Network, Node, Role, TableKind, TargetTable};
pub use self::noisy::{Absent, noisy_max};
pub use self::variable::{Kind, MISSING_STATE, Variable};
