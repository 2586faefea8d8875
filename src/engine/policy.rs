//! The numbers that steer the estimators, each with its reason. Changing one changes answers or their errors.
//!
//! Budgets are in units of work of about a nanosecond of one core. Work is counted from sizes and never timed, so
//! that a budget ends at the same place on every run. Constants of a published algorithm stay beside its code, and
//! sizes that input may not pass are in `limits`.

pub mod sampling {
    use std::ops::Range;

    /// Enough for a 5% quantile to within a twentieth of a standard deviation.
    pub const DRAWS: usize = 2000;
    /// Enough for mean probabilities.
    pub const LIGHT_DRAWS: usize = 400;
    /// With the next two, what Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021) advise.
    pub const CHAINS: usize = 4;
    pub const MIN_ESS: f64 = 400.0;
    pub const MAX_RHAT: f64 = 1.01;
    /// R-hat and the ESS compare half chains, which say little when they are shorter than ten draws.
    pub const DRAWS_A_CHAIN: usize = 20;
    /// A mean from this many effective draws is within a tenth of a standard deviation.
    pub const LIGHT_MIN_ESS: f64 = 100.0;
    pub const LIGHT_MAX_RHAT: f64 = 1.05;
    /// About twenty minutes, after which a warning serves a user better than another attempt.
    pub const BUDGET: f64 = 1.2e12;
    /// Folds and members come by the dozen.
    pub const LIGHT_BUDGET: f64 = BUDGET / 20.0;
    /// A seventh attempt seldom mends what six did not.
    pub const ATTEMPTS: usize = 6;
    /// Chains that are too short grow by what their diagnostics call for, times this, and within these bounds.
    pub const OVERSHOOT: f64 = 1.15;
    pub const GROWTH: Range<f64> = 1.3..4.0;
    /// Iterations over all the chains, for each of two rounds. Few are needed, since the density is whitened already.
    pub const WARM_UP: usize = 100;
    /// How long a trajectory runs, where a whole period is 2π. A quarter turn forgets a draw and its square, and going
    /// a little further serves the directions that the Gaussian understates.
    pub const TRAJECTORY: Range<f64> = 1.4..2.8;
    /// Varied steps avoid resonance, and the shorter ones free a chain from a stiff spot.
    pub const STEP_JITTER: Range<f64> = 0.75..1.2;
    /// The targets for the step size. A rejection costs a set trajectory its whole length, so it aims above Stan's.
    pub const ACCEPTANCE: f64 = 0.87;
    pub const NUTS_ACCEPTANCE: f64 = 0.8;
    /// Below this share of the wanted ESS the geometry is at fault, and longer chains would not mend it.
    pub const POOR_MIXING: f64 = 0.25;
    /// An error in the energy that marks a divergence, as in Stan.
    pub const DIVERGENCE: f64 = 1000.0;
    /// A whitened density that needs more than 2⁹ steps needs a better metric.
    pub const MAX_DEPTH: u64 = 9;
    /// The predictions that convergence is judged on, where the tables are not. More would cost as much as sampling.
    pub const WATCHED: usize = 48;
    /// Independent draws that stand for a posterior with a closed form. They are cheap.
    pub const EXACT_DRAWS: usize = 4000;
}

pub mod modes {
    /// Nats left to climb at which a mode is near enough to centre a Gaussian on.
    pub const TOLERANCE: f64 = 0.02;
    /// A mode this many nats below the best has a thousandth of its height.
    pub const RIVAL_GAP: f64 = 7.0;
    /// Two maxima within two standard deviations of each other are one mode.
    pub const SQUARED_SEPARATION: f64 = 4.0;
    /// Mirror images are equally high, to within the tolerance of each.
    pub const SAME_HEIGHT: f64 = 5.0 * TOLERANCE;
    /// Mixtures have many local maxima.
    pub const STARTS_IF_HIDDEN: usize = 12;
    /// A conditional likelihood that keeps a normaliser may have a few.
    pub const STARTS_IF_CURVED: usize = 4;
    /// About twenty seconds for all the starts.
    pub const BUDGET: f64 = 2e10;
    /// The gradients that one climb typically takes.
    pub const CLIMB_GRADIENTS: f64 = 500.0;
}

