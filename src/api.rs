//! The way in from Rust: compile a source, supply a table, run its queries.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::OnceLock;

use bnql_base::diagnostic::{Error, Log, Message, Result};
use bnql_engine::fit::{self, FitMethod};
use bnql_engine::learn::choose::hypotheses;
use bnql_engine::learn::fitting::{self, Purpose};
use bnql_engine::learn::scoring::Scorer;
use bnql_engine::learn::{Model, Score, ScoreKind};
use bnql_engine::log_odds::scorecard::{self, Gap};
use bnql_engine::predict::Drift;
use bnql_engine::predict::{self, Detail, Forecasts, Predictor, Remarks};
use bnql_engine::run::Context;
use bnql_engine::run::Effort;
use bnql_engine::run::{Progress, Run, Settings};
use bnql_files::read::Origin;
use bnql_files::read::new_rows::coder::Coder;
use bnql_model::data::find_state;
use bnql_model::data::{Frame, Rows};
use bnql_model::ir::Variable;

use crate::formats::saved;
use crate::formats::sql::{self, Destination, Dialect};
use crate::language::Script;
use crate::queries::results::{Answer, Report, TableSummary};
use crate::queries::{self, Sink};
use crate::report::page::{self, Preview};
use crate::report::sections::Medium;
use crate::report::sections::predict::ROWS_SHOWN;
use crate::report::terminal::{Screen, Text};

/// A table that takes the place of the one in a file's `data` statement, or stands in for that statement.
#[derive(Debug, Clone)]
pub struct Data(Origin);

impl Data {
    /// A table in a file.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self(Origin::File(path.into()))
    }

    /// A table of typed columns.
    pub fn frame(frame: impl Into<Arc<Frame>>) -> Self {
        Self(Origin::Frame(frame.into()))
    }

    /// A table in memory. Its cells are read by the same rules as a file's.
    pub fn rows<R: IntoIterator<Item: ToString>>(
        header: impl IntoIterator<Item: ToString>,
        rows: impl IntoIterator<Item = R>,
    ) -> Self {
        Self(Origin::Memory {
            header: header.into_iter().map(|name| name.to_string()).collect(),
            rows: rows.into_iter().map(|row| row.into_iter().map(|cell| cell.to_string()).collect()).collect(),
        })
    }
}

/// A model file that has been bound to its table and checked, and is ready to run.
pub struct Program {
    pub(crate) script: Script,
    /// For the foot of the command's report.
    #[cfg(feature = "cli")]
    pub(crate) source: String,
    log: Log,
}

impl Program {
    /// Reads and checks a model file.
    pub fn open(path: impl AsRef<Path>, data: Option<Data>) -> Result<Self> {
        let path = path.as_ref();
        let text = crate::language::syntax::read_source(path)?;
        Self::compile(path, &text, data)
    }

    /// Checks a source. `path` names it in messages, and relative paths start from its folder; it need not exist.
    pub fn compile(path: impl AsRef<Path>, source: &str, data: Option<Data>) -> Result<Self> {
        Self::compile_with(path, source, data, Vec::new())
    }

    /// The same, with `tables` that `on` and `data` can name in place of files.
    pub fn compile_with(
        path: impl AsRef<Path>,
        source: &str,
        data: Option<Data>,
        tables: Vec<(String, Data)>,
    ) -> Result<Self> {
        let (log, tables) = (Log::default(), tables.into_iter().map(|(name, table)| (name, table.0)).collect());
        let script = Script::check(path.as_ref(), source, data.map(|data| data.0), tables, &log)?;
        Ok(Self {
            script,
            #[cfg(feature = "cli")]
            source: source.into(),
            log,
        })
    }

    /// How the table was read.
    pub fn table(&self) -> Option<TableSummary> {
        self.script.summary()
    }

    /// The warnings raised by checking. A run's report repeats them.
    pub fn warnings(&self) -> Vec<Message> {
        self.log.warnings()
    }

    /// The notes raised by checking. A run's report repeats them.
    pub fn notes(&self) -> Vec<Message> {
        self.log.notes()
    }

    /// The number of queries.
    pub fn query_count(&self) -> usize {
        self.script.requests().len()
    }

    /// Every file that a run reads.
    pub fn inputs(&self) -> &[PathBuf] {
        self.script.inputs()
    }

