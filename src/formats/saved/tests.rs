use std::sync::Arc;

use bnql_engine::fit::{Diagnostics, FitMethod, Fitted, Member, NetworkFit, TablePosterior, Training};
use bnql_model::data::Markers;
use bnql_model::ir::{Cpt, Network, Node, Variable};
use ndarray::array;
use proptest::prelude::*;

use super::*;

/// A network with every kind of variable, prior and posterior.
fn network_fit() -> NetworkFit {
    let two = |name: &str| Variable::labelled(name, vec!["a \"b\"".into(), "é\n".into()]);
    let nodes = vec![
        Node { variable: two("y"), parents: vec![], cpt: Cpt::Dirichlet(0.1) },
        Node {
            variable: Variable { kind: bnql_model::ir::Kind::Binned(vec![0.1 + 0.2]), ..two("x") },
            parents: vec![0],
            cpt: Cpt::Bdeu(3.0),
        },
        Node { variable: Variable { hidden: true, ..two("h") }, parents: vec![], cpt: Cpt::Expert(vec![2.0, 1e-9]) },
        Node { variable: two("k"), parents: vec![], cpt: Cpt::Known(vec![0.0, 1.0]) },
    ];
    let tables = vec![
        TablePosterior::Draws(array![[0.3, 0.6], [0.7, 0.4]].mapv(f64::ln).reversed_axes()),
        TablePosterior::Draws(array![[0.1, 0.9, 0.5, 0.5], [1e-300, 1.0, 0.2, 0.8]].mapv(f64::ln)),
        TablePosterior::Dirichlet(vec![2.0, 1e-9]),
        TablePosterior::Fixed(vec![0.0, 1.0]),
    ];
    let ordinary =
        [&[TablePosterior::Dirichlet(vec![5.1, 7.1]), TablePosterior::Dirichlet(vec![1.75; 4])], &tables[2..]].concat();
    let mut without_tail = Diagnostics::default();
    (without_tail.draws, without_tail.chains, without_tail.divergences, without_tail.gradients) = (2, 1, 1, 9);
    (without_tail.min_ess, without_tail.max_rhat) = (1.0 / 3.0, f64::INFINITY);
    let mut diagnostics = without_tail;
    diagnostics.min_tail_ess = Some(0.5);
    let network = Arc::new(Network::new(nodes, Some(0)).unwrap());
    let training = Training {
        positions: vec![(0, vec![0.5, 2.5])],
        rows: 9.0,
        margins: vec![(vec![0], [4.0, 5.0].into()), (vec![3, 1], [1.0; 4].into())],
        ranges: vec![(1, [-2.5, 40.0])],
    };
    let fit = NetworkFit { markers: markers(), training: Some(training.into()), ..NetworkFit::new(network, ordinary) };
    let ordinary = NetworkFit { diagnostics: Some(without_tail), ..fit.clone() };
    NetworkFit { tables, diagnostics: Some(diagnostics), ordinary: Some(ordinary.into()), ..fit }
}

fn markers() -> Markers {
    Markers {
        derived: Vec::new(),
        table: Some(vec!["-99".into()]),
        columns: vec![("x".into(), vec![])],
        words: vec![("z".into(), vec!["n.a.".into()])],
    }
}

fn mixture(members: Vec<(f64, Fitted)>) -> Fitted {
    let members = members.into_iter().map(|(weight, fitted)| Member { name: format!("m{weight}"), weight, fitted });
    Fitted::Mixture { members: members.collect(), joint: false }
}

/// A nested mixture, one of whose networks has been through `change`.
fn changed_fit(change: impl FnOnce(&mut NetworkFit)) -> Fit {
    let mut changed = network_fit();
    change(&mut changed);
    let [plain, changed] = [network_fit(), changed].map(|fit| Fitted::Network(Arc::new(fit)));
    let fitted = mixture(vec![(0.3, mixture(vec![(1.0, plain)])), (0.7, changed)]);
    Fit::new(FitMethod::Supervised, fitted, u64::MAX)
}

