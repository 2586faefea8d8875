//! The effects that `supervised posterior` lists: each for one configuration of the features that it interacts with.

use rustc_hash::FxHashMap;

use super::{Medium, assignments, interval_cell, interval_title};
use crate::queries::results::{Effect, Posterior};
use crate::report::chart::Axis;
use crate::report::document::{Block, Cell, Column, Interval, Table, Tone};
use crate::report::numbers::{fixed, listed, signed};

const EFFECTS_SHOWN: usize = 16;
const INTERCEPTS_SHOWN: usize = 4;

/// Each effect is drawn beside the same one in `ordinary`, if it is there.
pub fn blocks(posterior: &Posterior, ordinary: &[Effect], medium: Medium) -> Vec<Block> {
    let Some(first) = posterior.effects.first() else { return Vec::new() };
    let two_classes = posterior.effects.iter().all(|effect| effect.class == first.class);
    let class = if two_classes { &first.class } else { "each class" };
    let (intercepts, effects): (Vec<&Effect>, Vec<_>) = posterior.effects.iter().partition(|it| it.variable.is_none());

    let title = format!("Effects on the log odds of {class} against {}, largest first", first.versus);
    let mut blocks = vec![Block::Subheading(title)];
    if effects.is_empty() {
        blocks.push(Block::Text("No feature has an effect on the target in this model.".into()));
    } else {
        blocks.push(Block::Table(table(&effects, ordinary, two_classes, posterior.interval, medium)));
        blocks.push(Block::Guide(guide(two_classes.then_some(class), &first.versus, !ordinary.is_empty())));
    }
    if !intercepts.is_empty() {
        let most = if medium == Medium::Brief { INTERCEPTS_SHOWN } else { usize::MAX };
        let values = listed(intercepts.iter().map(|effect| intercept(effect, two_classes)), most);
        blocks.push(Block::Aside(format!("Intercept, with every feature at its reference: {values}.")));
    }
    blocks
}

/// `class` is the one beside `versus`, if there are only two.
fn guide(class: Option<&str>, versus: &str, compared: bool) -> String {
    let comparison = if compared {
        " Blue is the supervised posterior, which is fitted to predict the target. Orange is the ordinary one, which is fitted to explain all the columns."
    } else {
        ""
    };
    let meaning = match class {
        Some(class) => format!("makes {class} more likely than the reference state does"),
        None => format!(
            "raises the odds of the row's class against {versus}, compared with the reference state. The class may still \
             become less likely, if a third one gains more"
        ),
    };
    format!(
        "A dot right of zero means that the state {meaning}; +0.7 doubles the odds. A line that crosses zero leaves the \
         direction in doubt.{comparison}"
    )
}

fn intercept(effect: &Effect, two_classes: bool) -> String {
    let summary = &effect.summary;
    let class = if two_classes { String::new() } else { format!("{} ", effect.class) };
    let ends = summary.lower.zip(summary.upper);
    let ends = ends.map_or_else(String::new, |(lower, upper)| format!(" ({} to {})", fixed(lower, 2), fixed(upper, 2)));
    format!("{class}{}{ends}", signed(summary.mean, 2))
}

/// What tells one effect from another: its variable, state, context and class.
type Identity<'a> = (&'a Option<String>, &'a Option<String>, &'a [(String, String)], &'a str);

fn identity(effect: &Effect) -> Identity<'_> {
    (&effect.variable, &effect.state, &effect.given, &effect.class)
}

fn table(effects: &[&Effect], ordinary: &[Effect], two_classes: bool, level: Option<f64>, medium: Medium) -> Table {
    let ordinary: FxHashMap<_, Interval> = ordinary.iter().map(|it| (identity(it), (&it.summary).into())).collect();
    let intervals = |effect: &Effect| (Interval::from(&effect.summary), ordinary.get(&identity(effect)).copied());
    let shown = &effects[..medium.room(effects.len(), EFFECTS_SHOWN)];
    let drawn = shown.iter().map(|effect| intervals(effect)).flat_map(|(own, other)| other.into_iter().chain([own]));
    let axis = Axis::spanning(drawn.flat_map(|interval| [interval.lower, interval.upper]).chain([-0.01, 0.01]));

    let row = |effect: &&Effect| {
        let text = |part: &Option<String>| part.clone().unwrap_or_default();
        let (own, other) = intervals(effect);
        let given = if effect.given.is_empty() { String::new() } else { format!(" if {}", assignments(&effect.given)) };
        vec![
            format!("{}{given}", super::assignment(&text(&effect.variable), &text(&effect.state))).into(),
            Cell::toned(text(&effect.baseline), Tone::Faint),
            if two_classes { Cell::empty() } else { Cell::from(&effect.class) },
            signed(own.mean, 2).into(),
            interval_cell(&effect.summary, |end| fixed(end, 2)),
            other.map_or_else(Cell::empty, |other| Cell::toned(signed(other.mean, 2), Tone::Faint)),
            Cell::Interval(own, other),
        ]
    };
    let columns = vec![
        Column::prose("feature"),
        Column::label("reference"),
        Column::label("class"),
        Column::number("effect"),
        Column::number(interval_title(level)),
        Column::number("ordinary").optional(),
        Column::plot(axis),
    ];
    Table { keys: 3, ..medium.table(columns, effects.iter().map(row), effects.len(), EFFECTS_SHOWN) }.tidy()
}
