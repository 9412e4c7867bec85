//! The bounds of PyTorch's tensors. Its caching allocator cuts them out of a few large allocations, so the driver
//! sees no overrun from one into the next. The allocator describes its blocks to Python, and we ask it there.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Once;

use warptape_relay::Relay;

use crate::python::{self, Interpreter};

/// By their starts. Blocks fill their segments.
#[derive(Default)]
pub struct Pool(BTreeMap<u64, (u64, Block)>);

#[derive(Clone)]
pub struct Block {
    /// The bytes that were asked for, without the padding.
    pub range: Range<u64>,
    pub is_free: bool,
}

impl Pool {
    /// Empty if the process has no such allocator. No lock may be held.
    pub fn ask() -> Self {
        if !crate::modules::is_loaded(c"libc10_cuda.so") {
            return Self::default();
        }
        python::with_lock(Self::read).flatten().unwrap_or_else(|| {
            static TOLD: Once = Once::new();
            let text = "PyTorch does not tell the bounds of its tensors, so whole allocations are kept, and an \
                        overrun within one is missed";
            // With its other allocators, each tensor is an allocation.
            let is_caching = ["PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"]
                .iter()
                .all(|name| !std::env::var(name).is_ok_and(|it| it.contains("cudaMallocAsync")));
            TOLD.call_once(|| _ = Relay::get().filter(|_| is_caching).inspect(|relay| relay.notice(text)));
            Self::default()
        })
    }

    fn read(python: &Interpreter) -> Option<Self> {
        let function = python.module(c"torch._C")?.attribute(c"_cuda_memorySnapshot")?;
        // It takes the choice of a pool from version 2.8 on.
        let snapshot = function.call(python.none()).or_else(|| function.call(None))?;
        let mut blocks = BTreeMap::new();
        for segment in snapshot.entry(c"segments")?.items() {
            let mut start = segment.entry(c"address")?.number()?;
            for block in segment.entry(c"blocks")?.items() {
                let (size, asked) =
                    (block.entry(c"size")?.number()?, block.entry(c"requested_size")?.number()?);
                let is_free = block.entry(c"state")?.text()? == "inactive";
                let range = start..start + if is_free || asked == 0 { size } else { asked.min(size) };
                blocks.insert(start, (start + size, Block { range, is_free }));
                start += size;
            }
        }
        Some(Self(blocks))
    }

    pub fn block(&self, address: u64) -> Option<Block> {
        let (end, block) = self.0.range(..=address).next_back()?.1;
        (address < *end).then(|| block.clone())
    }
}
