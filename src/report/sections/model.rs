//! What a model turned out to be: its members, its arcs and its graph.

use bnql_base::math::sort::Order;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Medium, Narrator, score};
use crate::formats::svg::{LEAST_PROBABILITY, Marks};
use crate::queries::results::BlanketMember;
use crate::queries::results::{Candidate, Choice, Gain, Graph, GraphArc, Structure};
use crate::report::chart::Axis;
use crate::report::document::{Block, Cell, Column, Table, Tone};
use crate::report::numbers::{counted, fixed, listed};

const MEMBERS_SHOWN: usize = 14;
const LEARNED_SHOWN: usize = 4;
const ARCS_SHOWN: usize = 8;
const EXPLORED_SHOWN: usize = 20;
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
        if graph.arcs.iter().any(|arc| arc.se.is_some()) || !graph.blanket.is_empty() {
            blocks.extend(explored(name, graph, self.medium).into_iter().filter(|_| is_new));
        } else if uncertain && is_new {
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
    if graph.arcs.iter().any(|arc| arc.undirected) {
        text += " A line without a head joins two variables in a direction that the score cannot tell.";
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
    if let Some(chains) = choice.chains {
        let text = format!(
            "{name} averages all graphs by {by}. Its {} chains {} (R-hat {}), and no arc's probability has a Monte Carlo error above {}. Predictions come from {} of their draws.",
            chains.count,
            if chains.converged { "agree" } else { "disagree" },
            fixed(chains.max_rhat, 2),
            fixed(chains.max_se.max(0.001), 3),
            counted(count, "distinct graph")
        );
        return vec![if chains.converged { Block::Text(text) } else { Block::Caution(text) }];
    }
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
        flat.retain(|(depth, member, _)| *depth == 0 || member.weight > 0.0);
    }
    let row = |&(depth, member, is_finalist): &(usize, &Candidate, bool)| {
        let indent = if depth == 0 { String::new() } else { format!("{}└ ", "\u{a0}\u{a0}".repeat(depth - 1)) };
        let mut cells = vec![Cell::from(format!("{indent}{}", member.model))];
        cells.extend(member.score.as_ref().map_or_else(|| std::array::from_fn(|_| Cell::empty()), score::cells));
        // A search keeps one finalist even among equals, so the support for each is what there is to read.

        let weight = member.score.filter(|_| is_finalist).map_or(member.weight, |score| score.weight);
        cells.extend([score::weight(weight).into(), Cell::Share(weight)]);
        let doubt = member.score.filter(|score| !score.reliable);
        let marks = [(is_finalist && member.weight > 0.0).then_some("chosen"), doubt.as_ref().map(score::doubt)];
        let tone = if doubt.is_some() { Tone::Caution } else { Tone::Best };
        cells.push(Cell::toned(marks.into_iter().flatten().collect::<Vec<_>>().join(", "), tone));
        cells
    };
    let mut columns = vec![Column::label("member")];
    columns.extend(score::columns());
    let table = medium.table(columns, flat.iter().map(row), all, MEMBERS_SHOWN).tidy();
    let nested = if all > count { " An indented member's weight is its share within the one above." } else { "" };
    let guide = match choice.kind {
        "search" => {
            "A finalist's weight is its share of the support. Among equals, the one with fewest arcs is chosen.".into()
        }
        _ => format!("A member's weight is its share of each prediction.{nested}"),
    };
    let mut blocks =
        vec![Block::Subheading(heading), Block::Table(table), Block::Guide(format!("{guide} {}", score::ERROR_GUIDE))];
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

/// The members with their depth and whether they are finalists, heaviest first, each followed by its own.
fn flatten<'a>(choice: &'a Choice, depth: usize, flat: &mut Vec<(usize, &'a Candidate, bool)>) {
    let value = |member: &Candidate| member.score.map_or(f64::NEG_INFINITY, |score| score.value);
    let mut members: Vec<&Candidate> = choice.members.iter().collect();
    members.order_by(|a, b| b.weight.total_cmp(&a.weight).then(value(b).total_cmp(&value(a))));
    for member in members {
        flat.push((depth, member, choice.kind == "search"));
        if let Some(inner) = member.choice.as_ref().filter(|inner| inner.chains.is_none()) {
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

/// Each pair of variables once, with both directions, and then the Markov blanket.
fn explored(name: &str, graph: &Graph, medium: Medium) -> Vec<Block> {
    let arcs: FxHashMap<_, _> = graph.arcs.iter().map(|arc| ((&arc.from, &arc.to), arc)).collect();
    let (mut pairs, mut seen) = (Vec::new(), FxHashSet::default());
    for arc in
        graph.arcs.iter().filter(|arc| seen.insert((&arc.from).min(&arc.to).clone() + "\n" + (&arc.from).max(&arc.to)))
    {
        let back = arcs.get(&(&arc.to, &arc.from)).copied();
        pairs.push(((arc.probability + back.map_or(0.0, |it| it.probability)).min(1.0), arc, back));
    }
    pairs.order_descending(|it| it.0);
    let estimate = |probability: f64, se: f64| Cell::from(format!("{} ± {}", fixed(probability, 2), fixed(se, 2)));
    let of_arc = |arc: &GraphArc| estimate(arc.probability, arc.se.unwrap_or(0.0));
    let row = |&(either, arc, back): &(f64, &GraphArc, Option<&GraphArc>)| {
        let text = format!("{} {} {}", arc.from, if arc.undirected { "--" } else { "->" }, arc.to);
        vec![
            text.into(),
            of_arc(arc),
            back.map_or_else(Cell::empty, of_arc),
            fixed(either, 2).into(),
            Cell::Share(either),
        ]
    };
    let columns = vec![
        Column::label("arc"),
        Column::number("probability"),
        Column::number("reversed"),
        Column::number("either"),
        Column::plot(Axis::unit()),
    ];
    let mut blocks = vec![
        Block::Subheading(format!("Arc probabilities of {name}")),
        Block::Table(medium.table(columns, pairs.iter().map(row), pairs.len(), EXPLORED_SHOWN)),
    ];
    if pairs.is_empty() {
        blocks[1] = Block::Text("No arc has a probability of 0.01 or more.".into());
    }
    if graph.arcs.iter().any(|arc| arc.undirected) {
        blocks.push(Block::Aside(
            "`--` marks a direction that the score cannot tell. No arc is known to be a cause.".into(),
        ));
    }
    if let Some(target) = graph.target.as_ref().filter(|_| !graph.blanket.is_empty()) {
        let row = |it: &BlanketMember| {
            vec![Cell::from(&it.variable), estimate(it.probability, it.se), Cell::Share(it.probability)]
        };
        let columns = vec![Column::label("variable"), Column::number("probability"), Column::plot(Axis::unit())];
        blocks.push(Block::Subheading(format!("In the Markov blanket of {target}")));
        blocks.push(Block::Table(medium.table(
            columns,
            graph.blanket.iter().map(row),
            graph.blanket.len(),
            EXPLORED_SHOWN,
        )));
    }
    blocks
}
