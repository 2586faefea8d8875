//! The statements of a model's or family's body.

use std::rc::Rc;

use bnql_base::diagnostic::{Error, Span};
use bnql_model::ir::Cpt;

use super::bins::Layer;
use super::{Eval, Evaluator};
use crate::language::domain::VariableId;
use crate::language::draft::{Draft, GivenTable, TableCells};
use crate::language::placed::Placed;
use crate::language::syntax::ast::{Call, Expr, Step, WrittenTable};
use crate::language::value::{Environment, ModelForm, Value};

/// What a body has said so far.
#[derive(Default)]
struct BodyState<'a> {
    draft: Draft<'a>,
    /// Whether any statement has added to the draft.
    has_network: bool,
    /// A value that is not a network, which must stand alone.
    whole: Option<Placed<'a>>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn body(&mut self, steps: &'a [Step], env: &mut Environment<'a>, origin: &'a Span) -> Eval<Value<'a>> {
        let mut layer = Layer::default();
        loop {
            let mut state = BodyState::default();
            self.layers.push(layer);
            let result = self.block(steps, env, &mut state);
            let stale = self.used_other_bins();
            layer = self.pop_layer();
            result.map_err(|stop| stop.map(|error| error.at(origin)))?;
            match state.whole {
                Some(whole) if state.has_network => return Err(not_alone(&whole).into()),
                Some(whole) => return Ok(whole.value),
                // A `bin` holds for the whole body, so what ran before it runs again, once.
                None if stale => layer = layer.pinned(),
                None => {
                    state.draft.bins = layer.bins;
                    return Ok(Value::draft(state.draft, origin));
                }
            }
        }
    }

    fn block(&mut self, steps: &'a [Step], env: &mut Environment<'a>, state: &mut BodyState<'a>) -> Eval<()> {
        let outer = env.locals.len();
        for step in steps {
            self.nested(|this| this.step(step, env, state))?;
        }
        env.locals.truncate(outer);
        Ok(())
    }

    fn step(&mut self, step: &'a Step, env: &mut Environment<'a>, state: &mut BodyState<'a>) -> Eval<()> {
        state.has_network |= matches!(
            step,
            Step::Arcs(..) | Step::Prior { .. } | Step::Table(_) | Step::Noisy(_) | Step::Logistic(_) | Step::Bin(_)
        );
        match step {
            Step::Arcs(sides, span) => self.arcs(sides, span, env, &mut state.draft),
            Step::Include(expr) => {
                let called = self.placed(expr, env)?;
                self.include(called, state)
            }
            Step::Prior { variables, distribution } => self.prior(variables, distribution, env, &mut state.draft),
            Step::Table(table) => self.table(table, false, env, &mut state.draft),
            Step::Noisy(table) => self.table(table, true, env, &mut state.draft),
            Step::Logistic(table) => self.logistic(table, env, &mut state.draft),
            Step::Bin(bin) => self.body_bin(bin, env),
            Step::Show(values) => values.iter().try_for_each(|value| self.note(value, env)),
            Step::Let(name, expr) => {
                let value = self.track(|this| this.value(expr, env))?;
                env.locals.push((&name.text, value));
                Ok(())
            }
            Step::For(pattern, list, steps) => {
                self.for_each(pattern, list, env, |this, env| this.block(steps, env, state))
            }
            Step::If(condition, then, otherwise) => {
                let holds = self.placed(condition, env)?.boolean()?;
                self.block(if holds { then } else { otherwise }, env, state)
            }
        }
    }

    pub(super) fn variables_of(&mut self, exprs: &'a [Expr], env: &mut Environment<'a>) -> Eval<Vec<VariableId>> {
        let mut variables = Vec::new();
        for expr in exprs {
            let placed = self.placed(expr, env)?;
            self.charge(placed.value.bulk().items)?;
            variables.extend(placed.variables()?);
        }
        Ok(variables)
    }

    fn arcs(
        &mut self,
        sides: &'a [Vec<Expr>],
        span: &'a Span,
        env: &mut Environment<'a>,
        draft: &mut Draft<'a>,
    ) -> Eval<()> {
        let mut parents = Vec::new();
        for side in sides {
            let children = self.variables_of(side, env)?;
            self.charge(parents.len().saturating_mul(children.len()).saturating_mul(4))
                .map_err(|stop| stop.map(|error| error.at(span)))?;
            let children = self.mention(children, draft);
            for &parent in &parents {
                children.iter().for_each(|&child| draft.add_arc(parent, child, span));
            }
            parents = children;
        }
        Ok(())
    }

    fn include(&mut self, called: Placed<'a>, state: &mut BodyState<'a>) -> Eval<()> {
        if let Value::Model(model) = &called.value
            && let ModelForm::Draft(draft, _) = &*model.form
        {
            self.charge(draft.size())?;
            self.saw_target |= model.saw_target;
            self.inherit_bins(&draft.bins);
            state.draft.include(draft, called.span);
            state.has_network = true;
            return Ok(());
        }
        self.charge(called.value.bulk().items)?;
        called.models().map_err(|error| error.help("a line of a body is an arc such as `a -> b`, or gives a model"))?;
        match state.whole.replace(called.clone()) {
            Some(_) => Err(not_alone(&called).into()),
            None => Ok(()),
        }
    }

    fn prior(
        &mut self,
        variables: &'a [Expr],
        call: &'a Call,
        env: &mut Environment<'a>,
        draft: &mut Draft<'a>,
    ) -> Eval<()> {
        let count = self.placed(&call.arguments[0].1, env)?.pseudo_count("a prior's pseudo-count")?;
        let prior = if call.name.text == "bdeu" { Cpt::Bdeu(count) } else { Cpt::Dirichlet(count) };
        if variables.is_empty() {
            draft.priors.set(None, prior);
            return Ok(());
        }
        let variables = self.variables_of(variables, env)?;
        let variables = self.mention(variables, draft);
        variables.into_iter().for_each(|variable| draft.priors.set(Some(variable), prior.clone()));
        Ok(())
    }

    fn table(
        &mut self,
        table: &'a WrittenTable,
        is_noisy: bool,
        env: &mut Environment<'a>,
        draft: &mut Draft<'a>,
    ) -> Eval<()> {
        let variable = self.placed(&table.variable, env)?.variable()?;
        let parents = self.variables_of(&table.parents, env)?;
        let option = |name: &str| table.options.iter().find(|setting| setting.name.text == name).map(|it| &it.value);
        let strength = match option("strength") {
            Some(strength) => Some(self.placed(strength, env)?.pseudo_count("`strength`")?),
            None => None,
        };
        let mut rows = Vec::new();
        for row in &table.rows {
            let cause = row.cause.as_ref().map(|cause| self.cause(cause, &parents, env)).transpose()?;
            let cells = row.cells.iter().map(|(_, cell)| Ok(self.placed(cell, env)?.number()?));
            rows.push((cause, row, cells.collect::<Eval<_>>()?));
        }
        let cells = if is_noisy {
            let absent = option("absent").ok_or_else(|| {
                Error::new("`noisy` needs `absent`")
                    .at(&table.variable.span)
                    .help("name the state that the variable has when nothing causes it: `with absent = no`")
            })?;
            TableCells::Noisy { rows, absent, strength }
        } else {
            TableCells::Written { rows: rows.into_iter().map(|(_, row, values)| (row, values)).collect(), strength }
        };
        let parents = self.mention(parents, draft);
        let variable = self.mention(vec![variable], draft)[0];
        draft.tables.set(variable, Rc::new(GivenTable { parents, cells, span: &table.variable.span }));
        Ok(())
    }

    /// The position of a row's cause among the parents.
    fn cause(&mut self, cause: &'a Expr, parents: &[VariableId], env: &mut Environment<'a>) -> Eval<usize> {
        let variable = self.placed(cause, env)?.variable()?;
        self.charge(parents.len() / 16)?;
        parents.iter().position(|&parent| parent == variable).ok_or_else(|| {
            let message = format!("`{}` is not among the causes after `given`", self.variable_name(variable));
            Error::new(message).at(&cause.span).help("add it there, or remove this row").into()
        })
    }
}

fn not_alone(whole: &Placed) -> Error {
    Error::new("this is not a single network, so only `let`s may stand beside it in a body")
        .at(whole.span)
        .help("put arcs, priors and bins into the models that it is made from")
}
