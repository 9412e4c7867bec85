//! How far an approximate result may be from the GPU's: the error that the PTX manual allows the GPU itself.

use warptape_ir::{Format, Pure, Type, eval};
use warptape_ptx_math::Form;

/// A result has to be within one of the three. Infinities and NaNs have to have the same bits.
#[derive(Clone, Copy)]
pub struct Tolerance {
    ty: Type,
    /// Of the 16-bit floats that `ty` holds.
    format: Option<Format>,
    ulps: u64,
    relative: f64,
    absolute: f64,
}

const EXACT: Tolerance = Tolerance { ty: Type::F32, format: None, ulps: 0, relative: 0.0, absolute: 0.0 };

impl Tolerance {
    pub fn of(form: &Form) -> Option<Self> {
        let has = |modifier| form.modifiers().contains(&modifier);
        if !has("approx") && !has("full") {
            return None;
        }
        let name = form.modifiers().last()?.trim_end_matches("x2");
        let format = [("f16", Format::F16), ("bf16", Format::BF16)].into_iter().find(|entry| entry.0 == name);
        let none = Self { ty: form.outputs[0].ty, format: format.map(|entry| entry.1), ..EXACT };
        let ulps = |ulps| Self { ulps, ..none };
        // Among subnormals, no relative error can be kept.
        let relative = |power: f64| Self { relative: power.exp2(), ..ulps(1) };
        let absolute = |power: f64| Self { absolute: power.exp2(), ..none };
        Some(match (form.opcode(), name) {
            // For doubles the manual gives no bound. This is the last place of the upper word.
            (_, "f64") if has("ftz") => ulps(1 << 32),
            (_, "f64") | ("rcp", _) => ulps(1),
            ("sqrt", _) => relative(-23.0),
            ("rsqrt", _) => relative(-22.9),
            ("sin" | "cos", _) => absolute(-20.5),
            ("lg2", _) => Self { relative: (-22f64).exp2(), ..absolute(-22.0) },
            ("ex2", "f16") => relative(-9.9),
            ("ex2", "bf16") => relative(-7.0),
            ("tanh", "f16") => absolute(-10.987),
            ("tanh", "bf16") => absolute(-8.0),
            ("tanh", _) => relative(-11.0),
            _ => ulps(2),
        })
    }

    /// A GPU rounds each product of weights to eight bits. Texels lie between -1 and 1.
    pub fn of_filter(dimensions: usize) -> Self {
        Self { absolute: if dimensions == 1 { 1e-7 } else { dimensions as f64 / 256.0 }, ..EXACT }
    }

    pub fn bytes(&self) -> usize {
        self.ty.bytes() as usize
    }

    pub fn allows(&self, ours: u64, theirs: u64) -> bool {
        let Some(format) = self.format else {
            let value = |bits| if self.ty == Type::F64 { f64::from_bits(bits) } else { single(bits) };
            return self.is_near([ours, theirs], [ours, theirs].map(value));
        };
        [0, 16].into_iter().all(|place| {
            let halves = [ours, theirs].map(|bits| bits >> place & 0xffff);
            let value =
                |bits| single(eval(Pure::Decode { format, index: 0 }, Type::I16, Type::F32, [bits; 3]));
            self.is_near(halves, halves.map(value))
        })
    }

    fn is_near(&self, bits: [u64; 2], [ours, theirs]: [f64; 2]) -> bool {
        let allowed = self.absolute.max(self.relative * theirs.abs());
        let is_close =
            bits[0].abs_diff(bits[1]) <= self.ulps || (allowed > 0.0 && (ours - theirs).abs() <= allowed);
        bits[0] == bits[1] || (ours.is_finite() && theirs.is_finite() && is_close)
    }
}

fn single(bits: u64) -> f64 {
    f32::from_bits(bits as u32).into()
}
