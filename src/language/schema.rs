//! Gathers what the running file says about its table, before the table is read.

use std::collections::BTreeSet;

use bnql_base::diagnostic::{Error, Result};
use bnql_files::read::Schema;
use bnql_model::data::formula::Formula;
use rustc_hash::FxHashSet;

use super::derive::derivation;
use super::files::{Files, MAIN};
use super::literal::{self, distinct_states, is_word, known_settings};
use super::syntax::ast::{Expr, ExprKind, Query, Setting, Statement, Word};

pub(super) const DATA_OPTIONS: [&str; 7] = ["missing", "count", "weight", "header", "delimiter", "encoding", "sheet"];

/// A schema, and the places of the names in it.
#[derive(Default)]
pub(super) struct Declarations<'a> {
    pub schema: Schema,
    pub path: Option<&'a Word>,
    pub target: Option<&'a Word>,
    pub ignored: Vec<&'a Word>,
    pub variables: Vec<&'a Word>,
    pub hidden: Vec<(&'a Word, Vec<String>)>,
    /// The columns named in `count`, and in options such as `group`.
    pub helpers: Vec<Word>,
    /// The columns that order forward folds, and that are left out for that reason alone.
    pub times: Vec<String>,
    /// The columns that the target is derived from, which are left out since they would give it away.
    pub sources: Vec<String>,
    /// The names of `variable` and `hidden` statements so far.
    taken: FxHashSet<&'a str>,
}

impl<'a> Declarations<'a> {
    /// `kept` are the settings of queries that name a column.
    pub fn gather(files: &'a Files, kept: &[(&Query, &Setting)], errors: &mut Vec<Error>) -> Self {
        let mut this = Self::default();
        for statement in files.statements() {
            let result = this.add(files, statement, errors);
            errors.extend(result.err());
        }
        // A filter may use any derived column, wherever it stands.
        for statement in files.statements() {
            if let Statement::Filter(expr) = statement {
                let filter = derivation(files, &this.schema.derived, None, expr);
                errors.extend(filter.map(|filter| this.schema.filters.push(filter)).err());
            }
        }
        let is_role = |name: &String| this.schema.count.iter().chain(&this.schema.weight).any(|own| own == name);
        errors.extend(
            this.schema
                .derived
                .iter()
                .filter(|it| is_role(&it.derived.name))
                .map(|it| Error::new("counts and weights must be columns of the table itself").at(&it.span)),
        );
        errors.extend(kept.iter().filter_map(|(query, setting)| this.keep(query, setting).err()));
        let Schema { target, count, weight, .. } = this.schema.clone();
        let roles = [(target.as_ref(), "target"), (count.as_ref(), "count"), (weight.as_ref(), "weight")];
        if let Some(word) = this.helpers.iter().rfind(|word| weight.as_ref() == Some(&word.text)) {
            let other = roles[..2].iter().find(|role| role.0 == weight.as_ref());
            errors.extend(other.map(|(_, role)| {
                Error::new(format!("`{}` is the {role}, so it cannot be the weight", word.text)).at(&word.span)
            }));
        }
        for word in &this.ignored {
            if let Some((_, role)) = roles.iter().find(|role| role.0 == Some(&word.text)) {
                let error = Error::new(format!("`{}` is the {role}, so it cannot be ignored", word.text));
                errors.push(error.at(&word.span).help("take it out of `ignore`"));
            } else {
                this.schema.ignore.push(word.text.clone());
            }
        }
        let Schema { target, count, ignore, binned, .. } = &mut this.schema;
        this.times
            .retain(|time| !target.iter().chain(&*count).chain(&*ignore).chain(&*binned).any(|name| name == time));
        ignore.extend(this.times.iter().cloned());
        this.sources = this.sources_of_target();
        this.schema.ignore.extend(this.sources.iter().cloned());
        this
    }

    /// Those of the table's own columns and of the derived ones that would otherwise be features.
    fn sources_of_target(&self) -> Vec<String> {
        let Schema { target, count, weight, ignore, derived, .. } = &self.schema;
        let all = || derived.iter().map(|it| &it.derived);
        let Some(own) = all().find(|it| Some(&it.name) == target.as_ref()) else { return Vec::new() };
        let parts = own.formula.parts();
        // A plain copy of a column is the way to keep it.
        let steps = all().filter(|it| !matches!(it.formula, Formula::Cell(..)) && parts.contains(&&it.formula));
        let names: BTreeSet<&str> =
            own.formula.cells().into_iter().map(|cell| cell.0).chain(steps.map(|it| &*it.name)).collect();
        let has_role = |name: &str| target.iter().chain(count).chain(weight).chain(ignore).any(|it| it == name);
        names.into_iter().filter(|name| !has_role(name)).map(String::from).collect()
    }

