//! Loads and stores of an image's pixels. Its format is known only at the launch, so the code has a branch for
//! each type of channel, which all work-items take alike.

use warptape_ir::Pure::*;
use warptape_ir::{
    Access, COMPONENT_ONE, Channel, ImageTrait, IntCmp, Op, Rounding, Scalar, Space, Type, Value,
    WRONG_PIXEL_TYPE,
};

use crate::call::Call;
use crate::convert::saturate;

const ROUNDING: Rounding = Rounding::NearestEven;

pub struct Pixels<'c, 'a, 'f> {
    pub c: &'c Call<'a, 'f>,
    pub pointer: Value,
}

impl Pixels<'_, '_, '_> {
    pub fn ask(&self, asked: ImageTrait) -> Value {
        self.c.emit(Op::ImageTrait(asked), &[self.pointer], &[Type::I64])[0]
    }

    /// Reports an image whose channels cannot be used as `ty`. Such a read gives zeros, and a write is left out.
    pub fn require(&self, ty: Type, writes: bool) {
        let (c, code) = (self.c, self.ask(ImageTrait::Channel));
        let differs = |channel: Channel| c.cmp(IntCmp::Ne, code, c.int(code, channel.code.into()));
        let wrong = c.fold(And, usable_as(ty).map(differs));
        let args = [wrong, self.ask(ImageTrait::Position), c.constant(Type::I32, writes.into())];
        c.emit(Op::Report(WRONG_PIXEL_TYPE), &args, &[]);
    }

    fn address(&self, at: &[Value]) -> Value {
        let c = self.c;
        let steps = at.iter().zip(0..).map(|(&index, axis)| {
            c.op(Mul, [c.resize(index, true, Type::I64), self.ask(ImageTrait::Pitch(axis))])
        });
        c.op(PtrAdd, [self.pointer, c.fold(Add, steps)])
    }

    /// Runs `body` for the image's type of channel, if that can be used as `ty`.
    fn by_channel(&self, ty: Type, results: &[Type], body: impl Fn(Channel) -> Vec<Value>) -> Vec<Value> {
        let cases: Vec<_> = usable_as(ty).map(|channel| (channel.code.into(), channel)).collect();
        let zeros = || results.iter().map(|&ty| self.c.constant(ty, 0)).collect();
        self.c.branch(self.ask(ImageTrait::Channel), &cases, results, |case| case.map_or_else(zeros, &body))
    }

    /// Runs `body` for the image's number of channels.
    fn by_count(&self, results: &[Type], body: impl Fn(usize) -> Vec<Value>) -> Vec<Value> {
        self.c.branch(self.ask(ImageTrait::Channels), &[(1, 1), (2, 2)], results, |count| {
            body(count.unwrap_or(4))
        })
    }

    /// Four channels in the image's order, of which those that it lacks are zero.
    pub fn load(&self, at: &[Value], ty: Type) -> Vec<Value> {
        let (c, address) = (self.c, self.address(at));
        self.by_channel(ty, &[ty; 4], |channel| {
            let stored = self.by_count(&[channel.ty; 4], |count| {
                let mut loaded = c.load(access(channel), address, channel.ty, count);
                loaded.resize(4, c.constant(channel.ty, 0));
                loaded
            });
            stored.into_iter().map(|x| decode(c, channel, x)).collect()
        })
    }

    /// Red, green, blue and alpha, from what [`Self::load`] gives.
    pub fn colour(&self, channels: &[Value]) -> [Value; 4] {
        let (c, like) = (self.c, channels[0]);
        let one = if c.type_of(like).is_float() { c.float(like, 1.0) } else { c.int(like, 1) };
        let mut choices = channels.to_vec();
        choices.resize(COMPONENT_ONE as usize, c.int(like, 0));
        choices.push(one);
        [0, 1, 2, 3].map(|component| c.pick(self.ask(ImageTrait::ChannelOf(component)), &choices))
    }

    /// `signed` is for a colour of integers.
    pub fn store(&self, at: &[Value], colour: [Value; 4], signed: bool) {
        let (c, address) = (self.c, self.address(at));
        let channels =
            [0, 1, 2, 3].map(|channel| c.pick(self.ask(ImageTrait::ComponentOf(channel)), &colour));
        self.by_channel(c.type_of(colour[0]), &[], |channel| {
            let stored = channels.map(|x| encode(c, channel, x, signed));
            self.by_count(&[], |count| {
                c.store(access(channel), address, &stored[..count]);
                Vec::new()
            })
        });
    }
}

fn usable_as(ty: Type) -> impl Iterator<Item = Channel> {
    Channel::ALL.into_iter().filter(move |channel| channel.is_real() == ty.is_float())
}

fn access(channel: Channel) -> Access {
    Access { space: Space::Global, align: channel.ty.bytes(), volatile: false }
}

fn decode(c: &Call, channel: Channel, stored: Value) -> Value {
    if channel.ty.is_float() {
        return c.convert(FloatToFloat(ROUNDING), stored, Type::F32);
    }
    let whole = c.resize(stored, channel.signed, Type::I32);
    if !channel.normalized {
        return whole;
    }
    let whole = c.convert(IntToFloat { signed: true, rounding: ROUNDING }, whole, Type::F32);
    let fraction = c.op(FDiv, [whole, c.float(whole, channel.range().1 as f64)]);
    if channel.signed { c.op(FMax, [fraction, c.float(fraction, -1.0)]) } else { fraction }
}

fn encode(c: &Call, channel: Channel, value: Value, signed: bool) -> Value {
    let to = Scalar { ty: channel.ty, signed: channel.signed };
    if channel.ty.is_float() {
        c.convert(FloatToFloat(ROUNDING), value, channel.ty)
    } else if channel.normalized {
        let scaled = c.op(FMul, [value, c.float(value, channel.range().1 as f64)]);
        let whole = c.convert(FloatToInt { signed: true, rounding: ROUNDING }, scaled, Type::I32);
        saturate(c, whole, Scalar { ty: Type::I32, signed: true }, to)
    } else {
        saturate(c, value, Scalar { ty: Type::I32, signed }, to)
    }
}
