//! Textures and surfaces, as loads and stores through a [`Descriptor`](crate::texture::Descriptor).
//!
//! The rules are those of the CUDA C++ Programming Guide, "Texture Fetching". A texture has one level, so a
//! level of detail changes nothing.

use smallvec::SmallVec;
use warptape_ir::IntCmp::{Eq, LtU, Ne};
use warptape_ir::Pure::*;
use warptape_ir::Type::{F16, F32, F64, I1, I8, I16, I32, I64, Ptr};
use warptape_ir::*;

use super::arithmetic::{lanes, vector_length};
use super::function::{Lowerer, operands};
use super::operands::Part;
use super::{Fault, Lowered, broken, only, unknown};
use crate::syntax::{DataType, Instruction, Operand};
use crate::texture::{AddressMode, Kind};

const MEMORY: Access = Access { space: Space::Global, align: 1, volatile: false };
/// Linear filtering has weights with this many bits after the point.
const WEIGHT_BITS: u64 = 8;
/// A GPU cuts a normalised coordinate to this many bits after the point, if no side of the texture is longer
/// than so many texels. So `i / width` often names texel `i - 1`.
const COORDINATE_BITS: [(u64, u32); 2] = [(1 << 16, 22), (1 << 13, 21)];
const FINEST_COORDINATE_BITS: u32 = 23;

/// A descriptor's fields. Sizes are `I64`, and flags `I1`.
struct Fields {
    data: Value,
    pitch: Value,
    size: [Value; 3],
    channels: Value,
    channel_bits: Value,
    texel_bytes: Value,
    kind: Value,
    normalized_values: Value,
    normalized_coordinates: Value,
    linear: Value,
    modes: [Value; 3],
    border: [Value; 4],
}

/// The number of coordinates within a layer, and whether a layer comes before them.
fn geometry(modifier: &str) -> Option<(usize, bool)> {
    let plain = modifier.strip_prefix('a').unwrap_or(modifier);
    let axes = ["1d", "2d", "3d"].iter().position(|&one| one == plain).filter(|_| modifier != "a3d")?;
    Some((axes + 1, plain != modifier))
}

struct Image<'s> {
    fields: Fields,
    coordinates: SmallVec<[Part<'s>; 4]>,
    layer: Option<Value>,
}

