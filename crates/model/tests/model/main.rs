//! The model, on streams that are written out here.

mod completion;
mod formats;
mod states;
mod stream;
