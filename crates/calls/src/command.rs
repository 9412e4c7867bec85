//! Work that is put on a queue.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{BufferId, EventId, KernelId, LaunchId, QueueId, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub queue: QueueId,
    pub wait: Vec<EventId>,
    /// The new event that stands for this command, if the program asked for one.
    pub event: Option<EventId>,
    /// The call returned only when the command had completed. (OpenCL promises less of a blocking write: that
    /// the host's memory may be reused. Programs rely on more, and platforms give it.)
    pub blocking: bool,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    Launch(Launch),
    /// An upload, a download or a copy on the device; the spans have one shape. Uploads with equal digests
    /// carried equal bytes. Only blocking uploads of one range have a digest, and only if the recorder is asked
    /// to read memory.
    Copy {
        from: Place,
        to: Place,
        digest: Option<u64>,
    },
    Fill {
        buffer: BufferId,
        span: Span,
        pattern: Vec<u8>,
    },
    /// The host may use the span at `address`, from the command's completion until it is unmapped.
    Map {
        buffer: BufferId,
        span: Span,
        access: MapAccess,
        address: u64,
    },
    /// `mapped` repeats the map that returned `address`, if there is one.
    Unmap {
        buffer: BufferId,
        address: u64,
        mapped: Option<(Span, MapAccess)>,
    },
    /// Completes after its wait list, or with an empty one after all earlier commands of its queue.
    Marker,
    /// A marker that all later commands of its queue wait for.
    Barrier,
    /// Moves buffers between devices. With `discard`, their contents become undefined.
    Migrate {
        buffers: Vec<BufferId>,
        discard: bool,
    },
    /// Frees allocations that have addresses.
    Free(Vec<BufferId>),
    /// Something that may read and write all of these buffers: a host function, or another API's turn.
    Opaque(Vec<BufferId>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub id: LaunchId,
    pub kernel: KernelId,
    /// In work-items, with an entry for each dimension. Empty if the program gave none, or too many.
    pub global: Vec<u64>,
    /// Empty if the device chooses.
    pub local: Vec<u64>,
    /// Empty for none.
    pub offset: Vec<u64>,
    /// The arguments in force, one for each parameter; `None` where none has been set. A CUDA launch that was
    /// refused for its dynamic shared memory has that as one more.
    pub args: Vec<Option<Value>>,
    /// See [`crate::Op::SetIndirect`]. For CUDA, the variables that the kernel names, and the allocations that
    /// it was seen to have pointers to.
    pub indirect: Vec<BufferId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Place {
    /// The span counts from `address`. That is 0 for an upload whose bytes were taken when the call was made.
    Host { address: u64, span: Span },
    /// The span counts from the buffer's own start, also in a sub-buffer.
    Buffer { buffer: BufferId, span: Span },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MapAccess {
    Read,
    /// The host sees the contents, and may change any of them.
    ReadWrite,
    /// The host does not see the contents, and replaces them.
    Replace,
}

/// Bytes of a buffer: one range, or a box of rows and slices. Pitches that the program left out are filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub offset: u64,
    /// Bytes in a row, rows in a slice, and slices.
    pub extent: [u64; 3],
    /// From one row to the next, and from one slice to the next.
    pub pitch: [u64; 2],
}

impl Span {
    pub fn linear(offset: u64, size: u64) -> Self {
        Self { offset, extent: [size, 1, 1], pitch: [0, 0] }
    }

    /// The number of bytes in it, saturated.
    pub fn size(&self) -> u64 {
        self.extent.iter().fold(1, |size, &n| size.saturating_mul(n))
    }

    /// From its first byte to just after its last, saturated.
    pub fn bounds(&self) -> Range<u64> {
        if self.size() == 0 {
            return self.offset..self.offset;
        }
        let [width, rows, slices] = self.extent;
        self.offset..self.row_start(rows - 1, slices - 1).saturating_add(width)
    }

    /// Its rows in order, or `None` if they overlap or do not all lie within `size` bytes. So there are at
    /// most `size` of them, whatever a failed call or a stranger's tape claims.
    pub fn rows(&self, size: u64) -> Option<impl Iterator<Item = Range<u64>> + use<>> {
        let span = *self;
        let [width, rows, slices] = if self.size() == 0 { [0; 3] } else { self.extent };
        let slice = self.pitch[0].saturating_mul(rows.saturating_sub(1)).saturating_add(width);
        let apart = (rows <= 1 || self.pitch[0] >= width) && (slices <= 1 || self.pitch[1] >= slice);
        (apart && self.bounds().end <= size.min(u64::MAX - 1)).then(|| {
            (0..slices)
                .flat_map(move |z| (0..rows).map(move |y| span.row_start(y, z)))
                .map(move |start| start..start + width)
        })
    }

    fn row_start(&self, row: u64, slice: u64) -> u64 {
        let [row_pitch, slice_pitch] = self.pitch;
        self.offset
            .saturating_add(row.saturating_mul(row_pitch))
            .saturating_add(slice.saturating_mul(slice_pitch))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_lists_its_rows() {
        let span = Span { offset: 3, extent: [2, 2, 2], pitch: [10, 100] };
        assert_eq!(span.bounds(), 3..115);
        assert_eq!(span.rows(115).unwrap().collect::<Vec<_>>(), [3..5, 13..15, 103..105, 113..115]);
        assert!(span.rows(114).is_none());
    }

    #[test]
    fn claims_that_fit_no_buffer_have_no_rows() {
        assert!(Span { offset: 0, extent: [1, u64::MAX, 1], pitch: [0, 0] }.rows(64).is_none());
        assert!(Span::linear(u64::MAX, 2).rows(u64::MAX).is_none());
        assert_eq!(Span { offset: 0, extent: [0, u64::MAX, 9], pitch: [0, 0] }.rows(64).unwrap().count(), 0);
    }
}
