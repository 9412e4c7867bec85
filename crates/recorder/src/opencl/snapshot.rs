//! Reads a launch's memory with commands on the program's own queue. They have the launch's wait list, so they
//! see what it sees. Reading, unlike mapping, changes no memory of the program's.

use std::ops::Range;
use std::ptr::{null, null_mut};

use opencl_sys::*;
use warptape_calls::opencl::error_name;
use warptape_tape::{BLOCK_BYTES, Content, Omission, Pieces, Writer};

use super::Handle;
use super::plan::{Area, Plan, Source};

/// What is read at a time. It bounds the recorder's memory, and is hashed while it is still in the cache.
const BATCH_BYTES: u64 = 64 * BLOCK_BYTES as u64;

/// Events of our own, which are released when this is dropped.
#[derive(Default)]
pub struct Events(pub Vec<Handle>);

impl Events {
    /// `enqueue` is given a place for its command's event.
    pub fn add(&mut self, enqueue: impl FnOnce(*mut Handle) -> i32) -> Result<Handle, Omission> {
        let mut event = null_mut();
        check(enqueue(&mut event))?;
        self.0.push(event);
        Ok(event)
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        for &event in &self.0 {
            // SAFETY: we hold this reference.
            unsafe { next!(clReleaseEvent(event)) };
        }
    }
}

pub fn check(code: i32) -> Result<(), Omission> {
    match code {
        CL_SUCCESS => Ok(()),
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => {
            Err(Omission::Failed("it failed on the device, or something that it waited for did".into()))
        }
        _ => Err(Omission::Failed(format!("the platform refused to read it: {}", error_name(code)))),
    }
}

/// A list as OpenCL takes it.
pub fn list(events: &[Handle]) -> (u32, *const Handle) {
    (events.len() as u32, if events.is_empty() { null() } else { events.as_ptr() })
}

/// Parts of areas, and the room that the device is writing them to.
pub struct Batch {
    parts: Vec<(usize, Range<u64>)>,
    bytes: Vec<u8>,
    pub events: Events,
    in_flight: bool,
}

impl Drop for Batch {
    fn drop(&mut self) {
        if self.in_flight {
            std::mem::forget(std::mem::take(&mut self.bytes));
        }
    }
}

impl Batch {
    /// Starts to read all of a plan's areas.
    pub fn of_all(plan: &Plan, queue: Handle, wait: &[Handle]) -> Result<Self, Omission> {
        let parts = plan.areas.iter().map(|area| 0..area.size()).enumerate().collect();
        Self::start(plan, parts, Vec::new(), queue, wait)
    }

    fn start(
        plan: &Plan,
        parts: Vec<(usize, Range<u64>)>,
        mut bytes: Vec<u8>,
        queue: Handle,
        wait: &[Handle],
    ) -> Result<Self, Omission> {
        let size = parts.iter().map(|(_, range)| (range.end - range.start) as usize).sum();
        // It is left unwritten, so a batch that waits its turn takes no memory yet.
        bytes.clear();
        bytes.try_reserve_exact(size).map_err(|_| Omission::Failed("there is no room to copy it".into()))?;
        let mut to = bytes.as_mut_ptr();
        let mut batch = Self { parts, bytes, events: Events::default(), in_flight: false };
        for (area, range) in &batch.parts {
            let mut reader = Reader { context: plan.context, queue, wait, events: &mut batch.events };
            // SAFETY: there is room for the range at `to`, and it is not freed while a read may be running.
            let read = unsafe { reader.area(&plan.areas[*area], range.clone(), to) };
            batch.in_flight = !batch.events.0.is_empty();
            read?;
            to = to.wrapping_add((range.end - range.start) as usize);
        }
        Ok(batch)
    }

    /// The reads have completed, so the room may be freed.
    pub fn landed(&mut self) {
        self.in_flight = false;
    }

    /// Stores the parts, and adds the content of each area that they finish. The reads must have completed.
    pub unsafe fn store(
        &mut self,
        tape: &Writer,
        plan: &mut Plan,
        progress: &mut Progress,
    ) -> Result<(), Omission> {
        self.landed();
        let mut at = self.bytes.as_ptr();
        for (area, range) in &self.parts {
            // SAFETY: the caller's promise: the platform has written all of these bytes.
            let bytes = unsafe { std::slice::from_raw_parts(at, (range.end - range.start) as usize) };
            at = bytes.as_ptr_range().end;
            tape.store_piece(&mut progress.pieces, bytes).map_err(Omission::from)?;
            if progress.follow {
                plan.follow(bytes);
            }
            progress.offset = range.end;
            if range.end == plan.areas[*area].size() {
                progress
                    .contents
                    .push(tape.finish(std::mem::take(&mut progress.pieces)).map_err(Omission::from)?);
                progress.offset = 0;
            }
        }
        Ok(())
    }
}

/// How far a snapshot has come.
#[derive(Default)]
pub struct Progress {
    /// Whether pointers in the memory add to the plan.
    follow: bool,
    pub contents: Vec<Content>,
    offset: u64,
    pieces: Pieces,
}

impl Progress {
    pub fn new(follow: bool) -> Self {
        Self { follow, ..Self::default() }
    }