    fn add(&mut self, files: &Files, statement: &'a Statement, errors: &mut Vec<Error>) -> Result<()> {
        match statement {
            Statement::Data { path, options } => {
                once(&mut self.path, path, "data")?;

                for setting in known_settings("data", options, &DATA_OPTIONS, errors) {
                    errors.extend(self.data_option(setting).err());
                }
            }
            Statement::Target(name) => {
                once(&mut self.target, name, "target")?;
                self.schema.target = Some(name.text.clone());
            }
            Statement::Ignore(names) => self.ignored.extend(names),
            Statement::Variable { names, states, options, ordered } => {
                self.schema.ordered.extend(names.iter().filter(|_| *ordered).map(|name| name.text.clone()));
                let markers = known_settings("variable", options, &["missing"], errors).pop();
                let markers = markers.map(|setting| literal::labels(&setting.value)).transpose()?;
                let states = states.as_ref().map(|states| distinct_states(states, errors));
                for name in names {
                    // A statement that only sets markers says nothing about states, so numbers are still binned.
                    if states.is_some() || markers.is_none() || *ordered {
                        self.claim(name)?;
                        self.schema.declared.push((name.text.clone(), states.clone()));
                    }
                    self.variables.push(name);
                    self.schema.markers.columns.extend(markers.clone().map(|markers| (name.text.clone(), markers)));
                }
            }
            Statement::Hidden { names, states } => {
                let states = distinct_states(states, errors);
                for name in names {
                    self.claim(name)?;
                    self.hidden.push((name, states.clone()));
                }
            }
            Statement::Bin(bin) => {
                let names = bin.columns.iter().filter_map(|column| direct_column(files, column));
                let names = names.filter_map(|name| match &*name.text {
                    "target" if !name.quoted => declared_target(files),
                    _ => Some(name),
                });
                self.schema.binned.extend(names.map(|name| name.text.clone()));
            }
            Statement::Column(name, expr) => {
                if self.schema.derived.iter().any(|earlier| earlier.derived.name == name.text) {
                    return Err(Error::new(format!("the column `{}` is derived twice", name.text))
                        .at(&name.span)
                        .help("rename one of them"));
                }
                self.schema.derived.push(derivation(files, &self.schema.derived, Some(name), expr)?);
            }
            Statement::Filter(_) | Statement::Use(_) | Statement::Define(_) | Statement::Query(_) => {}
        }
        Ok(())
    }

    fn keep(&mut self, query: &Query, setting: &Setting) -> Result<()> {
        let column = literal::label(&setting.value)?;
        // The subgroups of a test table are named by a column of its own.
        if !query.has_test_table() {
            self.helper(&setting.value)?;
        }
        self.times.extend((setting.name.text == "time").then(|| column.clone()));
        self.schema.groups.extend((!self.schema.groups.contains(&column)).then_some(column));
        Ok(())
    }

    fn data_option(&mut self, Setting { name, value }: &Setting) -> Result<()> {
        match (&*name.text, &value.kind) {
            ("missing", _) => self.schema.markers.table = Some(literal::labels(value)?),
            ("count", _) => self.schema.count = Some(self.helper(value)?),
            ("weight", _) => self.schema.weight = Some(self.helper(value)?),
            ("header", ExprKind::Boolean(header)) => self.schema.header = Some(*header),
            ("header", _) => return Err(Error::new("`header` is `true` or `false`").at(&value.span)),
            ("delimiter", _) => self.schema.delimiter = Some(delimiter(value)?),
            ("encoding", _) => self.schema.encoding = Some(literal::label(value)?),
            _ => self.schema.sheet = Some(literal::label(value)?),
        }
        Ok(())
    }

    fn helper(&mut self, value: &Expr) -> Result<String> {
        let text = literal::label(value)?;
        self.helpers.push(Word { text: text.clone(), quoted: true, span: value.span.clone() });
        Ok(text)
    }

    fn claim(&mut self, name: &'a Word) -> Result<()> {
        if self.taken.insert(&name.text) {
            return Ok(());
        }
        Err(Error::new(format!("`{}` is declared twice", name.text))
            .at(&name.span)
            .help("keep one of the declarations"))
    }
}

/// The name in a file-level `bin`, when it stands for one column rather than for a computed list.
pub(super) fn direct_column<'a>(files: &Files, column: &'a Expr) -> Option<&'a Word> {
    let ExprKind::Name(name) = &column.kind else { return None };
    (name.quoted || name.text != "features" && !files.files[MAIN].values.contains_key(&name.text)).then_some(name)
}

fn declared_target(files: &Files) -> Option<&Word> {
    files.statements().iter().find_map(|statement| match statement {
        Statement::Target(name) => Some(name),
        _ => None,
    })
}

fn once<'a>(slot: &mut Option<&'a Word>, word: &'a Word, keyword: &str) -> Result<()> {
    if slot.is_some() {
        let error = Error::new(format!("a file has only one `{keyword}` statement"));
        return Err(error.at(&word.span).help("remove one, or move it to a file of its own"));
    }
    *slot = Some(word);
    Ok(())
}

fn delimiter(value: &Expr) -> Result<char> {
    let text = if let ExprKind::Text(text) = &value.kind { text.as_str() } else { "" };
    let mut characters = text.chars();
    match (characters.next(), characters.next()) {
        _ if is_word(value, "tab") || matches!(text, "tab" | "\\t") => Ok('\t'),
        (Some(only), None) => Ok(only),
        _ => Err(Error::new("a delimiter is one character").at(&value.span).help("write it as \";\", or write `tab`")),
    }
}