    /// Runs the queries in order.
    ///
    /// ```
    /// use bnql::results::{Answer, ScoreKind};
    /// use bnql::{Data, Program, Settings};
    ///
    /// let rows = (0..40).map(|row| [row % 2, row % 3, row % 2]);
    /// let source = "target y; score naive_bayes(xs = [signal]), naive_bayes(xs = [noise]) by supervised";
    /// let program = Program::compile("m.bn", source, Some(Data::rows(["signal", "noise", "y"], rows)))?;
    /// let mut settings = Settings::default();
    /// settings.seed = 7;
    ///
    /// let Answer::Score(scores) = &program.run(&settings)?.results[0] else { unreachable!() };
    /// let score = scores.models[0].scores[&ScoreKind::Supervised];
    /// assert!(score.weight > 0.99 && score.se <= 0.2);
    /// # Ok::<(), bnql::Error>(())
    /// ```
    pub fn run(&self, settings: &Settings) -> Result<Report> {
        self.run_with(settings, &mut queries::Collect, None)
    }

    /// Runs the queries, handing answers to `sink` as they come and telling `progress` how far the work is.
    pub fn run_with(
        &self,
        settings: &Settings,
        sink: &mut dyn Sink,
        progress: Option<Arc<dyn Progress>>,
    ) -> Result<Report> {
        queries::run(&self.script, &self.log, settings, sink, progress)
    }
}

/// A fitted model: all that a `.bnm` file holds. A [`Learner`] makes one.
#[derive(Debug, Clone)]
pub struct Fit {
    fit: fit::Fit,
    /// The training rows, which are never saved.
    rows: Option<Rows>,
    saved_gap: OnceLock<Option<Gap>>,
}

impl PartialEq for Fit {
    fn eq(&self, other: &Self) -> bool {
        (self.fit.by, self.fit.seed, &self.fit.fitted) == (other.fit.by, other.fit.seed, &other.fit.fitted)
    }
}

impl Fit {
    fn new(fit: fit::Fit, rows: Option<Rows>) -> Self {
        Self { fit, rows, saved_gap: OnceLock::new() }
    }

    /// The columns of the training table that were offered as features, with any that were left out as unusable.
    pub fn columns(&self) -> Vec<&str> {
        match &self.fit.provenance.columns[..] {
            [] => self.features(),
            columns => columns.iter().map(String::as_str).collect(),
        }
    }

    /// What `save` writes to a `.sql` file, for the rows of `table`, with its gap.
    pub fn to_sql(&self, dialect: Option<Dialect>, table: &str, run: &Run) -> Result<(String, Gap)> {
        let to = Destination { dialect, table };
        run.work("SQL", |context| sql::write(&self.fit, self.rows.as_ref(), "the model", to, context.log))
    }

    /// How it was fitted.
    pub fn by(&self) -> FitMethod {
        self.fit.by
    }

    /// The name of the variable that it predicts.
    pub fn target(&self) -> Result<&str> {
        Ok(&predict::target(&self.fit)?.name)
    }

    /// The target's states, in the order of the probabilities.
    pub fn classes(&self) -> Result<Vec<String>> {
        Ok(Predictor::for_target(&self.fit, Detail::MEANS)?.query().states.clone())
    }

    /// The columns that it predicts from, in the order of the training table.
    pub fn features(&self) -> Vec<&str> {
        let target = self.target().ok();
        let variables =
            self.fit.fitted.networks().into_iter().flat_map(|(_, fit)| fit.network.nodes()).map(|node| &node.variable);
        let names = variables.filter(|variable| !variable.hidden).map(|variable| variable.name.as_str());
        self.fit.markers.sources(names.filter(|&name| Some(name) != target))
    }

    /// Class probabilities for the rows of a frame, with central intervals that hold `interval` if that is given.
    ///
    /// Columns are matched by name. An absent column or an unseen label counts as missing, with a warning to the run.
    pub fn predict(&self, frame: &Frame, interval: Option<f64>, run: &Run) -> Result<Forecasts> {
        self.classifier(interval)?.predict(frame, run)
    }

    /// Does once what every call of [`predict`](Self::predict) would do again. Use it for many small frames.
    pub fn classifier(&self, interval: Option<f64>) -> Result<Classifier<'_>> {
        if let Some(mass) = interval.filter(|mass| !(*mass > 0.0 && *mass < 1.0)) {
            return Err(Error::new(format!("an interval must hold more than 0 and less than 1, not {mass}")));
        }
        if interval.is_some() && matches!(self.fit.by, FitMethod::Ml | FitMethod::Cml) {
            return Err(Error::new(format!("a fit by `{}` is a point, and has no intervals", self.fit.by.name()))
                .help("fit by `supervised` or `posterior`"));
        }
        let predictor = Predictor::for_target(&self.fit, Detail::of_new_rows(interval, None))?;
        let coder = Coder::expecting(predictor.expected(), Some(&predictor.query().name));
        Ok(Classifier { fit: &self.fit, predictor, coder })
    }

    /// The contents of a `.bnm` file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (mut bytes, mut fit) = (Vec::new(), self.fit.clone());
        if let Some(rows) = &self.rows {
            fit.provenance.gap = *self.saved_gap.get_or_init(|| scorecard::gap_once_saved(&fit, rows));
        }
        saved::write(&fit, &mut |more| {
            bytes.extend_from_slice(more);
            Ok(())
        })?;
        Ok(bytes)
    }

    /// Reads the contents of a `.bnm` file of any released version. `name` is for messages.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        saved::read(name, bytes).map(|fit| Self::new(fit, None))
    }
}

