//! The order of columns, parents and states changes the coordinates and the plans, and must not change an answer.

use std::collections::BTreeMap;

use bnql::results::Summary;

use super::*;

const QUERIES: &str = "posterior m\nsupervised posterior m\nscore m with precision = 0.1";

/// Every cell of a posterior, under a name that does not depend on any order, with its effective number of draws.
fn cells(answer: &Answer) -> (BTreeMap<String, Summary>, f64) {
    let (Answer::Posterior(posterior) | Answer::SupervisedPosterior(posterior)) = answer else { panic!() };
    let named = posterior.parameters.iter().map(|cell| {
        let given: BTreeMap<_, _> = cell.given.iter().cloned().collect();
        (format!("{} {} {given:?}", cell.variable, cell.state), cell.summary)
    });
    (named.collect(), posterior.diagnostics.map_or(f64::INFINITY, |diagnostics| diagnostics.min_ess))
}

fn assert_invariant(has_missing_cells: bool) {
    let (header, mut rows) = simulated(
        "variable a, b: no, yes\nvariable c, y: low, mid, high\n\
         model source { table a { 0.3, 0.7 }\n table y given a { no: 0.6, 0.3, 0.1; yes: 0.2, 0.3, 0.5 }\n\
         table b given y { low: 0.9, 0.1; _: 0.3, 0.7 }\n table c given y { high: 0.1, 0.1, 0.8; _: 0.5, 0.4, 0.1 } }\n\
         simulate source with rows = 60",
    );
    if has_missing_cells {
        rows.iter_mut().enumerate().step_by(7).for_each(|(at, row)| row[at % 4] = "?".into());
    }
    let forwards = run(
        &format!(
            "target y\nvariable a, b: no, yes\nvariable c, y: low, mid, high\nmodel m {{ a -> y -> b; a, b, y -> c }}\n{QUERIES}"
        ),
        Some(Data::rows(&header, &rows)),
    );
    let backwards = run(
        &format!(
            "target y\nvariable a, b: yes, no\nvariable c, y: mid, high, low\nmodel m {{ y, b, a -> c; a -> y -> b }}\n{QUERIES}"
        ),
        Some(Data::rows(header.iter().rev(), rows.iter().map(|row| row.iter().rev()))),
    );

    for (one, other) in forwards.results.iter().zip(&backwards.results).take(2) {
        let ((one, one_draws), (other, other_draws)) = (cells(one), cells(other));
        assert!(one.keys().eq(other.keys()) && !one.is_empty());
        for (name, cell) in one {
            let error = cell.sd.unwrap() * (1.0 / one_draws + 1.0 / other_draws).sqrt();
            assert!((cell.mean - other[&name].mean).abs() <= 4.0 * error + 1e-12, "{name}");
        }
    }
    for &kind in &scores(&forwards).by {
        let (one, other) = (score_of(&forwards, 0, kind), score_of(&backwards, 0, kind));
        assert!((one.value - other.value).abs() <= 4.0 * one.se.hypot(other.se) + 1e-9, "{kind:?}: {one:?}, {other:?}");
    }
}

#[test]
fn no_order_matters_on_complete_rows() {
    assert_invariant(false);
}

#[test]
fn no_order_matters_on_rows_with_missing_cells() {
    assert_invariant(true);
}
