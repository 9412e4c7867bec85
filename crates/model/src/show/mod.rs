//! The model as text, JSON and diagrams.

mod flow;
mod fold;
mod json;
mod listing;
mod mermaid;
mod nodes;
mod org;
mod perfetto;
mod query;
mod summary;
mod switches;
mod words;

pub use flow::{Flow, FlowFormat};
pub use org::OrgFormat;
pub use query::{Query, Topic};
pub use switches::{Stop, Switches};
pub(crate) use words::noun;
