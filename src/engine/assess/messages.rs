//! What an assessment has to say: each kind of message once, rather than once for every fold.

use bnql_base::diagnostic::{Log, Message};

use super::metrics::{HeldOut, Metrics, Probabilities, SMALLEST_PROBABILITY};
use super::trial::Trial;
use super::{Assessment, Design};
use crate::learn::Model;

/// Passes on the messages of one model's fits. Each kind is quoted from the first fit that raised it.
pub(super) fn condense(log: &Log, label: &str, fits: &[Log]) {
    let warnings: Vec<Vec<Message>> = fits.iter().map(Log::warnings).collect();
    first_of_each_kind(label, &warnings, |code, text| log.warn(code, text));
    let notes: Vec<Vec<Message>> = fits.iter().map(Log::notes).collect();
    first_of_each_kind(label, &notes, |code, text| log.note(code, text));
}

fn first_of_each_kind(label: &str, fits: &[Vec<Message>], say: impl Fn(&'static str, String)) {
    let mut told = Vec::new();
    for Message { code, message, .. } in fits.iter().flatten() {
        if fits.len() == 1 {
            say(code, format!("{label}: {message}"));
        } else if !told.contains(code) {
            told.push(code);
            let count = fits.iter().filter(|messages| messages.iter().any(|other| other.code == *code)).count();
            say(code, format!("{label}, in {count} of {} fits; the first said: {message}", fits.len()));
        }
    }
}

/// Says when the log-loss rests on probabilities that had to be raised to keep it finite.
pub(super) fn report_clipping(log: &Log, label: &str, held_out: &HeldOut, probabilities: &Probabilities) {
    let given = || held_out.cases().iter().map(|case| probabilities.of_truth(case));
    let (zeros, tiny) = (given().filter(|&p| p == 0.0).count(), given().filter(|&p| p < SMALLEST_PROBABILITY).count());
    let cost =
        format!("the log-loss counts that as {SMALLEST_PROBABILITY:.1e}, or {:.0} nats", -SMALLEST_PROBABILITY.ln());
    if zeros > 0 {
        let message = format!("{label} gave the true class probability zero in {zeros} of its tests; {cost}");
        log.warn("zero-probability", message);
    } else if tiny > 0 {
        log.note(
            "tiny-probability",
            format!("{label} all but ruled out the true class in {tiny} of its tests; {cost}"),
        );
    }
}

/// Says which rows were not tested, and what the folds could not learn again.
pub(super) fn report_design(log: &Log, task: &Assessment, trials: &[Trial]) {
    let name = &task.target.name;
    if let Design::Table(_) = task.design {
        if let unlabelled @ 1.. = trials[0].unlabelled {
            log.warn("untested-rows", format!("test rows left out because they have no known `{name}`: {unlabelled}"));
        }
    } else {
        if let Some(unlabelled @ 1..) = task.rows.map(|rows| rows.missing(task.target)) {
            let message = format!("rows used only for training because they have no `{name}`: {unlabelled}");
            log.note("untested-rows", message);
        }
        for Model { name, .. } in task.models.iter().filter(|model| model.holds_saved_fit()) {
            let advice = "so it looks too good if it was fitted to these rows; test it `on` new ones";
            log.warn("not-refitted", format!("`{name}` holds a saved fit, which folds cannot learn again, {advice}"));
        }
    }
    if trials.iter().any(|trial| trial.moved_cuts) {
        let message = format!("the cut points of the target `{name}` are learned again on each set of training rows");
        log.note("target-bins", format!("{message}; its classes are matched by rank and labelled as on all rows"));
    }
}

/// Says what the test rows cannot show. `metrics` are those of any of the models.
pub(super) fn report_held_out(log: &Log, task: &Assessment, held_out: &HeldOut, metrics: &Metrics) {
    if metrics.auc.is_none() {
        let remedy = if matches!(task.design, Design::Table(_)) { "" } else { "; ask for fewer `folds`" };
        let message = "there is no AUC: it compares pairs of rows of different classes that one fit predicted, and \
                       there are no such pairs";
        log.note("no-auc", format!("{message}{remedy}"));
    }
    if let Some((class, prevalence)) = task.rule.positive.zip(task.rule.prevalence) {
        let (share, _) = held_out.mean(|case| f64::from(case.actual() == class));
        let chance = (prevalence * (1.0 - prevalence) / held_out.rows() as f64).sqrt();
        if (share - prevalence).abs() > 3.0 * chance {
            let message = format!(
                "`prevalence` is {prevalence}, but a share of {share:.3} of the test rows are `{}`; the metrics \
                 describe those rows, so only AUC, sensitivity and specificity carry over to the stated prevalence",
                task.target.states[class]
            );
            log.warn("other-prevalence", message);
        }
    }
}
