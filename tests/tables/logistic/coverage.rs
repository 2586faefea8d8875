//! Whether intervals hold the truth as often as they say. None of these sources is drawn from the prior, and the fit's
//! constants were set on others.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use serde_json::Value;

use super::{normal, seeded};
use crate::{Folder, items};

const TABLES: u64 = 150;
const NEW_ROWS: usize = 30;
/// The states of the features `a` and `b`, which are numbers, and of `c` and `d`, which are labels.
const STATES: [usize; 4] = [7, 5, 6, 3];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Twist {
    None,
    /// A third of `b` is lost, more often where `d`, which goes with it, is in its first state.
    MissingCells,
    /// `a` is one of 30 numbered stores, each with an effect of its own.
    Codes,
    /// A further feature is a log-normal amount, whose effect keeps rising through its tail.
    Tails,
    /// Rows are sampled with weights from 1 to 6.
    Weights,
}

struct Source {
    twist: Twist,
    /// Feature by state by class.
    effects: Vec<Vec<Vec<f64>>>,
    /// The effect of the amount, for each class.
    slopes: Vec<f64>,
}

impl Source {
    /// `a` has a bump, `b` a line, `c` labels, and `d` labels of a third the size. Sizes vary from table to table.
    fn new(rng: &mut ChaCha8Rng, classes: usize, typical: f64, twist: Twist) -> Self {
        let size = typical * rng.random_range(0.6..1.5);
        let mut of_class = || -> [Vec<f64>; 4] {
            let (height, peak, slope) =
                (2.0 * size * normal(rng), rng.random_range(0.0..6.0), 0.5 * size * normal(rng));
            let mut labels = |count: usize, size: f64| (0..count).map(|_| size * rng.random_range(-1.7..1.7)).collect();
            let bump = |state: usize| height / (1.0 + (0.5 * (state as f64 - peak)).powi(2));
            let a = if twist == Twist::Codes { labels(30, size) } else { (0..STATES[0]).map(bump).collect() };
            let line = (0..STATES[1]).map(|state| slope * (state as f64 - 2.0)).collect();
            [a, line, labels(STATES[2], size), labels(STATES[3], size / 3.0)]
        };
        let own: Vec<[Vec<f64>; 4]> = (0..classes).map(|_| of_class()).collect();
        let of_state = |feature: usize, state: usize| own.iter().map(|class| class[feature][state]).collect();
        let effects = (0..4).map(|at| (0..own[0][at].len()).map(|state| of_state(at, state)).collect()).collect();
        let slopes = (0..classes).map(|_| if twist == Twist::Tails { size * normal(rng) } else { 0.0 }).collect();
        Self { twist, effects, slopes }
    }

    /// A line of the table, and its classes' probabilities.
    fn row(&self, rng: &mut ChaCha8Rng, is_training: bool) -> (String, Vec<f64>) {
        let mut states: Vec<usize> = self.effects.iter().map(|own| rng.random_range(0..own.len())).collect();
        states[3] = if rng.random_bool(0.4) { states[1] / 2 } else { states[3] };
        let amount = (1.5 * normal(rng)).exp();
        let logit = |class: usize| {
            let terms = self.effects.iter().zip(&states).map(|(own, &state)| own[state][class]);
            terms.sum::<f64>() + self.slopes[class] * amount.ln_1p()
        };
        let chances = bnql_base::math::softmax(&(0..self.slopes.len()).map(logit).collect::<Vec<_>>());
        let class = bnql_base::random::choose(rng, chances.iter().copied());
        let is_lost = is_training && self.twist == Twist::MissingCells && rng.random_bool([0.5, 0.25, 0.25][states[3]]);
        let b = if is_lost { String::new() } else { states[1].to_string() };
        let weight = if self.twist == Twist::Weights { rng.random_range(0.0..1.8f64).exp() } else { 1.0 };
        (format!("{},{b},s{},s{},{amount:.4},{weight:.2},k{class}\n", states[0], states[2], states[3]), chances)
    }

    /// What an effect's line should say, if it is about one of the four features.
    fn truth(&self, line: &Value) -> Option<f64> {
        let index = |field: &str| line[field].as_str()?.trim_start_matches(['s', 'k']).parse::<usize>().ok();
        let own = &self.effects[["a", "b", "c", "d"].iter().position(|name| line["variable"] == *name)?];
        let log_odds = |state: usize| Some(own[state][index("class")?] - own[state][index("versus")?]);
        let (state, reference) = (index("state")?, index("reference")?);
        Some(log_odds(state)? - log_odds(reference)?).filter(|_| state != reference)
    }
}

/// The shares of the effects' and the predictions' intervals that hold the truth, with default settings.
fn coverage(classes: usize, typical: f64, twist: Twist) -> [f64; 2] {
    let (folder, mut effects, mut predictions) = (Folder::new(), Vec::new(), Vec::new());
    for seed in 0..TABLES {
        let rng = &mut seeded(1000 + seed);
        let source = Source::new(rng, classes, typical, twist);
        let rows = [400, 1500][seed as usize % 2] * if twist == Twist::Codes { 3 } else { 1 };
        let training: Vec<_> = (0..rows).map(|_| source.row(rng, true)).collect();
        let new: Vec<_> = (0..NEW_ROWS).map(|_| source.row(rng, false)).collect();
        for (name, rows) in [("t.csv", &training), ("new.csv", &new)] {
            folder.write(name, rows.iter().fold("a,b,c,d,e,w,y\n".into(), |text: String, row| text + &row.0));
        }
        let ignored = if twist == Twist::Tails { "" } else { "ignore e" };
        let queries = "effects auto()\npredict auto() on \"new.csv\"";
        let report = folder.run(&format!("data \"t.csv\" with weight = w\ntarget y\n{ignored}\n{queries}"));
        let holds = |summary: &Value, truth: f64| {
            (summary["lower"].as_f64().unwrap()..=summary["upper"].as_f64().unwrap()).contains(&truth)
        };
        effects
            .extend(items(&report["results"][0]["effects"]).iter().filter_map(|it| Some(holds(it, source.truth(it)?))));
        for (row, (_, chances)) in items(&report["results"][1]["rows"]).iter().zip(&new) {
            predictions
                .extend((0..classes).map(|class| holds(&row["probabilities"][format!("k{class}")], chances[class])));
        }
    }
    [effects, predictions].map(|held| held.iter().filter(|&&held| held).count() as f64 / held.len() as f64)
}

#[test]
#[ignore = "takes minutes"]
fn ninety_percent_intervals_cover_between_88_and_93_percent() {
    let plain = [(2, 0.2), (2, 1.0), (5, 0.2), (5, 1.0)].map(|(classes, size)| (classes, size, Twist::None));
    let twisted = [Twist::MissingCells, Twist::Codes, Twist::Tails, Twist::Weights].map(|twist| (2, 0.5, twist));
    let measure = |(classes, size, twist)| {
        let shares = coverage(classes, size, twist);
        println!("{classes} classes, size {size}, {twist:?}: effects {:.3}, predictions {:.3}", shares[0], shares[1]);
        shares
    };
    let shares: Vec<f64> = plain.into_iter().chain(twisted).flat_map(measure).collect();
    assert!(shares.iter().all(|share| (0.88..=0.93).contains(share)), "{shares:?}");
}
