//! Tensor maps, which tell a kernel's tensor copies the shape of their tensor.

use warptape_calls::cuda::INVALID_VALUE;
use warptape_ptx::tensor_map::{MAX_RANK, Tiled};

use crate::cuda::raw::Ptr;
use crate::cuda::{Result, require};

fn list<T: Copy>(first: Ptr<T>, count: u32) -> Result<Vec<T>> {
    (0..count as usize).map(|at| first.nth(at).get()).collect()
}

fn is_aligned<T: Copy>(map: Ptr<T>) -> bool {
    map.address().is_multiple_of(64)
}

entries! { Context, d:
    cuTensorMapEncodeTiled:
        (map: Ptr<[u32; 32]>, data_type: u32, rank: u32, address: u64, sizes: Ptr<u64>, strides: Ptr<u64>,
            box_sizes: Ptr<u32>, steps: Ptr<u32>, interleave: u32, swizzle: u32, promotion: u32, fill: u32) = {
        require((1..=MAX_RANK as u32).contains(&rank) && is_aligned(map), INVALID_VALUE)?;
        let (sizes, strides) = (&list(sizes, rank)?, &list(strides, rank - 1)?);
        let (box_sizes, element_strides) = (&list(box_sizes, rank)?, &list(steps, rank)?);
        let tiled = Tiled {
            data_type, address, sizes, strides, box_sizes, element_strides, interleave, swizzle, promotion, fill,
        };
        map.set(tiled.encode().ok_or(INVALID_VALUE)?)
    };
    cuTensorMapReplaceAddress: (map: Ptr<u64>, address: u64) =
        require(is_aligned(map) && address.is_multiple_of(16), INVALID_VALUE).and_then(|()| map.set(address));
}
