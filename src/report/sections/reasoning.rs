//! Answers about one case: probabilities, combinations, the most probable explanation and the information ranking.

use bnql_base::math::sort::Order;

use super::assignment;
use super::posterior::{summary_cells, summary_columns};
use super::{Narrator, interval_cell, interval_title};
use crate::formats::svg::Marks;
use crate::queries::results::{
    Combination, Evidence, Informant, Information, MostProbable, Posterior, Probability, Summary,
};
use crate::report::chart::Axis;
use crate::report::document::{Block, Cell, Column, Table};
use crate::report::numbers::{fixed, listed, probability};

const PROBABILITIES_SHOWN: usize = 120;
const COMBINATIONS_SHOWN: usize = 16;
const STATES_SHOWN: usize = 40;
const INFORMANTS_SHOWN: usize = 12;
/// A variable with more states than this has its most probable ones listed first.
const STATES_IN_ORDER: usize = 10;

const DOUBT: &str = "A line is its credible interval, from any doubt about the tables.";

impl Narrator {
    /// The answer to a `posterior` with `of` or `given`.
    pub(super) fn case(&self, posterior: &Posterior) -> Vec<Block> {
        let evidence = evidence_of(posterior);
        let (table, what) = match posterior.joint.is_empty() {
            true => (self.probabilities(posterior), "the state"),
            false => (self.combinations(posterior), "all the row's states together"),
        };
        let guide = Block::Guide(format!("The dot is the probability of {what}. {DOUBT}"));
        given(&evidence).into_iter().chain([Block::Table(table.tidy()), guide]).collect()
    }

    fn probabilities(&self, posterior: &Posterior) -> Table {
        let row = |entry: &Probability| {
            [Cell::from(&entry.variable), Cell::from(&entry.state)]
                .into_iter()
                .chain(summary_cells(&entry.summary))
                .collect()
        };
        let mut columns = vec![Column::label("variable"), Column::label("state")];
        columns.extend(summary_columns("probability", posterior.interval));
        let mut entries: Vec<&Probability> = posterior.probabilities.iter().collect();
        for states in entries.chunk_by_mut(|a, b| a.variable == b.variable).filter(|it| it.len() > STATES_IN_ORDER) {
            states.order_descending(|it| it.summary.mean);
        }
        let table = self.medium.table(columns, entries.iter().copied().map(row), entries.len(), PROBABILITIES_SHOWN);
        Table { keys: 2, grouped: 1, ..table }
    }

    /// The most probable first.
    fn combinations(&self, posterior: &Posterior) -> Table {
        let row = |entry: &Combination| {
            entry.states.iter().map(|(_, state)| Cell::from(state)).chain(summary_cells(&entry.summary)).collect()
        };
        let variables = &posterior.joint[0].states;
        let labels = variables.iter().map(|(variable, _)| Column::label(variable));
        let columns = labels.chain(summary_columns("probability", posterior.interval)).collect();
        let mut entries: Vec<&Combination> = posterior.joint.iter().collect();
        entries.order_descending(|it| it.summary.mean);
        let table = self.medium.table(columns, entries.iter().copied().map(row), entries.len(), COMBINATIONS_SHOWN);
        Table { keys: variables.len(), ..table }
    }

    pub(super) fn most_probable(&mut self, answer: &MostProbable) -> Vec<Block> {
        let chance = match answer.probability {
            0.0 => format!("1e{:.0}", answer.log_probability / std::f64::consts::LN_10),
            chance => probability(chance),
        };
        let rows = answer.states.iter().map(|(variable, state)| vec![variable.into(), state.into()]);
        let columns = vec![Column::label("variable"), Column::label("state")];
        let mut blocks = vec![Block::Heading(format!("Most probable states under {}", answer.model))];
        blocks.extend(given(&answer.evidence));
        blocks.extend([
            Block::Table(self.medium.table(columns, rows, answer.states.len(), STATES_SHOWN)),
            Block::Text(format!("Together they have probability {chance}.")),
            Block::Guide("This is the best combination, so a state need not be its variable's likeliest alone.".into()),
        ]);
        blocks.extend(answer.diagnostics.as_ref().map(|diagnostics| self.diagnostics(diagnostics)));
        let marks = marks(&answer.evidence, answer.states.iter().map(|(variable, _)| variable));
        blocks.extend(self.marked_model(&answer.model, &answer.structure, marks));
        blocks
    }

