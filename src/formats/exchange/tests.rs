//! Hugin, XDSL and XMLBIF files as their specifications lay them out, and the way out and back in every format.

use std::io::Write;

use bnql_base::diagnostic::Log;
use bnql_base::math::normalised;
use bnql_base::random::Stream;
use bnql_base::random::stream;
use bnql_model::ir::{Cpt, Network, Node, Variable};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::NetworkFormat::{self, Bif, Hugin, Xdsl, XmlBif};

const NET: &str = r#"net { name = "50% (draft"; }  % a comment
node a { label = "A; B"; states = ("x" "y"); }
discrete node b { states = ("" "" ""); subtype = interval; state_values = (0 1 5 infinity); }
node c { states = ("" ""); subtype = boolean; }
potential (a) { data = (1 3); }
potential (b |) { }
potential (c | a b) { model_data = (if (a == "x", 1, 2));
  data = (((0.1 0.9) (0.2 0.8) (0.3 0.7)) ((0.4 0.6) (0.5 0.5) (0.6 0.4))); }"#;

const XDSL: &str = r#"<?xml version="1.0"?><smile version="1.0" id="n"><nodes>
<cpt id="a"><state id="x"/><state id="y"/><probabilities>0.25 0.75</probabilities></cpt>
<deterministic id="b"><state id="p"/><state id="q"/><state id="r"/><parents>a</parents>
  <resultingstates>r p</resultingstates></deterministic>
<cpt id="c"><state id="x"/><state id="y"/><parents>a b</parents>
  <probabilities>0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6 0.5 0.5 0.6 0.4</probabilities></cpt>
<noisymax id="d"><state id="on"/><state id="off"/><parents>a b</parents><strengths>0 1 2 0 1</strengths>
  <parameters>0.5 0.5 0 1 0.75 0.25 0.25 0.75 0 1 0.5 0.5</parameters></noisymax>
</nodes><extensions><genie app="GeNIe 4"><node id="a"><name>Another name</name></node></genie></extensions></smile>"#;

const XMLBIF: &str = r#"<!DOCTYPE BIF [ <!ENTITY big "lol"> <!ENTITY out SYSTEM "absent.txt"> ]>
<BIF VERSION="0.3"><NETWORK><NAME>n</NAME>
<VARIABLE TYPE="nature"><NAME>a &amp; &#98;</NAME><OUTCOME>&lt;1</OUTCOME><OUTCOME><![CDATA[>=1]]></OUTCOME></VARIABLE>
<DEFINITION><FOR>a &amp; b</FOR><TABLE>0.25 <!-- and --> 0.75</TABLE></DEFINITION></NETWORK></BIF>"#;

fn read(format: NetworkFormat, text: &str) -> Network {
    format.read("n", text.as_bytes()).map_err(|error| error.to_string()).unwrap()
}

fn firsts(network: &Network, node: usize) -> Vec<f64> {
    network.known(node).unwrap().iter().copied().step_by(network.size(node)).collect()
}

#[test]
fn hugin_tables_are_weights_and_empty_labels_follow_the_subtype() {
    for network in [read(Hugin, NET), read(Hugin, &format!("class c {{ inputs = (); {NET} }}"))] {
        assert_eq!((firsts(&network, 0), firsts(&network, 1)), (vec![0.25], vec![1.0 / 3.0]));
        assert_eq!((network.parents(2), firsts(&network, 2)), (&[0, 1][..], vec![0.1, 0.2, 0.3, 0.4, 0.5, 0.6]));
        assert_eq!(network.variable(1).states, ["0 - 1", "1 - 5", "5 - infinity"]);
        assert_eq!(network.variable(2).states, ["false", "true"]);
    }
}

#[test]
fn xdsl_has_tables_deterministic_and_noisy_nodes_named_by_their_ids() {
    let network = read(Xdsl, XDSL);
    assert_eq!((&*network.variable(0).name, network.parents(2)), ("a", &[0, 1][..]));
    assert_eq!(network.known(1).unwrap(), [0.0, 0.0, 1.0, 1.0, 0.0, 0.0]);
    assert_eq!(firsts(&network, 2), [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]);
    // `r` is the strongest state of `b`, then `p`, and `q` causes nothing. The leak spares a half.
    let spared = [0.5 * 0.75, 0.5, 0.5 * 0.25, 0.75, 1.0, 0.25];
    assert_eq!(firsts(&network, 3), spared.map(|spared| 1.0 - 0.5 * spared));
}

