//! `score`.

use bnql_base::math::sort::Order;

use super::{Medium, Narrator};
use crate::queries::results::{Score, ScoreKind, ScoredModel, Scores, Winner};
use crate::report::chart::Axis;
use crate::report::document::{Block, Cell, Column, Table, Tone};
use crate::report::numbers::{counted, error, fixed, grouped, with_error};

/// For each score and size.
const MODELS_SHOWN: usize = 12;
/// The page draws this many graphs in the open, and folds them away when there are more.
const GRAPHS_OPEN: usize = 4;

pub const ERROR_GUIDE: &str =
    "A score that is estimated by simulation has a ± error: about how far another seed would move it.";

impl Narrator {
    pub(super) fn scores(&mut self, scores: &Scores) -> Vec<Block> {
        let sizes: Vec<&[ScoredModel]> = scores.models.chunk_by(|a, b| a.rows == b.rows).collect();
        let heading = match sizes[..] {
            [only] => format!("Scores on {}", counted(only[0].rows, "row")),
            _ => "Scores on growing parts of the table".into(),
        };
        let mut blocks = vec![Block::Heading(heading), Block::Table(table(scores, &sizes, self.medium))];
        blocks.push(Block::Guide(guide(&scores.by)));
        let close = scores.winners.iter().filter(|winner| winner.within_error);
        blocks.extend(close.map(|winner| Block::Caution(too_close(winner, sizes.len() > 1))));
        let largest = sizes.last().copied().unwrap_or_default();
        blocks.extend(cautions(scores));
        for model in largest {
            let description = self.model(&model.model, &model.structure);
            if self.medium == Medium::Page && largest.len() > GRAPHS_OPEN && !description.is_empty() {
                blocks.push(Block::Folded {
                    title: format!("Model {}", model.model),
                    open: false,
                    blocks: description,
                });
            } else {
                blocks.extend(description);
            }
        }
        blocks
    }
}

/// The columns of a score, to go after those that name it.
pub fn columns() -> [Column; 6] {
    [
        Column::number("log score"),
        Column::number("± error"),
        Column::label("method"),
        Column::number("weight"),
        Column::plot(Axis::unit()),
        Column::label(""),
    ]
}

/// The cells under the first three of [`columns`].
pub fn cells(score: &Score) -> [Cell; 3] {
    let error = if score.se == 0.0 { String::new() } else { error(score.se, 2) };
    [fixed(score.value, 2).into(), error.into(), Cell::toned(score.method, Tone::Faint)]
}

pub fn weight(weight: f64) -> String {
    if weight > 0.0 && weight < 0.0005 { "<0.001".into() } else { fixed(weight, 3) }
}

/// The word for a score that is not `reliable`.
pub fn doubt(score: &Score) -> &'static str {
    if score.se == 0.0 || score.method == "variational" { "approximate" } else { "unreliable" }
}

fn table(scores: &Scores, sizes: &[&[ScoredModel]], medium: Medium) -> Table {
    let (mut rows, mut omitted) = (Vec::new(), 0);
    for (&kind, &models) in scores.by.iter().flat_map(|kind| sizes.iter().map(move |models| (kind, models))) {
        let mut ranked: Vec<_> = models.iter().filter_map(|model| Some((model, model.scores.get(&kind)?))).collect();
        ranked.order_descending(|it| it.1.value);
        let shown = medium.room(ranked.len(), MODELS_SHOWN);
        omitted += ranked.len() - shown;
        let winner = scores.winners.iter().find(|winner| winner.by == kind && winner.rows == models[0].rows);
        for (rank, &(model, score)) in ranked[..shown].iter().enumerate() {
            let size = if sizes.len() > 1 { grouped(model.rows) } else { String::new() };
            let mut cells = vec![kind.name().into(), size.into()];
            cells.extend(row(model, score, winner.filter(|_| rank == 0), models.len() > 1));
            rows.push(cells);
        }
    }
    let names = [Column::label("score"), Column::number("rows"), Column::label("model")];
    let table = Table::new(names.into_iter().chain(columns()).collect(), rows);
    Table { keys: 3, grouped: 2, omitted, ..table }.tidy()
}

fn row(model: &ScoredModel, score: &Score, won: Option<&Winner>, compared: bool) -> Vec<Cell> {
    let mut cells = vec![Cell::toned(&model.model, if won.is_some() { Tone::Best } else { Tone::Plain })];
    cells.extend(self::cells(score));
    cells.extend(match compared {
        // A weight of zero has only underflowed.
        true => [weight(score.weight.max(f64::MIN_POSITIVE)).into(), Cell::Share(score.weight)],
        false => [Cell::empty(), Cell::empty()],
    });
    let marks = [
        won.map(|winner| if winner.within_error { "best?" } else { "best" }),
        (!score.reliable).then(|| doubt(score)),
        model.optimistic.then_some("optimistic"),
    ];
    let tone = match won {
        _ if !score.reliable => Tone::Caution,
        Some(_) => Tone::Best,
        None => Tone::Faint,
    };
    cells.push(Cell::toned(marks.into_iter().flatten().collect::<Vec<_>>().join(", "), tone));
    cells
}

fn too_close(winner: &Winner, several_sizes: bool) -> String {
    let Winner { by, model, runner_up, gap, gap_se, .. } = winner;
    let size = if several_sizes { format!(" on {}", counted(winner.rows, "row")) } else { String::new() };
    if *gap_se == 0.0 {
        return format!("By {}{size}, {model} and {runner_up} are tied.", by.name());
    }
    format!(
        "By {}{size}, the gap between {model} and {runner_up} ({}) is within the Monte Carlo error. A smaller \
         `precision` may separate them.",
        by.name(),
        with_error(*gap, *gap_se, 2)
    )
}

fn cautions(scores: &Scores) -> Vec<Block> {
    let mut blocks = vec![Block::Aside("Larger is better. Compare models within a score, not across scores.".into())];
    if scores.models.iter().flat_map(|model| model.scores.values()).any(|score| !score.reliable) {
        let text = "A score marked unreliable or approximate may be further off than its error suggests.";
        blocks.push(Block::Caution(text.into()));
    }
    if let Some(model) = scores.models.iter().find(|model| model.optimistic) {
        let text = match model.structure.graph.target {
            Some(_) => "Optimistic: the target shaped that model on these same rows. `evaluate` is the fair test.",
            None => "Optimistic: that model was chosen to suit these same rows.",
        };
        blocks.push(Block::Aside(text.into()));
    }
    blocks
}

fn guide(kinds: &[ScoreKind]) -> String {
    let meaning = |kind: &ScoreKind| {
        let meaning = match kind {
            ScoreKind::Marginal => "judges the fit to all columns",
            ScoreKind::Conditional => "judges the target given the features, under the model of all columns",
            ScoreKind::Prequential => "predicts each row's target from the rows before it",
            ScoreKind::Supervised => "judges the model purely as a predictor of the target",
            ScoreKind::Loo => "predicts each row's target from all the other rows",
            _ => "is the best fit to all columns, less a penalty for size",
        };
        format!("{} {meaning}", kind.name())
    };
    let meanings = kinds.iter().map(meaning).collect::<Vec<_>>().join("; ");
    format!(
        "The weight is a model's share of the support among those compared. {ERROR_GUIDE} Of the scores, {meanings}."
    )
}
