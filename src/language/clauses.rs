//! Checks each query's clauses and turns it into a request.

use std::path::PathBuf;

use bnql_base::diagnostic::{Error, Log, Result, Span};
use bnql_base::limits;
use bnql_engine::fit::FitMethod;
use bnql_engine::learn::{Model, ScoreKind};

use super::eval::{Eval, Evaluator, Stop};
use super::files::MAIN;
use super::literal::known_settings;
use super::request::{Given, Request, Written};
use super::scope::Meaning;
use super::script::World;
use super::storage::{check_output, extension};
use super::syntax::ast::{Clause, DefinitionKind, Query, Setting, Word};
use super::syntax::verbs::{Methods, Verb};
use super::verify::{self, check_same_bins};
use super::wording::{listed, not_one_of};
use super::{options, surprises};
use crate::formats::SaveFormat;

/// Evaluates the running file's definitions, and then gives each query's request and, if known by now, its models.
pub(super) fn check_queries(world: &World, log: &Log, errors: &mut Vec<Error>) -> Vec<(Request, Option<Vec<Model>>)> {
    let mut evaluator = Evaluator::new(world, None, None).telling(log);
    if world.domain.is_sound {
        let needed = world.dependencies.queries.iter().flat_map(|needs| needs.globals.iter().copied());
        evaluator.prepare(&world.files.main_globals().into_iter().chain(needed).collect::<Vec<_>>(), errors);
    }
    let mut checked = Vec::new();
    for (index, query) in world.files.queries().enumerate() {
        if errors.len() > limits::ERRORS {
            break;
        }
        let verb = query.verb;
        let request = Request {
            verb,
            span: query.span.clone(),
            of: Vec::new(),
            given: Vec::new(),
            on: None,
            to: None,
            fits: Vec::new(),
            scores: Vec::new(),
            options: options::defaults(verb),
        };
        let can_evaluate = world.domain.is_sound && !world.dependencies.queries[index].broken;
        checked.push(Checker { evaluator: &mut evaluator, errors, query, index, request, can_evaluate }.check(log));
    }
    checked
}

struct Checker<'c, 'a> {
    evaluator: &'c mut Evaluator<'a>,
    errors: &'c mut Vec<Error>,
    query: &'a Query,
    index: usize,
    request: Request,
    /// False when an error has been reported in the declarations or in this query's names.
    can_evaluate: bool,
}

