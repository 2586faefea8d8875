//! The running file, the files that it uses and the library, with the names that each defines.

use std::path::{Path, PathBuf};

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_model::ir::Variable;
use rustc_hash::FxHashMap;

use super::library;
use super::literal::distinct_states;
use super::signature::Signature;
use super::storage::identity;
use super::syntax::ast::{Definition, DefinitionKind, Query, Statement, Word};
use super::syntax::{parse, read_source};

/// The index of the running file.
pub(super) const MAIN: usize = 0;

/// Names, each with the globals that it could mean.
pub(super) type Names = FxHashMap<String, Vec<usize>>;

#[derive(Default)]
pub(super) struct SourceFile {
    /// None for a file of the library.
    pub path: Option<PathBuf>,
    /// All but the definitions.
    pub statements: Vec<Statement>,
    pub values: Names,
    pub families: Names,
    /// The files that it uses, and the models that they define.
    pub used: Vec<usize>,
    pub used_models: Names,
    /// The variables that a used file declares with their states. The running file keeps its own in its domain.
    pub variables: Vec<Variable>,
    pub variable_index: FxHashMap<String, usize>,
    /// Its own definitions.
    globals: std::ops::Range<usize>,
}

impl SourceFile {
    fn declare_variables(&mut self, errors: &mut Vec<Error>) {
        for statement in &self.statements {
            let (names, states, hidden, ordered) = match statement {
                Statement::Variable { names, states: Some(states), ordered, .. } => (names, states, false, *ordered),
                Statement::Hidden { names, states } => (names, states, true, false),
                _ => continue,
            };
            let states = distinct_states(states, errors);
            for name in names {
                self.variable_index.insert(name.text.clone(), self.variables.len());
                self.variables
                    .push(Variable { hidden, ..Variable::labelled(&name.text, states.clone()).with_order(ordered) });
            }
        }
    }
}

/// A top-level `let`, model or family.
pub(super) struct Global {
    pub file: usize,
    pub definition: Definition,
}

#[derive(Default)]
pub(super) struct Files {
    pub files: Vec<SourceFile>,
    pub globals: Vec<Global>,
    /// Only the families that some file mentions.
    pub library: FxHashMap<&'static str, usize>,
    pub builtins: Vec<&'static Signature>,
    mentioned: Vec<&'static str>,
}

impl Files {
    /// Fails if a file cannot be read or parsed, since every later error might then be false.
    pub fn load(path: &Path, text: &str, builtins: Vec<&'static Signature>, errors: &mut Vec<Error>) -> Result<Self> {
        let mut files = Self { builtins, mentioned: library::mentioned(text).collect(), ..Self::default() };
        files.add(Some(path.into()), parse(&path.display().to_string(), text)?, errors);
        let mut known = FxHashMap::from_iter([(identity(path), MAIN)]);
        files.follow_uses(&mut vec![MAIN], &mut known, errors)?;
        for (family, statements) in library::parsed(std::mem::take(&mut files.mentioned))? {
            let file = files.add(None, statements, errors);
            files.library.extend(files.files[file].families.get(family).map(|ids| (family, ids[0])));
        }
        Ok(files)
    }

    /// The running file's statements, other than its definitions.
    pub fn statements(&self) -> &[Statement] {
        &self.files[MAIN].statements
    }

    pub fn queries(&self) -> impl Iterator<Item = &Query> {
        self.statements().iter().filter_map(|statement| match statement {
            Statement::Query(query) => Some(query),
            _ => None,
        })
    }

    pub fn main_globals(&self) -> Vec<usize> {
        self.files[MAIN].globals.clone().collect()
    }

    /// A path as written in a file.
    pub fn resolve(&self, file: usize, written: &str) -> PathBuf {
        let holder = self.files[file].path.as_ref().or(self.files[MAIN].path.as_ref());
        holder.and_then(|path| path.parent()).unwrap_or(Path::new("")).join(written)
    }

