//! Orders the definitions by what they need.

use bnql_base::diagnostic::Error;
use bnql_base::diagnostic::Span;
use bnql_base::limits;
use bnql_base::math::sort::Order;
use bnql_model::ir::topological_order;

use super::files::Files;
use super::syntax::ast::DefinitionKind;

/// What one part of a file refers to.
#[derive(Default)]
pub(super) struct Needs {
    pub globals: Vec<usize>,
    /// Whether an error has been reported in it, so that it must not be evaluated.
    pub broken: bool,
}

pub(super) struct Dependencies {
    pub globals: Vec<Needs>,
    pub queries: Vec<Needs>,
    /// All the file-level `bin` statements together.
    pub bins: Needs,
    /// Where the running file reads a local, and that local's name where it is bound.
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only an editor asks"))]
    pub locals: Vec<(usize, Span)>,
    /// Each global's place in an order in which it follows what it needs.
    rank: Vec<usize>,
}

impl Dependencies {
    /// Reports any recursion among the globals.
    pub fn new(
        files: &Files,
        mut globals: Vec<Needs>,
        queries: Vec<Needs>,
        bins: Needs,
        locals: Vec<(usize, Span)>,
        errors: &mut Vec<Error>,
    ) -> Self {
        let rank = rank(files, &mut globals, errors);
        Self { globals, queries, bins, locals, rank }
    }

    /// `roots` and all that they need, each after what it needs.
    pub fn closure(&self, roots: &[usize]) -> Vec<usize> {
        let mut seen = vec![false; self.globals.len()];
        let (mut pending, mut found) = (roots.to_vec(), Vec::new());
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut seen[id], true) {
                found.push(id);
                pending.extend(&self.globals[id].globals);
            }
        }
        found.order_by_key(|&id| self.rank[id]);
        found
    }
}

/// Reports each recursion and cuts it, until the definitions can be ordered.
fn rank(files: &Files, globals: &mut [Needs], errors: &mut Vec<Error>) -> Vec<usize> {
    let mut rank = vec![0; globals.len()];
    while errors.len() <= limits::ERRORS {
        let mut cycle = match topological_order(globals.len(), |id| &globals[id].globals) {
            Ok(order) => {
                order.into_iter().enumerate().for_each(|(place, id)| rank[id] = place);
                return rank;
            }
            Err(cycle) => cycle,
        };
        cycle[1..].reverse();
        errors.push(recursion(files, &cycle));
        cycle.into_iter().for_each(|id| globals[id] = Needs { globals: Vec::new(), broken: true });
    }
    globals.iter_mut().for_each(|needs| needs.broken = true);
    rank
}

fn recursion(files: &Files, cycle: &[usize]) -> Error {
    let first = &files.globals[cycle[0]].definition;
    let name = &*first.name.text;
    let mut names: Vec<&str> = cycle.iter().take(8).map(|&id| &*files.globals[id].definition.name.text).collect();
    names.extend((cycle.len() > names.len()).then_some("…"));
    let help = match first.kind {
        DefinitionKind::Family if files.library.contains_key(name) => {
            format!("this family hides the library's `{name}`, so give it another name")
        }
        DefinitionKind::Family => "a family cannot call itself; repeat with `for` instead".into(),
        _ => "a definition cannot depend on itself".into(),
    };
    Error::new(format!("`{name}` is recursive: {} -> {name}", names.join(" -> "))).at(&first.name.span).help(help)
}
