//! Copies and fills, of one range or of a box of rows and slices.
//!
//! Whether the host waits for one follows CUDA's "API synchronization behavior". Where that leaves a choice,
//! it waits, so that no finding rests on it.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use warptape_calls::cuda::{INVALID_DIRECTION, INVALID_PITCH, INVALID_VALUE, is_runtime};
use warptape_calls::{Action, BufferId, Place, Span};

use super::space::{self, Allocation, Kind};
use super::stream::Slot;
use super::{Device, Result, require, watch};
use crate::memory::Store;

/// Where a transfer starts, and how its rows and slices lie.
#[derive(Clone, Copy)]
pub struct Side {
    pub address: u64,
    pub pitch: [u64; 2],
    /// The call says so. What it says is the host's may be either.
    pub on_device: bool,
}

#[derive(Clone)]
pub struct Copy {
    pub to: Side,
    pub from: Side,
    /// Bytes, rows and slices.
    pub extent: [u64; 3],
}

#[derive(Clone)]
pub struct Fill {
    pub to: Side,
    pub extent: [u64; 3],
    pub pattern: Vec<u8>,
}

impl Side {
    pub fn any(address: u64) -> Self {
        Self { address, pitch: [0; 2], on_device: false }
    }

    pub fn device(address: u64) -> Self {
        Self { on_device: true, ..Self::any(address) }
    }

    /// With rows `pitch` bytes apart, of which a slice has `rows`.
    pub fn pitched(self, pitch: u64, rows: u64) -> Self {
        Self { pitch: [pitch, pitch.saturating_mul(rows)], ..self }
    }

    /// Further on by bytes, rows and slices.
    pub fn moved(self, [x, y, z]: [u64; 3]) -> Self {
        let by =
            x.saturating_add(y.saturating_mul(self.pitch[0])).saturating_add(z.saturating_mul(self.pitch[1]));
        Self { address: self.address.saturating_add(by), ..self }
    }
}

impl Copy {
    pub fn linear(to: Side, from: Side, size: u64) -> Self {
        Self { to, from, extent: [size, 1, 1] }
    }

    /// With a `cudaMemcpyKind`.
    pub fn directed(mut self, kind: u32) -> Result<Self> {
        require(kind <= 4, INVALID_DIRECTION)?;
        self.to.on_device |= matches!(kind, 1 | 3);
        self.from.on_device |= matches!(kind, 2 | 3);
        Ok(self)
    }
}

/// What a side turns out to be.
struct End {
    /// The span counts from the start of this, or else from address 0.
    allocation: Option<Arc<Allocation>>,
    /// It may have been freed.
    buffer: Option<BufferId>,
    span: Span,
    verdict: Result,
}

impl End {
    fn is_host(&self) -> bool {
        self.buffer.is_none() || self.verdict.is_ok() && self.kind().is_some_and(Kind::is_pinned)
    }

    fn kind(&self) -> Option<Kind> {
        self.allocation.as_ref().map(|allocation| allocation.kind)
    }

    fn address(&self) -> u64 {
        self.allocation.as_ref().map_or(0, |allocation| allocation.address) + self.span.offset
    }

    fn place(&self) -> Place {
        match self.buffer.filter(|_| !self.is_host()) {
            Some(buffer) => Place::Buffer { buffer, span: self.span },
            None => Place::Host { address: self.address(), span: Span { offset: 0, ..self.span } },
        }
    }

    /// Its bytes and their rows, once its verdict is good. With `merged`, one row stands for all.
    fn open(&self, merged: bool) -> Result<(Arc<Store>, impl Iterator<Item = Range<usize>> + use<>)> {
        let span = if merged { Span::linear(self.span.offset, self.span.size()) } else { self.span };
        let (store, span) = match &self.allocation {
            Some(allocation) => {
                watch::open(&(self.address()..allocation.address + span.bounds().end));
                (allocation.store.clone(), span)
            }
            None => {
                let (start, span) = (NonNull::new(span.offset as *mut u8), Span { offset: 0, ..span });
                // SAFETY: the program gave this memory for the transfer.
                (
                    Arc::new(unsafe {
                        Store::borrowed(start.ok_or(INVALID_VALUE)?, span.bounds().end as usize)
                    }),
                    span,
                )
            }
        };
        Ok((store, span.rows(u64::MAX).ok_or(INVALID_VALUE)?.map(|row| row.start as usize..row.end as usize)))
    }

