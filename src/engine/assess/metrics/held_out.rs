//! The held-out cases of an assessment, and standard errors that respect how they depend on each other.

use bnql_model::data::kish_unit;

/// One held-out row in one repeat.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Case {
    /// The row's index in its table.
    pub origin: usize,
    /// How often the row occurs.
    pub count: u64,
    /// Its sampling weight. [`HeldOut`] scales these so that the cases add up to their effective number.
    pub weight: f64,
    /// What counts as one observation: the row itself, or its group.
    pub unit: usize,
    /// The split that tested it, counted through all the repeats.
    pub split: u32,
    /// Its place among that split's cases.
    pub position: u32,
    pub repeat: u32,
    /// The true class.
    pub class: u16,
}

impl Case {
    pub fn mass(&self) -> f64 {
        self.count as f64 * self.weight
    }

    pub fn actual(&self) -> usize {
        usize::from(self.class)
    }
}

/// A metric, and how far each case pulls it: the metric's error is close to the weighted mean of `influence`.
pub(super) struct Statistic {
    pub value: f64,
    pub influence: Vec<f64>,
    /// Variance that the cases are too few or too alike to show; see [`unseen_variance`].
    pub unseen: f64,
}

impl Statistic {
    /// The unweighted mean of several statistics of the same cases; none if there are none.
    pub fn average(statistics: impl Iterator<Item = Statistic>) -> Option<Statistic> {
        let mut count = 1.0;
        let mut total = statistics.reduce(|mut total, next| {
            count += 1.0;
            total.value += next.value;
            total.unseen += next.unseen;
            total.influence.iter_mut().zip(next.influence).for_each(|(sum, pull)| *sum += pull);
            total
        })?;
        total.value /= count;
        total.unseen /= count * count;
        total.influence.iter_mut().for_each(|sum| *sum /= count);
        Some(total)
    }
}

/// Bessel's correction for a spread measured on so many observations, as a factor on their influence.
pub(super) fn bessel(observations: f64) -> f64 {
    if observations >= 2.0 { (observations / (observations - 1.0)).sqrt() } else { 1.0 }
}

/// The variance of a share whose observations show no spread, since there is only one or they all agree.
///
/// None of n is then given the error 1 / (n + 1), which is the reach of Wilson's interval at one standard error.
pub(super) fn unseen_variance(share: f64, observations: f64) -> f64 {
    let observations = observations.max(1.0);
    if observations >= 2.0 && share > 0.0 && share < 1.0 {
        return 0.0;
    }
    f64::max(share * (1.0 - share) / observations, (observations + 1.0).powi(-2))
}

/// Every held-out case, split by split.
pub struct HeldOut {
    cases: Vec<Case>,
    /// The cases' indices, by unit and then by repeat.
    by_unit: Vec<usize>,
    repeats: usize,
    /// Whether a unit is a group, all of whose rows are one observation. Otherwise each occurrence of a row is one.
    grouped: bool,
    total: f64,
}

impl HeldOut {
    pub fn new(mut cases: Vec<Case>, repeats: usize, grouped: bool) -> Self {
        let unit = kish_unit(cases.iter().map(|case| (case.count, case.weight)));
        cases.iter_mut().for_each(|case| case.weight *= unit);
        let mut by_unit: Vec<usize> = (0..cases.len()).collect();
        by_unit.sort_by_key(|&index| (cases[index].unit, cases[index].repeat));
        let total = cases.iter().map(Case::mass).sum();
        Self { cases, by_unit, repeats, grouped, total }
    }

    /// Some of the cases, which depend on each other as these do.
    pub fn with_cases(&self, cases: Vec<Case>) -> Self {
        Self::new(cases, self.repeats, self.grouped)
    }

    pub fn cases(&self) -> &[Case] {
        &self.cases
    }

    pub fn repeats(&self) -> usize {
        self.repeats
    }

    /// The rows tested in each repeat.
    pub fn rows(&self) -> u64 {
        self.cases.iter().filter(|case| case.repeat == 0).map(|case| case.count).sum()
    }

    /// The weight of all the cases.
    pub(super) fn total(&self) -> f64 {
        self.total
    }

    /// How many independent observations the cases at the chosen indices make.
    pub(super) fn observations(&self, chosen: impl Fn(usize) -> bool) -> f64 {
        if self.grouped {
            return self.units().filter(|unit| unit.iter().any(|&index| chosen(index))).count() as f64;
        }
        let indices = (0..self.cases.len()).filter(|&index| chosen(index));
        indices.map(|index| self.weight(index)).sum::<f64>() / self.repeats as f64
    }