pub mod maxima {
    /// `cml` follows the maximum as the pseudo-counts shrink through these. The last keeps it finite, and picks one
    /// point among the many that give the same p(y | x).
    pub const VANISHING_COUNTS: [f64; 3] = [1e-2, 1e-4, 1e-6];
    /// From this many labels, factoring their whole curvature costs more than the climb that it would shorten.
    pub const WIDE_LABELS: usize = 64;
    /// Random starts of expectation maximisation, which a hidden variable gives local maxima.
    pub const EM_STARTS: u64 = 8;
    /// About half a minute for each start.
    pub const EM_BUDGET: f64 = 3e10;
    /// Expectation maximisation crawls near the top, so it stops only at a very small gain.
    pub const EM_TOLERANCE: f64 = 1e-7;
}

pub mod annealing {
    /// Below this effective number of runs, the usual standard error cannot be believed.
    pub const TRUSTED_RUNS: f64 = 10.0;
    /// Runs from a Gaussian, and from the prior: enough to keep `TRUSTED_RUNS` when their weights are uneven.
    pub const RUNS: usize = 32;
    pub const POPULATIONS: usize = 24;
    /// Past this, longer runs gain more than further ones.
    pub const MOST_RUNS: f64 = 4096.0;
    /// A Gaussian's tails are lighter than the density's. With fewer stages than this in a run, the weights have so
    /// heavy a tail that their spread understates the error.
    pub const FEWEST_STAGES: f64 = 64.0;
    /// Where twice the runs cost less than this, they are made: the error of a skewed mean needs many.
    pub const TRIFLE: f64 = 2e7;
    /// Runs whose log weights have a larger variance are made again, longer.
    pub const MOST_SPREAD: f64 = 1.0;
    /// The same where that costs a trifle. In a funnel, errors are honest only at about this variance.
    pub const CHEAP_SPREAD: f64 = 0.1;
    /// A rough estimate comes nearer with a few long runs than with many short ones.
    pub const ROUGH_RUNS: usize = 6;
    /// Below this pseudo-count, annealing from a Gaussian falls short by nats and cannot tell. It holds at 0.03.
    pub const LONG_TAILS: f64 = 0.025;
    /// Slice moves need work that grows as the cube of the dimension, which passes a score's budget at about this.
    pub const MOST_SLICED: usize = 48;
    /// The sd of the log weights between two knots, at which the pilot's particles keep about half their number.
    pub const KNOT_SPREAD: f64 = 0.8;
    /// Even the easiest path is tuned at three inverse temperatures.
    pub const LONGEST_STRETCH: f64 = 0.34;
    /// Any share of a Gaussian holds a density's tails in, so they open only at the very end of a path, where the pilot
    /// cannot see them coming. Each knot therefore covers at most this share of what is left, until little is.
    pub const CLOSING_SHARE: f64 = 0.67;
    pub const LAST_STRETCH: f64 = 0.02;
    /// A first round that needs more than this share of the budget takes all of it. The pilot understates what so hard
    /// a density needs, and a round that is thrown away would leave too little for the next.
    pub const LONE_ROUND: f64 = 0.25;
    /// The pilot's share of a budget. Its runs do not count towards the estimate.
    pub const PILOT_SHARE: f64 = 0.25;
}

pub mod symmetry {
    /// Matching labels takes 2^states steps for each point.
    pub const MOST_STATES: usize = 12;
    /// When more starts than this each find a mode of their own, there are surely others.
    pub const MOST_MODES: usize = 4;
    /// Modes lie well apart if this many points, scattered this much more widely than the best, keep its labelling.
    pub const PROBES: usize = 100;
    pub const PROBE_REACH: f64 = 1.5;
    /// Two states closer than this squared distance are one, to within rounding.
    pub const LEAST_DISTANCE: f64 = 1e-9;
    /// Two reliable estimates further apart than this many of their joint errors cannot both be believed.
    pub const DISAGREEMENT: f64 = 4.0;
    /// If the runs that leave the best mode's region hold more than this many nats, the regions are not separate.
    pub const MOST_ESCAPED: f64 = 0.2;
    /// A mode that needs more has runs that escape from it, and longer ones would not mend that.
    pub const MOST_GRADIENTS: f64 = 4e6;
    /// Above this work for a gradient, tempering from the prior lags too far to check a lone, reliable mode.
    pub const DEAREST_CROSS_CHECK: f64 = 1500.0;
    /// Tempering that is off by this many nats on the next share of its budget would not be trusted on all of it.
    pub const HOPELESS: f64 = 4.0;
    pub const TRIAL_SHARE: f64 = 0.1;
}