    fn is_dense(&self) -> bool {
        self.span.bounds().end - self.span.offset == self.span.size()
    }
}

impl Device {
    fn end(&self, Side { address, pitch, on_device }: Side, extent: [u64; 3]) -> End {
        let allocation =
            self.space.near(address).filter(|it| it.address <= address && it.kind != Kind::Internal);
        let (buffer, start, size) = match (allocation, self.space.freed_at(address)) {
            (Some(allocation), _) => (Some(allocation.id), allocation.address, allocation.size),
            (_, Some(freed)) => (Some(BufferId(freed.number.unwrap_or(0))), freed.address, 0),
            _ if on_device || space::is_reserved(address) => (Some(BufferId::UNKNOWN), 0, 0),
            _ => (None, 0, if address == 0 { 0 } else { i64::MAX as u64 }),
        };
        let span = Span { offset: address - start, extent, pitch };
        let is_narrow = extent[1] > 1 && pitch[0] < extent[0] && is_runtime(self.call.function);
        let verdict =
            require(span.rows(size).is_some(), if is_narrow { INVALID_PITCH } else { INVALID_VALUE });
        End { allocation: allocation.cloned(), buffer, span, verdict }
    }

    pub(super) fn check_copy(&self, copy: &Copy) -> Result {
        self.end(copy.to, copy.extent).verdict.and(self.end(copy.from, copy.extent).verdict)
    }

    pub(super) fn check_fill(&self, fill: &Fill) -> Result {
        require(fill.to.address.is_multiple_of(fill.pattern.len() as u64), INVALID_VALUE)?;
        self.end(fill.to, fill.extent).verdict
    }

    pub(super) fn copy(&mut self, mut slot: Slot, copy: &Copy) -> Result {
        let [to, from] = [copy.to, copy.from].map(|side| self.end(side, copy.extent));
        let is_seen = |end: &End| end.kind().is_none_or(Kind::is_shared);
        let is_pageable = |end: &End| end.buffer.is_none();
        slot.blocking = slot.blocking && (is_seen(&to) || is_seen(&from))
            || is_pageable(&to)
            || to.is_host() && from.is_host();
        let source = match from.place() {
            Place::Host { span, .. } if is_pageable(&from) && !slot.blocking => {
                Place::Host { address: 0, span }
            }
            place => place,
        };
        let (queue, blocking) = (slot.queue, slot.blocking);
        let action = Action::Copy { from: source, to: to.place(), digest: None };
        self.enqueue(slot, action, to.verdict.and(from.verdict), |device, _| {
            let merged = to.is_dense() && from.is_dense();
            let ((target, to_rows), (source, from_rows)) = (to.open(merged)?, from.open(merged)?);
            for (to_row, from_row) in to_rows.zip(from_rows) {
                match is_seen(&from) {
                    // SAFETY: `pointer` checks the row, which is as long as the target's.
                    true => unsafe { target.write(&mut device.turn, to_row, source.pointer(&from_row)) },
                    false => source.copy(&mut device.turn, from_row, &target, to_row.start),
                }
            }
            for (end, is_written) in [(&to, true), (&from, false)] {
                if let Some(allocation) = end.allocation.as_ref().filter(|_| !blocking && end.is_dense()) {
                    device.guard(queue, allocation, std::slice::from_ref(&end.span.bounds()), is_written);
                }
            }
            Ok(())
        })
    }

    pub(super) fn fill(&mut self, mut slot: Slot, fill: &Fill) -> Result {
        let to = self.end(fill.to, fill.extent);
        slot.blocking &= to.kind().is_some_and(Kind::is_shared);
        let buffer = to.buffer.unwrap_or_default();
        let action = Action::Fill { buffer, span: to.span, pattern: fill.pattern.clone() };
        self.enqueue(slot, action, self.check_fill(fill), |device, _| {
            let (store, rows) = to.open(to.is_dense())?;
            rows.for_each(|row| store.fill(&mut device.turn, row, &fill.pattern));
            Ok(())
        })
    }
}
