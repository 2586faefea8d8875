//! The `save` query.

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_engine::fit::{Fit, FitMethod, Fitted, summary};
use bnql_engine::learn::fitting::{self, Fitting, Purpose};
use bnql_engine::learn::warn_of_bias;
use bnql_engine::learn::{Model, Recipe};
use bnql_engine::log_odds::scorecard;
use bnql_engine::run::Context;
use bnql_files::write::{CsvFile, WholeFile};

use super::listing;
use super::results::{Answer, Saved};
use crate::formats::exchange::NetworkFormat;
use crate::formats::scorecard::write_points;
use crate::formats::sql::{self, Destination};
use crate::formats::{SaveFormat, dot, saved, svg};
use crate::language::{Request, Script};

pub(super) fn run(context: Context, script: &Script, request: &Request, model: &Model) -> Result<Answer> {
    let path = request.to.as_deref().ok_or_else(|| Error::new("`save` needs a file").help("add `to \"model.bnm\"`"))?;
    let format = SaveFormat::of(&path.extension().unwrap_or_default().to_string_lossy().to_lowercase());
    let format = format.ok_or_else(|| Error::new("`save` cannot tell what to write").help(SaveFormat::hint()))?;
    if matches!(format, SaveFormat::Network(_)) && matches!(model.recipe, Recipe::Average { .. }) {
        return Err(not_one_network(model));
    }
    if matches!(format, SaveFormat::Network(_)) && model.networks().iter().all(|network| !network.has_only_cells()) {
        return Err(no_cells(model));
    }
    // Created first, so that a folder that cannot be written to does not cost a whole fit.
    let mut file = WholeFile::create(path)?;
    let answer = |by, gap, structure| {
        Ok(Answer::Save(Saved { model: model.name.clone(), by, to: path.display().to_string(), gap, structure }))
    };
    if let SaveFormat::Dot | SaveFormat::Svg = format {
        let structure = fitting::structure(context, model, script.rows())?;
        let draw = if format == SaveFormat::Dot { dot::write } else { svg::write };
        file.fill(&draw(&structure.graph))?;
        return answer(None, None, structure);
    }
    // No table of points could hold boosted tables.
    let stand_in = (format == SaveFormat::Points).then(|| model.stand_in(context.log));
    let model = stand_in.as_ref().unwrap_or(model);
    let purpose = if format.predicts() { Purpose::Prediction } else { Purpose::Tables };
    let Fitting { mut fit, structure } =
        fitting::fit(context, model, script.rows(), request.fits[0], (request.options.effort(), purpose))?;
    let rows = script.rows().filter(|_| !model.holds_saved_fit());
    if format != SaveFormat::Bnm {
        warn_of_bias(context.log, &model.name, &fit, rows);
    }
    if format == SaveFormat::Sql {
        let to = Destination { dialect: request.options.dialect, table: sql::TABLE };
        let (statement, gap) = sql::write(&fit, rows, &model.name, to, context.log)?;
        file.fill(&statement)?;
        return answer(Some(fit.by), Some(gap), structure);
    }
    if format == SaveFormat::Points {
        let (card, gap) = scorecard::of(&fit, rows, &model.name, context.log)?;
        write_points(&card, &gap, CsvFile::from(file))?;
        return answer(Some(fit.by), Some(gap), structure);
    }
    if let Some(rows) = rows.filter(|_| format == SaveFormat::Bnm) {
        fit.provenance.gap = scorecard::gap_once_saved(&fit, rows);
    }
    match format {
        SaveFormat::Network(format) => file.write(exported(format, model, &fit, context.log)?.as_bytes())?,
        _ => saved::write(&fit, &mut |bytes| file.write(bytes))?,
    }
    file.finish()?;
    answer(Some(fit.by), None, structure)
}

fn no_cells(model: &Model) -> Error {
    Error::new(format!("`{}` has a logistic table, and this format holds only tables of probabilities", model.name))
        .help("save it to a .bnm file, to a .sql file or to a scorecard in a .csv file")
}

fn not_one_network(model: &Model) -> Error {
    Error::new(format!("`{}` is an average, and this format holds only one network", model.name))
        .help("save it to a .bnm file, or export one member, or `select(…)`")
}

/// The point estimates or posterior means for other programs, with a warning where they do not stand for the fit.
fn exported(format: NetworkFormat, model: &Model, fit: &Fit, log: &Log) -> Result<String> {
    let Fitted::Network(network_fit) = &fit.fitted else { return Err(not_one_network(model)) };
    if !network_fit.network.has_only_cells() {
        return Err(no_cells(model));
    }
    let name = &model.name;
    if fit.by.is_conditional() {
        let means =
            if fit.by == FitMethod::Supervised { ", and their means only approximate its predictions" } else { "" };
        let message = format!(
            "`{name}` by {} is fitted to predict the target from a full row: its tables are not frequencies{means}; \
             export `by posterior` for other tools to reason with, or save to a .bnm file",
            fit.by.name()
        );
        log.warn("conditional-bif", message);
    }
    let is_sampled = network_fit.draw_count().is_some();
    if let Some(hidden) = listing::relabelled(&network_fit.network).filter(|_| is_sampled) {
        let message = format!(
            "the mean tables of `{name}` may blend several labellings of the states of {hidden}, and then predict \
             badly; export `by ml`, or save to a .bnm file"
        );
        log.warn("relabelled-bif", message);
    }
    Ok(format.write(name, &network_fit.network, &summary::mean_tables(network_fit), log))
}