pub mod scores {
    /// About a minute and a half for one estimated score.
    pub const BUDGET: f64 = 9e10;
    /// Whoever asks for more precision expects to wait for it, up to this many times as long.
    pub const MOST_PATIENCE: f64 = 10.0;
    /// A standard error that is small beside a gap of 3, which is odds of 20 to 1.
    pub const PRECISION: f64 = 0.2;
    /// `conditional` needs a mixture's integral, which is far dearer.
    pub const CONDITIONAL_PRECISION: f64 = 0.5;
    /// Weights need less precision than a reported score, and there are many members to pay for.
    pub const CHOICE_PRECISION: f64 = 0.3;
    pub const CHOICE_BUDGET: f64 = BUDGET / 10.0;
    /// Independent particle filters: the fewest whose spread gives a standard error to within a fifth.
    pub const PARTICLE_RUNS: usize = 16;
    /// The orders whose spread gives the error of `orders`, however few are averaged.
    pub const FEWEST_ORDERS: usize = 16;
    /// Each round has this many times the particles of the last, so that the change between them shows the bias.
    pub const PARTICLE_GROWTH: usize = 4;
    /// A Gibbs sweep comes whenever the rows seen have grown by this factor, so all of them cost five passes.
    pub const SWEEP_SPACING: f64 = 1.25;
    /// Past this many repeats of a counted row, prequential terms change so smoothly that they are integrated.
    pub const REPEATS_ADDED: u64 = 4096;
    /// Above this Pareto shape, importance weights are too heavy-tailed to trust (Vehtari and others 2024).
    pub const HEAVY_TAIL: f64 = 0.7;
    /// A heavy tail moves a row's estimate only if some draw has this many times its share of the weight.
    pub const SWAYING: f64 = 10.0;
}

pub mod racing {
    /// A network this far behind the best has under a hundredth of its weight.
    pub const HOPELESS: f64 = 5.0;
    /// Among more networks than this, each gets a third of the budget.
    pub const CROWD: usize = 6;
    /// A rough estimate from fewer gradients than this is no better than the variational approximation.
    pub const FEWEST_GRADIENTS: f64 = 6000.0;
    /// The variational bound falls short because no Gaussian fits a weak prior: on real tables, by 0.2 to 0.9 of what
    /// Laplace's approximation would. So this share is added back, with the next share of that as its error.
    pub const SHORTFALL: f64 = 0.5;
    pub const SHORTFALL_ERROR: f64 = 0.4;
    /// A score takes about this many times the work of a rough estimate.
    pub const FINAL_WORK: f64 = 6.0;
    /// Under this share of the budget, a rough estimate would save too little to be worth making.
    pub const CHEAP: f64 = 1.0 / 300.0;
    /// A lone leader has all the weight whatever its score, which is worth only this share of the budget.
    pub const LEADER_SHARE: f64 = 1.0 / 50.0;
    /// A member with less than this share of the top weight changes no prediction noticeably, and is not fitted.
    pub const LEAST_WEIGHT: f64 = 1e-9;
    /// Estimated weights are uncertain by a fifth or so anyway, so more of them go.
    pub const LEAST_ESTIMATED_WEIGHT: f64 = 0.01;
}

pub mod search {
    /// About two minutes for screening.
    pub const BUDGET: f64 = 1.2e11;
    /// Each pass makes many moves, so few are needed.
    pub const PASSES: usize = 30;
    /// The graphs that get the real score, beside the start. Screening misranks near ties, and seldom more.
    pub const FINALISTS: usize = 4;
    /// The gain in nats by which an arc earns its place, and a reversal its trouble: more than screening's noise.
    pub const ADDITION_MARGIN: f64 = 0.5;
    pub const REVERSAL_MARGIN: f64 = 0.1;
    /// No move makes a table with more cells: no score would favour it, and screening it would be slow.
    pub const LARGEST_TABLE: usize = 20_000;
    /// Dynamic programming visits every subset of the variables, which for this many takes about a second.
    pub const EXACT_VARIABLES: usize = 21;
    /// The work of scoring one family, beside that of reading its rows.
    pub const FAMILY_WORK: f64 = 5e3;
    /// About five seconds for scoring every parent set beforehand.
    pub const FAMILIES_BUDGET: f64 = 5e9;
    /// The recent graphs that a tabu search may not return to, and the moves that it makes without finding a better
    /// one.
    pub const TABU_LENGTH: usize = 20;
    /// Restarts end at this many, or once they have done this many times the work of the first climb.
    pub const RESTARTS: u64 = 200;
    pub const RESTART_WORK: f64 = 4.0;

