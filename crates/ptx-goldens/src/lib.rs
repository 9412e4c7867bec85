//! Holds the PTX front end, the passes and the engine to results that were taken from a GPU.
//!
//! A [`Probe`] is a few lines of PTX around one instruction, which each thread runs on operands of its own.
//! The operands come from a seed, so only the results are kept.

mod arithmetic;
mod atomics;
mod emulate;
mod goldens;
mod kernel;
mod operands;
mod textures;
mod tolerance;
mod warps;

use warptape_ir::Type;

pub use self::emulate::Launcher;
pub use self::goldens::Goldens;
pub use self::kernel::{Kernel, kernels};
use self::operands::Shape;
use self::textures::Texture;
use self::tolerance::Tolerance;

pub struct Probe {
    pub name: String,
    /// PTX that reads [`input`]s and writes [`output`]s. See [`Kernel`] for what else it can use.
    code: String,
    inputs: Vec<Shape>,
    outputs: Vec<Type>,
    /// A multiple of [`kernel::BLOCK`].
    cases: usize,
    texture: Option<Texture>,
    /// Whether only PTX 2.3 and its like have the instruction.
    is_old: bool,
    /// For the one result of an instruction that is not exact.
    tolerance: Option<Tolerance>,
}

pub fn probes() -> Vec<Probe> {
    [arithmetic::probes, atomics::probes, warps::probes, textures::probes]
        .iter()
        .flat_map(|make| make())
        .collect()
}

impl Probe {
    /// In `code`, `<0>` stands for the first input and `<=0>` for the first output.
    fn new(name: String, inputs: &[Shape], outputs: &[Type], cases: usize, code: &str) -> Self {
        let mut code = code.to_owned();
        for (index, shape) in inputs.iter().enumerate() {
            code = code.replace(&format!("<{index}>"), &input(index, shape.ty()));
        }
        for (index, &ty) in outputs.iter().enumerate() {
            code = code.replace(&format!("<={index}>"), &output(index, ty));
        }
        Self {
            name,
            code,
            inputs: inputs.into(),
            outputs: outputs.into(),
            cases,
            texture: None,
            is_old: false,
            tolerance: None,
        }
    }
}

/// A byte is held in 16 bits, as compilers hold it.
fn register_bits(ty: Type) -> u32 {
    if ty == Type::I8 { 16 } else { ty.bits() }
}

fn input(index: usize, ty: Type) -> String {
    format!("%in{}_{index}", register_bits(ty))
}

fn output(index: usize, ty: Type) -> String {
    format!("%out{}_{index}", register_bits(ty))
}
