//! The statements of a model's or family's body.

use std::rc::Rc;

use super::bins::Layer;
use super::{Eval, Evaluator, Frame};
use crate::diagnostic::{Error, Span};
use crate::ir::Cpt;
use crate::lang::domain::VariableId;
use crate::lang::draft::{Cells, Draft, KnownTable};
use crate::lang::value::{Placed, Shape, Value};
use crate::syntax::ast::{Call, Expr, Step, Table};

/// Pseudo-counts outside this range would overflow, or vanish in rounding.
const PSEUDO_COUNTS: std::ops::RangeInclusive<f64> = 1e-12..=1e12;

/// What a body has said so far.
#[derive(Default)]
struct Outcome<'a> {
    draft: Draft<'a>,
    /// Whether any statement has added to the draft.
    has_network: bool,
    /// A value that is not a network, which must stand alone.
    whole: Option<Placed<'a>>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn body(&mut self, steps: &'a [Step], frame: &mut Frame<'a>, origin: &'a Span) -> Eval<Value<'a>> {
        let mut layer = Layer::default();
        loop {
            let mut outcome = Outcome::default();
            self.layers.push(layer);
            let result = self.block(steps, frame, &mut outcome);
            let stale = self.used_other_bins();
            layer = self.pop_layer();
            result.map_err(|stop| stop.map(|error| error.at(origin)))?;
            match outcome.whole {
                Some(whole) if outcome.has_network => return Err(not_alone(&whole).into()),
                Some(whole) => return Ok(whole.value),
                // A `bin` holds for the whole body, so what ran before it runs again, once.
                None if stale => layer = layer.pinned(),
                None => {
                    outcome.draft.bins = layer.bins;
                    return Ok(Value::draft(outcome.draft, origin));
                }
            }
        }
    }

    fn block(&mut self, steps: &'a [Step], frame: &mut Frame<'a>, outcome: &mut Outcome<'a>) -> Eval<()> {
        let outer = frame.locals.len();
        for step in steps {
            self.nested(|this| this.step(step, frame, outcome))?;
        }
        frame.locals.truncate(outer);
        Ok(())
    }

    fn step(&mut self, step: &'a Step, frame: &mut Frame<'a>, outcome: &mut Outcome<'a>) -> Eval<()> {
        outcome.has_network |= matches!(step, Step::Arcs(..) | Step::Prior { .. } | Step::Table(_) | Step::Bin(_));
        match step {
            Step::Arcs(sides, span) => self.arcs(sides, span, frame, &mut outcome.draft),
            Step::Include(expr) => {
                let called = self.placed(expr, frame)?;
                self.include(called, outcome)
            }
            Step::Prior { variables, distribution } => self.prior(variables, distribution, frame, &mut outcome.draft),
            Step::Table(table) => self.table(table, frame, &mut outcome.draft),
            Step::Bin(bin) => self.body_bin(bin, frame),
            Step::Let(name, expr) => {
                let value = self.track(|this| this.value(expr, frame))?;
                frame.locals.push((&name.text, value));
                Ok(())
            }
            Step::For(pattern, list, steps) => {
                self.for_each(pattern, list, frame, |this, frame| this.block(steps, frame, outcome))
            }
            Step::If(condition, then, otherwise) => {
                let holds = self.placed(condition, frame)?.boolean()?;
                self.block(if holds { then } else { otherwise }, frame, outcome)
            }
        }
    }

    pub(super) fn variables_of(&mut self, exprs: &'a [Expr], frame: &mut Frame<'a>) -> Eval<Vec<VariableId>> {
        let mut variables = Vec::new();
        for expr in exprs {
            let placed = self.placed(expr, frame)?;
            self.charge(placed.value.bulk().items)?;
            variables.extend(placed.variables()?);
        }
        Ok(variables)
    }

    fn arcs(
        &mut self,
        sides: &'a [Vec<Expr>],
        span: &'a Span,
        frame: &mut Frame<'a>,
        draft: &mut Draft<'a>,
    ) -> Eval<()> {
        let mut parents = Vec::new();
        for side in sides {
            let children = self.variables_of(side, frame)?;
            self.charge(parents.len().saturating_mul(children.len()).saturating_mul(4))
                .map_err(|stop| stop.map(|error| error.at(span)))?;
            draft.mention(&children);
            for &parent in &parents {
                children.iter().for_each(|&child| draft.add_arc(parent, child, span));
            }
            parents = children;
        }
        Ok(())
    }

    fn include(&mut self, called: Placed<'a>, outcome: &mut Outcome<'a>) -> Eval<()> {
        if let Value::Model(model) = &called.value
            && let Shape::Draft(draft, _) = &*model.shape
        {
            self.charge(draft.size())?;
            self.saw_target |= model.saw_target;
            self.inherit_bins(&draft.bins);
            outcome.draft.include(draft, called.span);
            outcome.has_network = true;
            return Ok(());
        }
        self.charge(called.value.bulk().items)?;
        called.models().map_err(|error| error.help("a line of a body is an arc such as `a -> b`, or gives a model"))?;
        match outcome.whole.replace(called.clone()) {
            Some(_) => Err(not_alone(&called).into()),
            None => Ok(()),
        }
    }

    fn prior(
        &mut self,
        variables: &'a [Expr],
        call: &'a Call,
        frame: &mut Frame<'a>,
        draft: &mut Draft<'a>,
    ) -> Eval<()> {
        let count = self.pseudo_count(&call.arguments[0].1, "a prior's pseudo-count", frame)?;
        let prior = if call.name.text == "bdeu" { Cpt::Bdeu(count) } else { Cpt::Dirichlet(count) };
        if variables.is_empty() {
            draft.priors.set(None, prior);
            return Ok(());
        }
        let variables = self.variables_of(variables, frame)?;
        draft.mention(&variables);
        variables.into_iter().for_each(|variable| draft.priors.set(Some(variable), prior.clone()));
        Ok(())
    }

    fn pseudo_count(&mut self, expr: &'a Expr, what: &str, frame: &mut Frame<'a>) -> Eval<f64> {
        let count = self.placed(expr, frame)?.positive(what)?;
        if PSEUDO_COUNTS.contains(&count) {
            return Ok(count);
        }
        let (least, most) = PSEUDO_COUNTS.into_inner();
        Err(Error::new(format!("{what} is outside the limits of {least:e} to {most:e}")).at(&expr.span).into())
    }

    fn table(&mut self, table: &'a Table, frame: &mut Frame<'a>, draft: &mut Draft<'a>) -> Eval<()> {
        let variable = self.placed(&table.variable, frame)?.variable()?;
        let parents = self.variables_of(&table.parents, frame)?;
        let strength = table.options.first().map(|setting| self.pseudo_count(&setting.value, "`strength`", frame));
        let mut rows = Vec::new();
        for row in &table.rows {
            let cells = row.cells.iter().map(|(_, cell)| Ok(self.placed(cell, frame)?.number()?));
            rows.push((row, cells.collect::<Eval<_>>()?));
        }
        draft.mention(&parents);
        draft.mention(&[variable]);
        let cells = Cells::Written { rows, strength: strength.transpose()? };
        draft.tables.set(variable, Rc::new(KnownTable { parents, cells, span: &table.variable.span }));
        Ok(())
    }
}

fn not_alone(whole: &Placed) -> Error {
    Error::new("this is not a single network, so only `let`s may stand beside it in a body")
        .at(whole.span)
        .help("put arcs, priors and bins into the models that it is made from")
}