    /// A search averages this many fillings of the missing cells, at most so many sweeps apart, within five seconds.
    pub const FILLINGS: usize = 6;
    pub const FILLING_SWEEPS: usize = 25;
    pub const FILLING_BUDGET: f64 = 5e9;
}

pub mod explore {
    /// As many as the samplers of tables run.
    pub const CHAINS: usize = 4;
    /// Each chain is cut into this many batches, whose spread gives the Monte Carlo error.
    pub const BATCHES: usize = 5;
    /// A parent set this many nats below one of its own subsets is left out: all such sets together have no weight.
    pub const NEGLIGIBLE: f64 = 14.0;
    /// The nodes whose parents are drawn together. There are 543 graphs on four nodes, and 29,281 on five.
    pub const BLOCK: usize = 4;
    /// Inverse temperatures, close enough for neighbours to swap often. The last makes a valley of 20 nats one of 4.
    pub const LADDER: [f64; 6] = [1.0, 0.75, 0.55, 0.4, 0.28, 0.2];
    /// The sweeps of each chain grow from this many, until no arc's error passes the next number.
    pub const FIRST_SWEEPS: usize = 400;
    pub const PRECISION: f64 = 0.009;
    /// About half a minute for those sweeps.
    pub const SWEEP_BUDGET: f64 = 3e10;
    /// The fewest and the most sweeps of a chain that draws missing cells too.
    pub const FILLED_SWEEPS: (usize, usize) = (100, 20_000);
    /// The screening work of all the chains under a score of the target, and the fewest graphs that each screens.
    pub const SCREENING_BUDGET: f64 = 5e10;
    pub const FEWEST_SCREENED: usize = 100;
    /// A chain that meets few graphs worth screening ends after this many steps.
    pub const MOST_STEPS: usize = 400_000;
    /// The inverse temperature of each round of such a chain, and its share of the work. Only the last gives draws.
    pub const ROUNDS: [(f64, f64); 4] = [(0.1, 0.1), (0.35, 0.15), (1.0, 0.2), (1.0, 0.55)];
    /// A chain this many nats behind the best is stuck where no weight lies.
    pub const STUCK: f64 = 10.0;
    /// The graphs that get the real score, and the members that stand for the average when it is fitted.
    pub const MEMBERS: usize = 64;
    /// The error allowed to the real score of a graph that has all the weight, and at most to one that has little.
    pub const SCORE_PRECISION: (f64, f64) = (0.04, 0.6);
    /// Chains agree while the R-hat of every arc is below this. A yes or no varies less than a table's cell, so it is
    /// lenient.
    pub const MAX_RHAT: f64 = 1.1;
    /// Less probable arcs are not listed.
    pub const LEAST_PROBABILITY: f64 = 0.01;
}

pub mod features {
    use crate::eliminate::impute::Ways;

    /// Ordered states are merged into groups, so that a pair of them has about this many rows in a cell.
    pub const ROWS_A_CELL: f64 = 10.0;
    /// The fewest and the most of those groups.
    pub const ORDERED_GROUPS: (usize, usize) = (3, 10);
    /// All but this many labels, the commonest, are merged into one group.
    pub const LABEL_GROUPS: usize = 24;
    /// The cells that are counted to choose the tree. A long table gives a sample, of at least the next many rows.
    pub const WORK: usize = 10_000_000;
    pub const FEWEST_ROWS: usize = 200;
    /// A feature is compared with at most this many others, so that very wide tables do not cost their square.
    pub const NEAREST: usize = 300;
    /// A learned table has at most this many parents and cells, which bounds the factors of any elimination.
    pub const MOST_PARENTS: usize = 3;
    pub const MOST_CELLS: usize = 2000;
    /// The neighbours that are tried as a further parent. The first to be linked are the closest.
    pub const CANDIDATES: usize = 6;
    /// An arc that gains fewer nats a row than this changes no answer, however many rows show it.
    pub const LEAST_INFORMATION: f64 = 2e-4;
    /// Each row of a child's table starts with this many times `alpha` rows, as it would with two states.
    pub const PRIOR_ROWS: f64 = 2.0;
    /// Expectation maximisation makes this many rounds, or fewer if they would fill more than the next many rows.
    pub const EM_ROUNDS: usize = 6;
    pub const EM_ROWS: usize = 30_000;
    pub const EM_WAYS: Ways = Ways { enumerated: 8, sampled: 4 };
}