    /// The weighted mean of one value for each case, and its standard error.
    pub fn mean(&self, value: impl Fn(&Case) -> f64) -> (f64, f64) {
        let mean = self.mean_where(|index| Some(value(&self.cases[index])));
        mean.map_or((0.0, 0.0), |(mean, _)| self.with_error(&mean))
    }

    /// How often something holds, over the indices at which it can; none if there are none.
    pub(super) fn share(&self, holds: impl Fn(usize) -> Option<bool>) -> Option<Statistic> {
        let (share, observations) = self.mean_where(|index| holds(index).map(f64::from))?;
        Some(Statistic { unseen: unseen_variance(share.value, observations), ..share })
    }

    /// The weighted mean over the indices that have a value, and the observations behind it.
    fn mean_where(&self, value: impl Fn(usize) -> Option<f64>) -> Option<(Statistic, f64)> {
        let values: Vec<Option<f64>> = (0..self.cases.len()).map(value).collect();
        let present = values.iter().enumerate().filter_map(|(index, value)| Some((self.weight(index), (*value)?)));
        let (weight, sum) = present.fold((0.0, 0.0), |(weight, sum), (w, value)| (weight + w, sum + w * value));
        (weight > 0.0).then(|| {
            let (mean, observations) = (sum / weight, self.observations(|index| values[index].is_some()));
            let scale = bessel(observations) * self.total / weight;
            let influence = values.iter().map(|value| value.map_or(0.0, |value| (value - mean) * scale)).collect();
            (Statistic { value: mean, influence, unseen: 0.0 }, observations)
        })
    }

    /// The value and its sandwich standard error. A row's repeats are added up before squaring, since they are not
    /// new rows.
    pub(super) fn with_error(&self, statistic: &Statistic) -> (f64, f64) {
        let influence = &statistic.influence;
        let weight = |cases: &[usize]| cases.iter().map(|&index| self.weight(index)).sum::<f64>();
        let pull = |cases: &[usize]| cases.iter().map(|&index| self.weight(index) * influence[index]).sum::<f64>();
        let mut squares = 0.0;
        for unit in self.units() {
            if self.grouped {
                squares += pull(unit).powi(2);
                continue;
            }
            let own = self.cases[unit[0]].weight;
            squares += own * pull(unit).powi(2) / (weight(unit) / self.repeats as f64);
            // The occurrences of a counted row lie in different folds, so they also differ among themselves.
            for repeat in unit.chunk_by(|&a, &b| self.cases[a].repeat == self.cases[b].repeat) {
                let centre = pull(repeat) / weight(repeat);
                squares += own * repeat.iter().map(|&i| self.weight(i) * (influence[i] - centre).powi(2)).sum::<f64>();
            }
        }
        (statistic.value, (squares / (self.total * self.total) + statistic.unseen).sqrt())
    }

    fn weight(&self, index: usize) -> f64 {
        self.cases[index].mass()
    }

    fn units(&self) -> impl Iterator<Item = &[usize]> {
        self.by_unit.chunk_by(|&a, &b| self.cases[a].unit == self.cases[b].unit)
    }
}

/// The log-loss counts a smaller probability as this one, so that it stays finite. scikit-learn does the same.
pub const SMALLEST_PROBABILITY: f64 = f64::EPSILON;

/// Class probabilities, kept split by split as they were made, so that they are never copied.
#[derive(Debug)]
pub struct Probabilities {
    classes: usize,
    /// How far apart the cases of a split lie; 0 if they all share one distribution.
    stride: usize,
    by_split: Vec<Vec<f64>>,
}

impl Probabilities {
    /// Each split holds one distribution for each of its cases.
    pub fn for_each_case(classes: usize, by_split: Vec<Vec<f64>>) -> Self {
        Self { classes, stride: classes, by_split }
    }

    /// Each split holds one distribution for all its cases.
    pub fn for_each_split(classes: usize, by_split: Vec<Vec<f64>>) -> Self {
        Self { classes, stride: 0, by_split }
    }

    pub fn classes(&self) -> usize {
        self.classes
    }

    pub fn of(&self, case: &Case) -> &[f64] {
        &self.by_split[case.split as usize][case.position as usize * self.stride..][..self.classes]
    }

    /// The probability that the case's true class was given.
    pub fn of_truth(&self, case: &Case) -> f64 {
        self.of(case)[case.actual()]
    }

    pub fn loss(&self, case: &Case) -> f64 {
        0.0 - self.of_truth(case).max(SMALLEST_PROBABILITY).ln()
    }

    pub(super) fn squared_error(&self, case: &Case) -> f64 {
        let errors = self.of(case).iter().enumerate().map(|(class, p)| p - f64::from(class == case.actual()));
        errors.map(|error| error * error).sum()
    }
}
