//! What a name means: a local, a definition, a variable or a built-in.

use bnql_base::diagnostic::{Error, Result, closest};
use bnql_engine::learn::ScoreKind;
use rustc_hash::FxHashMap;

use super::domain::{Domain, VariableId, did_you_mean};
use super::files::{Files, MAIN};
use super::library;
use super::signature::positional;
use super::signature::{Signature, bind};
use super::syntax::ast::{Body, Definition, ExprKind};
use super::syntax::ast::{Call, DefinitionKind, Expr, Word};
use super::wording::listed;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Global(usize),
    Target,
    Features,
    Variable(VariableId),
    /// A variable that a used file declares: the file, and the index among its variables.
    Declared(usize, usize),
    Constant(&'static str),
}

#[derive(Clone, Copy)]
pub(super) enum Callee {
    Family(usize),
    /// A top-level `let`.
    Lambda(usize),
    Builtin(&'static Signature),
}

#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub files: &'a Files,
    pub domain: &'a Domain,
}

pub(super) fn constants() -> impl Iterator<Item = &'static str> {
    ScoreKind::ALL.into_iter().map(ScoreKind::name).chain(["equal"])
}

impl<'a> Scope<'a> {
    /// `None` for an unknown name, and an error for an ambiguous one.
    pub fn lookup(self, file: usize, name: &Word) -> Result<Option<Meaning>> {
        let variable = self.domain.find(&name.text).filter(|_| name.quoted || file == MAIN);
        if name.quoted {
            let nearby = self.declared(file, name).or(variable.map(Meaning::Variable));
            return nearby.map_or_else(|| self.offered(file, name), |meaning| Ok(Some(meaning)));
        }
        let globals = self.files.files[file].values.get(&name.text).into_iter().flatten();
        let special = match &*name.text {
            "target" if variable.is_none() || variable != self.domain.target && self.domain.schema.target.is_some() => {
                Some(Meaning::Target)
            }
            "features" => Some(Meaning::Features),
            _ => None,
        };
        let mut meanings = globals.map(|&id| Meaning::Global(id)).chain(special).chain(variable.map(Meaning::Variable));
        match (meanings.next(), meanings.next()) {
            (Some(first), Some(second)) => Err(self.ambiguous(name, first, second)),
            (first, _) => {
                let constant = || constants().find(|word| *word == name.text).map(Meaning::Constant);
                let nearby = first.or_else(|| self.declared(file, name)).or_else(constant);
                nearby.map_or_else(|| self.offered(file, name), |meaning| Ok(Some(meaning)))
            }
        }
    }

    fn declared(self, file: usize, name: &Word) -> Option<Meaning> {
        self.files.files[file].variable_index.get(&name.text).map(|&index| Meaning::Declared(file, index))
    }

    /// A model or a variable of the files that `file` uses. These come last, so they hide nothing.
    fn offered(self, file: usize, name: &Word) -> Result<Option<Meaning>> {
        let user = &self.files.files[file];
        let models = user.used_models.get(&name.text).into_iter().flatten().filter(|_| !name.quoted);
        let variable = user.used.iter().find_map(|&used| self.declared(used, name));
        let mut meanings = models.map(|&id| Meaning::Global(id)).chain(variable);
        match (meanings.next(), meanings.next()) {
            (Some(first), Some(second)) => Err(self.ambiguous(name, first, second)),
            (first, _) => Ok(first),
        }
    }

    fn ambiguous(self, name: &Word, first: Meaning, second: Meaning) -> Error {
        let describe = |meaning| match meaning {
            Meaning::Global(id) => {
                let global = &self.files.globals[id];
                let kind = if global.definition.kind == DefinitionKind::Model { "a model" } else { "a `let`" };
                let elsewhere = format!("{kind} of {}", global.definition.name.span.source.name());
                if global.file == MAIN { kind.into() } else { elsewhere }
            }
            Meaning::Target => "the file's target".into(),
            Meaning::Features => "the list of features".into(),
            Meaning::Variable(_) | Meaning::Declared(..) | Meaning::Constant(_) => "a variable".into(),
        };
        let help = match (first, second) {
            (Meaning::Global(_), Meaning::Variable(_) | Meaning::Declared(..)) => {
                "rename the definition; a name in backticks is always the variable"
            }
            (Meaning::Global(_), _) => "rename one of them",
            (Meaning::Target, _) => "write the column in backticks, or the target by its own name",
            _ => "write the column in backticks; a family's default parameters still give the list",
        };
        Error::new(format!("`{}` could be {} or {}", name.text, describe(first), describe(second)))
            .at(&name.span)
            .help(help)
    }

