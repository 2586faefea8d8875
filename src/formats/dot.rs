//! A graph in Graphviz's DOT language.

use bnql_model::ir::{Graph, GraphArc};

/// The target is filled, its Markov blanket is bold, and hidden variables are dashed. An arc that only some members of
/// an average have shows its probability.
pub fn write(graph: &Graph) -> String {
    let mut text = String::from("digraph model {\n  node [shape=box, style=rounded, fontname=\"Helvetica\"];\n");
    for node in &graph.nodes {
        let styles = [
            ("filled", graph.target.as_ref() == Some(node)),
            ("bold", graph.markov_blanket.contains(node)),
            ("dashed", graph.hidden.contains(node)),
        ];
        let styles: Vec<&str> = styles.iter().filter(|(_, applies)| *applies).map(|(style, _)| *style).collect();
        let style = (!styles.is_empty()).then(|| format!("style=\"rounded,{}\"", styles.join(",")));
        // Graphviz keeps names that start with `%` for itself, and would draw a number in their place.
        let label = node.starts_with('%').then(|| format!("label={}", quoted(node)));
        let attributes = label.into_iter().chain(style).collect::<Vec<_>>().join(", ");
        let attributes = if attributes.is_empty() { attributes } else { format!(" [{attributes}]") };
        text += &format!("  {}{attributes};\n", quoted(node));
    }
    for arc in graph.lines() {
        let attributes = match arc.probability {
            p if arc.undirected => format!(" [dir=none, label=\"{p:.2}\", penwidth={:.2}]", 0.25 + 0.75 * p),
            p if p < GraphArc::CERTAIN => format!(" [label=\"{p:.2}\", penwidth={:.2}]", 0.25 + 0.75 * p),
            _ if arc.learned => " [style=dashed]".into(),
            _ => String::new(),
        };
        text += &format!("  {} -> {}{attributes};\n", quoted(&arc.from), quoted(&arc.to));
    }
    text + "}\n"
}

/// A name as a DOT string. Graphviz reads backslash escapes and HTML entities in a label, so both are disarmed.
fn quoted(name: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '&' => "&amp;".into(),
        '\n' => "\\n".into(),
        _ if c.is_control() => format!("\\\\u{{{:x}}}", u32::from(c)),
        _ => c.into(),
    };
    format!("\"{}\"", name.chars().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;
    use bnql_model::ir::{Cpt, Network, Node, Variable};

    fn node(name: &str, parents: Vec<usize>) -> Node {
        Node { variable: Variable::labelled(name, vec!["on".into()]), parents, cpt: Cpt::Dirichlet(1.0) }
    }

    #[test]
    fn a_name_that_graphviz_reserves_is_also_a_label() {
        let text = write(&Graph::of([(1.0, &Network::new(vec![node("% fat", vec![])], None).unwrap())]));
        assert!(text.contains(r#"  "% fat" [label="% fat"];"#), "{text}");
    }

    #[test]
    fn names_cannot_leave_their_quotes() {
        let network = Network::new(vec![node("y\\", vec![]), node("a\"];\n\u{1b}&lt;", vec![0])], Some(0)).unwrap();
        let text = write(&Graph::of([(0.5, &network)]));
        assert!(text.contains(r#"  "y\\" [style="rounded,filled"];"#), "{text}");
        assert!(text.contains(r#"  "y\\" -> "a\"];\n\\u{1b}&amp;lt;" [label="0.50""#), "{text}");
    }
}
