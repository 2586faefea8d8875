//! What a model is made of: variables and networks (`ir`), and the rows that they are fitted to (`data`).

pub mod data;
pub mod ir;
