//! The charts of an evaluation.

use super::Standings;
use crate::queries::results::EvaluatedModel;
use crate::report::chart::{Axis, Chart, Content, Curve, Point, Style, range};

/// More lines than this cannot be told apart.
const MODELS_DRAWN: usize = 6;

impl Standings<'_> {
    pub(super) fn charts(&self) -> Vec<Chart> {
        [Some(self.reliability()), self.roc(), self.decision_curve(), self.learning_curve()]
            .into_iter()
            .flatten()
            .collect()
    }

    /// One line for each of the best models.
    fn lines(&self, style: Style, points: impl Fn(&EvaluatedModel) -> Vec<Point>) -> Vec<Curve> {
        self.models.iter().take(MODELS_DRAWN).map(|model| Curve::new(self.title(model), style, points(model))).collect()
    }

    fn caption(&self, kind: &str, class: Option<&String>) -> String {
        let class = class.map_or_else(String::new, |class| format!(" for {class}"));
        let scope =
            if self.models.len() > MODELS_DRAWN { format!(", best {MODELS_DRAWN} models") } else { String::new() };
        format!("{kind}{class}{scope}")
    }

    fn reliability(&self) -> Chart {
        let mut curves = self.lines(Style::Dotted, |model| {
            let bins = model.metrics.reliability.iter();
            bins.map(|it| Point { x: it.predicted, y: it.observed, band: model.best.then_some((it.lower, it.upper)) })
                .collect()
        });
        // A rare outcome's probabilities would otherwise huddle in one corner.
        let reaches = curves.iter().flat_map(|it| &it.points).map(|it| it.x.max(it.band.map_or(it.y, |band| band.1)));
        let axis = Axis::spanning(reaches.chain([0.0]));
        let top = axis.ends().1;
        curves.push(Curve::new("perfectly reliable", Style::Yardstick, [(0.0, 0.0), (top, top)]));
        let class = self.evaluation.positive.as_ref();
        let subject = if class.is_some() { "" } else { "This is about each row's most probable class. " };
        Chart {
            title: self.caption("Reliability", class),
            x: ("stated probability".into(), axis.clone()),
            y: ("observed frequency".into(), axis),
            content: Content::Lines(curves),
            guide: format!(
                "{subject}On the grey diagonal, events given 20% happen 20% of the time. The dots hold about equal \
                 numbers of rows, and the band reaches two standard errors to each side of the first model's."
            ),
        }
    }

    fn roc(&self) -> Option<Chart> {
        self.best().metrics.auc?;
        let mut curves = self.lines(Style::Line, |model| model.metrics.roc.iter().map(|&point| point.into()).collect());
        curves.push(Curve::new("chance", Style::Yardstick, [(0.0, 0.0), (1.0, 1.0)]));
        let unit = |name: &str| (name.to_string(), Axis::at([0.0, 0.25, 0.5, 0.75, 1.0]));
        Some(Chart {
            title: self.caption("ROC curve", self.evaluation.positive.as_ref()),
            x: unit("false positive rate"),
            y: unit("true positive rate"),
            content: Content::Lines(curves),
            guide: "The nearer the top left corner, the better the classes are told apart.".into(),
        })
    }

    fn decision_curve(&self) -> Option<Chart> {
        let class = self.evaluation.positive.as_ref()?;
        let confusion = &self.best().metrics.confusion;
        let rows = |counts: &Vec<u64>| counts.iter().map(|&count| count as f64).sum::<f64>();
        let index = self.evaluation.classes.iter().position(|it| it == class)?;
        let share = rows(&confusion[index]) / confusion.iter().map(rows).sum::<f64>();
        // Past the last threshold at which some model helps there is nothing to see.
        let helpful = self.models.iter().flat_map(|it| &it.metrics.net_benefit).filter(|it| it.value > share / 50.0);
        let (_, last) = range(helpful.map(|it| it.threshold).chain(self.evaluation.threshold).chain([0.05]));
        let (x, y) = (Axis::spanning([0.0, last]), Axis::spanning([-share / 10.0, share]));
        let curve = |model: &EvaluatedModel, value: &dyn Fn(f64, f64) -> f64| -> Vec<Point> {
            let shown = model.metrics.net_benefit.iter().filter(|it| it.threshold <= x.ends().1);
            shown.map(|it| (it.threshold, value(it.threshold, it.value)).into()).collect()
        };
        let mut curves = self.lines(Style::Line, |model| curve(model, &|_, value| value));
        let mut everyone = curve(self.best(), &|threshold, _| share - (1.0 - share) * threshold / (1.0 - threshold));
        everyone.truncate(everyone.partition_point(|point| point.y > y.ends().0) + 1);
        curves.push(Curve::new("act on none", Style::Yardstick, [(0.0, 0.0), (x.ends().1, 0.0)]));
        curves.push(Curve::new("act on all", Style::Yardstick, everyone));
        Some(Chart {
            title: self.caption("Net benefit", Some(class)),
            x: ("threshold".into(), x),
            y: ("net true positives for each row".into(), y),
            content: Content::Lines(curves),
            guide: "A model is worth using at the thresholds where its line is above both grey ones.".into(),
        })
    }

    fn learning_curve(&self) -> Option<Chart> {
        (self.evaluation.models.len() > self.models.len()).then_some(())?;
        let curves = self.lines(Style::Dotted, |model| {
            let same = self.evaluation.models.iter().filter(|it| it.model == model.model && it.by == model.by);
            same.filter_map(|it| Some((it.rows? as f64, it.metrics.log_loss).into())).collect()
        });
        let points = || curves.iter().flat_map(|curve| &curve.points);
        Some(Chart {
            title: self.caption("Learning curve", None),
            x: ("training rows".into(), Axis::spanning(points().map(|point| point.x).chain([0.0]))),
            y: ("log-loss".into(), Axis::spanning(points().map(|point| point.y))),
            content: Content::Lines(curves),
            guide: "A line that is still falling at the right would gain from more rows.".into(),
        })
    }
}
