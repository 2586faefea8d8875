//! The logits of boosted tables or a stack, for rows whose every cell is a state, missing, or a new label: their
//! values, their doubt and each cell's part of them.

use std::sync::OnceLock;

use bnql_base::diagnostic::{Error, Result};
use bnql_base::math::vector::{add_scaled, dot, larger, ln, vectorised};
use bnql_base::random::stream;
use bnql_model::data::{NEW, UNKNOWN, is_state};
use bnql_model::ir::Network;

use super::{Detail, Predictor};
use crate::boosted::BoostedFit;
use crate::boosted::parts::Shapley;
use crate::boosted::policy::{DISAGREEMENT, DRAWS, EFFECT_DOUBT, LEAST_LOG, USUAL_DOUBT};
use crate::fit::{Fitted, TargetModel};
use crate::log_odds::coarsening;
use crate::logistic::RowBuffers;
use crate::stack::from_base;

/// Boosted tables alone are a pool of one.
pub struct Pool<'a> {
    base: &'a [f64],
    members: Vec<Member<'a>>,
    /// The multiples of the bags' spread and of the usual error that make the doubt of boosted tables.
    doubts: (f64, f64),
}

struct Member<'a> {
    weight: f64,
    source: Source<'a>,
    /// For each of its columns, the pool's node, and its own state for each of that node's.
    columns: Vec<Option<(usize, Vec<u16>)>>,
    /// The doubt whether it is the member to trust.
    noise: Vec<f64>,
}

enum Source<'a> {
    /// With noise for each bag, and then for each output.
    Boosted { fit: &'a BoostedFit, noise: Vec<Vec<f64>>, shapley: OnceLock<Shapley<'a>> },
    /// With the pool's class for each of its own.
    Other { predictor: Box<Predictor<'a>>, classes: Vec<Option<usize>> },
}

/// What the members made of some rows.
#[derive(Default)]
pub struct Pooled {
    /// Row by class.
    pub logits: Vec<f64>,
    members: Vec<Said>,
}

struct Said {
    columns: Vec<Vec<u16>>,
    /// Its log probabilities less the base, row by class.
    logits: Vec<f64>,
    bags: Vec<Vec<f32>>,
}

/// Draws of a standard normal, in mirrored pairs, and with a variance of just 1.
pub fn noise(purpose: &str, index: usize, draws: usize) -> Vec<f64> {
    let mut half = vec![0.0; draws.div_ceil(2)];
    crate::infer::fill_normal(&mut stream(0, purpose, index as u64), &mut half);
    let scale = (half.len() as f64 / dot(&half, &half)).sqrt();
    half.iter().flat_map(|z| [z * scale, -z * scale]).take(draws).collect()
}

