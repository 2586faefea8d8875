//! The verbs of queries, one row each. The checker and the hints in errors both read these rows.
//!
//! A new verb needs its row, its word in `grammar/`, and an arm in `queries::run_request`. Options have rows of their
//! own, in `language/options.rs`.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verb {
    Posterior,
    SupervisedPosterior,
    MostProbable,
    Information,
    Estimate,
    Effects,
    Score,
    Predict,
    Evaluate,
    Simulate,
    Save,
    Show,
}

/// What may follow `by`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Methods {
    None,
    Scores,
    /// The fits that are maxima.
    Estimates,
    OneFit,
    Fits,
}

#[derive(Debug)]
pub(crate) struct VerbForm {
    pub verb: Verb,
    /// The verb's words, with one space between them.
    pub words: &'static str,
    /// The keywords of the clauses that it takes.
    pub clauses: &'static [&'static str],
    /// A clause that it cannot do without, and the hint for a query that lacks it.
    pub required: Option<(&'static str, &'static str)>,
    pub methods: Methods,
    pub needs_target: bool,
    pub needs_table: bool,
}

pub(crate) static VERBS: &[VerbForm] = &[
    form(Verb::Posterior, "posterior", &["of", "given", "with", "to"]),
    form(Verb::SupervisedPosterior, "supervised posterior", &["of", "given", "with", "to"]).with_target(),
    form(Verb::MostProbable, "most probable", &["of", "given", "with"]),
    form(Verb::Information, "information", &["of", "given", "with"]),
    form(Verb::Estimate, "estimate", &["by"]).by(Methods::Estimates).with_table(),
    form(Verb::Effects, "effects", &["by", "with", "to"]).by(Methods::OneFit).with_target(),
    form(Verb::Score, "score", &["by", "with"]).by(Methods::Scores).with_table(),
    form(Verb::Predict, "predict", &["on", "by", "with", "to"])
        .by(Methods::OneFit)
        .with_target()
        .requiring("on", "name the table of new cases: `on \"new.csv\"`"),
    form(Verb::Evaluate, "evaluate", &["on", "by", "with", "to"]).by(Methods::Fits).with_target(),
    form(Verb::Simulate, "simulate", &["with", "to"]),
    form(Verb::Save, "save", &["by", "with", "to"])
        .by(Methods::OneFit)
        .requiring("to", "name the file to write: `to \"model.bnm\"`"),
    form(Verb::Show, "show", &[]),
];

const fn form(verb: Verb, words: &'static str, clauses: &'static [&'static str]) -> VerbForm {
    VerbForm { verb, words, clauses, required: None, methods: Methods::None, needs_target: false, needs_table: false }
}

impl VerbForm {
    const fn by(self, methods: Methods) -> Self {
        Self { methods, ..self }
    }

    const fn with_target(self) -> Self {
        Self { needs_target: true, ..self }
    }

    const fn with_table(self) -> Self {
        Self { needs_table: true, ..self }
    }

    const fn requiring(self, clause: &'static str, hint: &'static str) -> Self {
        Self { required: Some((clause, hint)), ..self }
    }

    pub fn first_word(&self) -> &'static str {
        self.words.split(' ').next().unwrap_or(self.words)
    }

    /// The verb's line of usage, such as `score models by … with …`.
    pub fn usage(&self) -> String {
        let clause = |&keyword: &&str| match keyword {
            "on" | "to" => format!(" {keyword} \"file\""),
            _ => format!(" {keyword} …"),
        };
        let subject = if self.verb == Verb::Show { "values" } else { "models" };
        format!("{} {subject}{}", self.words, self.clauses.iter().map(clause).collect::<String>())
    }
}

impl Verb {
    pub fn form(self) -> &'static VerbForm {
        VERBS.iter().find(|form| form.verb == self).expect("every verb has a row")
    }
}

/// Whether two words are one verb.
pub(super) fn is_phrase(first: &str, second: &str) -> bool {
    VERBS.iter().any(|form| form.words.split_once(' ') == Some((first, second)))
}
