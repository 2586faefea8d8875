//! The default model on simulated tables with awkward columns, many classes or hidden interactions.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use serde_json::Value;

use super::{normal, seeded, sigmoid};
use crate::{Folder, assert_near, has_code, items};

const DATA: &str = "data \"t.csv\"\ntarget y\n";

/// `row` gives a row's features, and the probability that its class is `q`.
fn simulated(header: &str, rows: usize, row: impl Fn(&mut ChaCha8Rng) -> (String, f64)) -> Folder {
    let (folder, rng) = (Folder::new(), &mut seeded(rows as u64));
    let line = |_| {
        let (cells, chance) = row(rng);
        format!("{cells},{}\n", if rng.random_bool(chance) { "q" } else { "p" })
    };
    folder.write("t.csv", format!("{header},y\n{}", (0..rows).map(line).collect::<String>()));
    folder
}

fn chances(folder: &Folder, model: &str, table: &str) -> Vec<Value> {
    folder.write("new.csv", table);
    let found = folder.result(&format!("{DATA}model m {model}\npredict m on \"new.csv\""));
    items(&found["rows"]).iter().map(|row| row["probabilities"]["q"]["mean"].clone()).collect()
}

fn names(count: usize) -> String {
    (0..count).map(|at| format!("x{at}")).collect::<Vec<_>>().join(",")
}

#[test]
fn the_far_tail_of_an_amount_has_its_own_risk() {
    let folder = simulated("x", 30_000, |rng| {
        let z = normal(rng);
        (format!("{:.3}", (2.0 * z).exp()), if z > 2.9 { 0.9 } else { 0.05 })
    });
    let found = chances(&folder, "= auto()", "x\n60\n2000\n");
    assert_near(&found[0], 0.05, 0.025);
    assert!(found[1].as_f64() > Some(0.7), "{found:?}");
}

#[test]
fn a_spike_and_numbered_stores_depart_from_their_curves() {
    let spike = simulated("x", 6000, |rng| match rng.random_bool(0.5) {
        true => ("0".into(), 0.8),
        false => (format!("{:.3}", rng.random_range(1.0..100.0)), 0.1),
    });
    chances(&spike, "= auto()", "x\n0\n1.5\n")
        .iter()
        .zip([0.8, 0.1])
        .for_each(|(found, truth)| assert_near(found, truth, 0.04));
    let risk = |store: u32| [0.2, 0.8, 0.5][(store * store / 7 % 3) as usize];
    let stores = simulated("x", 20_000, |rng| {
        let store = rng.random_range(101..181);
        (store.to_string(), risk(store))
    });
    let found = chances(&stores, "= additive()", "x\n120\n121\n122\n123\n124\n125\n");
    found.iter().zip(120..).for_each(|(found, store)| assert_near(found, risk(store), 0.08));
}

#[test]
fn one_wild_number_leaves_a_slope_alone() {
    // Few values make labels, and many make bins.
    for steps in [6, 1000] {
        let folder = simulated("x", 3000, |rng| {
            let x = 4.0 * f64::from(rng.random_range(0..=steps)) / f64::from(steps);
            (format!("{x:.3}"), sigmoid(x - 2.0))
        });
        folder.write("t.csv", folder.read("t.csv") + "1000000000,p\n");
        let found = chances(&folder, "{ logistic y given linear(x) }", "x\n0\n2\n4\n");
        found.iter().zip([-2.0, 0.0, 2.0]).for_each(|(found, logit)| assert_near(found, sigmoid(logit), 0.035));
    }
}

#[test]
fn thousands_of_labels_are_pooled() {
    let folder = simulated("shop", 30_000, |rng| {
        let shop = rng.random_range(0..1500);
        (format!("s{shop}"), [0.2, 0.8][shop % 2])
    });
    let found = chances(&folder, "= auto()", "shop\ns10\ns11\nelsewhere\n");
    assert!(found[0].as_f64() < Some(0.4) && found[1].as_f64() > Some(0.6), "{found:?}");
    assert_near(&found[2], 0.5, 0.04);
}

