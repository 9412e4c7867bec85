//! Images and samplers, by the formulas of the specification's chapter "Image Addressing and Filtering".
//!
//! A pixel is one load or store, so the checks see images as they see buffers. A neighbour that has no weight
//! in a filtered value is not read.

use warptape_ir::Pure::*;
use warptape_ir::{ImageTrait, IntCmp, OUTSIDE_IMAGE, Op, Rounding, Type, Value};

use crate::call::Call;
use crate::mangling::ImageKind;
use crate::pixel::Pixels;

// The values are those of clang's `opencl-c-base.h`.
const NORMALIZED: i64 = 1;
const ADDRESSING: i64 = 0xe;
const NONE: i64 = 0;
const CLAMP_TO_EDGE: i64 = 2;
const REPEAT: i64 = 6;
const MIRRORED_REPEAT: i64 = 8;
const LINEAR: i64 = 0x20;

/// Beyond any image, and far enough from the ends of an `int` to add one.
const FAR: f64 = (1 << 30) as f64;

pub fn expand(c: &Call) -> Option<Vec<Value>> {
    let (kind, pointer) = (c.params.first()?.image?, c.arg(0, Type::Ptr)?);
    let image = Image { c, kind, pixels: Pixels { c, pointer } };
    let answer = |asked| Some(vec![c.resize(image.pixels.ask(asked), false, *c.returns.first()?)]);
    match c.name {
        "get_image_width" => answer(ImageTrait::Extent(0)),
        "get_image_height" => answer(ImageTrait::Extent(1)),
        "get_image_depth" => answer(ImageTrait::Extent(2)),
        "get_image_array_size" => answer(ImageTrait::Extent(kind.dimensions.min(2))),
        "get_image_channel_data_type" => answer(ImageTrait::Channel),
        "get_image_channel_order" => answer(ImageTrait::Order),
        "get_image_dim" => {
            let extent = |axis| if axis < 3 { image.extent(axis) } else { c.constant(Type::I32, 0) };
            Some((0..c.returns.len()).map(extent).collect())
        }
        "read_imagef" | "read_imageh" => image.read(Type::F32),
        "read_imagei" | "read_imageui" => image.read(Type::I32),
        "write_imagef" | "write_imageh" | "write_imagei" | "write_imageui" => image.write(),
        _ => None,
    }
}

struct Image<'c, 'a, 'f> {
    c: &'c Call<'a, 'f>,
    kind: ImageKind,
    pixels: Pixels<'c, 'a, 'f>,
}

impl Image<'_, '_, '_> {
    fn extent(&self, axis: usize) -> Value {
        self.c.resize(self.pixels.ask(ImageTrait::Extent(axis as u8)), false, Type::I32)
    }

    /// The argument's components that are in use, with an array's layer last.
    fn coordinates(&self, index: usize) -> Option<&[Value]> {
        let count = usize::from(self.kind.dimensions) + usize::from(self.kind.is_array);
        let given = self.c.args.get(index)?.get(..count).filter(|_| count <= 3)?;
        matches!(self.c.type_of(given[0]), Type::I32 | Type::F32).then_some(given)
    }

    /// Whether the pixel is in the image. Where it is not and `must` holds, that is reported.
    fn holds(&self, at: &[Value], must: Value, writes: bool) -> Value {
        let c = self.c;
        let beyond = at.iter().enumerate().map(|(axis, &index)| c.cmp(IntCmp::GeU, index, self.extent(axis)));
        let outside = c.fold(Or, beyond);
        let mut args = vec![c.op(And, [outside, must]), self.pixels.ask(ImageTrait::Position)];
        args.extend((0..3).map(|axis| at.get(axis).copied().unwrap_or(c.constant(Type::I32, 0))));
        args.push(c.constant(Type::I32, writes.into()));
        c.emit(Op::Report(OUTSIDE_IMAGE), &args, &[]);
        c.op(Xor, [outside, c.constant(Type::I1, 1)])
    }

    fn write(&self) -> Option<Vec<Value>> {
        let (c, at) = (self.c, self.coordinates(1)?);
        let colour: [Value; 4] = c.args.get(2)?[..].try_into().ok()?;
        let colour = colour.map(|x| match c.type_of(x) {
            Type::F16 => c.convert(FloatToFloat(Rounding::NearestEven), x, Type::F32),
            _ => x,
        });
        let (ty, signed) = (c.type_of(colour[0]), c.scalar(2)?.signed);
        if c.args.len() != 3 || c.type_of(at[0]) != Type::I32 || !matches!(ty, Type::I32 | Type::F32) {
            return None;
        }
        self.pixels.require(ty, true);
        c.when(self.holds(at, c.constant(Type::I1, 1), true), || self.pixels.store(at, colour, signed));
        Some(Vec::new())
    }

    /// `ty` is that of the channels as they are read.
    fn read(&self, ty: Type) -> Option<Vec<Value>> {
        let c = self.c;
        let (mode, given) = match c.args.len() {
            2 => (c.constant(Type::I32, NONE as u64), self.coordinates(1)?),
            3 => (c.resize(c.bits(c.arg(1, Type::Ptr)?), false, Type::I32), self.coordinates(2)?),
            _ => return None,
        };
        let result = *c.returns.first().filter(|result| result.is_float() == ty.is_float())?;
        let (sampler, (spatial, layer)) = (Sampler { c, mode }, given.split_at(self.kind.dimensions.into()));
        let layer = layer.first().map(|&layer| {
            let nearest =
                c.convert(FloatToInt { signed: true, rounding: Rounding::NearestEven }, layer, Type::I32);
            clamped(c, nearest, self.extent(spatial.len()))
        });
        let fetch = |indices: &[Value], wanted: Value| {
            let placed =
                indices.iter().enumerate().map(|(axis, &index)| sampler.wrap(index, self.extent(axis)));
            let at: Vec<_> = placed.chain(layer).collect();
            let inside = self.holds(&at, c.op(And, [wanted, sampler.addresses(NONE)]), false);
            // The border's colour is that of a pixel of zeros.
            let border = || vec![c.constant(ty, 0); 4];
            c.either(c.op(And, [inside, wanted]), &[ty; 4], || self.pixels.load(&at, ty), border)
        };
        self.pixels.require(ty, false);
        let always = c.constant(Type::I1, 1);
        let channels = if c.type_of(spatial[0]) == Type::I32 {
            fetch(spatial, always)
        } else {
            let scaled = spatial.iter().enumerate().map(|(axis, &s)| sampler.scale(s, self.extent(axis)));
            let scaled: Vec<_> = scaled.collect();
            let nearest = || fetch(&scaled.iter().map(|&u| floor(c, u)).collect::<Vec<_>>(), always);
            match ty {
                Type::F32 => c.either(sampler.has(LINEAR), &[ty; 4], || blend(c, &scaled, fetch), nearest),
                _ => nearest(),
            }
        };
        let colour = self.pixels.colour(&channels);
        Some(colour.map(|x| c.convert(FloatToFloat(Rounding::NearestEven), x, result)).into())
    }
}

