//! What each operator makes of its operands, with C's conversions.

use warptape_ir::{DebugInfo, Field, FloatCmp, IntCmp, Pure, Rounding, Scalar, Type};

use super::{Base, CType, Expression, Form, Kind, Node, Place};
use crate::error::{Result, refuse};

const LONG: Scalar = Scalar { ty: Type::I64, signed: true };
/// A bit-field repeats its address for each byte, so a tree can outgrow its text.
const MAX_NODES: usize = 1 << 14;

fn convert(node: Node, from: Scalar, to: Scalar) -> Node {
    let op = match (from.ty.is_float(), to.ty.is_float()) {
        _ if from.ty == to.ty => return node,
        (true, true) => Pure::FloatToFloat(Rounding::NearestEven),
        (true, false) => Pure::FloatToInt { signed: to.signed, rounding: Rounding::Zero },
        (false, true) => Pure::IntToFloat { signed: from.signed, rounding: Rounding::NearestEven },
        _ if to.ty.bits() < from.ty.bits() => Pure::Trunc,
        _ if from.signed => Pure::SignExtend,
        _ => Pure::ZeroExtend,
    };
    Node::pure(op, from.ty, to.ty, [node])
}

/// The type in which two operands are combined.
fn common(a: Scalar, b: Scalar) -> Scalar {
    let promoted = |it: Scalar| if it.ty < Type::I32 { Scalar { ty: Type::I32, signed: true } } else { it };
    std::cmp::max_by_key(promoted(a), promoted(b), |it| (it.ty, !it.signed))
}

pub fn from_truth(node: Node) -> Expression {
    Expression::value(CType::int(), Node::pure(Pure::ZeroExtend, Type::I1, Type::I32, [node]))
}

fn number(Scalar { ty, signed }: Scalar, node: Node) -> Expression {
    Expression::value(CType::scalar(ty, signed), node)
}

fn size_of_tree(node: &Node) -> usize {
    1 + match node {
        Node::Pure { args, .. } => args.iter().map(size_of_tree).sum(),
        Node::Choose(sides) => sides.iter().map(size_of_tree).sum(),
        Node::Read(place, _) => size_of_tree(&place.offset),
        _ => 0,
    }
}

impl Expression {
    pub(super) fn bounded(self) -> Result<Self> {
        match &self.form {
            Form::Value(node) if size_of_tree(node) > MAX_NODES => refuse!("the expression is too involved"),
            _ => Ok(self),
        }
    }

    /// Its value, where an array stands for its address.
    pub fn scalar(self) -> Result<(CType, Scalar, Node)> {
        match (self.ty.as_scalar(), &self.ty.kind, self.form) {
            (Some(scalar), _, Form::Value(node)) => Ok((self.ty, scalar, node)),
            (Some(scalar), _, Form::Place(place)) => {
                Ok((self.ty, scalar, Node::Read(place.into(), scalar.ty)))
            }
            (_, Kind::Array(of, _), form @ Form::Place(_)) => {
                Self { ty: (**of).clone(), form }.address()?.scalar()
            }
            (_, Kind::Vector(..), _) => {
                refuse!("a `{}` is no number: pick a component, as with `.x`", self.ty.name)
            }
            _ => refuse!("a `{}` is no number", self.ty.name),
        }
    }

    pub fn truth(self) -> Result<Node> {
        let (_, Scalar { ty, .. }, node) = self.scalar()?;
        let op = if ty.is_float() { Pure::FCmp(FloatCmp::NE) } else { Pure::Cmp(IntCmp::Ne) };
        Ok(Node::pure(op, ty, Type::I1, [node, Node::Const(0)]))
    }

    pub fn integer(self) -> Result<Node> {
        match self.scalar()? {
            (ty, scalar, _) if scalar.ty.is_float() => {
                refuse!("a `{}` stands where an integer is needed", ty.name)
            }
            (_, scalar, node) => Ok(convert(node, scalar, LONG)),
        }
    }

    fn address(self) -> Result<Self> {
        match self.form {
            Form::Place(Place { base: Base::Memory, offset }) => Ok(Self::value(self.ty.pointer(), offset)),
            _ => refuse!("that is not in memory, so it has no address"),
        }
    }

