//! The `evaluate` query: cross-validation, or a test table.

mod columns;
mod file;

use std::path::Path;

use self::file::HeldOutFile;
use super::rule;
use crate::assess::{self, Assessment, Design, Place, TestTable};
use crate::data::{Block, Expected};
use crate::diagnostic::{Log, Result};
use crate::fit::Fit;
use crate::ir::Variable;
use crate::lang::{Request, Script};
use crate::learn::fitting::Purpose;
use crate::predict::Predictor;
use crate::read::{Origin, Schema, Stream};
use crate::results::{Answer, Evaluation};
use crate::run::Context;

pub(super) fn run(context: Context, script: &Script, index: usize) -> Result<Answer> {
    let request = &script.requests()[index];
    let options = &request.options;
    let models = script.models(index, None)?;
    let target = assess::shared_target(&models)?;
    let rule = rule::of(options, &target)?;
    // Created first, so that a folder that cannot be written to does not cost all the folds.
    let file = request.to.as_deref().map(HeldOutFile::create).transpose()?;
    let table = request.on.as_deref().map(|path| TestFile { path, schema: script.schema() });
    let subgroups = columns::subgroups(script, request)?;
    let assessed = assess::assess(
        context,
        &Assessment {
            rows: script.rows(),
            models: &models,
            learn: &|rows| script.models(index, Some(rows)),
            target: &target,
            fits: &request.fits,
            effort: options.effort(Purpose::Evaluation),
            design: design(script, request, table.as_ref()),
            sizes: &options.rows,
            rule,
            subgroups: subgroups.as_ref(),
        },
    )?;
    if let Some(file) = file {
        let unused = columns::unused(script, request, &models, context.log)?;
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
}

impl TestTable for TestFile<'_> {
    fn scan(
        &self,
        predictor: Option<(&Fit, &Predictor)>,
        target: &Variable,
        log: &Log,
        each: &mut dyn FnMut(&Block, Place) -> Result<()>,
    ) -> Result<()> {
        let features = predictor.map_or(&[][..], |(_, predictor)| predictor.expected());
        // A saved fit brings its own target and missing markers.
        let markers = predictor.map_or(&self.schema.markers, |(fit, _)| &fit.markers);
        let expected = [features, &[Expected::new(target, markers)]].concat();
        let schema = Schema { target: Some(target.name.clone()), ..self.schema.clone() };
        let mut stream = Stream::expecting(&Origin::File(self.path.into()), &schema, &expected, false, log)?;
        let mut block = Block::default();
        while stream.next_block(&mut block, log)? {
            each(&block, &|row| stream.place(row))?;
        }
        Ok(())
    }
}
