//! What an evaluation comes to, in plain sentences.

use super::{BASE_RATE, CLEAR, Standings, is_winner};
use crate::queries::results::Evaluation;
use crate::queries::results::Metrics;
use crate::report::document::Block;
use crate::report::numbers::{counted, decimals_for, fixed, listed, percent, significant};

const NAMES_SHOWN: usize = 4;
/// Calibration is tried in three ways. At this many standard errors each, right probabilities fail about 1 time in 30.
const MISCALIBRATED: f64 = 2.5;
/// A slope this near 1 and an intercept this near 0 are slight faults, however sure.
const SLIGHT: f64 = 0.1;
/// So is a calibration error this little above what noise gives.
const SLIGHT_GAP: f64 = 0.02;
/// With a slope less sure than this, the test rows would not show even a serious fault.
const VAGUE: f64 = 0.25;

impl Standings<'_> {
    /// Which model is best, whether it beats the base rate, and whether its probabilities can be trusted.
    pub fn verdict(&self) -> Vec<Block> {
        let (best, decimals) = (self.best(), self.decimals());
        let name = format!("`{}`", self.title(best));
        let [own, base] = [&best.metrics, &self.evaluation.baseline].map(|it| fixed(it.log_loss, decimals));
        if !is_winner(best) {
            let lead = match self.models.len() {
                1 => format!("{name} does not clearly beat the {BASE_RATE}: its log-loss is {own}"),
                _ => format!("No model clearly beats the {BASE_RATE}: the lowest log-loss, that of {name}, is {own}"),
            };
            let mut blocks = vec![Block::Caution(format!("{lead}, against {base} for the class frequencies alone."))];
            // A model can tell the classes apart, and still lose by being too sure.
            if let Some((auc, _)) =
                best.metrics.auc.zip(best.metrics.auc_se).filter(|(auc, se)| auc - 0.5 > MISCALIBRATED * se)
            {
                blocks.push(Block::Text(format!(
                    "It does rank the rows better than chance, with an AUC of {}.",
                    fixed(auc, 3)
                )));
                blocks.push(trust(&best.metrics, self.evaluation));
            }
            blocks.extend(self.never_predicted());
            return blocks;
        }
        let auc = best.metrics.auc.map_or_else(String::new, |auc| format!(", and its AUC is {}", fixed(auc, 3)));
        let subject = self.rivals(&name).unwrap_or(name);
        let merit = format!("{subject} clearly beats the {BASE_RATE}: its log-loss is {own} against {base}{auc}.");
        [Block::Text(merit), trust(&best.metrics, self.evaluation)].into_iter().chain(self.never_predicted()).collect()
    }

    /// How the best model stands among the others, up to the subject of the next sentence.
    fn rivals(&self, best: &str) -> Option<String> {
        let others = self.models.get(1..).filter(|others| !others.is_empty())?;
        let close =
            others.iter().filter(|model| self.is_tied(model) || model.difference <= CLEAR * model.difference_se);
        let close: Vec<String> = close.map(|model| format!("`{}`", self.title(model))).collect();
        Some(match close.is_empty() {
            true => format!("{best} predicts best, by more than two standard errors. It"),
            false => format!("These rows cannot tell {best} from {}. The first", listed(close, NAMES_SHOWN)),
        })
    }

    /// The classes that the best model gives to no row.
    pub(super) fn never_predicted(&self) -> Option<Block> {
        let (best, classes) = (self.best(), &self.evaluation.classes);
        let counts = &best.metrics.confusion;
        let is_passed_over =
            |&class: &usize| counts.iter().all(|row| row[class] == 0) && counts[class].iter().any(|&count| count > 0);
        let names: Vec<String> =
            (0..counts.len()).filter(is_passed_over).map(|class| format!("`{}`", classes[class])).collect();
        let remedy = if classes.len() == 2 {
            "a `threshold` or `costs` would change that"
        } else {
            "the mean PPV is that of the other classes"
        };
        (!names.is_empty()).then(|| {
            Block::Caution(format!("`{}` never predicts {}; {remedy}.", self.title(best), listed(names, NAMES_SHOWN)))
        })
    }

    /// How the rows were split and the models fitted.
    pub fn design(&self) -> String {
        let evaluation = self.evaluation;
        let rows = counted(evaluation.test_rows, "row");
        let mut text = match (&evaluation.on, evaluation.folds, &evaluation.time) {
            (Some(file), ..) => format!("Tested on {rows} of {file}"),
            (_, Some(folds), Some(time)) => {
                format!("{folds} forward folds on {rows}, each period of {time} predicted from those before it")
            }
            (_, folds, _) => format!("{}-fold cross-validation on {rows}", folds.unwrap_or_default()),
        };
        text.extend(evaluation.group.as_ref().map(|group| format!(", with each {group} in one fold")));
        text.extend((evaluation.repeats > 1).then(|| format!(", repeated {} times", evaluation.repeats)));
        text.extend(self.has_one_fit().then(|| format!(", fitted by {}", self.best().by.name())));
        let moved = evaluation.positive.as_ref().zip(evaluation.prevalence);
        text.extend(moved.map(|(class, share)| format!(", with {class} moved to a prevalence of {}", percent(share))));
        text + "."
    }

    /// How a probability becomes a decision.
    pub fn rule(&self) -> String {
        let evaluation = self.evaluation;
        match (&evaluation.positive, evaluation.threshold) {
            (Some(class), Some(threshold)) => {
                let costs = evaluation.costs.map_or_else(String::new, |(wrong, missed)| {
                    format!(", since a false positive costs {wrong} and a false negative {missed}")
                });
                format!("A row is predicted {class} from a threshold of {} up{costs}.", significant(threshold))
            }
            (Some(class), None) => format!("A row gets its most probable class, and {class} counts as positive."),
            (None, _) => "A row gets its most probable class.".into(),
        }
    }
}

