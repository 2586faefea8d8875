//! One network of a fit, and what it makes of one row.

use std::ops::Range;
use std::sync::OnceLock;

use bnql_base::diagnostic::Result;
use bnql_model::data::MISSING;
use bnql_model::data::is_state;
use bnql_model::ir::LogitTable;

use super::columnwise::{Columnwise, RunLogits};
use super::conditional::Conditional;
use super::detail::{Allowance, Detail};
use super::forecasts::Caveats;
use super::forecasts::Forecast;
use super::lanes::ratio_of_means;
use super::logistic::LogisticPredictor;
use super::logistic::read_codes;
use super::lookups::{self, Lookups};
use super::odds::{Buffers, Located, Odds, Terms};
use super::ordinary::Ordinary;
use super::recorded::{RecordedPredictor, Settled};
use crate::eliminate::product::{Extent, Plans, Product, Question, Row, RowScratch};
use crate::fit::NetworkFit;
use crate::fit::TargetModel;
use crate::logistic::RowBuffers;

#[derive(Default)]
pub(super) struct MemberState {
    pub forecast: Forecast,
    pub single: Buffers<f32>,
    pub double: Buffers<f64>,
    pub located: Located,
    run: RunLogits,
    states: Vec<u16>,
    scratch: RowScratch,
    pub logistic: RowBuffers,
    settled: Settled,
}

