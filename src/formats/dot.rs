//! Drawing a graph.
#![allow(unused_variables)]
pub fn write(graph: &crate::ir::Graph) -> String {
    todo!()
}
