//! Checks that a request makes sense for its models.

use bnql_base::diagnostic::{Error, Result, closest};
use bnql_base::limits;
use bnql_engine::learn::Model;
use bnql_engine::learn::scoring::check_comparable;
use bnql_model::data::find_state;
use bnql_model::ir::{Network, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::domain::{Domain, did_you_mean};
use super::request::{Given, Request, Written};
use super::storage::extension;
use super::syntax::ast::Relation;
use super::syntax::verbs::Verb;
use super::wording::listed;

/// Models compare only if they bin the target alike. `about_all_columns` names what needs the same of every column.
pub(super) fn check_same_bins(models: &[Model], about_all_columns: Option<&str>) -> Result<()> {
    let networks = || models.iter().flat_map(Model::networks);
    if let Some(what) = about_all_columns {
        return check_comparable(&format!("`{what}`"), networks());
    }
    let targets: Vec<&Variable> = networks().filter_map(|network| Some(network.variable(network.target()?))).collect();
    match targets.iter().find(|target| target.name == targets[0].name && target.cuts() != targets[0].cuts()) {
        Some(target) => Err(Error::new(format!("these models have different bins for the target `{}`", target.name))
            .help("bin the target once, outside the models")),
        None => Ok(()),
    }
}

pub(super) fn against_models(request: &Request, models: &[Model], domain: &Domain) -> Result<()> {
    let check = || {
        check_table(request, domain)?;
        check_count(request, models)?;
        check_repeats(request)?;
        check_question(request)?;
        if matches!(request.verb, Verb::Score | Verb::Evaluate) {
            check_same_bins(models, request.scores.iter().find(|score| score.is_joint()).map(|score| score.name()))?;
        }
        let mut each =
            models.iter().flat_map(|model| model.networks().into_iter().map(move |network| (model, network)));
        each.try_for_each(|(model, network)| Subject { name: &model.name, network, domain }.check(request))
    };
    check().map_err(|error| error.at(&request.span))
}

fn check_table(request: &Request, domain: &Domain) -> Result<()> {
    let needs_table = request.verb.form().needs_table
        || request.verb == Verb::Evaluate && (request.on.is_none() || !request.options.rows.is_empty());
    if needs_table && domain.rows.is_none() {
        return Err(Error::new("this query needs a table, but the file has none").help("add `data \"table.csv\"`"));
    }
    Ok(())
}

fn check_count(request: &Request, models: &[Model]) -> Result<()> {
    if request.to.is_some() && request.verb != Verb::Evaluate && models.len() > 1 {
        let error = Error::new(format!("`to` writes one model's results, but this query has {} models", models.len()));
        return Err(error.help("write one query for each model"));
    }
    Ok(())
}

/// Only the variables that have states ruled out may repeat, or be asked about too.
fn check_repeats(request: &Request) -> Result<()> {
    let given = |ruled_out: bool| {
        let items = request.given.iter().filter(move |given| (given.relation == Relation::IsNot) == ruled_out);
        items.map(|given| &given.variable)
    };
    let mut seen = FxHashSet::default();
    let fixed: FxHashSet<&String> = given(false).map(|name| &name.text).collect();
    let repeated = request.of.iter().chain(given(false)).find(|name| !seen.insert(&name.text));
    match repeated.or_else(|| given(true).find(|name| fixed.contains(&name.text))) {
        Some(name) => Err(Error::new(format!("`{}` appears twice in this query", name.text))
            .at(&name.span)
            .help("a variable is either asked about with `of` or observed with `given`, and only once")),
        None => Ok(()),
    }
}

fn check_question(request: &Request) -> Result<()> {
    let action = request.given.iter().find(|given| given.relation == Relation::Do);
    match (request.verb, action, &request.of[..]) {
        (Verb::SupervisedPosterior, Some(action), _) => {
            Err(Error::new("a supervised fit cannot answer for an intervention, since its tables are not mechanisms")
                .at(&action.variable.span)
                .help("they are tuned to predict the target; ask the ordinary `posterior`"))
        }
        (Verb::Information, _, [_, second, ..]) => {
            Err(Error::new("`information` is about one variable").at(&second.span).help("write one query for each"))
        }
        _ if request.options.dialect.is_some()
            && request.to.as_deref().is_some_and(|path| extension(path) != "sql") =>
        {
            Err(Error::new("`dialect` is for SQL").help("end the file's name with .sql"))
        }
        (_, _, []) if request.options.joint => {
            Err(Error::new("`joint` needs `of`").help("name the variables whose combinations you want: `of a, b`"))
        }
        _ => Ok(()),
    }
}

/// One network of a query's model.
struct Subject<'s> {
    name: &'s str,
    network: &'s Network,
    domain: &'s Domain,
}