    fn next_parts(&self, plan: &Plan) -> Vec<(usize, Range<u64>)> {
        let (mut parts, mut room, mut start) = (Vec::new(), BATCH_BYTES, self.offset);
        for (index, area) in plan.areas.iter().enumerate().skip(self.contents.len()) {
            let whole = matches!(area.source, Source::Image { .. });
            let size = if whole { area.size() } else { (area.size() - start).min(BATCH_BYTES) };
            if size > room && !parts.is_empty() {
                break;
            }
            parts.push((index, start..start + size));
            (room, start) = (room.saturating_sub(size), 0);
        }
        parts
    }
}

/// Waits for `wait` and the queue, and stores the plan's areas. `room` is memory to reuse.
pub fn take(
    tape: &Writer,
    plan: &mut Plan,
    queue: Handle,
    wait: &[Handle],
    mut progress: Progress,
    room: &mut Vec<u8>,
) -> Result<Vec<Content>, Omission> {
    while progress.contents.len() < plan.areas.len() {
        let mut batch = Batch::start(plan, progress.next_parts(plan), std::mem::take(room), queue, wait)?;
        let (count, events) = list(&batch.events.0);
        // SAFETY: the events are ours, and once they have completed, so have the reads.
        unsafe {
            check(next!(clWaitForEvents(count, events)))?;
            batch.store(tape, plan, &mut progress)?;
        }
        if batch.bytes.capacity() as u64 <= BATCH_BYTES {
            *room = std::mem::take(&mut batch.bytes);
        }
    }
    Ok(progress.contents)
}

/// Enqueues reads. Its methods take a place that has room, and that stays until the read has completed.
struct Reader<'a> {
    context: Handle,
    queue: Handle,
    wait: &'a [Handle],
    events: &'a mut Events,
}

impl Reader<'_> {
    unsafe fn area(&mut self, area: &Area, range: Range<u64>, to: *mut u8) -> Result<(), Omission> {
        let (queue, (count, wait)) = (self.queue, list(self.wait));
        let size = (range.end - range.start) as usize;
        // SAFETY: the program holds the handles and the allocation, the ranges lie within them, and the caller
        // answers for `to`.
        unsafe {
            match area.source {
                Source::Address(address) => {
                    let from = (address + range.start) as Handle;
                    self.events.add(|event| {
                        next!(clEnqueueSVMMemcpy(queue, CL_FALSE, to.cast(), from, size, count, wait, event))
                    })?;
                }
                Source::Image { handle, image, hidden } => {
                    let (origin, extent) = ([0; 3], image.extent.map(|n| n as usize));
                    let (origin, extent) = (origin.as_ptr(), extent.as_ptr());
                    match hidden {
                        true => self.through_copy(size, to, |copy, event| {
                            next!(clEnqueueCopyImageToBuffer(
                                queue, handle, copy, origin, extent, 0, count, wait, event
                            ))
                        })?,
                        false => {
                            _ = self.events.add(|event| {
                                next!(clEnqueueReadImage(
                                    queue,
                                    handle,
                                    CL_FALSE,
                                    origin,
                                    extent,
                                    0,
                                    0,
                                    to.cast(),
                                    count,
                                    wait,
                                    event
                                ))
                            })?
                        }
                    }
                }
                Source::Buffers(ref pieces) => {
                    let (first, end) = (area.start() + range.start, area.start() + range.end);
                    let mut at = first;
                    for piece in pieces {
                        let stop = piece.range.end.min(end);
                        if at < stop {
                            let (offset, size) = ((at - piece.range.start) as usize, (stop - at) as usize);
                            self.buffer(
                                piece.handle,
                                piece.hidden,
                                offset,
                                size,
                                to.add((at - first) as usize),
                            )?;
                            at = stop;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    unsafe fn buffer(
        &mut self,
        buffer: Handle,
        hidden: bool,
        offset: usize,
        size: usize,
        to: *mut u8,
    ) -> Result<(), Omission> {
        let (queue, (count, wait)) = (self.queue, list(self.wait));
        // SAFETY: as in `area`.
        unsafe {
            if hidden {
                return self.through_copy(size, to, |copy, event| {
                    next!(clEnqueueCopyBuffer(queue, buffer, copy, offset, 0, size, count, wait, event))
                });
            }
            let read = |event| {
                next!(clEnqueueReadBuffer(
                    queue,
                    buffer,
                    CL_FALSE,
                    offset,
                    size,
                    to.cast(),
                    count,
                    wait,
                    event
                ))
            };
            self.events.add(read).map(drop)
        }
    }

    /// Reads memory that the host may not, by having `fill` copy it to a buffer of our own.
    unsafe fn through_copy(
        &mut self,
        size: usize,
        to: *mut u8,
        fill: impl FnOnce(Handle, *mut Handle) -> i32,
    ) -> Result<(), Omission> {
        let mut code = CL_INVALID_OPERATION;
        // SAFETY: as in `area`. The commands keep the buffer alive after its release.
        unsafe {
            let copy: Handle =
                next!(clCreateBuffer(self.context, CL_MEM_READ_WRITE, size, null_mut(), &mut code));
            check(code)?;
            let read = self.events.add(|event| fill(copy, event)).and_then(|filled| {
                Reader { wait: &[filled], events: self.events, ..*self }.buffer(copy, false, 0, size, to)
            });
            next!(clReleaseMemObject(copy));
            read
        }
    }
}
