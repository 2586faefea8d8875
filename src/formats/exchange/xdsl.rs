//! XDSL, the format of GeNIe and SMILE.
//!
//! SMILE lays a table out with the last parent changing fastest. aGrUM, the library behind pyAgrum, reads and writes
//! the same elements with the first parent fastest. It signs its files, so they are read as it meant them.

use bnql_base::diagnostic::{Log, Result};
use bnql_base::wording::quote;
use quick_xml::escape::partial_escape;

use super::declared::{Arrangement, Declaration, Declared, Potential, TablePart, unsupported};
use super::export::Export;
use super::xml::Element;

/// The width and height of a node in the drawing, in pixels.
const NODE_SIZE: (usize, usize) = (110, 50);

pub fn read<'a>(root: &'a Element) -> Result<Declared<'a>> {
    if let Some(dynamic) = root.all("dynamic").next() {
        return Err(dynamic.error("this is a dynamic network").help("unroll it in GeNIe, and save the result"));
    }
    let mut editors = root.all("extensions").flat_map(|extensions| extensions.all("genie"));
    let is_from_agrum = editors.any(|editor| editor.attribute("app").is_some_and(|app| app.starts_with("aGrUM")));
    let mut declared = Declared::default();
    for node in &root.only("nodes")?.children {
        let name = node.id()?;
        let part = table(node)?;
        let mut parents = node.optional("parents")?.map_or(Ok(Vec::new()), Element::words)?;
        if is_from_agrum {
            parents.reverse();
        }
        let properties = node.all("property").filter_map(|property| Some((property.attribute("id")?, property.text())));
        declared.variables.push(Declaration {
            name: name.clone(),
            states: node.all("state").map(Element::id).collect::<Result<_>>()?,
            properties: properties.collect(),
        });
        declared.tables.push(Potential { child: name, parents, parts: vec![part] });
    }
    Ok(declared)
}

fn table<'a>(node: &'a Element) -> Result<TablePart<'a>> {
    let numbers = |tag, arrangement| {
        let list = node.only(tag)?;
        Ok(TablePart { arrangement, values: list.probabilities()?, at: list.at.clone() })
    };
    let kind = match &*node.tag {
        "cpt" => return numbers("probabilities", Arrangement::ByRow),
        "noisymax" => {
            let strengths = node.optional("strengths")?.map_or(Ok(Vec::new()), state_numbers)?;
            return numbers("parameters", Arrangement::NoisyMax(strengths));
        }
        "deterministic" => {
            let list = node.only("resultingstates")?;
            let arrangement = Arrangement::Outcomes(list.words()?);
            return Ok(TablePart { arrangement, values: Vec::new(), at: list.at.clone() });
        }
        "equation" => "a continuous (equation)",
        "decision" => "a decision",
        "utility" | "mau" => "a utility",
        other => {
            let error = unsupported(node.source, &node.id()?, &format!("a {}", quote(other)));
            return Err(error.help("in GeNIe, change its type to a general chance node"));
        }
    };
    Err(unsupported(node.source, &node.id()?, kind))
}

fn state_numbers(list: &Element) -> Result<Vec<usize>> {
    let number = |word: &str| word.parse().map_err(|_| list.error(format!("{} is not a state's number", quote(word))));
    list.words()?.iter().map(|word| number(&word.text)).collect()
}

pub fn write(export: &Export, log: &Log) -> String {
    let (network, title) = (export.network, &export.title);
    if export.nodes().any(|node| network.parents(node).len() > 1) {
        let message = "the tables are in GeNIe's order, but pyAgrum 3.3 reads the parents of an .xdsl file in reverse; \
                       for pyAgrum, save to .bifxml or .net";
        log.note("xdsl-order", message);
    }
    let mut text = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<smile version=\"1.0\" id=\"{title}\" numsamples=\"10000\">\n  <nodes>\n"
    );
    // SMILE wants each node after its parents.
    for &node in network.order() {
        text += &format!("    <cpt id=\"{}\">\n", export.names[node]);
        text.extend(export.states[node].iter().map(|state| format!("      <state id=\"{state}\" />\n")));
        if !network.parents(node).is_empty() {
            text += &format!("      <parents>{}</parents>\n", export.parents(node).join(" "));
        }
        let cells = export.rows(node, " ").collect::<Vec<_>>().join(" ");
        text += &format!("      <probabilities>{cells}</probabilities>\n");
        for (key, value) in export.properties(node) {
            text += &format!("      <property id=\"{key}\">{}</property>\n", partial_escape(&value));
        }
        text += "    </cpt>\n";
    }
    text += &format!("  </nodes>\n  <extensions>\n    <genie version=\"1.0\" app=\"bnql\" name=\"{title}\">\n");
    for (name, (left, top)) in export.names.iter().zip(export.positions()) {
        let (right, bottom) = (left + NODE_SIZE.0, top + NODE_SIZE.1);
        text += &format!(
            "      <node id=\"{name}\">\n        <name>{name}</name>\n        <interior color=\"e5f6f7\" />\n        \
             <outline color=\"000080\" />\n        <font color=\"000000\" name=\"Arial\" size=\"8\" />\n        \
             <position>{left} {top} {right} {bottom}</position>\n      </node>\n"
        );
    }
    text + "    </genie>\n  </extensions>\n</smile>\n"
}