#[test]
fn parity_among_many_columns_is_found_or_the_bound_is_named() {
    let search = |columns: usize, order: usize| {
        let folder = simulated(&names(columns), 1000, |rng| {
            let bits: Vec<usize> = (0..columns).map(|_| rng.random_range(0..2)).collect();
            let cells: Vec<&str> = bits.iter().map(|&bit| ["f", "t"][bit]).collect();
            (cells.join(","), [0.1, 0.9][bits[columns - order..].iter().sum::<usize>() % 2])
        });
        let report = folder.run(&format!("{DATA}save auto() to \"m.dot\""));
        let found = items(&report["results"][0]["choice"]["members"]).iter().map(|member| member["model"].clone());
        (found.collect::<Vec<_>>(), has_code(&report["notes"], "search-bound"))
    };
    assert_eq!(search(13, 3), (vec!["x10 * x11 * x12".into()], false));
    // All the pairs of so many columns can be tried, but not all the triples.
    assert_eq!(search(200, 2), (vec!["x198 * x199".into()], true));
}

#[test]
fn an_interaction_is_priced_by_the_events_of_a_rare_outcome() {
    let folder = Folder::new();
    let cell = |(cells, events): (&str, u32)| format!("{cells},q,{events}\n{cells},p,{}\n", 2_500_000 - events);
    folder.write(
        "t.csv",
        format!("a,b,y,n\n{}", [("f,f", 500), ("f,t", 600), ("t,f", 600), ("t,t", 1500)].map(cell).concat()),
    );
    let found = folder.result("data \"t.csv\" with count = n\ntarget y\nposterior auto() of y given a = f, b = f");
    assert_near(&found["probabilities"][1]["mean"], 2e-4, 1e-5);
}

#[test]
fn noise_is_predicted_about_as_well_as_by_the_base_rate() {
    for (classes, lost) in [(2, 0.0), (5, 0.0), (50, 0.0), (120, 0.1)] {
        let (folder, rng) = (Folder::new(), &mut seeded(classes));
        for (name, rows) in [("t.csv", 600), ("new.csv", 2400)] {
            let line = |row: u64| {
                let cell = |at: usize| match (rng.random_bool(lost), at % 2) {
                    (true, _) => ",".into(),
                    (_, 0) => format!("s{},", rng.random_range(0..4)),
                    _ => format!("{:.2},", normal(rng)),
                };
                format!("{}k{}\n", (0..6).map(cell).collect::<String>(), row % classes)
            };
            folder.write(name, format!("{},y\n{}", names(6), (0..rows).map(line).collect::<String>()));
        }
        let found = folder.result(&format!("{DATA}evaluate auto() on \"new.csv\""));
        assert!(found["models"][0]["gain"].as_f64() > Some(-0.03), "{classes}: {}", found["models"][0]["gain"]);
    }
}

#[test]
fn a_neighbour_of_a_feature_with_missing_cells_gets_none_of_its_effect() {
    let folder = simulated("a,b", 30_000, |rng| {
        let a = rng.random_bool(0.5);
        let b = a == rng.random_bool(0.8);
        (
            format!("{},{b}", if rng.random_bool(0.4) { String::new() } else { a.to_string() }),
            sigmoid(if a { 2.5 } else { -2.5 }),
        )
    });
    let found = chances(&folder, "= additive()", "a,b\ntrue,false\ntrue,true\n");
    found.iter().for_each(|found| assert_near(found, sigmoid(2.5), 0.007));
}

#[test]
fn the_supervised_score_integrates_over_a_scale() {
    let folder = simulated("x", 300, |rng| {
        let label = rng.random_range(0..6);
        (format!("s{label}"), sigmoid(0.4 * f64::from(label) - 1.0))
    });
    // With one term, the log scale is normal around log 2. Its variance is that of five effects together.
    let (centre, sd) = (2f64.ln(), (1.5f64.powi(2) + 2.0 * 0.7f64.powi(2) + 2.0 * 0.25f64.powi(2)).sqrt());
    let score = |model: &str| {
        let found = folder.result(&format!("{DATA}model m {model}\nscore m by supervised with precision = 0.02"));
        assert_eq!(found["models"][0]["optimistic"], false);
        found["models"][0]["scores"]["supervised"]["value"].as_f64().unwrap()
    };
    let at = |step: i32| {
        let z = 0.25 * f64::from(step);
        let log_share = -0.5 * z * z + (0.25 / std::f64::consts::TAU.sqrt()).ln();
        score(&format!("{{ logistic y given x with scale = {} }}", (centre + sd * z).exp())) + log_share
    };
    let sum = bnql_base::math::log_sum_exp(&(-10..=6).map(at).collect::<Vec<_>>());
    assert_near(&score("= additive()").into(), sum, 0.1);
}
