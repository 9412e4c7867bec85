//! Commands that move a buffer's bytes. A mapping is the buffer's own memory, so nothing is copied for it.

use std::sync::Arc;

use opencl_sys::*;

use super::buffer::Buffer;
use super::handle::{Handle, Kind, Ref};
use super::queue::Enqueue;
use super::raw::{HostPtr, In};
use super::rect::{Rect, Side};
use super::{Result, require};
use crate::host::lock;
use crate::memory::{ALIGNMENT, Turn};
use crate::runner;

#[derive(Clone, Copy)]
pub enum Direction {
    Read,
    Write,
}

impl Direction {
    pub fn either<T>(self, read: T, write: T) -> T {
        match self {
            Self::Read => read,
            Self::Write => write,
        }
    }

    fn check(self, buffer: &Buffer, host: HostPtr) -> Result {
        require(host != HostPtr::NULL, CL_INVALID_VALUE)?;
        match self {
            Self::Read => buffer.check_host_reads(),
            Self::Write => buffer.check_host_writes(),
        }
    }

    /// # Safety
    /// `host` must be valid for `range.len()` bytes.
    unsafe fn transfer(self, turn: &mut Turn, buffer: &Buffer, range: std::ops::Range<usize>, host: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Read => buffer.store.read(turn, range, host),
                Self::Write => buffer.store.write(turn, range, host),
            }
        }
    }
}

/// The rectangle within the buffer's store.
pub fn place(buffer: &Buffer, mut rect: Rect) -> Result<Rect> {
    rect.span = buffer.range(rect.span.start, rect.span.len())?;
    Ok(rect)
}

/// A fill's pattern of `step` bytes.
pub fn pattern_for(pattern: In<u8>, step: usize, offset: usize, size: usize) -> Result<Vec<u8>> {
    require(step.is_power_of_two() && step <= ALIGNMENT, CL_INVALID_VALUE)?;
    require(offset.is_multiple_of(step) && size.is_multiple_of(step), CL_INVALID_VALUE)?;
    Ok(pattern.bytes(step).ok_or(CL_INVALID_VALUE)?.to_vec())
}

pub fn check_map_flags(flags: cl_map_flags) -> Result {
    let known = flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION;
    require(known, CL_INVALID_VALUE)
}

impl Enqueue {
    /// A buffer or an image.
    pub fn memory(&self, handle: Handle) -> Result<Ref<Buffer>> {
        let buffer = Buffer::lookup(handle)?;
        self.queue.context.check_same(&buffer.context).map(|()| buffer)
    }

    pub fn buffer(&self, handle: Handle) -> Result<Ref<Buffer>> {
        let buffer = self.memory(handle)?;
        require(buffer.shape.is_none(), CL_INVALID_MEM_OBJECT).map(|()| buffer)
    }

    pub fn transfer(
        self,
        direction: Direction,
        buffer: Handle,
        offset: usize,
        size: usize,
        host: HostPtr,
    ) -> Result {
        let buffer = self.buffer(buffer)?;
        let range = buffer.range(offset, size)?;
        direction.check(&buffer, host)?;
        let kind = direction.either(CL_COMMAND_READ_BUFFER, CL_COMMAND_WRITE_BUFFER);
        self.submit(kind, move |turn| {
            // SAFETY: the program keeps `size` bytes at `host` until the command has ended.
            unsafe { direction.transfer(turn, &buffer, range.clone(), host.at(0)) };
            Ok(())
        })
    }

    /// `sides` are the buffer's and the host's.
    pub fn transfer_rect(
        self,
        direction: Direction,
        buffer: Handle,
        [ours, theirs]: [Side; 2],
        region: In<[usize; 3]>,
        host: HostPtr,
    ) -> Result {
        let buffer = self.buffer(buffer)?;
        let rects = [place(&buffer, Rect::new(ours, region)?)?, Rect::new(theirs, region)?];
        let kind = direction.either(CL_COMMAND_READ_BUFFER_RECT, CL_COMMAND_WRITE_BUFFER_RECT);
        self.transfer_rows(kind, direction, buffer, rects, host)
    }

    pub fn transfer_rows(
        self,
        kind: cl_command_type,
        direction: Direction,
        buffer: Ref<Buffer>,
        [ours, theirs]: [Rect; 2],
        host: HostPtr,
    ) -> Result {
        direction.check(&buffer, host)?;
        self.submit(kind, move |turn| {
            for (row, host_row) in ours.rows().zip(theirs.rows()) {
                // SAFETY: the program keeps its rectangle at `host` until the command has ended.
                unsafe { direction.transfer(turn, &buffer, row, host.at(host_row.start)) };
            }
            Ok(())
        })
    }

