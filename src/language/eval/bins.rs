//! `bin` statements, and which of them is in force for a built-in that looks at a numeric column.

use std::rc::Rc;

use bnql_base::diagnostic::Error;
use bnql_base::limits;
use bnql_model::data::Binning;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Eval, Evaluator, Stop};
use crate::language::domain::VariableId;
use crate::language::draft::Choices;
use crate::language::files::MAIN;
use crate::language::schema::direct_column;
use crate::language::syntax::ast::{Bin, BinRule, Expr, Statement};
use crate::language::value::Environment;
use crate::language::wording::show_number;

impl<'a> Evaluator<'a> {
    /// The file-level `bin` statements, or `None` if they, or the declarations, are faulty.
    pub fn file_bins(mut self, errors: &mut Vec<Error>) -> Option<FxHashMap<VariableId, Binning>> {
        let (world, before) = (self.world, errors.len());
        if !world.domain.is_sound || world.dependencies.bins.broken {
            return None;
        }
        // What the statements themselves read is seen under the default bins.
        self.file_rules.clear();
        self.prepare(&world.dependencies.bins.globals, errors);
        let (mut bins, mut named) = (FxHashMap::default(), FxHashSet::default());
        let mut is_sound = true;
        for statement in world.files.statements() {
            if let Statement::Bin(bin) = statement
                && let Err(stop) = self.file_bin(bin, &mut bins, &mut named)
            {
                is_sound = false;
                let not_yet = || {
                    Error::new("the file's bins cannot depend on a score, a shuffle or a file that this run saves")
                        .at(&bin.columns[0].span)
                };
                errors.extend(matches!(stop, Stop::Awaits(..) | Stop::NeedsRun).then(not_yet));
                stop.report(errors);
            }
        }
        (is_sound && errors.len() == before).then_some(bins)
    }

    /// A column's own statement beats one for a list, such as `bin features into 4`.
    fn file_bin(
        &mut self,
        bin: &'a Bin,
        bins: &mut FxHashMap<VariableId, Binning>,
        named: &mut FxHashSet<VariableId>,
    ) -> Eval<()> {
        let rule = self
            .rule(&bin.rule, &mut Environment::new(MAIN))
            .map_err(|stop| stop.map(|error| error.at(&bin.columns[0].span)))?;
        for column in &bin.columns {
            let is_direct = direct_column(&self.world.files, column).is_some();
            for id in self.top_level(column)?.variables()? {
                let fault = |why: &str| Error::new(format!("`{}` {why}", self.variable_name(id))).at(&column.span);
                if is_direct && !self.is_numeric(id) {
                    let help = "only a column of numbers that has no `variable` statement can be binned";
                    return Err(fault("is not a numeric column").help(help).into());
                } else if is_direct && !named.insert(id) {
                    return Err(fault("is binned twice")
                        .help("keep one; a model's body may have bins of its own")
                        .into());
                } else if is_direct || self.is_numeric(id) && !named.contains(&id) {
                    if self.running.is_none() {
                        self.binned(id, &rule).map_err(|error| error.at(&column.span))?;
                    }
                    bins.insert(id, rule.clone());
                }
            }
        }
        Ok(())
    }

    pub(super) fn body_bin(&mut self, bin: &'a Bin, env: &mut Environment<'a>) -> Eval<()> {
        let rule = self.rule(&bin.rule, env).map_err(|stop| stop.map(|error| error.at(&bin.columns[0].span)))?;
        let rule = Rc::new(rule);
        let mut columns = self.variables_of(&bin.columns, env)?;
        columns.retain(|&id| self.is_numeric(id));
        if let Some(layer) = self.layers.last_mut().filter(|layer| !layer.is_pinned) {
            columns.into_iter().for_each(|id| layer.bins.set(id, rule.clone()));
        }
        Ok(())
    }

