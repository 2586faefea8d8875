//! The `evaluate` query: cross-validation, or a test table.

use std::path::Path;
use std::sync::Arc;

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::limits;
use bnql_base::math::sort::Order;
use bnql_base::wording::{quote, written_name};
use bnql_engine::assess::{self, Assessed, Assessment, Design, Place, Subgroups, TestTable};
use bnql_engine::learn::Model;
use bnql_engine::predict::{Predictor, Rule};
use bnql_engine::run::Context;
use bnql_files::read;
use bnql_files::read::{Origin, Schema, Stream, Verbatim};
use bnql_files::write::CsvFile;
use bnql_model::data::{Block, Expected, MISSING, Markers, Rows};
use bnql_model::ir::Variable;
use rustc_hash::FxHashSet;

use super::header::distinct_names;
use super::results::{Answer, Evaluation};
use super::rule;
use crate::language::{Request, Script};

pub(super) fn run(context: Context, script: &Script, index: usize, models: &[Model]) -> Result<Answer> {
    let request = &script.requests()[index];
    let options = &request.options;

    let target = assess::shared_target(models)?;
    let rule = rule::of(options, &target)?;
    // Created first, so that a folder that cannot be written to does not cost all the folds.
    let file = request.to.as_deref().map(HeldOutFile::create).transpose()?;
    let markers = models.iter().find_map(Model::saved_fit).map_or(&script.schema().markers, |fit| &fit.markers);
    let table = request.on.as_deref().map(|path| TestFile { path, schema: script.schema(), markers });
    let subgroups = subgroups(script, request)?;
    let assessed = assess::assess(
        context,
        &Assessment {
            rows: script.rows(),
            models,
            learn: &|rows| script.relearn(context, index, models, rows),
            target: &target,
            fits: &request.fits,
            effort: options.effort(),
            design: design(script, request, table.as_ref()),
            sizes: &options.rows,
            rule,
            subgroups: subgroups.as_ref(),
        },
    )?;
    if let Some(file) = file {
        let unused = unused(script, request, models, context.log)?;
        file.write(&assessed, &target.states, &rule, &unused)?;
    }
    Ok(Answer::Evaluate(Evaluation {
        positive: rule.positive.map(|class| target.states[class].clone()),
        threshold: rule::threshold(&rule, &target),
        costs: rule.costs,
        prevalence: rule.prevalence,
        on: request.on.as_ref().map(|path| path.display().to_string()),
        folds: request.on.is_none().then_some(assessed.folds),
        repeats: assessed.held_out.repeats(),
        group: options.group.clone(),
        time: options.time.clone(),
        subgroup: options.subgroup.clone(),
        test_rows: assessed.held_out.rows(),
        models: assessed.models.into_iter().map(|(model, _)| model).collect(),
        baseline: assessed.baseline,
        to: request.to.as_ref().map(|path| path.display().to_string()),
        target: target.name,
        classes: target.states,
    }))
}

fn design<'a>(script: &'a Script, request: &'a Request, table: Option<&'a TestFile>) -> Design<'a> {
    let options = &request.options;
    match (table, &options.time) {
        (Some(table), _) => Design::Table(table),
        (None, Some(time)) => {
            let declared = script.schema().declared.iter().find(|(name, _)| name == time);
            Design::Forward { folds: options.folds, time, declared: declared.and_then(|(_, states)| states.as_deref()) }
        }
        (None, None) => {
            Design::Folds { folds: options.folds, repeats: options.repeats, group: options.group.as_deref() }
        }
    }
}

struct TestFile<'a> {
    path: &'a Path,
    schema: &'a Schema,
    /// How the target is read, alike for every model. A saved fit brings its own markers and derived columns.
    markers: &'a Markers,
}

impl TestTable for TestFile<'_> {
    fn scan(
        &self,
        predictor: Option<&Predictor>,
        target: &Variable,
        log: &Log,
        each: &mut dyn FnMut(&Block, Place) -> Result<()>,
    ) -> Result<()> {
        let features = predictor.map_or(&[][..], |predictor| predictor.expected());

        let expected = [features, &[Expected { is_target: true, ..Expected::new(target, self.markers) }]].concat();
        let schema = Schema { target: Some(target.name.clone()), ..self.schema.clone() };
        let mut stream = Stream::expecting(&schema.table_at(self.path), &schema, &expected, false, log)?;
        let mut block = Block::default();
        while stream.next_block(&mut block, log)? {
            each(&block, &|row| stream.place(row))?;
        }
        Ok(())
    }
}

// Columns of the test rows beside those that the models read: the one that names subgroups, and those that the
// held-out file carries.