    pub fn pointed_to(self, debug: &DebugInfo) -> Result<Self> {
        if matches!(self.ty.kind, Kind::Array(..)) {
            return self.index(number(LONG, Node::Const(0)), debug);
        }
        let (ty, _, address) = self.scalar()?;
        match ty.pointee(debug) {
            Some(to) if to.size > 0 => Ok(Self::place(to, Place::at(address))),
            Some(_) => refuse!("what a `{}` points to has no type: cast it, as with `(float *)`", ty.name),
            None => refuse!("a `{}` is no pointer: cast it, as with `(float *)`", ty.name),
        }
    }

    /// What a C++ reference stands for, and anything else as it is.
    pub(super) fn referent(self, debug: &DebugInfo) -> Result<Self> {
        let is_reference =
            self.ty.name.ends_with('&') && self.ty.pointee(debug).is_some_and(|to| to.size > 0);
        if is_reference { self.pointed_to(debug) } else { Ok(self) }
    }

    pub(super) fn cast(self, ty: CType) -> Result<Self> {
        let Some(to) = ty.as_scalar() else { return refuse!("only numbers and pointers can be cast to") };
        if &*ty.name == "bool" {
            return Ok(Self::value(ty, Node::pure(Pure::ZeroExtend, Type::I1, to.ty, [self.truth()?])));
        }
        let (_, from, node) = self.scalar()?;
        Ok(Self::value(ty, convert(node, from, to)))
    }

    pub(super) fn unary(self, sign: &str, debug: &DebugInfo) -> Result<Self> {
        match sign {
            "*" => return self.pointed_to(debug),
            "&" => return self.address(),
            "!" => {
                return Ok(from_truth(Node::pure(
                    Pure::Xor,
                    Type::I1,
                    Type::I1,
                    [self.truth()?, Node::Const(1)],
                )));
            }
            _ => {}
        }
        let (_, from, node) = self.scalar()?;
        let to = common(from, from);
        let (node, ty) = (convert(node, from, to), to.ty);
        let node = match (sign, ty.is_float()) {
            ("-", true) => Node::pure(Pure::FNeg, ty, ty, [node]),
            ("-", false) => Node::pure(Pure::Sub, ty, ty, [Node::Const(0), node]),
            ("~", true) => return refuse!("`~` takes an integer"),
            ("~", false) => Node::pure(Pure::Xor, ty, ty, [node, Node::Const(ty.mask())]),
            _ => node,
        };
        Ok(number(to, node))
    }

    pub(super) fn choose(self, then: Self, otherwise: Self) -> Result<Self> {
        let ((ty, a, then), (_, b, otherwise)) = (then.scalar()?, otherwise.scalar()?);
        let to = common(a, b);
        let node = Node::Choose(Box::new([self.truth()?, convert(then, a, to), convert(otherwise, b, to)]));
        let is_pointer = matches!(ty.kind, Kind::Pointer(_)) && !to.ty.is_float();
        Ok(if is_pointer { Self::value(ty, node) } else { number(to, node) })
    }

    pub(super) fn binary(self, sign: &str, right: Self, debug: &DebugInfo) -> Result<Self> {
        let choose = |sides| Ok(from_truth(Node::Choose(Box::new(sides))));
        match sign {
            "&&" => return choose([self.truth()?, right.truth()?, Node::Const(0)]),
            "||" => return choose([self.truth()?, Node::Const(1), right.truth()?]),
            "@" => return self.repeat(right),
            _ => {}
        }
        let ((left_type, a, left), (right_type, b, right)) = (self.scalar()?, right.scalar()?);
        let stride = |ty: &CType| ty.pointee(debug).map(|to| Node::Const(to.size.max(1)));
        let op = if sign == "-" { Pure::Sub } else { Pure::Add };
        match (sign, stride(&left_type), stride(&right_type)) {
            ("-", Some(stride), Some(_)) => {
                Ok(number(LONG, Node::wide(Pure::DivS, Node::wide(op, left, right), stride)))
            }
            ("+" | "-", Some(stride), None) => {
                let bytes = Node::wide(Pure::Mul, Self::value(right_type, right).integer()?, stride);
                Ok(Self::value(left_type, Node::wide(op, left, bytes)))
            }
            ("+", None, Some(_)) => {
                Self::value(right_type, right).binary(sign, Self::value(left_type, left), debug)
            }
            _ => {
                let to =
                    if matches!(sign, "<<" | ">>") && !b.ty.is_float() { common(a, a) } else { common(a, b) };
                let (args, Some(op)) = ([convert(left, a, to), convert(right, b, to)], operation(sign, to))
                else {
                    return refuse!("`{sign}` takes integers");
                };
                Ok(match op {
                    Pure::Cmp(_) | Pure::FCmp(_) => from_truth(Node::pure(op, to.ty, Type::I1, args)),
                    _ => number(to, Node::pure(op, to.ty, to.ty, args)),
                })
            }
        }
    }

