//! The options after `with` in a query, one row each. The checker and the hints in errors both read these rows.

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::limits;
use bnql_engine::log_odds::effects::Named;
use bnql_engine::log_odds::effects::Reference;

use super::literal::{is_word, label};
use super::placed::Placed;
use super::request::{Options, Written};
use super::syntax::ast::ExprKind;
use super::syntax::ast::{Expr, Query, Setting};
use super::syntax::verbs::Verb::{
    self, Effects, Evaluate, Information, MostProbable, Posterior, Predict, Save, Score, Simulate, SupervisedPosterior,
};
use super::value::Value;
use super::wording::show_number;

const SIMULATED_ROWS: u64 = 1_000;
/// The largest count that a number in a model file holds exactly.
const ROWS: usize = if usize::BITS > 53 { 1 << 53 } else { usize::MAX };
/// Split R-hat needs at least two draws in each half of a chain.
const DRAWS_A_CHAIN: usize = 4;

const SAMPLING: &[Verb] =
    &[Posterior, SupervisedPosterior, MostProbable, Information, Effects, Score, Predict, Evaluate, Simulate, Save];

#[rustfmt::skip]
static OPTIONS: &[OptionForm] = &[
    value("draws", SAMPLING, |o, v, what| v.count(what, DRAWS_A_CHAIN, limits::DRAWS).map(|n| o.draws = Some(n))),
    value("chains", SAMPLING, |o, v, what| v.count(what, 1, limits::CHAINS).map(|n| o.chains = Some(n))),
    value("interval", &[Posterior, SupervisedPosterior, Information, Effects, Predict], |o, v, what| {
        fraction(v, what).map(|mass| o.interval = Some(mass))
    }).or_none(|o| o.interval = None),
    value("joint", &[Posterior], |o, v, _| v.boolean().map(|joint| o.joint = joint)),
    word("names", &[Posterior, SupervisedPosterior], |o, word| is_plain(&word.text).map(|plain| o.plain_names = plain)),
    value("precision", &[Score], |o, v, what| v.positive(what).map(|se| o.precision = Some(se))),
    value("orders", &[Score], |o, v, what| v.count(what, 1, limits::REPETITIONS).map(|n| o.orders = Some(n))),
    value("folds", &[Evaluate], |o, v, what| v.count(what, 2, limits::REPETITIONS).map(|n| o.folds = n)).for_folds(),
    value("repeats", &[Evaluate], |o, v, what| v.count(what, 1, limits::REPETITIONS).map(|n| o.repeats = n)).for_folds(),
    column("group", &[Evaluate], |o, name| o.group = Some(name)).for_folds(),
    column("time", &[Evaluate], |o, name| o.time = Some(name)).for_folds().excluding(&["group", "repeats"]),
    column("subgroup", &[Evaluate], |o, name| o.subgroup = Some(name)),
    value("rows", &[Score, Evaluate], |o, v, _| sizes(v).map(|sizes| o.rows = sizes)),
    value("rows", &[Simulate], |o, v, what| v.count(what, 1, ROWS).map(|n| o.rows = vec![n as u64])),
    word("positive", &[Posterior, SupervisedPosterior, Effects, Predict, Evaluate], |o, class| {
        o.positive = Some(class);
        Ok(())
    }),
    value("threshold", &[Predict, Evaluate], |o, v, what| fraction(v, what).map(|from| o.threshold = Some(from)))
        .needing("positive", "name the class that it applies to: `positive = …`"),
    value("costs", &[Predict, Evaluate], |o, v, _| costs(v).map(|costs| o.costs = Some(costs))).excluding(&["threshold"]),
    value("prevalence", &[Posterior, SupervisedPosterior, Predict, Evaluate], |o, v, what| {
        fraction(v, what).map(|share| o.prevalence = Some(share))
    }),
    option("reference", &[Effects], Reading::Written(references)),
    option("per", &[Effects], Reading::Written(|o, pairs| units(pairs).map(|per| o.per = per))),
    word("measure", &[Effects], |o, word| is_risk(&word.text).map(|is_risk| o.with_risks = is_risk)),
    word("dialect", &[Save], |o, word| word.text.parse().map(|dialect| o.dialect = Some(dialect))),
    value("explain", &[Predict], |o, v, _| v.boolean().map(|explain| o.explain = explain)),
];

struct OptionForm {
    name: &'static str,
    verbs: &'static [Verb],
    reading: Reading,
    /// What the word `none` does in place of a value.
    none: Option<fn(&mut Options)>,
    /// An option that must stand beside it, and the hint for a query that lacks it.
    needs: Option<(&'static str, &'static str)>,
    /// The options that cannot stand beside it.
    excludes: &'static [&'static str],
    /// Whether it describes cross-validation, and so means nothing beside `on`.
    is_for_folds: bool,
}

