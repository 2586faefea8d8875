//! What a model turned out to be: its members, its arcs and its graph.

use bnql_base::math::sort::Order;

use super::{Medium, Narrator, score};
use crate::formats::svg::{LEAST_PROBABILITY, Marks};
use crate::queries::results::{Candidate, Choice, Gain, Graph, GraphArc, Structure};
use crate::report::chart::Axis;
use crate::report::document::{Block, Cell, Column, Table, Tone};
use crate::report::numbers::{counted, fixed, listed};

const MEMBERS_SHOWN: usize = 14;
const LEARNED_SHOWN: usize = 4;
const ARCS_SHOWN: usize = 8;
const CHILDREN_SHOWN: usize = 12;

impl Narrator {
    /// Nothing if the model has been described already.
    pub(super) fn model(&mut self, name: &str, structure: &Structure) -> Vec<Block> {
        self.marked_model(name, structure, Marks::default())
    }

    /// A graph with marks is drawn for every query, since each has its own.
    pub(super) fn marked_model(&mut self, name: &str, structure: &Structure, marks: Marks) -> Vec<Block> {
        let graph = &structure.graph;
        let is_new = !self.described.iter().any(|(known, its_graph)| known == name && its_graph == graph);
        self.described.extend(is_new.then(|| (name.into(), graph.clone())));
        let choice = structure.choice.as_ref().filter(|_| is_new);
        let mut blocks = choice.map_or_else(Vec::new, |choice| members(name, choice, self.medium));
        blocks.splice(
            0..0,
            structure.gain.iter().filter(|it| is_new && !it.from.is_empty()).map(|it| Block::Text(gain(name, it))),
        );
        let learned = graph.arcs.iter().filter(|arc| arc.learned).map(|arc| format!("{} -> {}", arc.from, arc.to));
        if is_new && learned.clone().next().is_some() {
            let arcs = listed(learned, if self.medium == Medium::Brief { LEARNED_SHOWN } else { usize::MAX });
            blocks.push(Block::Aside(format!(
                "{name} describes its features by learned arcs, which are not causes: {arcs}."
            )));
        }
        let uncertain = graph.arcs.iter().any(|arc| arc.probability < 1.0 - 1e-9);
        if self.medium == Medium::Page && !graph.nodes.is_empty() && (is_new || marks != Marks::default()) {
            let guide = Block::Guide(graph_guide(graph, &marks, uncertain));
            blocks.extend([Block::Subheading(format!("Graph of {name}")), Block::Graph(graph.clone(), marks), guide]);
        }
        if uncertain && is_new {
            blocks.push(Block::Subheading(format!("Arc probabilities of {name}")));
            blocks.push(Block::Table(arcs(graph, self.medium)));
            blocks.push(Block::Guide("An arc's probability is the total weight of the members that have it.".into()));
        }
        blocks
    }
}

fn gain(name: &str, Gain { over, from, log_loss, value, se, is_stacked, .. }: &Gain) -> String {
    let [share, error] = [value.abs(), *se].map(|it| fixed(100.0 * it / log_loss.max(f64::MIN_POSITIVE), 1));
    let (others, moved) = (listed(from, LEARNED_SHOWN), if *value >= 0.0 { "lowered" } else { "raised" });
    let finding = format!("adding {others} {moved} its log-loss on held-out rows by {share}%, give or take {error}%");
    match is_stacked {
        true => format!("{name} is a stack on {over}: {finding}."),
        false => format!("{name} is {over} alone: {finding}, which is no clear gain."),
    }
}

fn stack(choice: &Choice, medium: Medium) -> Vec<Block> {
    let parts: Vec<String> =
        choice.members.iter().map(|it| format!("{} × {}", fixed(it.weight, 2), it.model)).collect();
    let inner = choice.members.iter().filter_map(|it| Some(members(&it.model, it.choice.as_ref()?, medium))).flatten();
    [Block::Text(format!("Its log odds, measured from the base rate, are {}.", parts.join(" + ")))]
        .into_iter()
        .chain(inner)
        .collect()
}

fn graph_guide(graph: &Graph, marks: &Marks, uncertain: bool) -> String {
    let mut text = String::from("An arrow runs from a variable to one whose probabilities depend on it.");
    if graph.target.is_some() {
        text += " The dark box is the target, and the blue ones are its Markov blanket: once they are known, the \
                 others say nothing more about it.";
    }
    if !marks.given.is_empty() {
        text += " The yellow boxes are given.";
    }
    if !marks.asked.is_empty() {
        text += " A green ring marks what was asked about.";
    }
    if graph.arcs.iter().any(|arc| arc.learned) {
        text += " A dashed arrow was learned, to fill in the features that a row lacks.";
    }
    if !graph.hidden.is_empty() {
        text += " A dashed box is a hidden variable.";
    }
    if uncertain {
        text += &format!(" A fainter arrow is less probable, and those under {LEAST_PROBABILITY} are not drawn.");
    }
    text
}