    pub fn unknown<'b>(self, file: usize, name: &Word, locals: impl Iterator<Item = &'b str>) -> Error {
        let text = &*name.text;
        if let Some(error) = self.domain.left_out(text) {
            return error.at(&name.span);
        }
        let mut candidates: Vec<&str> = self.domain.names().filter(|_| name.quoted || file == MAIN).collect();
        let holder = &self.files.files[file];
        for &seen in holder.used.iter().chain([&file]) {
            candidates.extend(self.files.files[seen].variables.iter().map(|variable| &*variable.name));
        }
        if !name.quoted {
            candidates.extend(holder.values.keys().chain(holder.used_models.keys()).map(String::as_str));
            locals.for_each(|local| candidates.push(local));
            constants().chain(["target", "features"]).for_each(|word| candidates.push(word));
        }
        let help = if self.domain.find(text).is_some() {
            "a used file does not see the table's columns; pass the variable to the family as an argument, or declare \
             its states in the used file"
                .into()
        } else if !name.quoted && self.callee(file, name).is_ok() {
            format!("call it: `{text}(…)`")
        } else if let Some(near) = closest(text, candidates) {
            did_you_mean(near)
        } else if file != MAIN {
            "`use` does not read a file's table, so that file must declare its variables: `variable name: yes, no`; \
             to share a model that has learned from a table, `save` it and `load` it"
                .into()
        } else if self.domain.rows.is_some() {
            format!("the variables are {}; one without a column is declared with `hidden`", listed(self.domain.names()))
        } else {
            "there is no `data` statement, so a variable must be declared: `variable name: yes, no`".into()
        };
        let noun = if name.quoted { "column" } else { "name" };
        Error::new(format!("unknown {noun} `{text}`")).at(&name.span).help(help)
    }

    pub fn callee(self, file: usize, name: &Word) -> Result<Callee> {
        let (text, own) = (&*name.text, &self.files.files[file].families);
        match own.get(text).map(Vec::as_slice) {
            Some(&[only]) => return Ok(Callee::Family(only)),
            Some(several) => {
                let files = several.iter().map(|&id| self.files.globals[id].definition.name.span.source.name());
                let error = Error::new(format!("the family `{text}` is defined in each of {}", listed(files)));
                return Err(error.at(&name.span).help("rename one of them"));
            }
            None => {}
        }
        let library = self.files.library.get(text).map(|&id| Callee::Family(id));
        let builtins = || self.files.builtins.iter().copied();
        let known = library.or_else(|| builtins().find(|builtin| builtin.name == text).map(Callee::Builtin));
        // A `let` hides one of those only if it is written as a lambda, and not within that lambda.
        let is_called = |&&id: &&usize| match &self.files.globals[id].definition {
            Definition { kind: DefinitionKind::Let, body: Body::Expr(value), .. } => match value.kind {
                ExprKind::Lambda(..) => {
                    known.is_none() || !(value.span.start..value.span.end).contains(&name.span.start)
                }
                ExprKind::Call(_) | ExprKind::Name(_) | ExprKind::Index(_) | ExprKind::Conditional(_) => {
                    known.is_none()
                }
                _ => false,
            },
            _ => false,
        };
        let lambda = self.files.files[file].values.get(text).into_iter().flatten().find(is_called);
        lambda.map(|&id| Callee::Lambda(id)).or(known).ok_or_else(|| {
            let mut known: Vec<&str> =
                own.keys().chain(self.files.files[file].values.keys()).map(String::as_str).collect();
            library::names().chain(builtins().map(|builtin| builtin.name)).for_each(|name| known.push(name));
            let error = Error::new(format!("unknown family or function `{text}`")).at(&name.span);
            if self.files.files[file].values.contains_key(text) {
                error.help(format!("`{text}` is a value, so write it without `(…)`"))
            } else if matches!(text, "dirichlet" | "bdeu") {
                error.help(format!("write `prior {text}(…)` in a model's body"))
            } else {
                error.help("`bnql families` lists the library").suggest(text, known)
            }
        })
    }

    /// The argument for each parameter, in the parameters' order.
    pub fn bind(self, callee: Callee, call: &Call) -> Result<Vec<Option<&Expr>>> {
        match callee {
            Callee::Lambda(_) => positional(call),
            Callee::Builtin(builtin) if builtin.parameters.is_empty() => positional(call),
            Callee::Builtin(builtin) => bind(call, builtin.parameters, |index| index < builtin.required),
            Callee::Family(id) => {
                let parameters = &self.files.globals[id].definition.parameters;
                let names: Vec<&str> = parameters.iter().map(|parameter| &*parameter.name.text).collect();
                bind(call, &names, |index| parameters[index].default.is_none())
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Locals<'a> {
    /// Innermost last, each with whether it is a shadow that nothing has read yet.
    stack: Vec<(&'a Word, bool)>,
    /// Where each name stands in the stack.
    places: FxHashMap<&'a str, Vec<usize>>,
}

impl<'a> Locals<'a> {
    pub fn len(&self) -> usize {
        self.stack.len()
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.stack.iter().map(|(name, _)| &*name.text)
    }

    pub fn extend(&mut self, names: impl IntoIterator<Item = &'a Word>) {
        names.into_iter().for_each(|name| self.push(name, false));
    }

    /// A shadow is a `let` in an inner block that has the name of something outside it.
    pub fn push(&mut self, name: &'a Word, is_shadow: bool) {
        self.places.entry(&name.text).or_default().push(self.stack.len());
        self.stack.push((name, is_shadow));
    }

    /// Ends the scope of all but the first `length`, and returns the shadows among them that were never read.
    pub fn truncate(&mut self, length: usize) -> Vec<&'a Word> {
        for (name, _) in &self.stack[length..] {
            self.places.get_mut(&*name.text).and_then(Vec::pop);
        }
        self.stack.drain(length..).filter(|&(_, is_unread)| is_unread).map(|(name, _)| name).collect()
    }

    /// Where the outermost local of this name stands.
    pub fn outermost(&self, name: &str) -> Option<usize> {
        self.places.get(name)?.first().copied()
    }

    pub fn contains(&self, name: &str) -> bool {
        self.outermost(name).is_some()
    }

    /// The local of this name, if there is one, which then counts as read.
    pub fn read(&mut self, name: &str) -> Option<&'a Word> {
        let (word, is_unread) = &mut self.stack[*self.places.get(name)?.last()?];
        *is_unread = false;
        Some(word)
    }
}