impl<'a> Checker<'_, 'a> {
    fn check(mut self, log: &Log) -> (Request, Option<Vec<Model>>) {
        let before = self.errors.len();
        let mut seen = Vec::new();
        for (clause, span) in &self.query.clauses {
            let result = self.admit(span, &seen).map_err(Stop::from).and_then(|()| self.clause(clause));
            self.report(result, span);
            seen.push(span.text());
        }
        self.require(&seen);
        if let (Verb::Score, Ok(rows)) = (self.request.verb, self.evaluator.rows()) {
            options::clamp_sizes(&mut self.request.options.rows, rows.total(), log);
        }
        let models = self.models();
        let has_target = match &models {
            Some(models) => models.iter().flat_map(Model::networks).all(|network| network.target().is_some()),
            // Without a table, the model is one that the run saves, and may have a target of its own.
            None => self.evaluator.target().is_ok() || self.evaluator.rows().is_err(),
        };
        fill_in(&mut self.request, models.as_deref(), has_target, log);
        if let Some(models) = models.as_ref().filter(|_| self.errors.len() == before) {
            self.errors.extend(verify::against_models(&self.request, models, &self.evaluator.world.domain).err());
            surprises::about_query(&self.request, models, self.evaluator, log);
        }
        (self.request, models)
    }

    fn report(&mut self, result: Eval<()>, clause: &Span) {
        self.errors.extend(match result {
            Err(Stop::Fault(error)) => Some(error.at(clause)),
            Err(Stop::Awaits(..)) => {
                Some(Error::new("this clause cannot depend on a file that the run saves").at(clause))
            }
            Err(Stop::NeedsRun) => Some(Error::new("this clause cannot depend on a score or a shuffle").at(clause)),
            Err(Stop::Reported) | Ok(()) => None,
        });
    }

    fn admit(&self, clause: &Span, seen: &[&str]) -> Result<()> {
        let (verb, takes, keyword) = (self.query.verb.form().words, self.query.verb.form().clauses, clause.text());
        if !takes.contains(&keyword) {
            let error = Error::new(format!("`{verb}` takes no `{keyword}` clause"));
            return Err(error.help(if takes.is_empty() {
                "remove it".into()
            } else {
                format!("it takes {}", listed(takes.iter().copied()))
            }));
        }
        if seen.contains(&keyword) {
            return Err(Error::new(format!("this query has two `{keyword}` clauses"))
                .help("keep one, with commas between its items"));
        }
        Ok(())
    }

    fn require(&mut self, seen: &[&str]) {
        let form = self.query.verb.form();
        if let Some((keyword, hint)) = form.required.filter(|(keyword, _)| !seen.contains(keyword)) {
            let error = Error::new(format!("`{}` needs `{keyword}`", form.words));
            self.errors.push(error.at(&self.query.verb_span).help(hint));
        }
    }

    fn clause(&mut self, clause: &'a Clause) -> Eval<()> {
        match clause {
            Clause::Of(names) => {
                for name in names {
                    let variables = self.variables(name)?;
                    self.request.of.extend(variables);
                }
            }
            Clause::Given(findings) => {
                for &(ref name, relation, ref state) in findings {
                    let given = |variable| Given { variable, relation, state: written(state) };
                    let variables = self.variables(name)?;
                    self.request.given.extend(variables.into_iter().map(given));
                }
            }
            Clause::On(path) => self.request.on = Some(self.input(path).map_err(|error| error.at(&path.span))?),
            Clause::To(written) => {
                let path = self.evaluator.world.files.resolve(MAIN, &written.text);
                check_output(self.query.verb, &written.text, &path).map_err(|error| error.at(&written.span))?;
                self.request.to = Some(path);
            }
            Clause::By(names) => set(&mut self.request, names)?,
            Clause::With(settings) => self.options(settings)?,
        }
        Ok(())
    }

    /// A name after `of` or `given`: a variable of the model, or else `target`, `features` or a `let`.
    fn variables(&mut self, name: &'a Word) -> Eval<Vec<Written>> {
        let world = self.evaluator.world;
        let stands_for_others = match world.scope().lookup(MAIN, name) {
            Ok(Some(Meaning::Global(id))) => world.files.globals[id].definition.kind == DefinitionKind::Let,
            Ok(Some(Meaning::Target)) => world.domain.target.is_some(),
            Ok(Some(Meaning::Features)) => world.domain.covered > 0,
            Err(ambiguous) => return Err(ambiguous.into()),
            Ok(_) => false,
        };
        if !stands_for_others || !self.can_evaluate {
            return Ok(vec![written(name)]);
        }
        let ids = self.evaluator.named_variables(name)?;
        if ids.is_empty() {
            return Err(Error::new(format!("`{}` holds no variable", name.text)).at(&name.span).into());
        }
        Ok(ids
            .into_iter()
            .map(|id| Written { text: self.evaluator.variable_name(id).into(), span: name.span.clone() })
            .collect())
    }

    fn input(&self, written: &Word) -> Result<PathBuf> {
        let world = self.evaluator.world;
        let path = world.files.resolve(MAIN, &written.text);

        if !path.exists()
            && world.domain.schema.tables.iter().all(|(own, _)| *own != path)
            && world.storage.first_writer(&path).is_none_or(|writer| writer >= self.index)
        {
            let error = Error::new(format!("there is no file {}", path.display()));
            return Err(error.help("a path starts from the folder of the model file"));
        }
        Ok(path)
    }

    fn options(&mut self, settings: &'a [Setting]) -> Result<()> {
        let verb = self.request.verb;
        let settings = known_settings(self.query.verb.form().words, settings, &options::taken_by(verb), self.errors);
        for setting in settings.iter().filter(|_| self.can_evaluate).collect::<Vec<_>>() {
            let result = options::set(&mut self.request.options, verb, setting, |expr| self.evaluator.top_level(expr));
            self.report(result, &setting.value.span);
        }
        options::check_together(&self.request.options, verb, &settings, self.query.has_test_table())
    }

    fn models(&mut self) -> Option<Vec<Model>> {
        if !self.can_evaluate {
            return None;
        }
        let found = match self.query.verb {
            Verb::Show => self.evaluator.query_values(self.query).map(|_| Vec::new()),
            _ => self.evaluator.query_models(self.query),
        };
        match found {
            Ok(models) => return Some(models),
            Err(Stop::Fault(error)) => self.errors.push(error.at(&self.query.span)),
            Err(Stop::Awaits(writer, load)) if writer >= self.index => self.errors.push(
                Error::new("this file is loaded before the query that saves it, which would write over an input")
                    .at(&load)
                    .help("move the `save` above the queries that use the file, or save under another name")
                    .called_from("in this query", &self.query.span),
            ),
            Err(_) => {}
        }
        None
    }
}