    pub(super) fn information(&mut self, answer: &Information) -> Vec<Block> {
        let Information { of, entropy, variables, .. } = answer;
        let mut blocks = vec![Block::Heading(format!("Information about {of} under {}", answer.model))];
        blocks.extend(given(&answer.evidence));
        let (telling, idle): (Vec<&Informant>, _) =
            variables.iter().partition(|one| one.information > 0.0 || one.upper.is_some_and(|upper| upper > 0.0));
        if !telling.is_empty() {
            let guide = "The dot is the entropy that observing the variable is expected to remove.";
            blocks.extend([Block::Table(self.ranking(answer, &telling)), Block::Guide(format!("{guide} {DOUBT}"))]);
        }
        let joined = answer.structure.graph.joined_to(of);
        let (idle, apart): (Vec<&Informant>, _) = idle.into_iter().partition(|one| joined.contains(&*one.variable));
        let names = |some: &[&Informant]| {
            listed(some.iter().map(|one| &one.variable), self.medium.room(some.len(), INFORMANTS_SHOWN))
        };
        blocks.extend(
            (!idle.is_empty()).then(|| Block::Aside(format!("Nothing would be learned from {}.", names(&idle)))),
        );
        blocks.extend((!apart.is_empty()).then(|| {
            Block::Aside(format!(
                "No arc of the model leads between {of} and {}, so it cannot say what they would tell.",
                names(&apart)
            ))
        }));
        blocks.push(Block::Text(format!("The entropy of {of} is {} nats.", nats(*entropy))));
        blocks.extend(answer.diagnostics.as_ref().map(|diagnostics| self.diagnostics(diagnostics)));
        blocks.extend(self.marked_model(&answer.model, &answer.structure, marks(&answer.evidence, [of])));
        blocks
    }

    fn ranking(&self, answer: &Information, variables: &[&Informant]) -> Table {
        let is_uncertain = variables.iter().any(|one| one.sd.is_some_and(|sd| sd > 0.0));
        let row = |one: &&Informant| {
            let (lower, upper) = if is_uncertain { (one.lower, one.upper) } else { (None, None) };
            let mut summary = Summary::of_mean(one.information);
            (summary.lower, summary.upper) = (lower, upper);
            let share = format!("{}%", fixed(100.0 * one.information / answer.entropy.max(f64::MIN_POSITIVE), 1));
            let bar = Cell::Interval((&summary).into(), None);
            vec![(&one.variable).into(), nats(one.information).into(), interval_cell(&summary, nats), share.into(), bar]
        };
        let reach = variables.iter().map(|one| one.upper.unwrap_or(0.0).max(one.information)).fold(1e-3, f64::max);
        let columns = vec![
            Column::label("variable"),
            Column::number("information"),
            Column::number(interval_title(answer.interval)),
            Column::number("of the entropy").optional(),
            Column::plot(Axis::spanning([0.0, reach])),
        ];
        self.medium.table(columns, variables.iter().map(row), variables.len(), INFORMANTS_SHOWN).tidy()
    }
}

/// Written like a probability, so that a little never reads as none.
fn nats(value: f64) -> String {
    probability(value)
}

fn given(evidence: &Evidence) -> Option<Block> {
    findings(evidence).map(|items| Block::Text(format!("Given {items}:")))
}

pub(super) fn findings(evidence: &Evidence) -> Option<String> {
    let set = evidence.interventions.iter().map(|(variable, state)| format!("do {}", assignment(variable, state)));
    let seen = evidence.given.iter().map(|(variable, state)| assignment(variable, state));
    let ruled_out = evidence.ruled_out.iter();
    let ruled_out = ruled_out.flat_map(|(variable, states)| {
        states.iter().map(move |state| {
            if state.starts_with(['<', '>']) {
                format!("not {}", assignment(variable, state))
            } else {
                format!("{variable} != {state}")
            }
        })
    });
    let items: Vec<String> = set.chain(seen).chain(ruled_out).collect();
    (!items.is_empty()).then(|| items.join(", "))
}

pub(super) fn evidence_of(posterior: &Posterior) -> Evidence {
    let Posterior { given, ruled_out, interventions, .. } = posterior;
    Evidence { given: given.clone(), ruled_out: ruled_out.clone(), interventions: interventions.clone() }
}

pub(super) fn marks_of(posterior: &Posterior) -> Marks {
    let jointly = posterior.joint.iter().take(1).flat_map(|cell| &cell.states).map(|(variable, _)| variable);
    marks(&evidence_of(posterior), posterior.probabilities.iter().map(|entry| &entry.variable).chain(jointly))
}

fn marks<'a>(evidence: &Evidence, asked: impl IntoIterator<Item = &'a String>) -> Marks {
    let set = evidence.given.iter().chain(&evidence.interventions).map(|(variable, _)| variable);
    let given = set.chain(evidence.ruled_out.iter().map(|(variable, _)| variable)).cloned().collect();
    let mut asked: Vec<String> = asked.into_iter().cloned().collect();
    asked.dedup();
    Marks { given, asked }
}
