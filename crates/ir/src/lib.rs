//! The one typed form of every kernel. This documentation is its specification.
//!
//! A [`Module`] holds functions in SSA form with block parameters. A function describes one work-item.
//! Values are scalars: a front end splits vectors and structs into several values, and a load or store
//! moves several neighbouring elements at once, so that one access in the source stays one access here.
//!
//! Nothing is undefined behaviour. Every [`Pure`] operation has one result for any operands, given by
//! [`eval`], and a bad access is something to report. What a front end cannot express becomes
//! [`Op::Unsupported`], which costs only the launches that reach it.

mod arena;
mod builder;
pub mod cfg;
mod debug;
mod eval;
mod function;
mod image;
mod module;
mod op;
mod origin;
mod print;
mod pure;
mod signature;
mod types;
mod validate;

pub use arena::{Arena, Id};
pub use builder::Builder;
pub use debug::*;
pub use eval::{Dot, Factor, Line, eval, quick, usual};
pub use function::*;
pub use image::*;
pub use module::*;
pub use op::*;
pub use origin::{Holder, Origin};
pub use pure::*;
pub use types::*;
pub use validate::{InvalidIr, MAX_OBJECT_SIZE, ValidModule, validate};