fn written(word: &Word) -> Written {
    Written { text: word.text.clone(), span: word.span.clone() }
}

pub(super) fn set(request: &mut Request, names: &[Word]) -> Result<()> {
    let (verb, form) = (request.verb, request.verb.form());
    let fits = |all: &[FitMethod]| choose(verb, names, all, FitMethod::name, "fit");
    match form.methods {
        Methods::Scores => request.scores = choose(verb, names, &ScoreKind::ALL, ScoreKind::name, "score")?,
        Methods::Estimates => request.fits = fits(&[FitMethod::Ml, FitMethod::Cml])?,
        Methods::OneFit | Methods::Fits => request.fits = fits(&FitMethod::ALL)?,
        Methods::None => {}
    }
    if form.methods == Methods::OneFit && request.fits.len() > 1 {
        let error = Error::new(format!("`{}` takes one fit", form.words));
        return Err(error.at(&names[1].span).help("write one query for each fit"));
    }
    Ok(())
}

/// Fills in an absent `by`, leaving out what these models cannot give.
fn fill_in(request: &mut Request, models: Option<&[Model]>, has_target: bool, log: &Log) {
    if !request.fits.is_empty() || !request.scores.is_empty() {
        return;
    }

    let format = request.to.as_deref().and_then(|path| SaveFormat::of(&extension(path)));
    match request.verb.form().methods {
        Methods::Scores if !has_target => request.scores = vec![ScoreKind::Marginal],
        Methods::Scores => {
            request.scores = ScoreKind::USUAL.into();
            if models.is_some_and(|models| check_same_bins(models, Some("marginal")).is_err()) {
                request.scores.retain(|score| !score.is_joint());
                log.note(
                    "different-bins",
                    "`marginal` is left out, because it cannot compare models whose bins differ",
                );
            }
        }
        Methods::Estimates => {
            request.fits = [FitMethod::Ml].into_iter().chain(has_target.then_some(FitMethod::Cml)).collect();
        }
        _ if request.verb == Verb::Save && !(has_target && format.is_some_and(SaveFormat::predicts)) => {
            request.fits = vec![FitMethod::Posterior];
        }
        Methods::OneFit | Methods::Fits => request.fits = vec![FitMethod::Supervised],
        Methods::None => {}
    }
}

/// The items of `all` that `names` pick, each once.
fn choose<T: Copy + PartialEq>(
    verb: Verb,
    names: &[Word],
    all: &[T],
    word: fn(T) -> &'static str,
    noun: &str,
) -> Result<Vec<T>> {
    let words: Vec<&str> = all.iter().copied().map(word).collect();
    let (mut chosen, mut errors) = (Vec::new(), Vec::new());
    for name in names {
        match all.iter().find(|&&choice| word(choice) == name.text) {
            Some(choice) if chosen.contains(choice) => {}
            Some(&choice) => chosen.push(choice),
            None => {
                errors.push(not_one_of(format!("`{}` has no {noun} `{}`", verb.form().words, name.text), name, &words))
            }
        }
    }
    Error::gather(errors).map(|()| chosen)
}
