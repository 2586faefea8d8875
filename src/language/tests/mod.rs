//! What model files mean, seen in the models and requests that they give.

mod bodies;
mod expressions;
mod queries;
mod sharing;
mod surprises;
mod tables;

use std::path::Path;
use std::sync::Arc;

use bnql_base::diagnostic::{Log, Result};
use bnql_engine::learn::{Model, Recipe};
use bnql_files::read::Origin;
use bnql_model::ir::{Network, Node};

use super::Script;

/// 40 rows. `a` copies the target `y`, `b` and `c` copy each other, `n` is numeric and `gap` is missing in 10 rows.
fn table() -> Origin {
    let row = |i: usize| {
        let (y, b) = (["no", "yes"][i / 20], ["p", "q"][i % 2]);
        [y, ["u", "v"][i / 20], b, b, &i.to_string(), ["", "g", "h", "g"][i % 4]].map(String::from).to_vec()
    };
    // Shuffled, so that `n` does not look like a row number.
    let rows = (0..40).map(|i| row(i * 7 % 40)).collect();
    Origin::Memory { header: ["y", "a", "b", "c", "n", "gap"].map(String::from).into(), rows }
}

fn check_at(path: &Path, source: &str) -> Result<Script> {
    Script::check(path, &format!("target y\n{source}"), Some(table()), Vec::new(), &Log::default())
}

fn check(source: &str) -> Result<Script> {
    check_at(Path::new("test.bn"), source)
}

#[track_caller]
fn models(source: &str) -> Vec<Model> {
    check(source).and_then(|script| script.on_rows(0, None)).map_err(|error| error.to_string()).unwrap()
}

fn network_of(model: &Model) -> Arc<Network> {
    let Recipe::Network(network) = &model.recipe else { panic!("`{}` is not a network", model.name) };
    network.clone()
}

/// The network of the model `m`.
#[track_caller]
fn network(source: &str) -> Arc<Network> {
    network_of(&models(&format!("{source}\nposterior m"))[0])
}

fn node(network: &Network, name: &str) -> Node {
    network.nodes()[network.find(name).unwrap()].clone()
}

fn arcs(network: &Network) -> String {
    let arc = |(parent, child)| format!("{}>{}", network.variable(parent).name, network.variable(child).name);
    network.arcs().map(arc).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn fails(source: &str, says: &str) {
    let error = check(source).err().expect("the source is faulty");
    assert!(error.to_string().contains(says), "{error}");
    assert_eq!(error.faults().len(), 1, "{error}");
}

impl Script {
    fn on_rows(&self, request: usize, rows: Option<&bnql_model::data::Rows>) -> Result<Vec<Model>> {
        let (log, cache) = (Log::default(), bnql_engine::run::Cache::default());
        let context = bnql_engine::run::Context::new(1, &log, &cache);
        let models = self.models(context, request)?;
        rows.map_or(Ok(models.clone()), |rows| self.relearn(context, request, &models, rows))
    }
}