/// Stores a value. The last argument names the option, for errors.
type Store = fn(&mut Options, &Placed, &str) -> Result<()>;

enum Reading {
    /// An expression.
    Value(Store),
    /// A label or a keyword, as written.
    Word(fn(&mut Options, Written) -> Result<()>),
    /// Names and labels, as written. They may be those of a saved fit, which the file does not know.
    Written(fn(&mut Options, &Expr) -> Result<()>),
    /// The name of a column, which the table then keeps even if it is ignored.
    Column(fn(&mut Options, String)),
}

const fn option(name: &'static str, verbs: &'static [Verb], reading: Reading) -> OptionForm {
    OptionForm { name, verbs, reading, none: None, needs: None, excludes: &[], is_for_folds: false }
}

const fn value(name: &'static str, verbs: &'static [Verb], store: Store) -> OptionForm {
    option(name, verbs, Reading::Value(store))
}

const fn word(
    name: &'static str,
    verbs: &'static [Verb],
    store: fn(&mut Options, Written) -> Result<()>,
) -> OptionForm {
    option(name, verbs, Reading::Word(store))
}

const fn column(name: &'static str, verbs: &'static [Verb], store: fn(&mut Options, String)) -> OptionForm {
    option(name, verbs, Reading::Column(store))
}

impl OptionForm {
    const fn or_none(self, clear: fn(&mut Options)) -> Self {
        Self { none: Some(clear), ..self }
    }

    const fn needing(self, other: &'static str, hint: &'static str) -> Self {
        Self { needs: Some((other, hint)), ..self }
    }

    const fn excluding(self, excludes: &'static [&'static str]) -> Self {
        Self { excludes, ..self }
    }

    const fn for_folds(self) -> Self {
        Self { is_for_folds: true, ..self }
    }

    fn of(verb: Verb, setting: &Setting) -> Option<&'static Self> {
        OPTIONS.iter().find(|form| form.name == setting.name.text && form.verbs.contains(&verb))
    }

    /// What `value` does, if it is the word `none`.
    fn cleared_by(&self, value: &Expr) -> Option<fn(&mut Options)> {
        self.none.filter(|_| is_word(value, "none"))
    }
}

pub(super) fn taken_by(verb: Verb) -> Vec<&'static str> {
    OPTIONS.iter().filter(|form| form.verbs.contains(&verb)).map(|form| form.name).collect()
}

/// Whether a setting's value is an expression, rather than something that is read as written.
pub(super) fn is_evaluated(verb: Verb, setting: &Setting) -> bool {
    OptionForm::of(verb, setting)
        .is_some_and(|form| matches!(form.reading, Reading::Value(_)) && form.cleared_by(&setting.value).is_none())
}

/// The settings of a query that name a column.
pub(super) fn columns(query: &Query) -> impl Iterator<Item = (&Query, &Setting)> {
    let is_column = |form: &OptionForm| matches!(form.reading, Reading::Column(_));
    let settings = query.settings().filter(move |setting| OptionForm::of(query.verb, setting).is_some_and(is_column));
    settings.map(move |setting| (query, setting))
}

pub(super) fn defaults(verb: Verb) -> Options {
    Options { rows: if verb == Simulate { vec![SIMULATED_ROWS] } else { Vec::new() }, ..Options::default() }
}

/// Stores a setting, with `evaluate` to give its value if it is an expression.
pub(super) fn set<'a, E: From<Error>>(
    options: &mut Options,
    verb: Verb,
    setting: &'a Setting,
    evaluate: impl FnOnce(&'a Expr) -> Result<Placed<'a>, E>,
) -> Result<(), E> {
    let (Some(form), value) = (OptionForm::of(verb, setting), &setting.value) else { return Ok(()) };
    match (&form.reading, form.cleared_by(value)) {
        (_, Some(clear)) => clear(options),
        (Reading::Value(store), None) => store(options, &evaluate(value)?, &format!("`{}`", form.name))?,
        (Reading::Word(store), None) => store(options, Written { text: label(value)?, span: value.span.clone() })?,
        (Reading::Written(store), None) => store(options, value)?,
        (Reading::Column(store), None) => store(options, label(value)?),
    }
    Ok(())
}