fn members(name: &str, choice: &Choice, medium: Medium) -> Vec<Block> {
    let count = choice.members.len();
    if choice.kind == "stack" {
        return stack(choice, medium);
    }
    if choice.kind == "search" && choice.members.iter().all(|member| member.score.is_none()) {
        return interactions(name, choice, medium);
    }
    let by = choice.by.map_or("equal weights".into(), |score| format!("the {} score", score.name()));
    let heading = match choice.kind {
        "average" => format!("{name} averages {} by {by}", counted(count, "model")),
        "search" => format!("{name} is the best of {} by {by}", counted(count, "finalist")),
        _ => format!("{name} selects among {} by {by}", counted(count, "model")),
    };
    let mut flat = Vec::new();
    flatten(choice, 0, &mut flat);
    let all = flat.len();
    if all > MEMBERS_SHOWN && medium != Medium::Full {
        // Otherwise the first member's own would crowd out the rest.
        flat.retain(|(depth, member)| *depth == 0 || member.weight > 0.0);
    }
    let row = |&(depth, member): &(usize, &Candidate)| {
        let indent = if depth == 0 { String::new() } else { format!("{}└ ", "\u{a0}\u{a0}".repeat(depth - 1)) };
        let mut cells = vec![Cell::from(format!("{indent}{}", member.model))];
        cells.extend(member.score.as_ref().map_or_else(|| std::array::from_fn(|_| Cell::empty()), score::cells));
        cells.extend([score::weight(member.weight).into(), Cell::Share(member.weight)]);
        let doubt = member.score.filter(|score| !score.reliable);
        cells.push(doubt.map_or_else(Cell::empty, |score| Cell::toned(score::doubt(&score), Tone::Caution)));
        cells
    };
    let mut columns = vec![Column::label("member")];
    columns.extend(score::columns());
    let table = medium.table(columns, flat.iter().map(row), all, MEMBERS_SHOWN).tidy();
    let nested = if all > count { " An indented member's weight is its share within the one above." } else { "" };
    let guide = format!("A member's weight is its share of each prediction.{nested}");
    let mut blocks = vec![Block::Subheading(heading), Block::Table(table), Block::Guide(guide)];
    if let Some(source) = &choice.source {
        blocks
            .extend([Block::Text("The graph found, to paste into a model file:".into()), Block::Code(source.clone())]);
    }
    blocks
}

/// What a search added to a logistic table. Its source has every cut point, which would swamp a terminal.
fn interactions(name: &str, choice: &Choice, medium: Medium) -> Vec<Block> {
    let terms: Vec<&str> = choice.members.iter().map(|term| term.model.as_str()).collect();
    let mut blocks = vec![Block::Text(match terms.len() {
        0 => format!("{name} found no interaction that the rows support."),
        count => format!("{name} found {}: {}.", counted(count, "interaction"), terms.join(", ")),
    })];
    if let Some(source) = choice.source.as_ref().filter(|_| medium == Medium::Full) {
        blocks.extend([Block::Text("The model found, to paste into a file:".into()), Block::Code(source.clone())]);
    }
    blocks
}

/// The members with their depth, heaviest first, each followed by its own.
fn flatten<'a>(choice: &'a Choice, depth: usize, flat: &mut Vec<(usize, &'a Candidate)>) {
    let value = |member: &Candidate| member.score.map_or(f64::NEG_INFINITY, |score| score.value);
    let mut members: Vec<&Candidate> = choice.members.iter().collect();
    members.order_by(|a, b| b.weight.total_cmp(&a.weight).then(value(b).total_cmp(&value(a))));
    for member in members {
        flat.push((depth, member));
        if let Some(inner) = &member.choice {
            flatten(inner, depth + 1, flat);
        }
    }
}

/// The arcs, most probable first. Those from one parent that are equally probable share a row.
fn arcs(graph: &Graph, medium: Medium) -> Table {
    let hundredths = |arc: &GraphArc| (arc.probability * 100.0).round() as u32;
    let mut arcs: Vec<&GraphArc> = graph.arcs.iter().collect();
    arcs.order_by_key(|arc| (std::cmp::Reverse(hundredths(arc)), Some(&arc.from) != graph.target.as_ref(), &arc.from));
    let groups: Vec<_> = arcs.chunk_by(|a, b| a.from == b.from && hundredths(a) == hundredths(b)).collect();
    let most = if medium == Medium::Brief { CHILDREN_SHOWN } else { usize::MAX };
    let row = |group: &&[&GraphArc]| {
        let probability = group[0].probability;
        let text = if hundredths(group[0]) == 0 { "<0.01".into() } else { fixed(probability, 2) };
        let arcs = format!("{} -> {}", group[0].from, listed(group.iter().map(|arc| &arc.to), most));
        vec![arcs.into(), text.into(), Cell::Share(probability)]
    };
    let columns = vec![Column::prose("arcs"), Column::number("probability"), Column::plot(Axis::unit())];
    medium.table(columns, groups.iter().map(row), groups.len(), ARCS_SHOWN)
}