impl<'s> Lowerer<'s, '_> {
    pub fn op(&mut self, op: Pure, a: Value, b: Value) -> Value {
        self.code.pure(op, &[a, b])
    }

    pub fn select(&mut self, condition: Value, set: Value, clear: Value) -> Value {
        self.code.pure(Select, &[condition, set, clear])
    }

    fn select_or(&mut self, condition: Value, set: Value, clear: u64) -> Value {
        let clear = self.code.constant(self.code.type_of(set), clear);
        self.select(condition, set, clear)
    }

    fn float_of(&mut self, value: Value, ty: Type) -> Value {
        self.code.convert(IntToFloat { signed: true, rounding: Rounding::NearestEven }, value, ty)
    }

    fn fields(&mut self, handle: &'s Operand<'s>) -> Lowered<Fields> {
        let start = self.pointer(handle, Space::Global)?;
        let (wide, rest) = (self.code.emit(Op::Load(MEMORY), &[start], &[I64; 2]), self.plus(start, 16));
        let words = self.code.emit(Op::Load(MEMORY), &[rest], &[I32; 16]);
        let [normalized_values, normalized_coordinates, linear] =
            [6, 7, 8].map(|at| self.with(Cmp(Ne), words[at], 0));
        let texel_bits = self.op(Mul, words[3], words[4]);
        Ok(Fields {
            data: self.code.convert(Bitcast, wide[0], Ptr),
            pitch: wide[1],
            size: [0, 1, 2].map(|at| self.fit(words[at], false, I64)),
            channels: words[3],
            channel_bits: words[4],
            texel_bytes: self.with(ShrU, texel_bits, 3),
            kind: words[5],
            normalized_values,
            normalized_coordinates,
            linear,
            modes: [9, 10, 11].map(|at| words[at]),
            border: [0, 1, 2, 3].map(|channel| {
                let exists = self.with(Cmp(IntCmp::GtU), words[3], channel as u64);
                self.select_or(exists, words[12 + channel], 0)
            }),
        })
    }

    /// `[handle, {coordinates}]`
    fn image(&mut self, instruction: &Instruction, operand: &'s Operand<'s>) -> Lowered<Image<'s>> {
        let (axes, is_layered) = instruction
            .modifiers
            .iter()
            .find_map(|modifier| geometry(modifier))
            .ok_or_else(|| unknown(instruction))?;
        let (handle, mut coordinates) = match operand {
            Operand::Address(parts) if parts.len() == 2 => (&parts[0], self.all_parts(&parts[1])),
            Operand::Address(parts) if parts.len() == 3 => {
                return Err(Fault::Gap("a texture with a sampler".into()));
            }
            _ => return broken("expected a texture and coordinates in brackets"),
        };
        if coordinates.len() < axes + usize::from(is_layered) {
            return broken(format!("`{}` needs more coordinates", instruction.spelling()));
        }
        let layer = is_layered.then(|| self.read_part(coordinates.remove(0), I32)).transpose()?;
        coordinates.truncate(axes);
        Ok(Image {
            fields: self.fields(handle)?,
            coordinates,
            layer: layer.map(|layer| self.fit(layer, false, I64)),
        })
    }

    fn clamp(&mut self, index: Value, size: Value) -> Value {
        let last = self.with(Sub, size, 1);
        let index = self.op(MinS, index, last);
        self.with(MaxS, index, 0)
    }

    /// The index that an address mode gives. Only the border's can lie outside.
    fn addressed(&mut self, index: Value, size: Value, mode: Value) -> Value {
        let period = self.with(Shl, size, 1);
        let rest = self.op(RemS, index, period);
        let rest = self.op(Add, rest, period);
        let phase = self.op(RemU, rest, period);
        let last = self.with(Sub, period, 1);
        let back = self.op(Sub, last, phase);
        let choices = [
            (AddressMode::Wrap, self.op(RemU, phase, size)),
            (AddressMode::Mirror, self.op(MinU, phase, back)),
            (AddressMode::Clamp, self.clamp(index, size)),
        ];
        choices.into_iter().fold(index, |otherwise, (choice, index)| {
            let is_chosen = self.with(Cmp(Eq), mode, choice as u64);
            self.select(is_chosen, index, otherwise)
        })
    }

    /// The address that lies `across` bytes into a row.
    fn spot(&mut self, fields: &Fields, across: Value, row: Value, plane: Value) -> Value {
        let rows = self.op(Mul, plane, fields.size[1]);
        let rows = self.op(Add, rows, row);
        let offset = self.op(Mul, rows, fields.pitch);
        let offset = self.op(Add, offset, across);
        self.op(PtrAdd, fields.data, offset)
    }

    /// The four channels at these indices, as they are returned, or else `outside`.
    fn texel(&mut self, fields: &Fields, indices: [Value; 3], outside: [Value; 4]) -> Values {
        let tests = [0, 1, 2].map(|axis| self.op(Cmp(LtU), indices[axis], fields.size[axis]));
        let condition = tests.into_iter().reduce(|a, b| self.op(And, a, b)).unwrap_or(tests[0]);
        let [inside, loaded, done] = [(); 3].map(|()| self.code.new_block());
        let otherwise = Edge { to: done, args: outside.into() };
        self.code.end(Terminator::Branch { condition, then: inside.into(), otherwise });

        self.code.block = inside;
        let bytes = self.fit(fields.texel_bytes, false, I64);
        let across = self.op(Mul, indices[0], bytes);
        let (at, mut cases) = (self.spot(fields, across, indices[1], indices[2]), Vec::new());
        for (ty, count) in [(I8, 1), (I16, 1), (I32, 1), (I32, 2), (I32, 4)] {
            self.code.block = self.code.new_block();
            cases.push((u64::from(ty.bytes()) * count as u64, self.code.block.into()));
            let words = self.code.emit(Op::Load(MEMORY), &[at], &[ty; 4][..count]);
            let mut args: Vec<Value> = words.into_iter().map(|word| self.fit(word, false, I32)).collect();
            args.resize(4, self.code.constant(I32, 0));
            self.code.end(Terminator::Jump(Edge { to: loaded, args }));
        }
        let default = self.code.new_block().into();
        self.code.block = inside;
        self.code.end(Terminator::Switch { value: fields.texel_bytes, cases, default });

        self.code.block = loaded;
        let words = [(); 4].map(|()| self.code.add_param(loaded, I32));
        let args = (0..4).map(|channel| self.channel(fields, words, channel)).collect();
        self.code.end(Terminator::Jump(Edge { to: done, args }));
        self.code.block = done;
        (0..4).map(|_| self.code.add_param(done, I32)).collect()
    }

    fn channel(&mut self, fields: &Fields, words: [Value; 4], channel: usize) -> Value {
        let start = self.with(Mul, fields.channel_bits, channel as u64);
        let index = self.with(ShrU, start, 5);
        let word = (1..=channel).fold(words[0], |otherwise, at| {
            let is_here = self.with(Cmp(Eq), index, at as u64);
            self.select(is_here, words[at], otherwise)
        });
        let all = self.code.constant(I32, 32);
        let (low, spare) = (self.op(ShrU, word, start), self.op(Sub, all, fields.channel_bits));
        let (top, is_signed) =
            (self.op(Shl, low, spare), self.with(Cmp(Eq), fields.kind, Kind::Signed as u64));
        let [signed, unsigned] = [ShrS, ShrU].map(|shift| self.op(shift, top, spare));
        let number = self.select(is_signed, signed, unsigned);

        let widest = [u32::MAX >> 1, u32::MAX].map(|bits| self.code.constant(I32, bits.into()));
        let widest = self.select(is_signed, widest[0], widest[1]);
        let most = self.op(ShrU, widest, spare);
        let [part, whole] = [number, most].map(|value| self.float_of(value, F32));
        let fraction = self.op(FDiv, part, whole);
        let fraction = self.with(FMax, fraction, (-1f32).to_bits().into());
        let half = self.fit(number, false, F16);
        let half = self.code.convert(FloatToFloat(Rounding::NearestEven), half, F32);
        let is_half = [(fields.kind, Kind::Float as u64), (fields.channel_bits, 16)];
        let is_half = is_half.map(|(field, bits)| self.with(Cmp(Eq), field, bits));
        let is_half = self.op(And, is_half[0], is_half[1]);
        let read = [(is_half, half), (fields.normalized_values, fraction)].into_iter();
        let read = read.fold(number, |otherwise, (condition, float)| {
            let bits = self.fit(float, false, I32);
            self.select(condition, bits, otherwise)
        });
        let exists = self.with(Cmp(IntCmp::GtU), fields.channels, channel as u64);
        self.select_or(exists, read, 0)
    }

    /// A coordinate in texels.
    fn position(&mut self, fields: &Fields, coordinate: Value, axis: usize) -> Value {
        let longest = fields.size.into_iter().fold(fields.size[axis], |a, b| self.op(MaxU, a, b));
        let finest = self.code.constant(F64, f64::from(1 << FINEST_COORDINATE_BITS).to_bits());
        let steps = COORDINATE_BITS.into_iter().fold(finest, |finer, (limit, bits)| {
            let is_longer = self.with(Cmp(IntCmp::GtU), longest, limit);
            self.select_or(is_longer, finer, f64::from(1 << bits).to_bits())
        });
        let given = self.code.convert(FloatToFloat(Rounding::NearestEven), coordinate, F64);
        let (fixed, size) = (self.op(FMul, given, steps), self.float_of(fields.size[axis], F64));
        let (fixed, step) = (self.code.pure(Round(Rounding::Down), &[fixed]), self.op(FDiv, size, steps));
        let scaled = self.op(FMul, fixed, step);
        self.select(fields.normalized_coordinates, scaled, given)
    }

    /// A coordinate's first texel, and the weight of the next, which is 0 without filtering.
    fn footprint(&mut self, fields: &Fields, coordinate: Value, axis: usize) -> (Value, Value) {
        let (one, position) = (f64::from(1 << WEIGHT_BITS), self.position(fields, coordinate, axis));
        let position = self.with(FMul, position, one.to_bits());
        // Filtering starts half a texel earlier, and rounds.
        let filtered = self.with(FAdd, position, (0.5 - one / 2.0).to_bits());
        let position = self.select(fields.linear, filtered, position);
        let fixed = self.code.convert(FloatToInt { signed: true, rounding: Rounding::Down }, position, I64);
        let fraction = self.with(And, fixed, (1 << WEIGHT_BITS) - 1);
        let fraction = self.float_of(fraction, F64);
        let weight = self.with(FDiv, fraction, one.to_bits());
        (self.with(ShrS, fixed, WEIGHT_BITS), self.select_or(fields.linear, weight, 0))
    }

    /// Loops over the corners of the footprint that have a weight, and sums them.
    fn sample(&mut self, fields: &Fields, coordinates: &[Value], mut indices: [Value; 3]) -> Values {
        let footprints: Vec<_> =
            (0..).zip(coordinates).map(|(axis, &at)| self.footprint(fields, at, axis)).collect();
        let [head, fetch, add, next, finish, done] = [(); 6].map(|()| self.code.new_block());
        let (zero, one) =
            (self.code.constant(F64, (-0f64).to_bits()), self.code.constant(F64, 1f64.to_bits()));
        let first = self.code.constant(I64, 0);
        self.code.end(Terminator::Jump(Edge { to: head, args: vec![first, zero, zero, zero, zero] }));

        self.code.block = head;
        let (corner, mut weight) = (self.code.add_param(head, I64), one);
        let sums = [(); 4].map(|()| self.code.add_param(head, F64));
        for (axis, &(first, far)) in footprints.iter().enumerate() {
            let step = self.with(ShrU, corner, axis as u64);
            let (is_far, step, near) =
                (self.fit(step, false, I1), self.with(And, step, 1), self.op(FSub, one, far));
            let (share, index) = (self.select(is_far, far, near), self.op(Add, first, step));
            weight = self.op(FMul, weight, share);
            indices[axis] = self.addressed(index, fields.size[axis], fields.modes[axis]);
        }
        let (condition, otherwise) =
            (self.with(FCmp(FloatCmp::GT), weight, 0), Edge { to: next, args: sums.into() });
        self.code.end(Terminator::Branch { condition, then: fetch.into(), otherwise });

        self.code.block = fetch;
        let texel = self.texel(fields, indices, fields.border);
        let otherwise = Edge { to: done, args: texel.to_vec() };
        self.code.end(Terminator::Branch { condition: fields.linear, then: add.into(), otherwise });

        self.code.block = add;
        let args = texel.into_iter().zip(sums).map(|(bits, sum)| {
            let value = self.fit(bits, false, F32);
            let value = self.code.convert(FloatToFloat(Rounding::NearestEven), value, F64);
            let part = self.op(FMul, value, weight);
            self.op(FAdd, sum, part)
        });
        let args = args.collect();
        self.code.end(Terminator::Jump(Edge { to: next, args }));

        self.code.block = next;
        let (sums, corner) = ([(); 4].map(|()| self.code.add_param(next, F64)), self.with(Add, corner, 1));
        let condition = self.with(Cmp(LtU), corner, 1 << coordinates.len());
        let then = Edge { to: head, args: [corner].into_iter().chain(sums).collect() };
        self.code.end(Terminator::Branch { condition, then, otherwise: finish.into() });

        self.code.block = finish;
        let args = sums.map(|sum| {
            let sum = self.code.convert(FloatToFloat(Rounding::NearestEven), sum, F32);
            self.fit(sum, false, I32)
        });
        self.code.end(Terminator::Jump(Edge { to: done, args: args.into() }));
        self.code.block = done;
        (0..4).map(|_| self.code.add_param(done, I32)).collect()
    }

    /// One channel of the four texels that filtering would weigh.
    fn gather(&mut self, fields: &Fields, coordinates: &[Value], plane: Value, channel: usize) -> Values {
        let filtering = Fields { linear: self.code.constant(I1, 1), ..*fields };
        let first = [0, 1].map(|axis| self.footprint(&filtering, coordinates[axis], axis).0);
        let corner = |steps: [u64; 2]| {
            let [x, y] = [0, 1].map(|axis| {
                let index = self.with(Add, first[axis], steps[axis]);
                self.addressed(index, fields.size[axis], fields.modes[axis])
            });
            self.texel(fields, [x, y, plane], fields.border)[channel]
        };
        [[0, 1], [1, 1], [1, 0], [0, 0]].into_iter().map(corner).collect()
    }

    /// `tex` and `tld4`.
    pub fn tex(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let gathered = match (instruction.opcode, &instruction.modifiers[..]) {
            ("tld4", [channel, "2d" | "a2d", "v4", "u32" | "s32" | "f32", "f32"]) => Some(
                ["r", "g", "b", "a"]
                    .iter()
                    .position(|one| one == channel)
                    .ok_or_else(|| unknown(instruction))?,
            ),
            ("tld4", _) => return Err(unknown(instruction)),
            _ => None,
        };
        let is_known = |word: &str| matches!(word, "base" | "level" | "grad" | "v4" | "u32" | "s32" | "f32");
        only(instruction, |word| gathered.is_some() || is_known(word) || geometry(word).is_some())?;
        // Any further operands are an offset or a depth to compare with.
        let details = usize::from(instruction.has("level")) + 2 * usize::from(instruction.has("grad"));
        let [to, from] = operands(instruction, usize::MAX)?;
        if instruction.operands.len() != 2 + details || matches!(to, Operand::Pair(_)) {
            return Err(Fault::Gap(format!("`{}` with these operands", instruction.spelling())));
        }
        let Image { fields, coordinates, layer } = self.image(instruction, from)?;
        let mut indices = [self.code.constant(I64, 0); 3];
        if let Some(layer) = layer {
            indices[2] = self.clamp(layer, fields.size[2]);
        }
        let ty = if instruction.modifiers.last() == Some(&"f32") { F32 } else { I32 };
        let mut coordinates =
            coordinates.iter().map(|&part| self.read_part(part, ty)).collect::<Lowered<Values>>()?;
        let texel = if let Some(channel) = gathered {
            self.gather(&fields, &coordinates, indices[2], channel)
        } else if ty == F32 {
            // A GPU reads a line as a plane at y = 0, where filtering reaches the border.
            coordinates.resize(coordinates.len().max(2), self.code.constant(F32, 0));
            self.sample(&fields, &coordinates, indices)
        } else {
            indices.iter_mut().zip(coordinates).for_each(|(index, at)| *index = self.fit(at, true, I64));
            let nothing = [self.code.constant(I32, 0); 4];
            self.texel(&fields, indices, nothing)
        };
        self.parts(to, 4)?
            .into_iter()
            .zip(texel)
            .try_for_each(|(part, value)| self.write_part(part, value, false))
    }

    pub fn txq(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        let ([query, "b32"], [to, Operand::Address(parts)]) =
            (&instruction.modifiers[..], &instruction.operands[..])
        else {
            return Err(unknown(instruction));
        };
        let (Some(axis), [handle]) =
            (["width", "height", "depth"].iter().position(|one| one == query), &parts[..])
        else {
            return Err(unknown(instruction));
        };
        let size = self.fields(handle)?.size[axis];
        let size = self.fit(size, false, I32);
        self.write(to, size, false)
    }

    /// `suld.b` and `sust.b`, whose first coordinate counts bytes.
    pub fn surface(&mut self, instruction: &'s Instruction<'s>) -> Lowered {
        only(instruction, |word| {
            matches!(word, "b" | "trap" | "clamp" | "zero" | "ca" | "cg" | "cs" | "cv" | "wb" | "wt")
                || matches!(word, "b8" | "b16" | "b32" | "b64")
                || geometry(word).is_some()
                || vector_length(word).is_some()
        })?;
        let DataType { ty, .. } = instruction.data_type().ok_or_else(|| unknown(instruction))?;
        let (is_load, count, [first, second]) =
            (instruction.opcode == "suld", lanes(instruction), operands(instruction, 0)?);
        let (image, values) = if is_load { (second, first) } else { (first, second) };
        let (Image { fields, coordinates, layer }, values) =
            (self.image(instruction, image)?, self.parts(values, count)?);
        let zero = self.code.constant(I64, 0);
        let mut indices = [zero, zero, layer.unwrap_or(zero)];
        for (index, &part) in indices.iter_mut().zip(&coordinates) {
            *index = self.read_part(part, I32).map(|at| self.fit(at, true, I64))?;
        }
        let (bytes, texel_bytes) = (ty.bytes() * count as u32, self.fit(fields.texel_bytes, false, I64));
        let row_bytes = self.op(Mul, fields.size[0], texel_bytes);
        let starts = self.with(Sub, row_bytes, u64::from(bytes - 1));
        let (sizes, mut is_inside) =
            ([self.with(MaxS, starts, 0), fields.size[1], fields.size[2]], self.code.constant(I1, 1));
        for (index, size) in indices.iter_mut().zip(sizes) {
            if instruction.has("clamp") {
                *index = self.clamp(*index, size);
            }
            let fits = self.op(Cmp(LtU), *index, size);
            is_inside = self.op(And, is_inside, fits);
        }
        let [inside, outside, done] = [(); 3].map(|()| self.code.new_block());
        self.branch(is_inside, inside, outside);
        let (at, access) =
            (self.spot(&fields, indices[0], indices[1], indices[2]), Access { align: bytes, ..MEMORY });
        let mut results = Values::new();
        if is_load {
            results = self.code.emit(Op::Load(access), &[at], &[ty; 8][..count]);
        } else {
            let stored = values.iter().map(|&part| self.read_part(part, ty));
            let args = [Ok(at)].into_iter().chain(stored).collect::<Lowered<Values>>()?;
            self.code.emit(Op::Store(access), &args, &[]);
        }
        self.code.end(Terminator::Jump(Edge { to: done, args: results.to_vec() }));
        if !instruction.has("trap") {
            self.code.block = outside;
            let args = vec![self.code.constant(ty, 0); results.len()];
            self.code.end(Terminator::Jump(Edge { to: done, args }));
        }
        self.code.block = done;
        values.into_iter().take(results.len()).try_for_each(|part| {
            let value = self.code.add_param(done, ty);
            self.write_part(part, value, false)
        })
    }
}
