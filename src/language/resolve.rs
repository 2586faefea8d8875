//! Checks every name and call without running anything, and finds what each definition needs.

use bnql_base::diagnostic::Span;
use bnql_base::diagnostic::{Error, Log};
use bnql_base::limits;

use super::dependencies::{Dependencies, Needs};
use super::files::MAIN;
use super::literal::known_settings;
use super::options::is_evaluated;
use super::scope::{Callee, Locals, Meaning, Scope};
use super::signature::bind;
use super::syntax::ast::{
    Bin, BinRule, Body, Call, Clause, Definition, Expr, ExprKind, Generator, Query, Statement, Step, Word, WrittenTable,
};
use super::wording::not_one_of;

pub(super) fn resolve(scope: Scope, log: &Log, errors: &mut Vec<Error>) -> Dependencies {
    let files = scope.files;
    let mut walker = Walker {
        scope,
        log,
        errors,
        file: MAIN,
        needs: Needs::default(),
        locals: Locals::default(),
        blocks: Vec::new(),
        strangers: Vec::new(),
        uses: Vec::new(),
    };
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
    let locals = walker.uses;
    Dependencies::new(files, globals, queries, bins, locals, errors)
}

struct Walker<'a, 'e> {
    scope: Scope<'a>,
    log: &'e Log,
    errors: &'e mut Vec<Error>,
    file: usize,
    needs: Needs,
    locals: Locals<'a>,
    /// For each block in progress, how many locals there were when it opened.
    blocks: Vec<usize>,
    /// The used files in which an unknown name has been reported. More of them would have the same cause.
    strangers: Vec<usize>,
    uses: Vec<(usize, Span)>,
}

impl<'a> Walker<'a, '_> {
    fn part(&mut self, walk: impl FnOnce(&mut Self)) -> Needs {
        let before = self.errors.len();
        self.scoped(walk);
        self.needs.broken |= self.errors.len() > before;
        std::mem::take(&mut self.needs)
    }

    fn scoped(&mut self, walk: impl FnOnce(&mut Self)) {
        let length = self.locals.len();
        walk(self);
        for Word { text: name, span, .. } in self.locals.truncate(length) {
            let (line, _) = span.line_and_column();
            let message = format!(
                "{}:{line}: this `let {name}` is never read: it makes a new `{name}` that ends with its block, and the \
                 outer `{name}` does not change; build a list with `[… for x in xs]`, accumulate with `fold`, or choose with `a if test else b`",
                span.source.name()
            );
            self.log.warn("unread-let", message);
        }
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
                    self.all(
                        settings
                            .iter()
                            .filter(|setting| is_evaluated(query.verb, setting))
                            .map(|setting| &setting.value),
                    );
                }
                // These may name the variables of a loaded model, so an unknown one is not an error yet.
                Clause::Of(names) => names.iter().for_each(|name| self.maybe_global(name)),
                Clause::Given(findings) => findings.iter().for_each(|(name, ..)| self.maybe_global(name)),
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
        self.blocks.push(self.locals.len());
        self.scoped(|walker| steps.iter().for_each(|step| walker.step(step)));
        self.blocks.pop();
    }

    /// Whether a `let` of this name here would look like an assignment to one outside its loop or branch.
    fn would_shadow(&self, name: &Word) -> bool {
        let [_, .., opened] = self.blocks[..] else { return false };
        self.locals.outermost(&name.text).is_some_and(|place| place < opened)
            || matches!(self.scope.lookup(self.file, name), Ok(Some(Meaning::Global(_))))
    }

    fn table(&mut self, keyword: &str, table: &'a WrittenTable, options: &[&str]) {
        self.all([&table.variable].into_iter().chain(&table.parents));
        let settings = known_settings(keyword, &table.options, options, self.errors);
        self.all(settings.into_iter().filter(|setting| setting.name.text != "absent").map(|setting| &setting.value));
        for row in &table.rows {
            self.all(row.cause.iter().chain(row.cells.iter().map(|(_, value)| value)));
        }
    }

    fn step(&mut self, step: &'a Step) {
        match step {
            Step::Arcs(sides, _) => self.all(sides.iter().flatten()),
            Step::Include(expr) => self.expr(expr),
            Step::Prior { variables, distribution } => {
                self.all(variables);
                self.prior(distribution);
            }
            Step::Table(table) => self.table("table", table, &["strength"]),
            Step::Noisy(table) => self.table("noisy", table, &["absent", "strength"]),
            Step::Logistic(table) => self.table("logistic", table, &["scale"]),
            Step::Bin(bin) => self.bin(bin),
            Step::Show(values) => self.all(values),
            Step::Let(name, value) => {
                self.expr(value);
                self.locals.push(name, self.would_shadow(name));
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

    /// Whether the name is a local's.
    fn read_local(&mut self, name: &Word) -> bool {
        let local = self.locals.read(&name.text);
        self.uses.extend(local.filter(|_| self.file == MAIN).map(|local| (name.span.start, local.span.clone())));
        local.is_some()
    }

    fn name(&mut self, name: &Word) {
        if !name.quoted && self.read_local(name) || self.is_full() {
            return;
        }
        match self.scope.lookup(self.file, name) {
            Ok(Some(Meaning::Global(id))) => self.needs.globals.push(id),
            Ok(Some(_)) => {}
            Ok(None) if self.scope.domain.is_unread || self.strangers.contains(&self.file) => self.needs.broken = true,
            Ok(None) => {
                self.strangers.extend((self.file != MAIN).then_some(self.file));
                self.errors.push(self.scope.unknown(self.file, name, self.locals.names()));
            }
            Err(error) => self.errors.push(error),
        }
    }

    fn call(&mut self, call: &'a Call) {
        if self.is_full() {
            return;
        }
        // Only evaluation tells whether a local is a lambda, or a value that merely shares a function's name.
        let is_local = self.read_local(&call.name);
        match self.scope.callee(self.file, &call.name) {
            Ok(callee) => {
                self.errors.extend(self.scope.bind(callee, call).err().filter(|_| !is_local));
                if let Callee::Family(id) | Callee::Lambda(id) = callee {
                    self.needs.globals.push(id);
                }
            }
            Err(error) => self.errors.extend((!is_local).then_some(error)),
        }
        self.all(call.arguments.iter().map(|(_, value)| value));
    }
}
