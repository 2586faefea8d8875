//! The `logistic` statement, and products of terms.

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_model::ir::Shape;

use super::{Eval, Evaluator};
use crate::language::domain::VariableId;
use crate::language::draft::{Draft, LogisticDraft};
use crate::language::placed::Placed;
use crate::language::syntax::ast::WrittenTable;
use crate::language::syntax::quote_name;
use crate::language::value::{Environment, Value};

/// Scales outside this range would overflow, or vanish in rounding.
const SCALES: std::ops::RangeInclusive<f64> = 1e-6..=1e3;

impl<'a> Evaluator<'a> {
    pub(super) fn logistic(
        &mut self,
        written: &'a WrittenTable,
        env: &mut Environment<'a>,
        draft: &mut Draft<'a>,
    ) -> Eval<()> {
        let span = &written.variable.span;
        let variable = self.placed(&written.variable, env)?.variable()?;
        let name = self.variable_name(variable).to_owned();
        if self.world.domain.target != Some(variable) {
            let error = Error::new(format!("only the target can have a logistic table, and `{name}` is not it"));
            return Err(error.at(span).help(format!("write `target {}`, or give it arcs", quote_name(&name))).into());
        }
        let classes = self.visible(variable)?.size();
        if classes < 2 {
            return Err(Error::new(format!("a logistic table needs two classes, and `{name}` has one"))
                .at(span)
                .into());
        }
        let scale = match written.options.iter().find(|setting| setting.name.text == "scale") {
            Some(setting) => Some(scale(&self.placed(&setting.value, env)?)?),
            None => None,
        };
        self.mention(vec![variable], draft);
        draft.logistic.get_or_insert_with(|| LogisticDraft::new(span));
        for expr in &written.parents {
            let placed = self.placed(expr, env)?;
            self.charge(8 * placed.value.bulk().items)?;
            for leaf in placed.value.leaves() {
                let (ids, shapes): (Vec<_>, Vec<_>) = placed.part(leaf).term()?.iter().copied().unzip();
                for (&id, &shape) in ids.iter().zip(&shapes) {
                    self.check_factor(id, shape, (variable, classes)).map_err(|error| error.at(&expr.span))?;
                }
                let factors = self.mention(ids, draft).into_iter().zip(shapes).collect();
                draft.logistic.get_or_insert_with(|| LogisticDraft::new(span)).add(factors, scale);
            }
        }
        Ok(())
    }

    fn check_factor(&mut self, id: VariableId, shape: Shape, (target, classes): (VariableId, usize)) -> Result<()> {
        let name = self.variable_name(id).to_owned();
        if id == target {
            return Err(Error::new(format!("`{name}` cannot be a term of its own table")).help("use `features`"));
        }
        if self.is_hidden(id) {
            return Err(Error::new(format!("`{name}` is hidden, so it cannot be in a term"))
                .help("a logistic table reads columns; give the target arcs to use a hidden variable"));
        }
        let Some(function) = shape.function().filter(|_| shape.is_monotone()) else { return Ok(()) };
        if classes > 2 {
            return Err(Error::new(format!(
                "`{function}` needs a target with two classes, and this one has {classes}"
            ))
            .help("it is about the odds of the second class; use `linear`, or the variable alone"));
        }
        if !self.world.domain.has_known_order(id) && !self.is_ordered(id) && self.visible(id)?.size() > 2 {
            return Err(Error::new(format!("`{function}` needs an order, and the states of `{name}` have none"))
                .help(format!("list them from low to high: `ordered {}: …`", quote_name(&name))));
        }
        Ok(())
    }

    /// The interaction of two terms.
    pub fn interact(&mut self, left: &Placed<'a>, right: &Placed<'a>) -> Eval<Value<'a>> {
        let (first, second) = (left.term()?, right.term()?);
        if let Some(function) =
            first.iter().chain(&*second).find_map(|it| it.1.function().filter(|_| it.1.is_monotone()))
        {
            let error = Error::new(format!("`{function}` is for a main effect, and cannot be in an interaction"));
            return Err(error
                .help("write the variable alone here, and its monotone effect as a term of its own")
                .into());
        }
        if let Some(&(id, _)) = second.iter().find(|factor| first.iter().any(|other| other.0 == factor.0)) {
            let error = Error::new(format!("`{}` cannot interact with itself", self.variable_name(id))).at(right.span);
            return Err(error.help("an ordered variable's own effect is a curve already").into());
        }
        if first.len() + second.len() > limits::TERM_VARIABLES {
            return Err(Error::limit(format!("a term passes the limit of {} variables", limits::TERM_VARIABLES)).into());
        }
        Ok(Value::Term(first.iter().chain(&*second).copied().collect()))
    }
}

fn scale(placed: &Placed) -> Result<f64> {
    let (scale, (least, most)) = (placed.positive("`scale`")?, SCALES.into_inner());
    let outside = || Error::new(format!("`scale` is outside the limits of {least:e} to {most:e}")).at(placed.span);
    if SCALES.contains(&scale) { Ok(scale) } else { Err(outside()) }
}