/// A [`Fit`] that is ready to predict.
pub struct Classifier<'a> {
    fit: &'a fit::Fit,
    predictor: Predictor<'a>,
    coder: Coder,
}

impl Classifier<'_> {
    /// As [`Fit::predict`].
    pub fn predict(&self, frame: &Frame, run: &Run) -> Result<Forecasts> {
        run.work("predict", |context| {
            let (mut all, mut remarks) = (Forecasts::empty(self.predictor.query().size()), Remarks::default());
            let mut drift = Drift::default();
            context.plan(frame.rows() as u64);
            self.coder.scan(frame, context.log, &mut |block| {
                let place = |row: usize| format!("row {}", block.origins[row] + 1);
                let forecasts = self.predictor.predict(block).map_err(|failure| failure.in_table(&place))?;
                remarks.add(&forecasts, &place);
                all.append(forecasts);
                drift.see(block);
                context.advance(block.counts.len() as u64);
                Ok(())
            })?;
            remarks.report(context.log);
            drift.report(self.fit, &self.predictor, None, Frame::NAME, context.log);
            Ok(all)
        })
    }

    /// What each feature adds to each row's log odds of `class` against the rest. Without a class, it is the second of
    /// two, or else the row's most probable.
    pub fn explain(&self, frame: &Frame, class: Option<&str>, run: &Run) -> Result<Explanations> {
        let (predictor, target) = (&self.predictor, self.predictor.query());
        let class = class.map(|class| find_state(target, class)).transpose()?.or((target.size() == 2).then_some(1));
        let (mut features, mut places) = (Vec::<String>::new(), rustc_hash::FxHashMap::default());
        let place = |variable: &&Variable| {
            *places.entry(variable.name.clone()).or_insert_with(|| {
                features.push(variable.name.clone());
                features.len() - 1
            })
        };
        let places: Vec<usize> = predictor.columns().iter().map(place).collect();
        let mut all = Explanations { features, classes: Vec::new(), bases: Vec::new(), contributions: Vec::new() };
        run.work("explain", |context| {
            context.plan(frame.rows() as u64);
            self.coder.scan(frame, context.log, &mut |block| {
                let forecasts = predictor
                    .predict(block)
                    .map_err(|failure| failure.in_table(&|row| format!("row {}", block.origins[row] + 1)))?;
                let classes: Vec<usize> = (0..block.counts.len())
                    .map(|row| class.unwrap_or_else(|| predict::most_probable(forecasts.means(row))))
                    .collect();
                for found in bnql_base::parallel::map(classes.iter().enumerate(), |(row, &class)| {
                    predictor.contributions(&block.columns, row, class, &mut Default::default())
                }) {
                    let ((base, parts), start) = (found?, all.contributions.len());
                    all.bases.push(base);
                    all.contributions.resize(start + all.features.len(), 0.0);
                    parts.iter().zip(&places).for_each(|(part, place)| all.contributions[start + place] += part);
                }
                all.classes.extend(classes.iter().map(|&class| target.states[class].clone()));
                context.advance(classes.len() as u64);
                Ok(())
            })
        })?;
        Ok(all)
    }
}

/// Why some rows got their probabilities. A row's base value and its contributions add up to its log odds.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Explanations {
    /// The features.
    pub features: Vec<String>,
    /// For each row, the class whose log odds are explained.
    pub classes: Vec<String>,
    /// For each row, the log odds that no cell has moved.
    pub bases: Vec<f64>,
    /// Row by feature.
    pub contributions: Vec<f64>,
}

