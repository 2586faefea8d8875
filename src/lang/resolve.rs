//! Checks every name and call without running anything, and orders the definitions by what they need.

use rustc_hash::FxHashMap;

use super::files::MAIN;
use super::literal::{known_settings, not_one_of};
use super::options::is_evaluated;
use super::scope::{Callee, Meaning, Scope, bind};
use crate::diagnostic::Error;
use crate::ir::topological_order;
use crate::limits;
use crate::syntax::ast::{
    Bin, BinRule, Body, Call, Clause, Definition, DefinitionKind, Expr, ExprKind, Generator, Query, Statement, Step,
    Word,
};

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
    /// Each global's place in an order in which it follows what it needs.
    rank: Vec<usize>,
}

impl Dependencies {
    pub fn resolve(scope: Scope, errors: &mut Vec<Error>) -> Self {
        let files = scope.files;
        let mut walker = Walker { scope, errors, file: MAIN, needs: Needs::default(), locals: Locals::default() };
        let mut globals = Vec::new();
        for global in &files.globals {
            walker.file = global.file;
            globals.push(walker.part(|walker| walker.definition(&global.definition)));
        }
        walker.file = MAIN;
        let bins = walker.part(|walker| {
            for statement in files.statements() {
                if let Statement::Bin(bin) = statement {
                    walker.bin(bin);
                }
            }
        });
        let queries = files.queries().map(|query| walker.part(|walker| walker.query(query))).collect();
        let rank = rank(scope, &mut globals, errors);
        Self { globals, queries, bins, rank }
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
        found.sort_unstable_by_key(|&id| self.rank[id]);
        found
    }
}

/// Reports each recursion and cuts it, until the definitions can be ordered.
fn rank(scope: Scope, globals: &mut [Needs], errors: &mut Vec<Error>) -> Vec<usize> {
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
        errors.push(recursion(scope, &cycle));
        cycle.into_iter().for_each(|id| globals[id] = Needs { globals: Vec::new(), broken: true });
    }
    globals.iter_mut().for_each(|needs| needs.broken = true);
    rank
}

fn recursion(scope: Scope, cycle: &[usize]) -> Error {
    let first = &scope.files.globals[cycle[0]].definition;
    let name = &*first.name.text;
    let mut names: Vec<&str> = cycle.iter().take(8).map(|&id| &*scope.files.globals[id].definition.name.text).collect();
    names.extend((cycle.len() > names.len()).then_some("…"));
    let help = match first.kind {
        DefinitionKind::Family if scope.files.library.contains_key(name) => {
            format!("this family hides the library's `{name}`, so give it another name")
        }
        DefinitionKind::Family => "a family cannot call itself; repeat with `for` instead".into(),
        _ => "a definition cannot depend on itself".into(),
    };
    Error::new(format!("`{name}` is recursive: {} -> {name}", names.join(" -> "))).at(&first.name.span).help(help)
}

/// The locals in scope, innermost last.
#[derive(Default)]
struct Locals<'a> {
    stack: Vec<&'a str>,
    counts: FxHashMap<&'a str, usize>,
}

impl<'a> Locals<'a> {
    fn extend(&mut self, names: impl IntoIterator<Item = &'a Word>) {
        for name in names {
            self.stack.push(&name.text);
            *self.counts.entry(&name.text).or_default() += 1;
        }
    }

    fn truncate(&mut self, length: usize) {
        for name in self.stack.drain(length..) {
            self.counts.entry(name).and_modify(|count| *count -= 1);
        }
    }

    fn contains(&self, name: &str) -> bool {
        self.counts.get(name).is_some_and(|&count| count > 0)
    }
}

struct Walker<'a, 'e> {
    scope: Scope<'a>,
    errors: &'e mut Vec<Error>,
    file: usize,
    needs: Needs,
    locals: Locals<'a>,
}