#[test]
fn a_file_that_agrum_signed_has_its_first_parent_changing_fastest() {
    let signed = XDSL.replace("GeNIe 4", "aGrUM 3.3.1").replace("0 1 2 0 1", "2 0 1 0 1");
    assert_eq!(read(Xdsl, &signed).parents(2), [1, 0]);
}

#[test]
fn xml_resolves_its_own_entities_and_either_kind_may_be_called_xml() {
    let variable = read(XmlBif, XMLBIF).variable(0).clone();
    assert_eq!((&*variable.name, variable.states), ("a & b", vec!["<1".to_owned(), ">=1".into()]));
    assert_eq!(read(XmlBif, XDSL), read(Xdsl, XDSL));
}

#[test]
fn xml_is_read_in_the_encoding_that_it_declares() {
    let read = |encoding: &str| {
        let text = format!("<?xml version='1.0' encoding='{encoding}'?>{XMLBIF}").replace("&amp;", "~");
        let bytes: Vec<u8> = text.bytes().map(|byte| if byte == b'~' { 0xbf } else { byte }).collect();
        let network = XmlBif.read("n", &bytes);
        network.map(|network| network.variable(0).name.to_string()).unwrap_or_else(|error| error.to_string())
    };
    assert_eq!(read("ISO-8859-2"), "a ż b");
    assert!(read("UTF-8").starts_with("n, line 3: the text is not valid UTF-8"));
    assert!(read("klingon").starts_with("n, line 1: unknown encoding `klingon`"));
}

#[test]
fn what_cannot_be_read_is_refused_by_name() {
    let deep = format!("<NAME>{}", "<a>".repeat(200));
    for (format, text, old, new, says) in [
        (Hugin, NET, "node c", "continuous node c", "`c` is a continuous node"),
        (Hugin, NET, "node c", "decision c", "`c` is a decision node"),
        (Hugin, NET, "node c", "utility c", "`c` is a utility node"),
        (Hugin, NET, "  data = (((", "  other = (((", "only by expressions"),
        (Hugin, NET, "(1 3)", "(0 0)", "sums to 0"),
        (Hugin, NET, "(1 3)", "(1 3 4)", "needs 2 probabilities"),
        (Hugin, NET, "(1 3)", "(1 -3)", "not a probability"),
        (Hugin, NET, "potential (b |) { }", "", "`b` has no table"),
        (Hugin, NET, "potential (b |)", "potential (b | c)", "cycle"),
        (Xdsl, XDSL, "deterministic", "decision", "`b` is a decision node"),
        (Xdsl, XDSL, "deterministic", "equation", "`b` is a continuous"),
        (Xdsl, XDSL, "deterministic", "utility", "`b` is a utility node"),
        (Xdsl, XDSL, "noisymax", "noisyadder", "`d` is a `noisyadder` node"),
        (Xdsl, XDSL, "r p<", "r s<", "`s` is not a state of `b`"),
        (Xdsl, XDSL, "0 1 2 0 1", "0 1 2 2 1", "each state of `b` once"),
        (Xdsl, XDSL, "</nodes>", "</nodes><dynamic/>", "dynamic"),
        (Xdsl, XDSL, "</smile>", "", "never closed"),
        (XmlBif, XMLBIF, "nature", "decision", "is a decision node"),
        (XmlBif, XMLBIF, "<NAME>n", "<NAME>&big;", "`big` is not expanded"),
        (XmlBif, XMLBIF, "<NAME>n", "<NAME>&out;", "`out` is not expanded"),
        (XmlBif, XMLBIF, "<NAME>n", &deep, "limit of 100 levels"),
        (XmlBif, XMLBIF, "0.75", "NaN", "not a probability"),
    ] {
        let error = format.read("n", text.replace(old, new).as_bytes()).unwrap_err().to_string();
        assert!(error.contains(says), "{new}: {error}");
    }
}

#[test]
fn a_file_that_is_cut_short_is_never_a_network() {
    for (format, text) in [(Hugin, NET), (Xdsl, XDSL), (XmlBif, XMLBIF)] {
        assert!((0..text.len()).all(|end| format.read("n", &text.as_bytes()[..end]).is_err()), "{format:?}");
    }
}