impl<'a> Pool<'a> {
    /// `network` holds the `model`, which is boosted tables or a stack.
    pub fn new(network: &Network, model: &'a TargetModel, detail: Detail) -> Result<Self> {
        let doubts = if detail.is_averaged { (EFFECT_DOUBT, 0.0) } else { (1.0, USUAL_DOUBT) };
        let boosted = |fit: &'a BoostedFit, index: usize| {
            let noise = (0..fit.bags + fit.outputs()).map(|at| noise("bags", index << 32 | at, DRAWS)).collect();
            Source::Boosted { fit, noise, shapley: OnceLock::new() }
        };
        let recoding = |own: &bnql_model::ir::Variable| {
            let node = network.find(&own.name).filter(|_| !own.hidden)?;
            Some((
                node,
                coarsening(network.variable(node), own).into_iter().map(|it| it.map_or(NEW, |it| it as u16)).collect(),
            ))
        };
        let of_nodes = |own: &Network| own.nodes().iter().map(|node| recoding(&node.variable)).collect();
        let stack = match model {
            TargetModel::Stack(stack) => stack,
            TargetModel::Boosted(fit) => {
                let only = Member {
                    weight: 1.0,
                    source: boosted(fit, 0),
                    columns: of_nodes(network),
                    noise: vec![0.0; DRAWS],
                };
                return Ok(Self { base: &fit.base, members: vec![only], doubts });
            }
            TargetModel::Cells | TargetModel::Logistic(_) => return Err(Error::new("this model pools nothing")),
        };
        let (target, mut members) = (network.variable(network.target().unwrap_or(0)), Vec::new());
        for (index, member) in stack.members.iter().enumerate() {
            let (source, columns) = match &member.fitted {
                Fitted::Network(own) if let TargetModel::Boosted(fit) = &own.target => {
                    (boosted(fit, index), of_nodes(&own.network))
                }
                fitted => {
                    let observable = |own: &bnql_model::ir::Variable| !own.hidden && own.name != target.name;
                    let predictor = Predictor::of((fitted, stack.by, stack.seed), &target.name, observable, detail)?;
                    let classes = predictor
                        .query()
                        .states
                        .iter()
                        .map(|it| target.states.iter().position(|own| own == it))
                        .collect();
                    let columns = predictor.columns().iter().map(|own| recoding(own)).collect();
                    (Source::Other { predictor: predictor.into(), classes }, columns)
                }
            };
            members.push(Member { weight: member.weight, source, columns, noise: noise("members", index, DRAWS) });
        }
        Ok(Self { base: &stack.base, members, doubts })
    }

    pub fn classes(&self) -> usize {
        self.base.len()
    }

    /// `columns` go by node, and those of the target's parents have `rows` cells.
    pub fn evaluate(&self, columns: &[Vec<u16>], rows: usize) -> Result<Pooled> {
        let (classes, mut pooled) = (self.classes(), Pooled { logits: self.base.repeat(rows), members: Vec::new() });
        for member in &self.members {
            let mut said =
                Said { columns: member.recode(columns, rows), logits: self.base.repeat(rows), bags: Vec::new() };
            match &member.source {
                Source::Boosted { fit, .. } => {
                    said.bags = fit.sums(|node| &said.columns[node], rows);
                    let (outputs, share) = (fit.outputs(), 1.0 / fit.bags as f64);
                    for (row, logits) in said.logits.chunks_exact_mut(classes).enumerate() {
                        logits.copy_from_slice(&fit.base);
                        for (at, logit) in (row * outputs..).zip(&mut logits[classes - outputs..]) {
                            *logit += share * f64::from(said.bags.iter().map(|sums| sums[at]).sum::<f32>());
                        }
                        from_base(logits, self.base);
                    }
                }
                Source::Other { predictor, classes: places } => {
                    let mut logs = predictor.means(&said.columns, rows)?;
                    vectorised(
                        #[inline(always)]
                        || logs.iter_mut().for_each(|mean| *mean = larger(ln(*mean), LEAST_LOG)),
                    );
                    for (logits, logs) in said.logits.chunks_exact_mut(classes).zip(logs.chunks_exact(places.len())) {
                        logits.iter_mut().for_each(|base| *base = LEAST_LOG - *base);
                        places
                            .iter()
                            .zip(logs)
                            .for_each(|(place, log)| _ = place.inspect(|&at| logits[at] = log - self.base[at]));
                    }
                }
            }
            add_scaled(&mut pooled.logits, member.weight, &said.logits);
            pooled.members.push(said);
        }
        Ok(pooled)
    }

    /// Sets draws of one row's logits, class by draw. They hold each member's own doubt, and how far the members
    /// differ.
    pub fn draw(&self, pooled: &Pooled, row: usize, draws: &mut Vec<f64>) -> Result<()> {
        let (classes, total) = (self.classes(), self.members.iter().map(|member| member.weight).sum::<f64>().max(1e-9));
        let logits = &pooled.logits[row * classes..][..classes];
        draws.clear();
        logits.iter().for_each(|&logit| draws.resize(draws.len() + DRAWS, logit));

        for (member, said) in self.members.iter().zip(&pooled.members) {
            // The members saw the same rows, so their errors do not cancel as independent ones would.
            let scale = (member.weight * total).sqrt();
            for (class, draws) in draws.chunks_exact_mut(DRAWS).enumerate() {
                let apart = said.logits[row * classes + class] - (logits[class] - self.base[class]) / total;
                add_scaled(draws, DISAGREEMENT * scale * apart, &member.noise);
            }
            match &member.source {
                Source::Boosted { fit, noise, .. } => {
                    // What the tables leave unlearned, a simpler member lacks too, unless it has most of the weight.
                    let (outputs, unlearned) = (fit.outputs(), total.min(std::f64::consts::SQRT_2 * scale));
                    for (output, draws) in draws[(classes - outputs) * DRAWS..].chunks_exact_mut(DRAWS).enumerate() {
                        let sums = said.bags.iter().map(|sums| f64::from(sums[row * outputs + output]));
                        let (mean, each) = (
                            sums.clone().sum::<f64>() / fit.bags as f64,
                            self.doubts.0 / (fit.bags as f64 - 1.0).sqrt(),
                        );
                        sums.zip(noise).for_each(|(sum, noise)| add_scaled(draws, scale * each * (sum - mean), noise));
                        add_scaled(draws, unlearned * self.doubts.1 * fit.spread, &noise[fit.bags + output]);
                    }
                }
                Source::Other { predictor, classes: places } => {
                    predictor.draw_row(&said.columns, row, &mut |given| {
                        let Some(given) = given else { return };
                        for (own, place) in given.chunks_exact(given.len() / places.len()).zip(places) {
                            let Some(class) = place else { continue };
                            let mut logs: [f64; DRAWS] = std::array::from_fn(|draw| own[draw * own.len() / DRAWS]);
                            vectorised(
                                #[inline(always)]
                                || logs.iter_mut().for_each(|log| *log = larger(ln(*log), 4.0 * LEAST_LOG)),
                            );
                            let mean = bnql_base::math::mean(&logs);
                            draws[class * DRAWS..]
                                .iter_mut()
                                .zip(logs)
                                .for_each(|(draw, log)| *draw += scale * (log - mean));
                        }
                    })?
                }
            }
        }
        Ok(())
    }

    /// Adds `weight` times each node's part of a row's logits to `parts`, which is node by class. Returns the logits
    /// that those parts are measured from.
    pub fn add_parts(&self, row: &[u16], weight: f64, parts: &mut [f64]) -> Result<Vec<f64>> {
        let (classes, mut base) = (self.classes(), self.base.to_vec());
        let columns: Vec<Vec<u16>> = row.iter().map(|&code| vec![code]).collect();
        for member in &self.members {
            let own = member.recode(&columns, 1);
            let (from, own_parts, places) = match &member.source {
                Source::Boosted { fit, shapley, .. } => {
                    let (shapley, mut parts) =
                        (shapley.get_or_init(|| Shapley::new(fit)), vec![0.0; own.len() * classes]);
                    shapley.add_row(&own.concat(), 1.0, &mut parts);
                    (shapley.base.clone(), parts, (0..classes).map(Some).collect())
                }
                Source::Other { predictor, classes } => predictor
                    .parts(&own, 0, &mut RowBuffers::default())
                    .map(|(from, parts)| (from, parts, classes.clone()))?,
            };
            for (at, class) in places.iter().enumerate().filter_map(|(at, class)| Some((at, (*class)?))) {
                base[class] += member.weight * (from[at] - self.base[class]);
                for (column, own) in member.columns.iter().zip(own_parts.chunks(places.len())) {
                    column
                        .as_ref()
                        .inspect(|(node, _)| parts[node * classes + class] += weight * member.weight * own[at]);
                }
            }
        }
        Ok(base)
    }
}

impl Member<'_> {
    fn recode(&self, columns: &[Vec<u16>], rows: usize) -> Vec<Vec<u16>> {
        let recode = |column: &Option<(usize, Vec<u16>)>| match column {
            Some((node, states)) if columns[*node].len() == rows => columns[*node]
                .iter()
                .map(|&code| if is_state(code) { states[usize::from(code)] } else { code })
                .collect(),
            _ => vec![UNKNOWN; rows],
        };
        self.columns.iter().map(recode).collect()
    }
}