pub(super) enum Kind<'a> {
    Ordinary(Ordinary<'a>),
    Conditional(Conditional<'a>),
    Logistic(LogisticPredictor<'a>),
    Recorded(Box<RecordedPredictor<'a>>),
}

pub(super) struct NetworkPredictor<'a> {
    pub fit: &'a NetworkFit,
    pub question: Question<'a>,
    /// Each node's column; none for a node that is never observed, or that cannot matter.
    pub columns: Vec<Option<usize>>,
    /// Where each of the member's classes lies among the fit's.
    pub classes: Vec<usize>,
    pub kind: Kind<'a>,
    /// Whether the member's weight depends on its p(x).
    pub weighed: bool,
    pub allowance: Allowance,
    columnwise: Option<Columnwise>,
    lookups: Vec<LogitTable>,
    odds: OnceLock<Option<Odds>>,
}

impl<'a> NetworkPredictor<'a> {
    pub fn new(
        fit: &'a NetworkFit,
        query: usize,
        mut columns: Vec<Option<usize>>,
        classes: Vec<usize>,
        weighed: bool,
        allowance: Allowance,
    ) -> Result<Self> {
        let question = Question { network: &fit.network, query };
        let kind = Kind::new(fit, question, &mut columns, weighed, allowance)?;
        let (columnwise, lookups) = match &kind {
            _ if !allowance.many_rows => (None, Vec::new()),
            Kind::Logistic(_) | Kind::Recorded(_) => (None, Vec::new()),
            Kind::Ordinary(ordinary) => {
                let observed = |node: usize| columns[node].is_some();
                let product = Product::new(question, observed, |_| false, Extent::Classes, &mut Plans::default());
                let terms = product.map_or(Vec::new(), |product| lookups::terms(question, &product, &columns));
                (ordinary.columnwise(question, &columns), terms)
            }
            Kind::Conditional(own) => {
                (own.columnwise(question, &columns), lookups::terms(question, &own.product, &columns))
            }
        };
        Ok(Self {
            fit,
            question,
            columns,
            classes,
            kind,
            weighed,
            allowance,
            columnwise,
            lookups,
            odds: OnceLock::new(),
        })
    }

    pub fn is_columnwise(&self) -> bool {
        self.columnwise.is_some()
    }

    pub fn has_normal_scores(&self) -> bool {
        matches!(&self.kind, Kind::Ordinary(ordinary) if ordinary.normal.is_some())
    }

    /// Starts on a run of rows. `draws_next` says that [`draw`](Self::draw) may follow each forecast.
    pub fn prepare(&self, columns: &[Vec<u16>], rows: Range<usize>, draws_next: bool, state: &mut MemberState) {
        let MemberState { forecast, single, double, located, run, settled, .. } = state;
        forecast.means.resize(self.classes.len(), 0.0);
        if let Kind::Recorded(recorded) = &self.kind {
            return *settled = recorded.settle(|node| Some(&columns[self.columns[node]?]), rows);
        }
        if let Some(columnwise) = &self.columnwise {
            columnwise.score(columns, rows.clone(), run);
        }
        let averages = self.columnwise.is_none() && self.means_are_of_draws() && !draws_next;
        if draws_next || self.means_are_of_draws() {
            self.with_odds(|odds, terms| {
                odds.locate(columns, rows, located);
                if averages && self.allowance.single {
                    odds.average(terms, columns, located, single);
                }
                averages.then(|| odds.average(terms, columns, located, double))
            });
        }
    }

    /// Forms a forecast of a row of the run by a fast path, if one can serve.
    #[inline]
    pub fn forecast_fast(
        &self,
        columns: &[Vec<u16>],
        (row, row_in_run): (usize, usize),
        draws_next: bool,
        state: &mut MemberState,
    ) -> bool {
        (state.forecast.caveats, state.forecast.log_evidence) = (Caveats::default(), 0.0);
        if let Kind::Recorded(recorded) = &self.kind {
            let Forecast { means, draws, .. } = &mut state.forecast;
            draws.clear();
            return !self.weighed
                && recorded.recall(&state.settled, row, means, draws_next.then_some(draws)).unwrap_or(false);
        }
        if draws_next && self.columnwise.is_none() && self.means_are_of_draws() {
            return self.draw_odds((columns, row), state).map(|()| state.forecast.average_draws()).is_some();
        }
        let MemberState { forecast, located, run, .. } = state;
        forecast.draws.clear();
        if self.columnwise.is_some() {
            let Some(scores) = run.of(row_in_run) else { return false };
            forecast.log_evidence = ratio_of_means(scores, &mut forecast.means);
            return forecast.log_evidence > f64::NEG_INFINITY;
        }
        located.means(row_in_run, self.classes.len()).map(|means| forecast.means.copy_from_slice(means)).is_some()
    }

    /// Forms a forecast of any row.
    pub fn forecast_any(
        &self,
        columns: &[Vec<u16>],
        row: usize,
        draws_next: bool,
        state: &mut MemberState,
    ) -> Result<()> {
        self.read(columns, row, &mut state.states);
        state.forecast.caveats = Caveats::default();
        state.forecast.draws.clear();
        let (place, row) = (row, Row { question: self.question, states: &state.states });
        match &self.kind {
            Kind::Logistic(logistic) => {
                logistic.forecast((columns, place), draws_next, &mut state.logistic, &mut state.forecast)
            }
            Kind::Recorded(recorded) => self.forecast_recorded(recorded, (columns, place), draws_next, state),
            Kind::Ordinary(ordinary) => ordinary.means(row, &mut state.scratch, &mut state.forecast),
            Kind::Conditional(conditional) => {
                conditional.means(row, draws_next, &mut state.scratch, &mut state.forecast)
            }
        }
    }

    /// Adds draws to the forecast of a possible row: `wanted` of them, or all there are.
    pub fn draw(&self, columns: &[Vec<u16>], row: usize, wanted: usize, state: &mut MemberState) -> Result<()> {
        if !state.forecast.draws.is_empty()
            || (!state.forecast.caveats.all_zero && self.draw_odds((columns, row), state).is_some())
        {
            return Ok(());
        }
        self.read(columns, row, &mut state.states);
        let (place, row) = (row, Row { question: self.question, states: &state.states });
        match &self.kind {
            Kind::Logistic(logistic) => {
                logistic.forecast((columns, place), true, &mut state.logistic, &mut state.forecast)
            }
            Kind::Recorded(recorded) => self.forecast_recorded(recorded, (columns, place), true, state),
            Kind::Ordinary(ordinary) => ordinary.draws(row, wanted, &mut state.scratch, &mut state.forecast),
            Kind::Conditional(conditional) => conditional.draws(row, &mut state.scratch, &mut state.forecast),
        }
    }

    fn forecast_recorded(
        &self,
        recorded: &RecordedPredictor,
        row: (&[Vec<u16>], usize),
        draws: bool,
        state: &mut MemberState,
    ) -> Result<()> {
        let MemberState { forecast, logistic: buffers, .. } = state;
        read_codes(self.question.network, &self.columns, row, &mut buffers.codes);
        let found = recorded.predict(buffers, draws)?;
        forecast.take(found, buffers, self.weighed.then_some(&recorded.imputer))
    }

    /// Whether a complete row's probabilities are the plain means of its draws.
    pub fn means_are_of_draws(&self) -> bool {
        match &self.kind {
            Kind::Ordinary(_) | Kind::Recorded(_) => false,
            Kind::Conditional(conditional) => conditional.means_are_of_draws(),
            Kind::Logistic(_) => true,
        }
    }

    /// Hands `work` the fast path over draws, if the member has one.
    #[inline]
    pub fn with_odds<T>(&self, work: impl FnOnce(&Odds, &dyn Terms) -> Option<T>) -> Option<T> {
        let lookups =
            |tables| Lookups { question: self.question, tables, columns: &self.columns, terms: &self.lookups };
        let terms: &dyn Terms = match &self.kind {
            // A weighed member gives a row only a few of its draws.
            _ if self.weighed || !self.allowance.many_rows || self.has_normal_scores() => return None,
            Kind::Ordinary(ordinary) => &lookups(&ordinary.drawn),
            Kind::Conditional(conditional) => &lookups(&conditional.drawn),
            Kind::Logistic(logistic) => logistic,
            Kind::Recorded(_) => return None,
        };
        work(self.odds.get_or_init(|| Odds::new(terms, self.classes.len())).as_ref()?, terms)
    }

    fn draw_odds(&self, row: (&[Vec<u16>], usize), state: &mut MemberState) -> Option<()> {
        self.with_odds(|odds, terms| {
            odds.draw(terms, row, &state.located, &mut state.double, &mut state.forecast.draws)
        })
    }

    /// Tables of cells sum a cell out in the same way, whyever it is not known.
    fn read(&self, columns: &[Vec<u16>], row: usize, states: &mut Vec<u16>) {
        let state = |column: &Option<usize>| column.map(|column| columns[column][row]).filter(|&code| is_state(code));
        states.clear();
        states.extend(self.columns.iter().map(|column| state(column).unwrap_or(MISSING)));
    }
}

impl<'a> Kind<'a> {
    /// Also takes from `columns` those that cannot matter.
    fn new(
        fit: &'a NetworkFit,
        question: Question<'a>,
        columns: &mut [Option<usize>],
        weighed: bool,
        allowance: Allowance,
    ) -> Result<Self> {
        let Question { network, query } = question;
        if !network.has_only_cells() {
            let others = columns.iter_mut().zip(network.joined_to(query)).filter(|(_, joined)| !joined && !weighed);
            others.for_each(|(column, _)| *column = None);
        }
        match &fit.target {
            TargetModel::Cells => {}
            TargetModel::Logistic(table) => {
                return Ok(Self::Logistic(LogisticPredictor::new(fit, table, columns, weighed, allowance)));
            }
            TargetModel::Boosted(_) | TargetModel::Stack(_) => {
                return Ok(Self::Recorded(
                    RecordedPredictor::new(
                        fit,
                        network,
                        allowance.ways,
                        Detail { single: allowance.single, is_averaged: allowance.is_averaged, ..Detail::MEANS },
                    )?
                    .into(),
                ));
            }
        }
        // With nothing learned, all fits are the same, and the ordinary one sums missing cells out exactly.
        let learned = (0..columns.len()).any(|node| !network.is_known(node));
        if !weighed && !network.has_known_zero() && fit.draw_count().is_none() {
            let isolated =
                |&node: &usize| node != query && network.parents(node).is_empty() && network.children(node).is_empty();
            (0..columns.len()).filter(isolated).for_each(|node| columns[node] = None);
        }
        Ok(match &fit.ordinary {
            Some(ordinary) if learned => {
                Self::Conditional(Conditional::new(question, &fit.tables, &ordinary.tables, columns, allowance)?)
            }
            _ => Self::Ordinary(Ordinary::new(question, &fit.tables, weighed, allowance)),
        })
    }
}