/// The state of each test row in the `subgroup` column. A number falls in its bin, if the training table has bins.
pub(super) fn subgroups(script: &Script, request: &Request) -> Result<Option<Subgroups>> {
    let Some(column) = &request.options.subgroup else { return Ok(None) };
    let (name, binned) = (quote(column), script.variable(column).filter(|variable| variable.cuts().is_some()));
    let own =
        request.on.as_deref().map(|path| read_for(path, script.schema(), column, binned.is_some())).transpose()?;
    let Some(rows) = own.as_ref().or(script.rows()) else { return Ok(None) };
    let header = rows.table().header();
    if !header.contains(column) {
        let error = Error::new(format!("the test table has no column {name} to name the subgroups"));
        return Err(error.suggest(column, header.iter().map(String::as_str)));
    }
    let (states, of_row) = match binned {
        Some(variable) => (variable.states.clone(), bins_of_rows(rows, &variable)?),
        None => rows.labels(column).unwrap_or_default(),
    };
    if states.len() > limits::SUBGROUPS {
        let (count, limit, written) = (states.len(), limits::SUBGROUPS, written_name(column));
        return Err(Error::limit(format!("column {name} has {count} values, past the limit of {limit} subgroups"))
            .help(format!("group its labels, or if it holds numbers, cut them with `bin {written} at …`")));
    }
    Ok(Some(Subgroups { states, of_row }))
}

/// A test table may have sites that training never saw, so it is read for labels of its own.
fn read_for(path: &Path, training: &Schema, column: &str, is_binned: bool) -> Result<Rows> {
    let named = |wanted: bool| Vec::from_iter(wanted.then(|| column.to_owned()));
    let schema = Schema {
        markers: training.markers.clone(),
        header: training.header,
        groups: named(true),
        binned: named(is_binned),
        ignore: named(!is_binned),
        ..Schema::default()
    };
    // The fits read the same table, and say what there is to say about it.
    Ok(Rows::all(Arc::new(read::table(&schema.table_at(path), &schema, &Log::default())?)))
}

fn bins_of_rows(rows: &Rows, variable: &Variable) -> Result<Vec<Option<u32>>> {
    let mut of_row = Vec::new();
    rows.scan(&[variable], &mut |block| {
        for (&origin, &state) in block.origins.iter().zip(&block.columns[0]) {
            of_row.resize(origin, None);
            of_row.push((state != MISSING).then_some(state.into()));
        }
        Ok(())
    })?;
    Ok(of_row)
}

/// The columns that are no variable of any model: ids, and those that are ignored or left out.
pub(super) fn unused(script: &Script, request: &Request, models: &[Model], log: &Log) -> Result<Verbatim> {
    let (schema, networks) = (script.schema(), models.iter().flat_map(Model::networks));
    let variables = networks.flat_map(|network| network.nodes()).map(|node| node.variable.name.as_str());
    let used: FxHashSet<&str> = variables.chain(schema.count.as_deref()).chain(schema.weight.as_deref()).collect();
    let tested = request.on.clone().map(Origin::File);
    let has_unused = |rows: &Rows| rows.table().header().iter().any(|name| !used.contains(name.as_str()));
    let training = script.origin().filter(|_| script.rows().is_some_and(has_unused));
    // No text is kept for such columns, so the table is read again.
    match tested.as_ref().or(training) {
        None => Ok(Verbatim::default()),
        Some(Origin::File(path)) if !path.is_file() && !path.is_dir() => {
            let message = "the table came through a pipe and cannot be read again, so the held-out file carries none of \
                           its columns; `row` counts the table's rows from 1";
            log.note("not-carried", message);
            Ok(Verbatim::default())
        }
        Some(origin) if tested.is_some() => Verbatim::of_another(origin, schema, &used),
        Some(origin) => Verbatim::of(origin, schema, &used),
    }
}

pub(super) struct HeldOutFile(CsvFile);

impl HeldOutFile {
    pub fn create(path: &Path) -> Result<Self> {
        CsvFile::create(path).map(Self)
    }

    pub fn write(self, assessed: &Assessed, classes: &[String], rule: &Rule, carried: &Verbatim) -> Result<()> {
        let mut file = self.0;
        let mut cases: Vec<_> = assessed.held_out.cases().iter().collect();
        cases.order_by_key(|case| (case.repeat, case.origin));
        let sized = assessed.models.iter().any(|(model, _)| model.rows.is_some());
        let counted = cases.iter().any(|case| case.count != 1);
        let weighted = cases.iter().any(|case| case.weight != cases[0].weight);

        let optional =
            [sized.then_some("rows"), counted.then_some("count"), weighted.then_some("weight")].into_iter().flatten();
        let fixed = ["row", "repeat", "fold", "model", "by"].into_iter().chain(optional).chain(["actual", "predicted"]);
        let own = fixed.map(String::from).chain(classes.iter().map(|class| format!("p_{class}")));
        distinct_names(own.chain(carried.names.iter().cloned())).iter().for_each(|name| file.text(name));
        file.end_row()?;

        for (model, probabilities) in &assessed.models {
            for case in &cases {
                for position in [case.origin, case.repeat as usize, case.split as usize % assessed.folds] {
                    file.text(&(position + 1).to_string());
                }
                file.text(&model.model);
                file.text(model.by.name());
                for count in [model.rows, counted.then_some(case.count)].into_iter().flatten() {
                    file.text(&count.to_string());
                }
                if weighted {
                    file.number(case.weight);
                }
                let given = probabilities.of(case);
                file.text(&classes[case.actual()]);
                file.text(&classes[rule.choose(given)]);
                given.iter().for_each(|&probability| file.number(probability));
                carried.cells.iter().for_each(|column| file.copy(column.get(case.origin).map_or("", String::as_str)));
                file.end_row()?;
            }
        }
        file.finish()
    }
}
