//! OpenCL C's built-in functions, expanded into IR.
//!
//! A built-in becomes the IR's primitive operations where they exist, since the engine vectorises those.
//! Signs and address spaces come from the mangled name; all else comes from the values. A built-in makes
//! exactly the accesses that the specification gives it, so the checks need not know about any of them.

mod atomic;
mod call;
mod convert;
mod emit;
mod generic;
mod geometric;
mod group;
mod image;
mod integer;
mod mangling;
mod math;
mod pixel;
mod relational;
mod sync;
mod transfer;
mod work_item;

use warptape_ir::{Builder, Op, Terminator, Type, Value};

use call::Call;
use emit::Emitter;

/// Each knows some names. For any other, or for arguments that do not fit, it gives `None`.
type Family = fn(&Call) -> Option<Vec<Value>>;

const FAMILIES: [Family; 12] = [
    work_item::expand,
    sync::expand,
    math::expand,
    integer::expand,
    geometric::expand,
    relational::expand,
    convert::expand,
    transfer::expand,
    atomic::expand,
    group::expand,
    generic::expand,
    image::expand,
];

/// A function's name without its mangled parameters, if it has any.
pub fn plain_name(symbol: &str) -> &str {
    mangling::split(symbol).map_or(symbol, |(name, _)| name)
}

/// Appends what a call of the built-in with this mangled name does, and returns its result: `returns`
/// values, none for `void`. Each argument is its components, so a scalar or a pointer is one value. It may
/// add blocks, and leaves the builder in the one where the caller goes on.
///
/// The error completes "cannot emulate ...", and means that nothing with an effect was appended.
pub fn expand(
    builder: &mut Builder,
    symbol: &str,
    args: &[Vec<Value>],
    returns: &[Type],
) -> Result<Vec<Value>, String> {
    if symbol == "printf" {
        return printf(builder, args, returns).ok_or_else(|| "this call of `printf`".to_owned());
    }
    if symbol == "__translate_sampler_initializer" {
        return sampler(builder, args, returns).ok_or_else(|| "this sampler".to_owned());
    }
    let Some((name, mangled)) = mangling::split(symbol).or_else(|| generic::unmangled(symbol)) else {
        return Err(describe_unmangled(symbol));
    };
    let unknown = || format!("the built-in function `{name}`");
    let params = mangling::params(mangled).filter(|params| params.len() == args.len()).ok_or_else(unknown)?;
    if args.iter().any(Vec::is_empty) {
        return Err(unknown());
    }

    let start = builder.block;
    let before = &builder.function.blocks[start];
    let (insts, end, blocks) = (before.insts.len(), before.end.clone(), builder.function.blocks.len());
    let call = Call { emitter: Emitter::new(builder), name, params, args, returns };
    let results = FAMILIES.iter().find_map(|family| family(&call));
    let fits = |results: &Vec<Value>| {
        results.iter().map(|&value| builder.type_of(value)).eq(returns.iter().copied())
    };
    results.filter(fits).ok_or_else(|| {
        // A program can declare overloads of its own, so a known name does not mean that the call fits.
        builder.block = start;
        builder.function.blocks[start].insts.truncate(insts);
        builder.function.blocks[start].end = end;
        for block in builder.function.blocks.values_mut().skip(blocks) {
            block.insts.clear();
            block.end = Terminator::Trap;
        }
        unknown()
    })
}

fn printf(builder: &mut Builder, args: &[Vec<Value>], returns: &[Type]) -> Option<Vec<Value>> {
    let (format, rest) = args.split_first()?;
    let counts = rest.iter().map(|arg| u8::try_from(arg.len()).ok()).collect::<Option<_>>()?;
    let fits =
        matches!(format[..], [format] if builder.type_of(format) == Type::Ptr) && returns == [Type::I32];
    fits.then(|| builder.emit(Op::Printf(counts), &args.concat(), returns).to_vec())
}

/// A sampler is a pointer whose bits are its flags.
fn sampler(builder: &mut Builder, args: &[Vec<Value>], returns: &[Type]) -> Option<Vec<Value>> {
    let &[flags] = &args.concat()[..] else { return None };
    let flags = builder.function.constant(flags).filter(|_| returns == [Type::Ptr])?;
    Some(vec![builder.constant(Type::Ptr, flags)])
}

/// clang lowers a few built-ins to plain names of its own, such as `__read_pipe_2`.
fn describe_unmangled(symbol: &str) -> String {
    let stem = symbol.trim_start_matches('_');
    match ["enqueue_kernel", "read_pipe", "write_pipe"].into_iter().find(|name| stem.starts_with(name)) {
        Some(name) => format!("the built-in function `{name}`"),
        None => format!("the function `{symbol}`"),
    }
}