/// The faults that lie between options.
pub(super) fn check_together(options: &Options, verb: Verb, settings: &[&Setting], has_test_table: bool) -> Result<()> {
    let has = |name: &str| settings.iter().any(|setting| setting.name.text == name);
    Error::gather(settings.iter().filter_map(|setting| {
        let form @ OptionForm { name, .. } = OptionForm::of(verb, setting)?;
        let error = if let Some((other, hint)) = form.needs.filter(|(other, _)| !has(other)) {
            Error::new(format!("`{name}` needs `{other}`")).help(hint)
        } else if let Some(other) = form.excludes.iter().find(|other| has(other)) {
            Error::new(format!("`{name}` and `{other}` cannot be set together")).help("remove one of them")
        } else if form.is_for_folds && has_test_table {
            Error::new(format!("`{name}` is for cross-validation, but `on` gives a test table"))
                .help("remove one of them")
        } else if *name == "draws" && options.draws? < DRAWS_A_CHAIN * options.chains? {
            Error::new(format!("each chain needs at least {DRAWS_A_CHAIN} draws"))
                .help("`draws` counts over all the chains")
        } else {
            return None;
        };
        Some(error.at(&setting.name.span))
    }))
}

fn references(options: &mut Options, value: &Expr) -> Result<()> {
    if matches!(value.kind, ExprKind::List(_) | ExprKind::Pair(_)) {
        return pairs(value, "reference = [(arm, \"placebo\")]").map(|pairs| options.references = pairs);
    }
    options.reference = match &*label(value)? {
        "first" => Reference::First,
        "commonest" => Reference::Commonest,
        word => {
            return Err(Error::new(format!("`reference` is `first`, `commonest` or a list of pairs, not `{word}`")));
        }
    };
    Ok(())
}

/// Variables, each with a label or a number.
fn pairs(value: &Expr, example: &str) -> Result<Vec<Named<String>>> {
    let items = if let ExprKind::List(items) = &value.kind { &items[..] } else { std::slice::from_ref(value) };
    let mut pairs: Vec<Named<String>> = Vec::new();
    for item in items {
        let ExprKind::Pair(two) = &item.kind else {
            return Err(Error::new("expected a pair").at(&item.span).help(format!("write `{example}`")));
        };
        let name = label(&two[0])?;
        if pairs.iter().any(|earlier| earlier.0 == name) {
            return Err(Error::new(format!("`{name}` is listed twice")).at(&item.span).help("keep one"));
        }
        pairs.push((name, item.span.clone(), label(&two[1])?));
    }
    Ok(pairs)
}

fn units(value: &Expr) -> Result<Vec<Named<f64>>> {
    let units = |(name, span, text): Named<String>| match text.parse::<f64>() {
        Ok(units) if units.is_normal() => Ok((name, span, units)),
        _ => Err(Error::new(format!("the units must be written as a number other than 0, not `{text}`")).at(&span)),
    };
    pairs(value, "per = [(age, 10)]")?.into_iter().map(units).collect()
}

fn is_risk(word: &str) -> Result<bool> {
    match word {
        "risk" | "odds" => Ok(word == "risk"),
        _ => Err(Error::new(format!("`measure` is `odds` or `risk`, not `{word}`"))),
    }
}

fn is_plain(word: &str) -> Result<bool> {
    match word {
        "plain" | "original" => Ok(word == "plain"),
        _ => Err(Error::new(format!("`names` is `original` or `plain`, not `{word}`"))),
    }
}

fn costs(value: &Placed) -> Result<(f64, f64)> {
    let Value::Pair(pair) = &value.value else {
        let help = "write the costs of a false positive and of a false negative: `costs = (1, 5)`";
        return Err(value.expected("a pair").help(help));
    };
    Ok((value.part(&pair.values[0]).positive("a cost")?, value.part(&pair.values[1]).positive("a cost")?))
}

fn fraction(value: &Placed, what: &str) -> Result<f64> {
    match value.number()? {
        number if number > 0.0 && number < 1.0 => Ok(number),
        number => Err(Error::new(format!("{what} must be above 0 and below 1, not {}", show_number(number)))
            .at(value.span)
            .help("write 95% as 0.95")),
    }
}

/// Training sizes, ascending and without repeats.
fn sizes(value: &Placed) -> Result<Vec<u64>> {
    let size = |leaf| Ok(value.part(leaf).count("`rows`", 1, ROWS)? as u64);
    let mut sizes = value.value.leaves().into_iter().map(size).collect::<Result<Vec<_>>>()?;
    sizes.sort_unstable();
    sizes.dedup();
    if sizes.is_empty() {
        return Err(Error::new("`rows` needs at least one size").at(value.span).help("write `rows = [100, 1000]`"));
    }
    Ok(sizes)
}

/// Ends the sizes of a `score` at the whole table. `evaluate` does the like once it knows its folds.
pub(super) fn clamp_sizes(sizes: &mut Vec<u64>, available: u64, log: &Log) {
    if let Some(largest) = sizes.last().filter(|&&largest| largest > available) {
        log.warn(
            "too-few-rows",
            format!("`rows` asks for {largest} rows, but the scores end at the {available} there are"),
        );
        sizes.retain(|&size| size < available);
        sizes.push(available);
    }
}
