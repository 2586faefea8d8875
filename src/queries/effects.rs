//! The `effects` query.

use bnql_base::diagnostic::Result;
use bnql_engine::fit::Summary;
use bnql_engine::learn::Model;
use bnql_engine::learn::fitting::{self, Fitting, Purpose};
use bnql_engine::learn::warn_of_bias;
use bnql_engine::log_odds::effects::{self, Comparison, Question};
use bnql_engine::log_odds::effects::{EffectTable, OddsRatio};
use bnql_engine::predict;
use bnql_engine::run::Context;
use bnql_files::write::CsvFile;

use super::results::{Answer, Effects};
use super::rule;
use crate::language::{Request, Script};

const HEADER: &str =
    "variable state reference class versus rows mean sd lower upper odds_ratio odds_ratio_lower odds_ratio_upper";

const RISK_HEADER: &str = "risk risk_lower risk_upper risk_difference risk_difference_lower risk_difference_upper";

pub(super) fn run(context: Context, script: &Script, request: &Request, model: &Model) -> Result<Answer> {
    let options = &request.options;
    let file = request.to.as_deref().map(CsvFile::create).transpose()?;
    let Fitting { fit, structure } =
        fitting::fit(context, model, script.rows(), request.fits[0], (options.effort(), Purpose::Summary))?;
    let target = predict::target(&fit)?;
    let named = rule::of(options, target)?.positive.filter(|_| options.positive.is_some());
    let comparison = named.map_or(Comparison::AgainstFirst, Comparison::AgainstRest);
    let question = Question {
        name: &model.name,
        comparison,
        reference: options.reference,
        references: &options.references,
        per: &options.per,
        with_risks: options.with_risks,
        interval: options.interval,
    };
    let rows = script.rows().filter(|_| !model.holds_saved_fit());
    warn_of_bias(context.log, &model.name, &fit, rows);
    let table = effects::of(&fit, rows, question, context.log)?;
    file.map(|file| write(file, &table, question)).transpose()?;
    Ok(Answer::Effects(Effects {
        model: model.name.clone(),
        by: fit.by,
        target: target.name.clone(),
        interval: table.draws.and(options.interval),
        draws: table.draws,
        left_out: table.left_out,
        effects: table.effects,
        slopes: table.slopes,
        importance: table.importance,
        diagnostics: fit.fitted.diagnostics(),
        to: request.to.as_ref().map(|path| path.display().to_string()),
        structure,
    }))
}

/// A slope that `per` asks for is a line too, whose state is its units.
fn write(mut file: CsvFile, table: &EffectTable, question: Question) -> Result<()> {
    HEADER.split(' ').chain(RISK_HEADER.split(' ').filter(|_| question.with_risks)).for_each(|name| file.text(name));
    file.end_row()?;
    let mut line =
        |texts: [&str; 5], rows: Option<u64>, (summary, odds): (Summary, OddsRatio), risks: [Option<Summary>; 2]| {
            texts.into_iter().for_each(|text| file.text(text));
            let numbers = [
                rows.map(|rows| rows as f64),
                Some(summary.mean),
                summary.sd,
                summary.lower,
                summary.upper,
                Some(odds.median),
                odds.lower,
                odds.upper,
            ];
            let risks = risks
                .into_iter()
                .filter(|_| question.with_risks)
                .flat_map(|risk| risk.map_or([None; 3], |it| [Some(it.mean), it.lower, it.upper]));
            numbers.into_iter().chain(risks).for_each(|number| file.number(number.unwrap_or(f64::NAN)));
            file.end_row()
        };
    for it in table.slopes.iter().filter(|slope| question.per.iter().any(|asked| asked.0 == slope.variable)) {
        line(
            [&it.variable, &format!("per {}", it.per), "", &it.class, &it.versus],
            None,
            (it.summary, it.odds_ratio),
            [None; 2],
        )?;
    }
    for it in &table.effects {
        line(
            [&it.variable, &it.state, &it.reference, &it.class, &it.versus],
            it.rows,
            (it.summary, it.odds_ratio),
            [it.risk, it.risk_difference],
        )?;
    }
    file.finish()
}