fn trust(metrics: &Metrics, evaluation: &Evaluation) -> Block {
    let of_class = |class: &String| {
        format!("The probability that it gives to `{}`", super::super::assignment(&evaluation.target, class))
    };
    let subject = evaluation.positive.as_ref().map_or("Its confidence in each predicted class".into(), of_class);
    let (error, noise) = (metrics.calibration_error, metrics.calibration_noise);
    let decimals = decimals_for([error.max(noise) * 10.0]);
    let [missed, by_chance] = [error, noise].map(|gap| fixed(gap, decimals));
    let gaps =
        format!("misses the observed frequency by {missed} on average, where noise alone would give {by_chance}");
    let fault = |value: Option<f64>, se: Option<f64>, ideal: f64, name: &str, ways: [&str; 2]| {
        let (value, se) = value.zip(se).filter(|(value, se)| (value - ideal).abs() > MISCALIBRATED * se)?;
        let degree = if (value - ideal).abs() < SLIGHT { "slightly " } else { "" };
        let way = ways[usize::from(value > ideal)];
        Some(format!("{degree}too {way} (calibration {name} {} ± {})", fixed(value, 2), fixed(se.max(0.01), 2)))
    };
    let faults = [
        fault(metrics.calibration_intercept, metrics.calibration_intercept_se, 0.0, "intercept", ["high", "low"]),
        fault(metrics.calibration_slope, metrics.calibration_slope_se, 1.0, "slope", ["extreme", "cautious"]),
    ];
    let faults: Vec<String> = faults.into_iter().flatten().collect();
    if !faults.is_empty() {
        Block::Caution(format!("{subject} is {}. It {gaps}.", faults.join(" and ")))
    } else if error - noise > MISCALIBRATED * metrics.calibration_error_se {
        let degree = if error - noise < SLIGHT_GAP { "is a little off" } else { "cannot be taken at face value" };
        Block::Caution(format!("{subject} {degree}: it {gaps}."))
    } else if metrics.calibration_slope_se.is_none_or(|se| se > VAGUE) {
        Block::Text(format!("{subject} shows no fault, but these rows are too few to vouch for it: it {gaps}."))
    } else {
        Block::Text(format!("{subject} can be trusted as far as these rows can tell: it {gaps}."))
    }
}
