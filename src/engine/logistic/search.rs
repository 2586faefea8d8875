//! Forward search for interactions.
//!
//! Each round proposes every pair, and every term of the model with one more variable. When a round adds nothing, one
//! wider screen looks for interactions that no smaller term leads to.

use std::collections::BTreeSet;

use bnql_base::math::sort::Order;
use bnql_model::ir::{Factor, Interactions};

use super::design::Design;
use super::policy::search::*;
use super::propagate::{Propagation, Sweep};
use super::proposals::{Parents, Proposal, add_terms, best, choose, parents, residuals};
use super::screen::Screen;
use super::table::TermTable;
use super::terms::Maker;

/// A way in which a search fell short of trying everything.
#[derive(Debug, Clone, Copy)]
pub enum Bound {
    /// It ran out of rounds or of work.
    Work,
    /// It tried all the sets of `order` variables only among the `count` with the largest main effects.
    Strongest { order: usize, count: usize, of: usize },
}

pub struct ForwardSearch<'a> {
    pub maker: &'a Maker<'a>,
    pub plan: &'a Interactions,
    /// The variables that may interact, ascending.
    pub factors: Vec<Factor>,
}

impl ForwardSearch<'_> {
    /// Adds to the terms of `fit`, whose last sweep is given and returned.
    pub fn run(&self, fit: &mut Propagation, mut sweep: Sweep) -> (Sweep, Vec<Bound>) {
        let (cases, given) = (fit.design.cases, fit.design.terms.len());
        let cells = (cases.len() * (cases.classes() - 1) * self.factors.len()) as f64;
        let budget = fit.work + BUDGET + BUDGET_A_CELL * cells;
        let (mut dropped, mut screened, mut bounds) = (BTreeSet::new(), None, Vec::new());
        for _ in 0..ROUNDS {
            if fit.work + 5.0 * sweep.cost > budget {
                break;
            }
            let shortlist = self.shortlist(fit, &sweep, screened.iter().flatten(), &dropped);
            let chosen = choose(fit, &sweep, shortlist);
            if !chosen.is_empty() {
                let least = by_noise(&fit.design, &sweep, LEAST_EVIDENCE);
                sweep = add_terms(fit, chosen, (given, least), &mut dropped);
            } else if screened.is_some() || screened.insert(self.screen(fit, &sweep, &mut bounds)).is_empty() {
                return (sweep, bounds);
            }
        }
        bounds.push(Bound::Work);
        (sweep, bounds)
    }

    /// The pairs and triples that the search has not tried, but a quick test of all that it can afford speaks for.
    fn screen(&self, fit: &Propagation, sweep: &Sweep, bounds: &mut Vec<Bound>) -> Vec<Parents> {
        let (residuals, columns) = (residuals(fit, sweep), self.strongest(fit));
        let (screen, mut found) = (Screen::new(fit.design.cases, &residuals, &columns), Vec::new());
        for (order, tried) in [(2, MOST_VARIABLES), (3, FEW_VARIABLES)] {
            if order <= self.plan.max_order && columns.len() > tried {
                let count = screen.affordable(order, SCREEN_VISITS.max(SCREEN_SHARE * fit.work)).max(tried);
                bounds.extend((count < columns.len()).then_some(Bound::Strongest { order, count, of: columns.len() }));
                found.extend(screen.run(order, count));
            }
        }
        found.iter_mut().for_each(|parents| parents.sort_unstable());
        found.retain(|parents| !self.is_forbidden(parents));
        found
    }

    fn is_forbidden(&self, term: &[usize]) -> bool {
        self.plan.forbid.iter().any(|pair| pair.iter().all(|end| term.contains(end)))
    }

    /// Each pair, and each interaction of the model with one more variable, or every triple where they are few.
    fn candidates(&self, fit: &Propagation, present: &BTreeSet<Parents>) -> BTreeSet<Parents> {
        let columns: BTreeSet<usize> = self.strongest(fit).into_iter().take(MOST_VARIABLES).collect();
        let mut stems: BTreeSet<Parents> = columns.iter().map(|&column| vec![column]).collect();
        stems.extend(
            present.iter().filter(|term| term.len() > 1 && term.iter().all(|at| columns.contains(at))).cloned(),
        );
        if columns.len() <= FEW_VARIABLES {
            stems.extend(columns.iter().flat_map(|&a| columns.range(a + 1..).map(move |&b| vec![a, b])));
        }
        let mut found = BTreeSet::new();
        for stem in stems.iter().filter(|stem| stem.len() < self.plan.max_order) {
            for &column in columns.iter().filter(|column| !stem.contains(column)) {
                let mut term = [&stem[..], &[column]].concat();
                term.sort_unstable();
                if !self.is_forbidden(&term) && !present.contains(&term) {
                    found.insert(term);
                }
            }
        }
        found
    }

    /// The variables that may interact, with the largest main effect first.
    fn strongest(&self, fit: &Propagation) -> Vec<usize> {
        let mut sizes = vec![0.0; fit.design.cases.columns.len()];
        for term in fit.design.terms.iter().filter(|term| term.table.axes.len() == 1) {
            sizes[term.table.axes[0].column] += fit.mean[fit.design.weights(term)].iter().map(|w| w * w).sum::<f64>();
        }
        let mut columns: Vec<usize> = self.factors.iter().map(|factor| factor.parent).collect();
        columns.order_descending(|&column| sizes[column]);
        columns
    }

    /// The most promising candidates, as many as are worth a closer look.
    fn shortlist<'p>(
        &self,
        fit: &mut Propagation,
        sweep: &Sweep,
        screened: impl Iterator<Item = &'p Parents>,
        dropped: &BTreeSet<Parents>,
    ) -> Vec<Proposal> {
        let (design, rows) = (&fit.design, fit.design.cases.informative_rows());
        let present: BTreeSet<Parents> = design.terms.iter().map(|term| parents(&term.table)).collect();
        let candidates = self.candidates(fit, &present);
        let price = |order: usize| {
            let count =
                |terms: &BTreeSet<Parents>| 1.0 + terms.iter().filter(|term| term.len() == order).count() as f64;
            let noisy = PRICE + 0.5 * (count(&candidates) / count(&present)).ln().max(0.0);
            let sure = SURE_PRICE + PRICE_OF_CHANCE * (candidates.len() as f64 / rows).sqrt();
            by_noise(design, sweep, (sure, noisy)) + PRICE_A_ROW * rows + PRICE_OF_FEW_ROWS / rows
        };
        let prices: Vec<f64> = (0..=self.plan.max_order).map(price).collect();
        // One that was picked from all the sets of its order has that many more chances to look good by luck.
        let luck =
            |order: usize| (0..order).map(|at| ((self.factors.len() - at) as f64 / (at + 1) as f64).ln()).sum::<f64>();
        let screened = screened.filter(|parents| !present.contains(*parents) && !candidates.contains(*parents));
        let priced = (candidates.iter().map(|parents| (parents, prices[parents.len()])))
            .chain(screened.map(|parents| (parents, prices[parents.len()].max(PRICE + luck(parents.len())))));
        let residuals = residuals(fit, sweep);
        let propose = |(parents, price): (&Parents, f64)| {
            let factors: Vec<Factor> = self.factors.iter().copied().filter(|f| parents.contains(&f.parent)).collect();
            let is_small = |table: &TermTable| table.cells() <= MOST_CELLS && table.directions() <= GROWTH;
            Some(Proposal::new(fit, &residuals, self.maker.table(&factors).filter(is_small)?, price))
        };
        let proposals = priced.filter(|(parents, _)| !dropped.contains(*parents)).filter_map(propose);
        let hopeful = proposals.filter(|proposal| proposal.profit + proposal.price > HOPELESS).collect();
        fit.work += 50.0 * (candidates.len() * residuals.len()) as f64;
        best(hopeful)
    }
}

/// The first value for a model that predicts nearly surely, the second for a noisy one, and between them a blend.
fn by_noise(design: &Design, sweep: &Sweep, (sure, noisy): (f64, f64)) -> f64 {
    let unexplained = sweep.unexplained(design.cases);
    sure + (noisy - sure) * ((unexplained - NOISE.start) / (NOISE.end - NOISE.start)).clamp(0.0, 1.0)
}
