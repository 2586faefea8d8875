//! Logistic tables: their language, the verbs on them, and their numbers.

mod cells;
mod coverage;
mod hard_tables;
mod language;
mod numbers;
mod verbs;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, StandardNormal};

use crate::Folder;

const TRIAL: &str = "data \"trial.csv\"\ntarget died\nordered stage: I, II, III, IV\n";

fn seeded(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

fn normal(rng: &mut ChaCha8Rng) -> f64 {
    StandardNormal.sample(rng)
}

fn sigmoid(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

/// A folder with `trial.csv`, in which sex and site interact and some ages are missing, and a few new rows.
fn trial() -> Folder {
    let (folder, rng, mut text) = (Folder::new(), &mut seeded(1), String::from("age,sex,site,stage,dose,died\n"));
    for _ in 0..600 {
        let (age, dose) = (60.0 + 10.0 * normal(rng), rng.random_range(0..4));
        let (sex, site, stage) = (rng.random_range(0..2), rng.random_range(0..3), rng.random_range(0..4));
        let joint = if (sex == 1) == (site == 0) { 1.2 } else { -1.2 };
        let logit = 0.06 * (age - 60.0) + [0.0, 0.0, 1.0, 1.2][stage] - 0.3 * f64::from(dose) + joint;
        let age = if rng.random_bool(0.1) { String::new() } else { format!("{age:.1}") };
        let (sex, site, stage) = (["f", "m"][sex], ["a", "b", "c"][site], ["I", "II", "III", "IV"][stage]);
        let died = if rng.random_bool(sigmoid(logit)) { "yes" } else { "no" };
        text += &format!("{age},{sex},{site},{stage},{dose},{died}\n");
    }
    folder.write("trial.csv", text);
    folder.write("new.csv", "age,sex,site,stage,dose\n70,m,a,IV,0\n,f,a,I,3\n50,m,elsewhere,II,1\n,m,,,\n");
    folder
}