    fn rule(&mut self, rule: &'a BinRule, env: &mut Environment<'a>) -> Eval<Binning> {
        Ok(match rule {
            BinRule::At(cuts) => Binning::At(self.cuts(cuts, env)?),
            BinRule::Into(count) => {
                Binning::Into(self.placed(count, env)?.count("the number of bins", 2, limits::STATES)?)
            }
            BinRule::Mdl => self.target().map(|_| Binning::Mdl)?,
        })
    }

    fn cuts(&mut self, exprs: &'a [Expr], env: &mut Environment<'a>) -> Eval<Vec<f64>> {
        let mut cuts: Vec<f64> = Vec::new();
        for expr in exprs {
            let placed = self.placed(expr, env)?;
            self.charge(placed.value.bulk().items)?;
            for leaf in placed.value.leaves() {
                let cut = placed.part(leaf).number()?;
                let fault = match cuts.last() {
                    _ if !cut.is_finite() => "a cut point must be finite".into(),
                    _ if cuts.len() + 1 >= limits::STATES => format!("the bins pass the limit of {}", limits::STATES),
                    Some(&last) if cut <= last => {
                        format!("cut points must rise, but {} follows {}", show_number(cut), show_number(last))
                    }
                    _ => {
                        cuts.push(cut);
                        continue;
                    }
                };
                return Err(Error::new(fault).at(&expr.span).into());
            }
        }
        Ok(cuts)
    }

    pub fn file_rule(&self, variable: VariableId) -> Binning {
        self.file_rules.get(&variable).cloned().unwrap_or(Binning::Default)
    }

    pub(super) fn inherit_bins(&mut self, called: &Choices<VariableId, Rc<Binning>>) {
        if let Some(layer) = self.layers.last_mut().filter(|layer| !layer.is_pinned) {
            layer.bins.inherit(called);
        }
    }

    /// The rule that the finished model will have, as far as the bodies in progress have got.
    fn rule_in_force(&self, variable: VariableId) -> Option<&Rc<Binning>> {
        let decided = self.layers.iter().find_map(|layer| match layer.is_pinned {
            true => layer.bins.get(variable),
            false => layer.bins.own(variable),
        });
        decided.or_else(|| self.layers.iter().rev().find_map(|layer| layer.bins.get(variable)))
    }

    /// The rule in force, noting that a built-in has relied on it.
    pub fn consult_bins(&mut self, variable: VariableId) -> Option<Rc<Binning>> {
        let rule = self.rule_in_force(variable).cloned();
        self.layers.last_mut()?.saw(variable, rule.clone());
        rule
    }

    /// Whether a built-in in the innermost body saw a column before the body gave it other bins.
    pub(super) fn used_other_bins(&self) -> bool {
        self.layers.last().is_some_and(|layer| {
            let differs = |(&id, seen): (&VariableId, &Option<Rc<Binning>>)| {
                layer.bins.get(id).is_some() && seen.as_ref() != self.rule_in_force(id)
            };
            !layer.is_pinned && layer.seen.iter().any(differs)
        })
    }

    pub(super) fn pop_layer(&mut self) -> Layer {
        let mut layer = self.layers.pop().unwrap_or_default();
        if let Some(outer) = self.layers.last_mut() {
            layer.seen.drain().for_each(|(variable, rule)| outer.saw(variable, rule));
        }
        layer
    }
}

#[derive(Default)]
pub(super) struct Layer {
    pub bins: Choices<VariableId, Rc<Binning>>,
    /// Whether the body is running again with the bins that it ended with, which then no longer change.
    pub is_pinned: bool,
    /// The rule under which built-ins saw each column; `None` for the file's, or for more than one.
    pub seen: FxHashMap<VariableId, Option<Rc<Binning>>>,
}

impl Layer {
    pub fn pinned(self) -> Self {
        Self { is_pinned: true, ..self }
    }

    pub fn saw(&mut self, variable: VariableId, rule: Option<Rc<Binning>>) {
        let seen = self.seen.entry(variable).or_insert_with(|| rule.clone());
        if *seen != rule {
            *seen = None;
        }
    }
}