fn bytes(fit: &Fit) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(fit, &mut |more| {
        bytes.extend(more);
        Ok(())
    })
    .unwrap();
    bytes
}

fn sound_bytes() -> Vec<u8> {
    bytes(&changed_fit(|_| {}))
}

fn complaint(bytes: &[u8]) -> String {
    read("m.bnm", bytes).unwrap_err().to_string()
}

fn with_new_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.truncate(bytes.len() - 4);
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

#[test]
fn a_fit_comes_back_exactly() {
    assert_eq!(read("m.bnm", &sound_bytes()).unwrap(), changed_fit(|_| {}));
}

#[test]
fn every_truncation_and_every_changed_byte_is_caught() {
    let sound = sound_bytes();
    for at in 0..sound.len() {
        assert!(at < 4 || complaint(&sound[..at]).contains("cut short"));
        let mut changed = sound.clone();
        changed[at] ^= 1 << (at % 8);
        assert!(complaint(&changed).contains("m.bnm"));
    }
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let sound = sound_bytes();
    assert!(complaint(b"").contains("is empty"));
    assert!(complaint(b"a,b\n1,2\n").contains("not a saved fit"));
    assert!(complaint(&[&sound[..4], &sound[5..]].concat()).contains("copied as text"));
    assert!(complaint(&[&sound[..8], &[4], &sound[9..]].concat()).contains("version 4, which is newer"));
    assert!(complaint(&[&sound[..], b"\n"].concat()).contains("past its end"));
    assert!(complaint(&[&sound[..12], &[0xff; 16], &sound[28..]].concat()).contains("cut short"));
}

#[test]
fn a_fit_that_could_not_predict_is_refused() {
    let refuses = |flaw: &str, change: &dyn Fn(&mut NetworkFit)| {
        let complaint = complaint(&bytes(&changed_fit(change)));
        assert!(complaint.contains(flaw), "{complaint}");
    };
    refuses("table of `k`", &|fit| fit.tables[3] = TablePosterior::Fixed(vec![-0.5, 1.5]));
    refuses("table of `h`", &|fit| fit.tables[2] = TablePosterior::Dirichlet(vec![0.0, 1.0]));
    refuses("table of `y`", &|fit| fit.tables[0] = TablePosterior::Draws(array![[0.0, f64::NAN], [0.0, -800.0]]));
    refuses("table of `x`", &|fit| fit.tables[0] = TablePosterior::Draws(array![[0.0, -800.0]]));
    refuses("fewer numbers", &|fit| fit.tables[3] = TablePosterior::Fixed(vec![1.0]));
    refuses("one table for each", &|fit| fit.tables.truncate(3));
    refuses("table of `y`", &|fit| {
        Arc::make_mut(fit.ordinary.as_mut().unwrap()).tables[0] = TablePosterior::Dirichlet(vec![f64::INFINITY, 1.0])
    });
    refuses("different targets", &|fit| {
        fit.network = Network::new(fit.network.nodes().to_vec(), Some(1)).unwrap().into()
    });
    refuses("one name", &|fit| {
        let mut nodes = fit.network.nodes().to_vec();
        nodes[3].variable.name = "x".into();
        fit.network = Network::new(nodes, Some(0)).unwrap().into();
    });
    let fit = changed_fit(|_| {});
    let light = Fit { fitted: mixture(vec![(0.5, fit.fitted.clone())]), ..fit };
    assert!(complaint(&bytes(&light)).contains("weights"));
}

proptest! {
    /// With the checksum mended, changes reach the decoder. What it accepts must be a fit that can be saved again.
    #[test]
    fn changes_behind_a_good_checksum_never_panic(
        changes in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![b'0'..=b'9', any::<u8>()]), 1..4),
    ) {
        let mut changed = sound_bytes();
        changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut changed) = byte);
        if let Ok(fit) = read("m.bnm", &with_new_checksum(changed)) {
            prop_assert!(read("m.bnm", &bytes(&fit)).is_ok());
        }
    }
}
