//! XMLBIF 0.3, the format of JavaBayes and Weka.

use bnql_base::diagnostic::Result;
use quick_xml::escape::partial_escape;

use super::declared::{Arrangement, Declaration, Declared, Potential, TablePart, property, unsupported};
use super::export::Export;
use super::xml::Element;

pub fn read<'a>(root: &'a Element) -> Result<Declared<'a>> {
    let network = root.only("network")?;
    if let Some(old) = network.all("probability").next() {
        return Err(old.error("this is XMLBIF from before version 0.3").help("save it again as version 0.3"));
    }
    Ok(Declared {
        variables: network.all("variable").map(variable).collect::<Result<_>>()?,
        tables: network.all("definition").map(definition).collect::<Result<_>>()?,
    })
}

fn variable<'a>(element: &'a Element) -> Result<Declaration<'a>> {
    let name = element.only("name")?.name()?;
    match element.attribute("type").map(str::to_lowercase).as_deref() {
        None | Some("nature" | "chance" | "discrete") => {}
        Some(kind @ ("decision" | "utility" | "continuous")) => {
            return Err(unsupported(element.source, &name, &format!("a {kind}")));
        }
        Some(_) => return Err(unsupported(element.source, &name, "an unknown kind of")),
    }
    Ok(Declaration {
        name,
        states: element.all("outcome").map(Element::name).collect::<Result<_>>()?,
        properties: element.all("property").filter_map(|element| property(element.text())).collect(),
    })
}

fn definition<'a>(element: &'a Element) -> Result<Potential<'a>> {
    let table = element.only("table")?;
    Ok(Potential {
        child: element.only("for")?.name()?,
        parents: element.all("given").map(Element::name).collect::<Result<_>>()?,
        parts: vec![TablePart {
            arrangement: Arrangement::ByRow,
            values: table.probabilities()?,
            at: table.at.clone(),
        }],
    })
}

pub fn write(export: &Export) -> String {
    let line = |tag: &str, text: &str| format!("  <{tag}>{}</{tag}>\n", partial_escape(text));
    let mut text = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<BIF VERSION=\"0.3\">\n<NETWORK>\n<NAME>{}</NAME>\n",
        export.title
    );
    for node in export.nodes() {
        text += "<VARIABLE TYPE=\"nature\">\n";
        text += &line("NAME", &export.names[node]);
        text.extend(export.states[node].iter().map(|state| line("OUTCOME", state)));
        for (key, value) in export.properties(node) {
            text += &line("PROPERTY", &format!("{key} = \"{value}\""));
        }
        text += "</VARIABLE>\n";
    }
    for node in export.nodes() {
        text += "<DEFINITION>\n";
        text += &line("FOR", &export.names[node]);
        text.extend(export.parents(node).into_iter().map(|parent| line("GIVEN", parent)));
        text += "  <TABLE>\n";
        text.extend(export.rows(node, " ").map(|row| format!("    {row}\n")));
        text += "  </TABLE>\n</DEFINITION>\n";
    }
    text + "</NETWORK>\n</BIF>\n"
}