struct Sampler<'c, 'a, 'f> {
    c: &'c Call<'a, 'f>,
    mode: Value,
}

impl Sampler<'_, '_, '_> {
    fn has(&self, flag: i64) -> Value {
        self.c.is_nonzero(self.c.op(And, [self.mode, self.c.int(self.mode, flag)]))
    }

    fn addresses(&self, how: i64) -> Value {
        let Self { c, mode } = *self;
        c.cmp(IntCmp::Eq, c.op(And, [mode, c.int(mode, ADDRESSING)]), c.int(mode, how))
    }

    /// A coordinate in pixels.
    fn scale(&self, s: Value, extent: Value) -> Value {
        let c = self.c;
        let repeated = c.op(FSub, [s, c.op(Round(Rounding::Down), [s])]);
        let turns = c.op(Round(Rounding::NearestEven), [c.op(FMul, [s, c.float(s, 0.5)])]);
        let mirrored = c.op(FAbs, [c.op(FSub, [s, c.op(FAdd, [turns, turns])])]);
        let folded = c.select(self.addresses(MIRRORED_REPEAT), mirrored, s);
        let folded = c.select(self.addresses(REPEAT), repeated, folded);
        let extent =
            c.convert(IntToFloat { signed: true, rounding: Rounding::NearestEven }, extent, Type::F32);
        let u = c.select(self.has(NORMALIZED), c.op(FMul, [folded, extent]), s);
        c.op(FMin, [c.op(FMax, [u, c.float(u, -FAR)]), c.float(u, FAR)])
    }

    /// The pixel that stands in for one which may lie outside.
    fn wrap(&self, index: Value, extent: Value) -> Value {
        let c = self.c;
        let lowered = c.select(c.cmp(IntCmp::GeS, index, extent), c.op(Sub, [index, extent]), index);
        let repeated = c.select(c.top_bit(index), c.op(Add, [index, extent]), lowered);
        let clamps = c.op(Or, [self.addresses(CLAMP_TO_EDGE), self.addresses(MIRRORED_REPEAT)]);
        c.select(self.addresses(REPEAT), repeated, c.select(clamps, clamped(c, index, extent), index))
    }
}

fn clamped(c: &Call, index: Value, extent: Value) -> Value {
    c.op(MinS, [c.op(MaxS, [index, c.int(index, 0)]), c.op(Sub, [extent, c.int(extent, 1)])])
}

fn floor(c: &Call, u: Value) -> Value {
    c.convert(FloatToInt { signed: true, rounding: Rounding::Down }, u, Type::I32)
}

/// The weighted sum of the pixels around a point.
fn blend(c: &Call, point: &[Value], fetch: impl Fn(&[Value], Value) -> Vec<Value>) -> Vec<Value> {
    let neighbours = |&u: &Value| {
        let u = c.op(FSub, [u, c.float(u, 0.5)]);
        let (first, share) = (floor(c, u), c.op(FSub, [u, c.op(Round(Rounding::Down), [u])]));
        [(first, c.op(FSub, [c.float(u, 1.0), share])), (c.op(Add, [first, c.int(first, 1)]), share)]
    };
    let (axes, zero): (Vec<_>, _) = (point.iter().map(neighbours).collect(), c.float(point[0], 0.0));
    (0..1 << axes.len()).fold(vec![zero; 4], |sums, corner: usize| {
        let (at, weights): (Vec<_>, Vec<_>) =
            axes.iter().enumerate().map(|(axis, sides)| sides[corner >> axis & 1]).unzip();
        let weight = c.fold(FMul, weights);
        let pixel = fetch(&at, c.fcmp(warptape_ir::FloatCmp::NE, weight, zero));
        pixel.into_iter().zip(sums).map(|(channel, sum)| c.op(Fma, [weight, channel, sum])).collect()
    })
}