impl Subject<'_> {
    fn check(&self, request: &Request) -> Result<()> {
        let asks_for_target = request.of.is_empty()
            && match request.verb {
                Verb::Information => true,
                Verb::MostProbable => false,
                _ => !request.given.is_empty(),
            };
        let needs_target = request.verb.form().needs_target
            || asks_for_target
            || request.fits.iter().any(|fit| fit.is_conditional())
            || request.scores.iter().any(|score| !score.is_joint());
        let target = self.network.target().map(|target| self.network.variable(target));
        if needs_target && target.is_none() {
            return Err(self.no_target(matches!(request.verb, Verb::Posterior | Verb::Information)));
        }
        let mut errors = self.check_names(request);
        if let Some(target) = target {
            let positive = request.options.positive.iter();
            errors.extend(positive.filter_map(|class| Some(find_state(target, &class.text).err()?.at(&class.span))));
            let fixes_target = |given: &&Given| given.variable.text == target.name && given.relation != Relation::IsNot;
            if let Some(Given { variable: name, .. }) = request.given.iter().find(fixes_target)
                && (asks_for_target || request.verb == Verb::SupervisedPosterior)
            {
                let error =
                    Error::new(format!("the target `{}` is both asked about and given", name.text)).at(&name.span);
                let verb = if request.verb == Verb::Information { "information" } else { "posterior" };
                errors.push(error.help(format!("to ask about another variable, write `{verb} … of variable given …`")));
            }
        }
        Error::gather(errors)
    }

    fn check_names(&self, request: &Request) -> Vec<Error> {
        if request.of.is_empty() && request.given.is_empty() {
            return Vec::new();
        }
        let nodes: FxHashMap<&str, usize> = self.variables().zip(0..).collect();
        let node = |name: &Written| nodes.get(&*name.text).copied().ok_or_else(|| self.no_variable(name));
        let asked = request.of.iter().map(|name| {
            if Some(node(name)?) != self.network.target() && request.verb == Verb::SupervisedPosterior {
                let message =
                    format!("the supervised model has no p(x), so `of` can only be the target, not `{}`", name.text);
                return Err(Error::new(message).at(&name.span).help("use `posterior` to ask about a feature"));
            }
            Ok(())
        });
        let given = request.given.iter().map(|Given { variable: name, relation, state }| {
            relation
                .state(self.network.variable(node(name)?), &state.text)
                .map(drop)
                .map_err(|error| error.at(&state.span))
        });
        asked.chain(given).filter_map(Result::err).take(limits::ERRORS + 1).collect()
    }

    fn variables(&self) -> impl Iterator<Item = &str> {
        self.network.nodes().iter().map(|node| &*node.variable.name)
    }

    fn no_variable(&self, name: &Written) -> Error {
        let error = self.domain.left_out(&name.text).unwrap_or_else(|| {
            let help = closest(&name.text, self.variables());
            let help = help.map_or_else(|| format!("its variables are {}", listed(self.variables())), did_you_mean);
            Error::new(format!("`{}` has no variable `{}`", self.name, name.text)).help(help)
        });
        error.at(&name.span)
    }

    fn no_target(&self, could_use_of: bool) -> Error {
        match &self.domain.schema.target {
            Some(target) => Error::new(format!("`{}` does not have the target `{target}`", self.name))
                .help(format!("its variables are {}", listed(self.variables())))
                .suggest(target, self.variables()),
            None if could_use_of => Error::new("this query does not say which variable it asks about")
                .help("name it with `of`, or declare a `target`"),
            None => Error::new("this query needs a target, but the file has none")
                .help("name the variable to predict: `target outcome`"),
        }
    }
}
