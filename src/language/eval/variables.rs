//! From a variable's id to its states on the training rows.

use std::sync::Arc;

use bnql_base::diagnostic::{Error, Result};
use bnql_model::data::{Binning, Rows};
use bnql_model::ir::Variable;

use super::{Eval, Evaluator, Variables};
use crate::language::domain::{Nature, VariableId};
use crate::language::draft::Draft;
use crate::language::syntax::quote_name;
use crate::language::value::Value;

impl<'a> Evaluator<'a> {
    pub fn rows(&self) -> Result<&'a Rows> {
        self.rows
            .ok_or_else(|| Error::new("this needs a table, but the file has none").help("add `data \"table.csv\"`"))
    }

    pub fn target(&self) -> Result<VariableId> {
        let missing = || Error::new("the file has no target").help("name the column to predict: `target outcome`");
        self.world.domain.target.ok_or_else(missing)
    }

    pub(super) fn features(&mut self) -> Eval<Value<'a>> {
        if let Some(features) = &self.variables.features {
            return Ok(features.clone());
        }
        let domain = &self.world.domain;
        let features =
            Value::list((0..domain.covered).filter(|&id| Some(id) != domain.target).map(Value::Variable).collect())?;
        Ok(self.variables.features.insert(features).clone())
    }

    pub fn variable_name(&self, id: VariableId) -> &str {
        let declared = &self.world.domain.variables;
        declared.get(id).map_or_else(|| &self.variables.made[id - declared.len()].name, |entry| &entry.name)
    }

    pub fn is_numeric(&self, id: VariableId) -> bool {
        self.world
            .domain
            .variables
            .get(id)
            .is_some_and(|entry| matches!(entry.nature, Nature::Column { numeric: true }))
    }

    pub fn is_hidden(&mut self, id: VariableId) -> bool {
        !self.is_numeric(id) && self.visible(id).is_ok_and(|variable| variable.hidden)
    }

    pub fn is_ordered(&mut self, id: VariableId) -> bool {
        self.is_numeric(id) || self.visible(id).is_ok_and(|variable| variable.ordered_states() > 0)
    }

    /// The id of a variable that the file does not declare. Equal variables share one.
    pub fn intern(&mut self, variable: &Variable) -> VariableId {
        let Variables { made, made_by_name, .. } = &mut self.variables;
        let namesakes = made_by_name.entry(variable.name.clone()).or_default();
        let index = namesakes.iter().copied().find(|&index| *made[index] == *variable).unwrap_or_else(|| {
            namesakes.push(made.len());
            made.push(Arc::new(variable.clone()));
            made.len() - 1
        });
        self.world.domain.variables.len() + index
    }

    /// The id of a variable that a used file declares.
    pub(super) fn borrow(&mut self, file: usize, index: usize) -> VariableId {
        let id = self.intern(&self.world.files.files[file].variables[index]);
        self.variables.borrowed.insert(id);
        id
    }

    /// Makes variables nodes of a draft, and returns their ids there. As in a loaded network, one from a used file
    /// stands for the running file's variable of the same name, and brings its own states.
    pub(super) fn mention(&self, mut ids: Vec<VariableId>, draft: &mut Draft) -> Vec<VariableId> {
        let domain = &self.world.domain;
        for id in ids.iter_mut().filter(|id| self.variables.borrowed.contains(&**id)) {
            let variable = &self.variables.made[*id - domain.variables.len()];
            if let Some(own) = domain.find(&variable.name).filter(|&own| !variable.hidden || own >= domain.covered) {
                draft.loaded.set(own, variable.clone());
                *id = own;
            }
        }
        draft.mention(&ids);
        ids
    }

    /// The variable as a built-in sees it, under the bins of the bodies in progress.
    pub fn visible(&mut self, id: VariableId) -> Result<Arc<Variable>> {
        let own = if self.is_numeric(id) { self.consult_bins(id) } else { None };
        let rule = &own.as_deref().cloned().unwrap_or_else(|| self.file_rule(id));
        self.saw_target |= *rule == Binning::Mdl;
        self.binned(id, rule)
    }

    pub fn binned(&mut self, id: VariableId, rule: &Binning) -> Result<Arc<Variable>> {
        let declared = &self.world.domain.variables;
        let Some(entry) = declared.get(id) else { return Ok(self.variables.made[id - declared.len()].clone()) };
        match &entry.nature {
            Nature::Stated(variable) => Ok(variable.clone()),
            Nature::Unknown => {
                let help = format!(
                    "add `data \"table.csv\"`, or declare them: `variable {}: yes, no`",
                    quote_name(&entry.name)
                );
                Err(Error::new(format!("the states of `{}` are unknown, because the file has no table", entry.name))
                    .help(help))
            }
            Nature::Column { .. } => {
                let rows = self.rows()?;
                let known = self.variables.columns.entry(id).or_default();
                if let Some((_, variable)) = known.iter().find(|(known, _)| known == rule) {
                    return Ok(variable.clone());
                }
                let variable = Arc::new(rows.variable(&entry.name, rule)?);
                known.push((rule.clone(), variable.clone()));
                Ok(variable)
            }
        }
    }
}
