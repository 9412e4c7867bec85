//! The IR's analyses, evaluator, validator and printer.

mod cfg;
mod eval;
mod validate;
