//! Built-ins that make models out of models.

use crate::diagnostic::{Error, Result};
use crate::lang::eval::{Eval, Evaluator};
use crate::lang::placed::{Arguments, Placed};
use crate::lang::value::{Bulk, ModelForm, Value};
use crate::lang::verify::check_same_bins;
use crate::lang::wording::listed;
use crate::learn::{Model, Recipe, ScoreKind};

pub(super) fn select<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let by = score(evaluator, arguments.optional(1))?;
    let members = members(evaluator, &arguments[0], by.is_joint().then_some(by.name()))?;
    let saw_target = members.iter().any(|member| member.saw_target);
    recipe(Recipe::Select { members, by }, saw_target, arguments)
}

pub(super) fn average<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let by = match arguments.optional(1) {
        Some(by) if is_word(by, "equal") => None,
        by => Some(score(evaluator, by)?),
    };
    let joint = arguments.optional(2).map_or(Ok(false), Placed::boolean)?;
    let about_all_columns = by.filter(|by| by.is_joint()).map(ScoreKind::name).or(joint.then_some("joint = true"));
    let members = members(evaluator, &arguments[0], about_all_columns)?;
    let saw_target = members.iter().any(|member| member.saw_target);
    recipe(Recipe::Average { members, by, joint }, saw_target, arguments)
}

pub(super) fn recipe<'a>(recipe: Recipe, saw_target: bool, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    Ok(Value::model(ModelForm::Recipe(recipe), arguments.span, saw_target, Bulk::around([&arguments[0].value])?))
}

/// A string will do too, since a column of the same name hides the bare word.
fn is_word(by: &Placed, word: &str) -> bool {
    matches!(by.value, Value::Constant(name) if name == word) || by.text().is_ok_and(|text| text.0 == word)
}

pub(super) fn score(evaluator: &Evaluator, by: Option<&Placed>) -> Result<ScoreKind> {
    let kind = by.map_or(Ok(ScoreKind::Supervised), |by| {
        let named = |kind: &ScoreKind| is_word(by, kind.name());
        let help = || format!("the scores are {}", listed(ScoreKind::ALL.map(ScoreKind::name)));
        ScoreKind::ALL.into_iter().find(named).ok_or_else(|| by.expected("a score").help(help()))
    })?;
    evaluator.rows()?;
    if !kind.is_joint() {
        evaluator.target()?;
    }
    Ok(kind)
}

/// `about_all_columns` names what needs the members to share their bins, if anything does.
fn members<'a>(evaluator: &mut Evaluator<'a>, list: &Placed<'a>, about_all_columns: Option<&str>) -> Eval<Vec<Model>> {
    let members = evaluator.finish_all(&list.models()?)?;
    if members.is_empty() {
        return Err(Error::new("this list holds no model").at(list.span).into());
    }
    check_same_bins(&members, about_all_columns)?;
    Ok(members)
}