impl<'a> Walker<'a, '_> {
    fn part(&mut self, walk: impl FnOnce(&mut Self)) -> Needs {
        let before = self.errors.len();
        self.scoped(walk);
        self.needs.broken |= self.errors.len() > before;
        std::mem::take(&mut self.needs)
    }

    fn scoped(&mut self, walk: impl FnOnce(&mut Self)) {
        let length = self.locals.stack.len();
        walk(self);
        self.locals.truncate(length);
    }

    /// Suggestions are costly among many names, so none is sought for an error that would not be shown.
    fn is_full(&mut self) -> bool {
        let full = self.errors.len() > limits::ERRORS;
        self.needs.broken |= full;
        full
    }

    fn definition(&mut self, definition: &'a Definition) {
        for parameter in &definition.parameters {
            self.all(&parameter.default);
            let name = &parameter.name;
            if self.locals.contains(&name.text) {
                let error = Error::new(format!("there are two parameters called `{}`", name.text));
                self.errors.push(error.at(&name.span).help("rename one of them"));
            }
            self.locals.extend([name]);
        }
        match &definition.body {
            Body::Expr(expr) => self.expr(expr),
            Body::Block(steps) => self.block(steps),
        }
    }

    fn query(&mut self, query: &'a Query) {
        self.all(&query.models);
        for (clause, _) in &query.clauses {
            match clause {
                Clause::With(settings) => {
                    self.all(settings.iter().filter(|setting| is_evaluated(setting)).map(|setting| &setting.value));
                }
                // These may name the variables of a loaded model, so an unknown one is not an error yet.
                Clause::Of(names) => names.iter().for_each(|name| self.maybe_global(name)),
                Clause::Given(findings) => findings.iter().for_each(|(name, _)| self.maybe_global(name)),
                _ => {}
            }
        }
    }

    fn maybe_global(&mut self, name: &Word) {
        if let Ok(Some(Meaning::Global(id))) = self.scope.lookup(MAIN, name) {
            self.needs.globals.push(id);
        }
    }

    fn bin(&mut self, bin: &'a Bin) {
        self.all(&bin.columns);
        match &bin.rule {
            BinRule::At(cuts) => self.all(cuts),
            BinRule::Into(count) => self.expr(count),
            BinRule::Mdl => {}
        }
    }

    fn block(&mut self, steps: &'a [Step]) {
        self.scoped(|walker| steps.iter().for_each(|step| walker.step(step)));
    }

    fn step(&mut self, step: &'a Step) {
        match step {
            Step::Arcs(sides, _) => self.all(sides.iter().flatten()),
            Step::Include(expr) => self.expr(expr),
            Step::Prior { variables, distribution } => {
                self.all(variables);
                self.prior(distribution);
            }
            Step::Table(table) => {
                self.all([&table.variable].into_iter().chain(&table.parents));
                let settings = known_settings("table", &table.options, &["strength"], self.errors);
                self.all(settings.into_iter().map(|setting| &setting.value));
                self.all(table.rows.iter().flat_map(|row| &row.cells).map(|(_, value)| value));
            }
            Step::Bin(bin) => self.bin(bin),
            Step::Let(name, value) => {
                self.expr(value);
                self.locals.extend([name]);
            }
            Step::For(pattern, list, body) => self.scoped(|walker| {
                walker.expr(list);
                walker.locals.extend(pattern);
                walker.block(body);
            }),
            Step::If(condition, then, otherwise) => {
                self.expr(condition);
                self.block(then);
                self.block(otherwise);
            }
        }
    }

    fn prior(&mut self, call: &'a Call) {
        let error = match &*call.name.text {
            "dirichlet" => bind(call, &["alpha"], |_| true).err(),
            "bdeu" => bind(call, &["strength"], |_| true).err(),
            other => {
                Some(not_one_of(format!("`prior` has no distribution `{other}`"), &call.name, &["dirichlet", "bdeu"]))
            }
        };
        self.errors.extend(error);
        self.all(call.arguments.iter().map(|(_, value)| value));
    }

    fn all(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn expr(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Number(_) | ExprKind::Text(_) | ExprKind::Boolean(_) => {}
            ExprKind::Name(name) => self.name(name),
            ExprKind::List(items) => self.all(items),
            ExprKind::Pair(two) | ExprKind::Index(two) | ExprKind::Binary(_, two) => self.all(&**two),
            ExprKind::Conditional(three) => self.all(&**three),
            ExprKind::Negate(operand) | ExprKind::Not(operand) => self.expr(operand),
            ExprKind::Call(call) => self.call(call),
            ExprKind::Lambda(pattern, body) => self.scoped(|walker| {
                walker.locals.extend(pattern);
                walker.expr(body);
            }),
            ExprKind::Comprehension(item, generators) => self.scoped(|walker| {
                for generator in generators {
                    let (Generator::Each(_, expr) | Generator::Filter(expr)) = generator;
                    walker.expr(expr);
                    if let Generator::Each(pattern, _) = generator {
                        walker.locals.extend(pattern);
                    }
                }
                walker.expr(item);
            }),
        }
    }

    fn name(&mut self, name: &Word) {
        if !name.quoted && self.locals.contains(&name.text) || self.is_full() {
            return;
        }
        match self.scope.lookup(self.file, name) {
            Ok(Some(Meaning::Global(id))) => self.needs.globals.push(id),
            Ok(Some(_)) => {}
            Ok(None) if self.scope.domain.is_unread => self.needs.broken = true,
            Ok(None) => self.errors.push(self.scope.unknown(self.file, name, self.locals.stack.iter().copied())),
            Err(error) => self.errors.push(error),
        }
    }

    fn call(&mut self, call: &'a Call) {
        if self.is_full() {
            return;
        }
        match self.scope.callee(self.file, &call.name) {
            Ok(callee) => {
                self.errors.extend(self.scope.bind(callee, call).err());
                if let Callee::Family(id) = callee {
                    self.needs.globals.push(id);
                }
            }
            Err(error) if self.locals.contains(&call.name.text) => {
                self.errors.push(error.help("only built-ins such as `sort` call a lambda"));
            }
            Err(error) => self.errors.push(error),
        }
        self.all(call.arguments.iter().map(|(_, value)| value));
    }
}