/// A model expression, checked against a table.
///
/// ```
/// use bnql::results::{FitMethod, ScoreKind};
/// use bnql::{Data, Learner, Run, Settings};
///
/// let rows = [["wet", "late"], ["wet", "late"], ["dry", "prompt"]];
/// let learner = Learner::new("diagnostic()", "target bus", Data::rows(["weather", "bus"], rows))?;
/// let run = Run::new(&Settings::default(), None)?;
///
/// // Each target in turn: 1/2 and 2/3 in the wet, and 1/2 in the dry.
/// assert!((learner.score(ScoreKind::Supervised, &run)?.value.exp() - 1.0 / 6.0).abs() < 1e-12);
/// assert_eq!(learner.fit(FitMethod::Supervised, &run)?.classes()?, ["late", "prompt"]);
/// # Ok::<(), bnql::Error>(())
/// ```
pub struct Learner {
    program: Program,
}

impl Learner {
    /// `model` is an expression such as `auto()`. `declarations` is what would stand above it in a model file: the
    /// `target`, and any bins, families or models. Paths in them start from the working folder.
    pub fn new(model: &str, declarations: &str, data: Data) -> Result<Self> {
        // A query is the only place where the language evaluates an expression, and this one takes any model.
        let program = Program::compile("model", &format!("{declarations}\nposterior ({model})"), Some(data))?;
        if program.query_count() > 1 {
            return Err(Error::new("the declarations hold a query").help("remove it, or run them as a program"));
        }
        if let Some(models) = program.script.checked_models(0) {
            only(models.to_vec())?;
        }
        Ok(Self { program })
    }

    /// How the table was read.
    pub fn table(&self) -> Option<TableSummary> {
        self.program.table()
    }

    /// Fits the model as `save` and `predict` do. Warnings and notes, those about the table too, go to the run.
    pub fn fit(&self, by: FitMethod, run: &Run) -> Result<Fit> {
        let effort = (Effort::default(), Purpose::Prediction);
        let rows = self.rows(run)?;
        run.work(&format!("fit by {}", by.name()), |context| {
            let (script, model) = (&self.program.script, self.model(context)?);
            let relearn = |rows: &Rows| script.relearn(context, 0, std::slice::from_ref(&model), rows);
            let fit = fitting::fit(Context { relearn: Some(&relearn), ..context }, &model, Some(rows), by, effort)?.fit;
            Ok(Fit::new(fit, Some(rows.clone()).filter(|_| !model.holds_saved_fit())))
        })
    }

    /// Scores the model as `score` does.
    pub fn score(&self, by: ScoreKind, run: &Run) -> Result<Score> {
        let rows = self.rows(run)?;
        let scorer = Scorer::for_reporting(by, rows, Effort::default());
        run.work(&format!("score by {}", by.name()), |context| {
            let model = self.model(context)?;
            scorer.score_any(context, &model.name, &hypotheses(context, &model, rows)?)
        })
    }

    fn model(&self, context: Context) -> Result<Model> {
        only(self.program.script.models(context, 0)?)
    }

    fn rows(&self, run: &Run) -> Result<&Rows> {
        run.log.absorb(&self.program.log);
        self.program.script.rows().ok_or_else(|| Error::new("the model has no table to learn from"))
    }
}

fn only(models: Vec<Model>) -> Result<Model> {
    let several = |_| Error::new("the expression is several models").help("wrap them in `select` or `average`");
    <[Model; 1]>::try_from(models).map(|[model]| model).map_err(several)
}

/// What a terminal is taken to be where there is none to ask.
const SCREEN: Screen = Screen { width: 100, colour: false, terminal: true };

impl Report {
    /// The document that `--format json` prints, apart from its line breaks.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("results have only strings as keys")
    }

    /// The page that `--report` writes. `name` and `source` are the model file's, which the page shows at its foot.
    pub fn to_html(&self, name: &str, source: &str) -> String {
        let mut preview = Preview::default();
        self.results.iter().for_each(|answer| answer.replay(&mut preview));
        page::write(self, &preview, name, source)
    }
}

impl Answer {
    /// A page that holds only this answer's part of the report.
    pub fn to_html(&self) -> String {
        let mut preview = Preview::default();
        self.replay(&mut preview);
        page::write_one(self, &preview)
    }

    /// The answer as a terminal shows it, without colour.
    pub fn to_text(&self) -> String {
        let mut text = Vec::new();
        self.replay(&mut Text::new(&mut text, SCREEN, Medium::Brief));
        String::from_utf8_lossy(&text).into()
    }

    /// Hands the answer to a sink in memory as a run would have, with as many predicted rows as are shown.
    fn replay(&self, sink: &mut dyn Sink) {
        let rows = match self {
            Self::Predict(prediction) => {
                let mut rows = prediction.rows.iter().flatten().take(ROWS_SHOWN).cloned().collect();
                sink.predicted_rows(prediction, &mut rows)
            }
            _ => Ok(()),
        };
        rows.and_then(|()| sink.answer(self)).expect("writing to memory cannot fail");
    }
}