    fn repeat(self, count: Self) -> Result<Self> {
        match (self.form, count.integer()?) {
            (Form::Place(place), Node::Const(count)) if count as i64 > 0 => {
                Ok(Self::place(self.ty.array(count), place))
            }
            (Form::Place(_), _) => refuse!("`@` takes a positive constant on its right"),
            _ => refuse!("`@` takes an element on its left, as in `a[0]@8`"),
        }
    }

    pub(super) fn index(self, index: Self, debug: &DebugInfo) -> Result<Self> {
        let index = index.integer()?;
        let (Kind::Array(of, _) | Kind::Vector(of, _)) = &self.ty.kind else {
            if !matches!(self.ty.kind, Kind::Pointer(_)) {
                return refuse!("a `{}` has no elements", self.ty.name);
            }
            return self.binary("+", number(LONG, index), debug)?.pointed_to(debug);
        };
        match (&self.form, &self.ty.kind, index.constant()) {
            (_, Kind::Vector(_, count), Some(index)) if index >= u64::from(*count) => {
                refuse!("a `{}` has no component {}", self.ty.name, index as i64)
            }
            (Form::Place(place), ..) => Ok(Self::place(
                (**of).clone(),
                place.plus(Node::wide(Pure::Mul, index, Node::Const(of.size))),
            )),
            (Form::Parts(parts), _, Some(index)) if index < parts.len() as u64 => {
                Ok(parts[index as usize].clone())
            }
            _ => refuse!("the index of such a vector has to be a constant"),
        }
    }

    pub(super) fn member(self, name: &str, debug: &DebugInfo) -> Result<Self> {
        let found = match (&self.ty.kind, &self.form) {
            (Kind::Pointer(_), _) => match self.pointed_to(debug)? {
                Self { ty: CType { kind: Kind::Pointer(_), name: ty, .. }, .. } => {
                    return refuse!("a `{ty}` has no member `{name}`");
                }
                record => return record.member(name, debug),
            },
            (Kind::Record(fields), Form::Place(place)) => find_field(fields, name, place, debug),
            (Kind::Vector(of, count), _) => match components(name, *count) {
                Some(picked) => {
                    let part =
                        |&index: &u32| self.clone().index(number(LONG, Node::Const(index.into())), debug);
                    let mut parts = picked.iter().map(part).collect::<Result<Vec<_>>>()?;
                    let ty = (**of).clone().vector(parts.len() as u32);
                    if parts.len() == 1 { parts.pop() } else { Some(Self { ty, form: Form::Parts(parts) }) }
                }
                None => None,
            },
            _ => None,
        };
        found.map_or_else(|| refuse!("a `{}` has no member `{name}`", self.ty.name), |it| it.referent(debug))
    }

    /// How many elements or members it has.
    pub fn part_count(&self) -> u64 {
        match &self.ty.kind {
            Kind::Array(_, count) => *count,
            Kind::Vector(_, count) => (*count).into(),
            Kind::Record(fields) => fields.len() as u64,
            _ => 0,
        }
    }

    /// One of them, with what follows the name of the whole to name it: `[3]`, `.x`.
    pub fn part(&self, index: u64, debug: &DebugInfo) -> Result<(String, Self)> {
        if let (Kind::Record(fields), Form::Place(place)) = (&self.ty.kind, &self.form) {
            let field = &fields[index as usize];
            let name = if field.name.is_empty() { String::new() } else { format!(".{}", field.name) };
            return Ok((name, member_at(field, place, debug)));
        }
        let name = match self.ty.kind {
            Kind::Vector(_, ..=4) => format!(".{}", &"xyzw"[index as usize..][..1]),
            Kind::Vector(..) => format!(".s{index:x}"),
            _ => format!("[{index}]"),
        };
        Ok((name, self.clone().index(number(LONG, Node::Const(index)), debug)?))
    }
}

