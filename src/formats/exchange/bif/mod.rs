//! The Bayesian interchange format.

mod lexer;
mod parser;
#[cfg(test)]
mod tests;

pub use self::parser::parse;
use super::export::Export;

pub fn write(export: &Export) -> String {
    let mut text = format!("network {} {{\n}}\n", export.title);
    for node in export.nodes() {
        let (name, states) = (&export.names[node], &export.states[node]);
        text += &format!("variable {name} {{\n  type discrete [ {} ] {{ {} }};\n", states.len(), states.join(", "));
        text.extend(
            export.properties(node).into_iter().map(|(key, value)| format!("  property {key} = \"{value}\" ;\n")),
        );
        text += "}\n";
    }
    for node in export.nodes() {
        let parents = export.network.parents(node);
        let bar = if parents.is_empty() { "" } else { " | " };
        text += &format!("probability ( {}{bar}{} ) {{\n", export.names[node], export.parents(node).join(", "));
        for (row, cells) in export.rows(node, ", ").enumerate() {
            let states = parents.iter().zip(export.network.row_states(node, row));
            let labels: Vec<&str> = states.map(|(&parent, state)| &*export.states[parent][state]).collect();
            let start = if parents.is_empty() { "table".into() } else { format!("({})", labels.join(", ")) };
            text += &format!("  {start} {cells};\n");
        }
        text += "}\n";
    }
    text
}
