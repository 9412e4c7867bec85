//! The passes must not change what a kernel does, and must leave the shapes that the engine is fast on.

mod generate;
mod interpret;
mod random;
mod shapes;
mod uses;
