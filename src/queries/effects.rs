//! The `effects` query.

use bnql_base::diagnostic::Result;
use bnql_engine::learn::Model;
use bnql_engine::learn::fitting::{self, Fitting, Purpose};
use bnql_engine::learn::warn_of_bias;
use bnql_engine::log_odds::effects::{self, Comparison, Question, StateEffect};
use bnql_engine::predict;
use bnql_engine::run::Context;
use bnql_files::write::CsvFile;

use super::results::{Answer, Effects};
use super::rule;
use crate::language::{Request, Script};

const HEADER: &str =
    "variable state reference class versus rows mean sd lower upper odds_ratio odds_ratio_lower odds_ratio_upper";

pub(super) fn run(context: Context, script: &Script, request: &Request, model: &Model) -> Result<Answer> {
    let options = &request.options;
    let file = request.to.as_deref().map(CsvFile::create).transpose()?;
    let Fitting { fit, structure } =
        fitting::fit(context, model, script.rows(), request.fits[0], (options.effort(), Purpose::Summary))?;
    let target = predict::target(&fit)?;
    let named = rule::of(options, target)?.positive.filter(|_| options.positive.is_some());
    let comparison = named.map_or(Comparison::AgainstFirst, Comparison::AgainstRest);
    let question = Question { name: &model.name, comparison, reference: options.reference, interval: options.interval };
    let rows = script.rows().filter(|_| !model.holds_saved_fit());
    warn_of_bias(context.log, &model.name, &fit, rows);
    let table = effects::of(&fit, rows, question, context.log)?;
    file.map(|file| write(file, &table.effects)).transpose()?;
    Ok(Answer::Effects(Effects {
        model: model.name.clone(),
        by: fit.by,
        target: target.name.clone(),
        interval: table.draws.and(options.interval),
        draws: table.draws,
        left_out: table.left_out,
        effects: table.effects,
        importance: table.importance,
        diagnostics: fit.fitted.diagnostics(),
        to: request.to.as_ref().map(|path| path.display().to_string()),
        structure,
    }))
}

fn write(mut file: CsvFile, effects: &[StateEffect]) -> Result<()> {
    HEADER.split(' ').for_each(|name| file.text(name));
    file.end_row()?;
    for StateEffect { variable, state, reference, class, versus, rows, summary, odds_ratio, .. } in effects {
        [variable, state, reference, class, versus].into_iter().for_each(|text| file.text(text));
        let log_odds = [rows.map(|rows| rows as f64), Some(summary.mean), summary.sd, summary.lower, summary.upper];
        for number in log_odds.into_iter().chain([Some(odds_ratio.median), odds_ratio.lower, odds_ratio.upper]) {
            file.number(number.unwrap_or(f64::NAN));
        }
        file.end_row()?;
    }
    file.finish()
}