    fn add(&mut self, path: Option<PathBuf>, statements: Vec<Statement>, errors: &mut Vec<Error>) -> usize {
        let (index, first) = (self.files.len(), self.globals.len());
        let mut file = SourceFile { path, ..SourceFile::default() };
        for statement in statements {
            let Statement::Define(definition) = statement else {
                file.statements.push(statement);
                continue;
            };
            let names = if definition.kind == DefinitionKind::Family { &mut file.families } else { &mut file.values };
            let name = &definition.name;
            if names.contains_key(&name.text) {
                let error = Error::new(format!("`{}` is defined twice", name.text));
                errors.push(error.at(&name.span).help("rename or remove one of the definitions"));
            } else {
                names.insert(name.text.clone(), vec![self.globals.len()]);
            }
            self.globals.push(Global { file: index, definition });
        }
        if index != MAIN {
            file.declare_variables(errors);
        }
        file.globals = first..self.globals.len();
        self.files.push(file);
        index
    }

    /// Loads what the last file of `chain` uses. `chain` holds the files whose `use` led to it.
    fn follow_uses(
        &mut self,
        chain: &mut Vec<usize>,
        known: &mut FxHashMap<PathBuf, usize>,
        errors: &mut Vec<Error>,
    ) -> Result<()> {
        let user = chain[chain.len() - 1];
        let uses = self.files[user].statements.iter().filter_map(|statement| match statement {
            Statement::Use(path) => Some(path.clone()),
            _ => None,
        });
        let mut failures = Vec::new();
        for written in uses.collect::<Vec<Word>>() {
            match self.open(&written, chain, known, errors) {
                Ok(used) => self.import(user, used),
                Err(error) => failures.push(error.at(&written.span)),
            }
        }
        Error::gather(failures).map_err(Error::tidy)
    }

    fn open(
        &mut self,
        written: &Word,
        chain: &mut Vec<usize>,
        known: &mut FxHashMap<PathBuf, usize>,
        errors: &mut Vec<Error>,
    ) -> Result<usize> {
        let path = self.resolve(chain[chain.len() - 1], &written.text);
        if let Some(&file) = known.get(&identity(&path)) {
            let Some(start) = chain.iter().position(|&user| user == file) else { return Ok(file) };
            let paths = chain[start..].iter().chain([&file]).filter_map(|&file| self.files[file].path.as_ref());
            let names: Vec<_> = paths.map(|path| path.file_name().unwrap_or_default().to_string_lossy()).collect();
            return Err(Error::new(format!("these files use each other in a cycle: {}", names.join(" -> ")))
                .help("move what they share into a file of its own"));
        }
        if chain.len() > limits::NESTING {
            return Err(Error::limit(format!("`use` nests past the limit of {} files", limits::NESTING)));
        }
        let text = read_source(&path)?;
        let statements = parse(&path.display().to_string(), &text)?;
        self.mentioned.extend(library::mentioned(&text));
        known.insert(identity(&path), self.files.len());
        let file = self.add(Some(path), statements, errors);
        chain.push(file);
        let followed = self.follow_uses(chain, known, errors);
        chain.pop();
        followed.map(|()| file)
    }

    fn import(&mut self, user: usize, used: usize) {
        let offered = self.files[used].globals.clone();
        let user = &mut self.files[user];
        user.used.push(used);
        for id in offered {
            let definition = &self.globals[id].definition;
            let names = match definition.kind {
                DefinitionKind::Model => &mut user.used_models,
                DefinitionKind::Let => &mut user.values,
                DefinitionKind::Family => &mut user.families,
            };
            let meanings = names.entry(definition.name.text.clone()).or_default();
            let hidden =
                definition.kind == DefinitionKind::Family && meanings.iter().any(|own| user.globals.contains(own));
            if !hidden && !meanings.iter().any(|&other| self.globals[other].file == used) {
                meanings.push(id);
            }
        }
    }
}