pub mod missing_cells {
    /// A feature that is missing in a smaller share of the rows biases its neighbours' effects by less than their
    /// error.
    pub const LEAST_SHARE: f64 = 0.05;
    /// The information, in nats and given the class, at which two features stand in for each other noticeably.
    pub const LEAST_INFORMATION: f64 = 0.02;
    /// Standard deviations of the G statistic under independence. Many pairs are tried, so it is strict.
    pub const SIGNIFICANCE: f64 = 5.0;
    /// A table with more pairs than this will have shown the trouble by then.
    pub const MOST_PAIRS: usize = 2000;
}

pub mod prediction {
    /// Draws for each row of a table. A mean is then within a twentieth of its standard deviation.
    pub const DRAWS: usize = 512;
    /// Completions sampled for a row with many missing cells, which adds an error of at most 0.03.
    pub const COMPLETIONS: usize = 256;
    /// A single row can afford an error of under 0.01.
    pub const SINGLE_ROW_COMPLETIONS: usize = 4096;
    /// When only means are wanted, each sampled completion meets just this many draws, and the next the next few.
    pub const DRAWS_A_COMPLETION: usize = 16;
    /// Draws that weigh the completions where a hidden variable makes mean tables meaningless.
    pub const HIDDEN_DRAWS: usize = 64;
    /// What an estimate of zero counts as in a row that would otherwise have no possible class.
    pub const ZERO_ESTIMATE: f64 = 1e-12;
}

pub mod reasoning {
    /// About two seconds for the draws behind the intervals of one query, unless `draws` asks for more.
    pub const INTERVAL_WORK: f64 = 1e9;
    /// An end of a 90% interval is then within a seventh of a standard deviation.
    pub const FEWEST_DRAWS: usize = 256;
    /// Draws times cells that one query keeps: half a gigabyte.
    pub const HELD_CELLS: usize = 1 << 26;
}

pub mod effects {
    /// The effects that a supervised posterior lists, and the draws behind them where its tables are exact.
    pub const LISTED: (usize, usize) = (2000, 4000);
    /// The same for the ordinary posterior's effects, which a report draws beside them.
    pub const COMPARED: (usize, usize) = (400, 1000);
    /// A posterior gives a feature's effects for every configuration of those that it interacts with, up to this many.
    pub const MOST_CONFIGURATIONS: usize = 16;
    /// The fewest and the most draws. The fewest give an interval's ends to about a seventh of a standard deviation.
    pub const DRAWS: (usize, usize) = (200, 4000);
    /// Numbers drawn and read for all the intervals of one table, each at a cost of up to a few dozen units of work.
    pub const WORK: f64 = 4e7;
    /// The fewest and the most rows that are predicted where the log odds are no sum. Each row gets every state, so
    /// the error comes only from how much the rows' own effects differ.
    pub const ROWS: (usize, usize) = (32, 1000);
    /// The draws behind a risk, which give its standard deviation to within 3%.
    pub const RISK_DRAWS: usize = 512;
    /// A few seconds for all the risks of one table, and the fewest rows that each is a mean over.
    pub const RISK_WORK: f64 = 2e9;
    pub const RISK_ROWS: usize = 200;
    /// A draw of a stack costs this many times more than one of a small logistic model.
    pub const POOLED_RISK_WORK: f64 = 20.0;
    /// A variable with more labels than this is also summed up by how far they spread.
    pub const MANY_LABELS: usize = 8;
}

pub mod drift {
    /// Enough new rows to know a share to about 0.01, and the fewest that are a distribution rather than some cases.
    pub const SAMPLED_ROWS: usize = 4000;
    pub const FEWEST_ROWS: usize = 50;
    /// A column has drifted once some share of it has changed by this much, and by this many standard errors. Every cut
    /// of every column is tried, so that is strict.
    pub const LEAST_DISTANCE: f64 = 0.1;
    pub const SIGNIFICANCE: f64 = 5.0;
    /// The columns that get a warning of their own.
    pub const COLUMNS_TOLD: usize = 5;
}

pub mod scorecard {
    /// Rows made up to teach the points, of each kind: a few for each cell of a large card.
    pub const ROWS: usize = 4000;
    /// The curvature that holds a point near its start: that of one uncertain row in about 25,000.
    pub const PULL: f64 = 2e-5;
    /// About the most rows that a gap is measured on.
    pub const HELD_OUT: u64 = 2000;
    /// A fit with more features times classes than this is saved without its gap.
    pub const MEASURED_WHEN_SAVED: usize = 1000;
    /// A mean gap to `predict` above this gets a warning.
    pub const GAP: f64 = 0.005;
}