fn operation(sign: &str, Scalar { ty, signed }: Scalar) -> Option<Pure> {
    use IntCmp::*;
    use Pure::*;
    let (unsigned, with_sign, float) = match sign {
        "+" => (Add, Add, Some(FAdd)),
        "-" => (Sub, Sub, Some(FSub)),
        "*" => (Mul, Mul, Some(FMul)),
        "/" => (DivU, DivS, Some(FDiv)),
        "%" => (RemU, RemS, None),
        "&" => (And, And, None),
        "|" => (Or, Or, None),
        "^" => (Xor, Xor, None),
        "<<" => (Shl, Shl, None),
        ">>" => (ShrU, ShrS, None),
        "==" => (Cmp(Eq), Cmp(Eq), Some(FCmp(FloatCmp::EQ))),
        "!=" => (Cmp(Ne), Cmp(Ne), Some(FCmp(FloatCmp::NE))),
        "<" => (Cmp(LtU), Cmp(LtS), Some(FCmp(FloatCmp::LT))),
        "<=" => (Cmp(LeU), Cmp(LeS), Some(FCmp(FloatCmp::LE))),
        ">" => (Cmp(GtU), Cmp(GtS), Some(FCmp(FloatCmp::GT))),
        ">=" => (Cmp(GeU), Cmp(GeS), Some(FCmp(FloatCmp::GE))),
        _ => return None,
    };
    if ty.is_float() { float } else { Some(if signed { with_sign } else { unsigned }) }
}

/// The members of a struct or union without a name count as those of the one around it.
fn find_field(fields: &[Field], name: &str, place: &Place, debug: &DebugInfo) -> Option<Expression> {
    fields.iter().find_map(|field| {
        let member =
            (field.name.is_empty() || *field.name == *name).then(|| member_at(field, place, debug))?;
        match (&member.ty.kind, &member.form) {
            _ if !field.name.is_empty() => Some(member),
            (Kind::Record(fields), Form::Place(place)) => find_field(fields, name, place, debug),
            _ => None,
        }
    })
}

fn member_at(field: &Field, record: &Place, debug: &DebugInfo) -> Expression {
    let (ty, first) = (CType::of(debug, field.ty), field.bit_offset / 8);
    let (Some(width @ 1..=56), Some(to)) = (field.bits.map(u64::from), ty.as_scalar()) else {
        let is_whole = field.bits.is_none_or(|bits| u64::from(bits) == 8 * ty.size);
        return Expression::place(if is_whole { ty } else { CType::void() }, record.plus(Node::Const(first)));
    };
    // Only the bytes that hold its bits are read, since the others may have no value.
    let skipped = field.bit_offset % 8;
    let bits = (0..(skipped + width).div_ceil(8)).fold(Node::Const(0), |bits, index| {
        let byte = Node::Read(record.plus(Node::Const(first + index)).into(), Type::I8);
        let byte = Node::pure(Pure::ZeroExtend, Type::I8, Type::I64, [byte]);
        Node::wide(Pure::Or, bits, Node::wide(Pure::Shl, byte, Node::Const(8 * index)))
    });
    let top = Node::wide(Pure::Shl, bits, Node::Const(64 - skipped - width));
    let value = Node::wide(if to.signed { Pure::ShrS } else { Pure::ShrU }, top, Node::Const(64 - width));
    Expression::value(ty, convert(value, LONG, to))
}

/// OpenCL C, "Vector Components".
fn components(name: &str, count: u32) -> Option<Vec<u32>> {
    let half = count.div_ceil(2);
    let by_letters = |letters: &str| name.chars().map(|letter| Some(letters.find(letter)? as u32)).collect();
    let picked: Option<Vec<u32>> = match name {
        _ if count > 16 => None,
        "lo" => Some((0..half).collect()),
        "hi" => Some((half..count).collect()),
        "even" => Some((0..count).step_by(2).collect()),
        "odd" => Some((1..count).step_by(2).collect()),
        _ if name.starts_with(['s', 'S']) => name[1..].chars().map(|digit| digit.to_digit(16)).collect(),
        _ if name.starts_with(['r', 'g', 'b', 'a']) => by_letters("rgba"),
        _ => by_letters("xyzw"),
    };
    picked.filter(|picked| (1..=16).contains(&picked.len()) && picked.iter().all(|&index| index < count))
}