    /// Each pair is the source's and the target's.
    pub fn copy(self, buffers: [Handle; 2], offsets: [usize; 2], size: usize) -> Result {
        let (from, to) = (self.buffer(buffers[0])?, self.buffer(buffers[1])?);
        let (source, target) = (from.range(offsets[0], size)?, to.range(offsets[1], size)?);
        let apart = source.end <= target.start || target.end <= source.start;
        require(apart || !Arc::ptr_eq(&from.store, &to.store), CL_MEM_COPY_OVERLAP)?;
        self.submit(CL_COMMAND_COPY_BUFFER, move |turn| {
            from.store.copy(turn, source.clone(), &to.store, target.start);
            Ok(())
        })
    }

    pub fn copy_rect(
        self,
        buffers: [Handle; 2],
        [source, target]: [Side; 2],
        region: In<[usize; 3]>,
    ) -> Result {
        let (from, to) = (self.buffer(buffers[0])?, self.buffer(buffers[1])?);
        let (source, target) =
            (place(&from, Rect::new(source, region)?)?, place(&to, Rect::new(target, region)?)?);
        let shares_a_pitch = source.pitches.iter().zip(target.pitches).any(|(&ours, theirs)| ours == theirs);
        require(shares_a_pitch || from.handle != to.handle, CL_INVALID_VALUE)?;
        self.copy_rows(CL_COMMAND_COPY_BUFFER_RECT, (from, source), (to, target))
    }

    pub fn copy_rows(
        self,
        kind: cl_command_type,
        (from, source): (Ref<Buffer>, Rect),
        (to, target): (Ref<Buffer>, Rect),
    ) -> Result {
        require(!Arc::ptr_eq(&from.store, &to.store) || !source.overlaps(&target), CL_MEM_COPY_OVERLAP)?;
        self.submit(kind, move |turn| {
            for (row, target_row) in source.rows().zip(target.rows()) {
                from.store.copy(turn, row, &to.store, target_row.start);
            }
            Ok(())
        })
    }

    pub fn fill(self, buffer: Handle, pattern: In<u8>, step: usize, offset: usize, size: usize) -> Result {
        let buffer = self.buffer(buffer)?;
        let range = buffer.range(offset, size)?;
        let pattern = pattern_for(pattern, step, offset, size)?;
        self.submit(CL_COMMAND_FILL_BUFFER, move |turn| {
            buffer.store.fill(turn, range.clone(), &pattern);
            Ok(())
        })
    }

    pub fn map(self, buffer: Handle, flags: cl_map_flags, offset: usize, size: usize) -> Result<HostPtr> {
        let buffer = self.buffer(buffer)?;
        let rect = place(&buffer, Rect::of([offset, 0, 0], [size, 1, 1], [0; 2])?)?;
        self.map_rows(CL_COMMAND_MAP_BUFFER, buffer, flags, rect)
    }

    pub fn map_rows(
        self,
        kind: cl_command_type,
        buffer: Ref<Buffer>,
        flags: cl_map_flags,
        rect: Rect,
    ) -> Result<HostPtr> {
        check_map_flags(flags)?;
        if flags & CL_MAP_READ != 0 {
            buffer.check_host_reads()?;
        }
        if flags & !CL_MAP_READ != 0 {
            buffer.check_host_writes()?;
        }
        let (pointer, mapped) = (HostPtr::new(buffer.store.pointer(&rect.span)), Arc::clone(&buffer));
        self.submit(kind, move |turn| {
            // We cannot see which bytes the host writes. Drivers take no flags to mean both.
            if flags != CL_MAP_READ {
                rect.rows().for_each(|row| mapped.store.define(turn, row));
            }
            Ok(())
        })?;
        lock(&buffer.mappings).push(pointer);
        Ok(pointer)
    }

    pub fn unmap(self, buffer: Handle, pointer: HostPtr) -> Result {
        let buffer = self.memory(buffer)?;
        let mut mappings = lock(&buffer.mappings);
        let index = mappings.iter().rposition(|&mapped| mapped == pointer).ok_or(CL_INVALID_VALUE)?;
        mappings.swap_remove(index);
        drop(mappings);
        self.submit(CL_COMMAND_UNMAP_MEM_OBJECT, move |_| {
            // The buffer lives until its last command has ended.
            let _ = &buffer;
            Ok(())
        })
    }

    pub fn migrate(self, count: cl_uint, buffers: In<Handle>, flags: cl_mem_migration_flags) -> Result {
        let buffers = buffers.list(count, CL_INVALID_VALUE)?.map(|handle| self.memory(handle));
        let buffers = buffers.collect::<Result<Vec<_>>>()?;
        let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
        require(count > 0 && flags & !known == 0, CL_INVALID_VALUE)?;
        let forgets =
            flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED != 0 && runner::get().tracks_definedness();
        self.submit(CL_COMMAND_MIGRATE_MEM_OBJECTS, move |turn| {
            for buffer in buffers.iter().filter(|_| forgets) {
                buffer.store.undefine(turn, buffer.extent.clone());
            }
            Ok(())
        })
    }
}
