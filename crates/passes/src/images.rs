//! Ties each question about an image to the kernel's parameter that it is about. The language has no other
//! images, and no way to choose between two.

use warptape_ir::{Function, Kernel, Op, ParamKind, Query};

/// Takes a function without calls, whose variables are promoted.
pub fn resolve(kernel: &Kernel, function: &mut Function) {
    let images = kernel.params.iter().zip(0..).flat_map(|(param, position)| match param.kind {
        ParamKind::Scalars { count, .. } => std::iter::repeat_n(None, count as usize),
        ref kind => std::iter::repeat_n((*kind == ParamKind::Image).then_some(position), 1),
    });
    let images: Vec<_> =
        function.params().iter().zip(images).filter_map(|(&it, at)| Some((it, at?))).collect();
    for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
        let Op::ImageTrait(asked) = inst.op else { continue };
        inst.op = match images.iter().find(|image| inst.args[..] == [image.0]) {
            Some(&(_, position)) => Op::Query(Query::Image(position, asked)),
            None => Op::Unsupported("an image that is not plainly one of the kernel's arguments".into()),
        };
        inst.args.clear();
    }
}
