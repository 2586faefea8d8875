//! Ordered variables as curves, and pairs as heat maps.

use super::term::Term;
use crate::escape;
use crate::output::axis::Axis;
use crate::output::chart::{Chart, Content, Curve, Point, Style};
use crate::results::{EffectAxis, StateEffect};

const CURVES_DRAWN: usize = 12;
const HEAT_MAPS_DRAWN: usize = 6;
/// More lines than this cannot be told apart.
const CLASSES_DRAWN: usize = 6;
/// Two states make no curve.
const FEWEST_STATES: usize = 3;
/// The characters of all the labels along the bottom of a chart, and of each label on its left.
const LABELS_ACROSS: usize = 42;
const LABEL_ON_THE_LEFT: usize = 9;
const LABELS_ON_THE_LEFT: usize = 12;

/// The most important ordered variables, all on one scale.
pub(super) fn curves(variables: &[Term]) -> Vec<Chart> {
    let drawn: Vec<&Term> =
        variables.iter().filter(|it| it.axes()[0].ordered >= FEWEST_STATES).take(CURVES_DRAWN).collect();
    let summaries = drawn.iter().flat_map(|term| &term.effects).map(|effect| effect.summary);
    let y = Axis::of_odds_ratios(summaries.flat_map(|it| [it.lower, Some(it.mean), it.upper]).flatten());
    let chart = |term: &&Term| {
        let (axis, classes) = (&term.axes()[0], term.classes());
        let point = |it: &StateEffect| Point {
            x: it.position[0] as f64,
            y: it.summary.mean,
            band: it.summary.lower.zip(it.summary.upper),
        };
        let style = if term.is_long() { Style::Line } else { Style::Dotted };
        let line = |&class| Curve::new(if classes.len() > 1 { class } else { "" }, style, term.curve(class).map(point));
        let mut curves: Vec<Curve> = classes.iter().take(CLASSES_DRAWN).map(line).collect();
        curves.push(Curve::new("", Style::Yardstick, [(-0.5, 0.0), (axis.ordered as f64 - 0.5, 0.0)]));
        let first = term.effects[0];
        let some = if classes.len() > CLASSES_DRAWN {
            format!(" The first {CLASSES_DRAWN} classes are drawn.")
        } else {
            String::new()
        };
        let band = if first.summary.lower.is_some() { " The band is the credible interval." } else { "" };
        Chart {
            title: axis.variable.clone(),
            x: (
                if axis.cuts.is_empty() { "state" } else { "bins, drawn equally wide" }.into(),
                across(axis, axis.ordered),
            ),
            y: (format!("odds ratio against {}", escape::clip(&first.versus, 20)), y.clone()),
            content: Content::Lines(curves),
            guide: format!("The reference is {}.{band}{some}", first.reference),
        }
    };
    drawn.iter().map(chart).collect()
}

/// The most important pairs, each for the class that it moves most.
pub(super) fn heat_maps(interactions: &[Term]) -> Vec<Chart> {
    let chart = |term: &Term| {
        let [first, second] = term.axes() else { return None };
        let strongest = term.strongest();
        let mut columns = vec![vec![0.0; second.states.len()]; first.states.len()];
        for effect in term.effects.iter().filter(|effect| effect.class == strongest.class) {
            columns[effect.position[0]][effect.position[1]] = effect.summary.mean;
        }
        let name = |axis: &EffectAxis| escape::clip_middle(&axis.variable, 40).into_owned();
        let on_the_left = scale(second, second.states.len(), LABEL_ON_THE_LEFT, |_| LABELS_ON_THE_LEFT);
        Some(Chart {
            title: term.importance.variable.clone(),
            x: (name(first), across(first, first.states.len())),
            y: (name(second), on_the_left),
            content: Content::Heat(columns),
            guide: format!(
                "Orange raises the odds of {} against {} beyond the two separate effects, and blue lowers them. The \
                 references' row and column are white.",
                strongest.class, strongest.versus
            ),
        })
    };
    interactions.iter().filter_map(chart).take(HEAT_MAPS_DRAWN).collect()
}

fn across(axis: &EffectAxis, states: usize) -> Axis {
    scale(axis, states, LABELS_ACROSS / 3 - 1, |width| (LABELS_ACROSS / (width + 2)).max(1))
}

/// A scale with each of the first `states` at its index. Bins are labelled by the cut points between them.
/// `most` says how many labels of some width there is room for.
fn scale(axis: &EffectAxis, states: usize, widest: usize, most: impl Fn(usize) -> usize) -> Axis {
    let label = |place: f64, text: &str| (place, escape::clip(text, widest).into_owned());
    let ticks: Vec<(f64, String)> = match axis.cuts.len() + 1 == states {
        true => axis.cuts.iter().zip(0..).map(|(cut, bin)| label(f64::from(bin) + 0.5, &cut.to_string())).collect(),
        false => axis.states[..states].iter().zip(0..).map(|(state, place)| label(place.into(), state)).collect(),
    };
    let step = ticks.len().div_ceil(most(ticks.iter().map(|tick| escape::width(&tick.1)).max().unwrap_or(1)));
    let first = (ticks.len() - 1) % step / 2;
    Axis::between(-0.5, states as f64 - 0.5, ticks.into_iter().skip(first).step_by(step).collect())
}