#[test]
fn a_round_trip_changes_no_name_bin_or_probability_even_when_gzipped() {
    let odd =
        ["net", "a b", "a_b", "1", "-1", "<7.5", "R&D", "\"q\"", "é", "50%", "x\\", " ", "table", "a=b", "(1, 2]"];
    for seed in 0..60 {
        let rng = &mut stream(seed, "test", 0);
        let plain = random_network(rng, 6);
        let mut table = |node| -> Vec<f64> {
            let mut row = |_| normalised((0..plain.size(node)).map(|_| rng.random()).collect());
            (0..plain.rows(node)).flat_map(&mut row).collect()
        };
        let tables: Vec<Vec<f64>> = (0..6).map(&mut table).collect();
        let node = |(index, node): (usize, &Node)| {
            let (name, first) = (odd[(seed as usize + index) % odd.len()], rng.random_range(0..odd.len() - 3));
            let variable = match index {
                0 => bnql_model::data::bins::variable(name, [-0.5, 2.0][..plain.size(0) - 1].to_vec()),
                _ => Variable::labelled(name, odd[first..][..plain.size(index)].iter().map(|&s| s.into()).collect()),
            };
            Node { variable, parents: node.parents.clone(), cpt: Cpt::Known(tables[index].clone()) }
        };
        let network = Network::new(plain.nodes().iter().enumerate().map(node).collect(), None).unwrap();
        for format in [Bif, Hugin, Xdsl, XmlBif] {
            let log = Log::default();
            let text = format.write("m(k = 1)", &network, &tables, &log);
            let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            packer.write_all(text.as_bytes()).unwrap();
            let back = format.read("n", &packer.finish().unwrap()).unwrap_or_else(|error| panic!("{error}\n{text}"));
            for (index, node) in network.nodes().iter().enumerate() {
                let own = &back.nodes()[back.find(&node.variable.name).unwrap()];
                let parents = own.parents.iter().map(|&parent| network.find(&back.variable(parent).name).unwrap());
                assert_eq!(Node { parents: parents.collect(), ..own.clone() }, network.nodes()[index], "{text}");
            }
            let has_order = format == Xdsl && (0..6).any(|node| network.parents(node).len() > 1);
            assert_eq!(log.notes().iter().any(|note| note.code == "xdsl-order"), has_order);
        }
    }
}

/// Each node may have some of the next three as parents, in any order.
fn random_network(rng: &mut Stream, nodes: usize) -> Network {
    let node = |index: usize| {
        let mut parents: Vec<usize> = (index + 1..nodes).take(3).filter(|_| rng.random()).collect();
        parents.shuffle(rng);
        let states = (0..rng.random_range(2..4)).map(|state| format!("s{state}")).collect();
        Node { variable: Variable::labelled(format!("v{index}"), states), parents, cpt: Cpt::Dirichlet(1.0) }
    };
    Network::new((0..nodes).map(node).collect(), None).unwrap()
}

#[test]
fn the_slips_of_other_programs_are_read_or_named() {
    let net = |data: &str| {
        let text = format!(r#"node a {{ states = ("12\" pipe" "c:\\" "x\y"); }} potential (a) {{ data = ({data}); }}"#);
        NetworkFormat::Hugin.read("m.net", text.as_bytes())
    };
    let network = net("0.25 0.75 -1.1E-7").unwrap();
    assert_eq!(network.variable(0).states, ["12\" pipe", "c:\\", "x\\y"]);
    assert_eq!(network.known(0).unwrap(), [0.25, 0.75, 0.0]);
    assert!(net("0.5 0.6 -0.1").unwrap_err().to_string().contains("not a probability"));
    assert!(net("0 0 0").unwrap_err().to_string().contains("all zeros"));
    let xml = "<BIF><NETWORK><!- Variables -><VARIABLE><NAME>a</NAME><OUTCOME>u</OUTCOME></VARIABLE>
        <DEFINITION><FOR>a</FOR><!- P(a) -><TABLE>1</TABLE></DEFINITION></NETWORK></BIF>";
    assert_eq!(NetworkFormat::XmlBif.read("m.xml", xml.as_bytes()).unwrap().known(0).unwrap(), [1.0]);
}
