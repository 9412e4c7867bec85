//! What the helper library tells the recorder: messages, markers, buffers' labels and pools' blocks.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int};

use rustc_hash::FxHashMap;
use warptape_calls::{
    Action, Annotate, BufferId, BufferKind, Call, Command, Object, Op, Record, Status, annotation,
};

use crate::peek;
use crate::recorder::Recorder;

/// The buffers that the program holds, in any API.
#[derive(Default)]
pub struct Handles {
    /// With the size of one that has addresses.
    buffers: BTreeMap<u64, (BufferId, u64)>,
    handles: FxHashMap<BufferId, u64>,
}

impl Handles {
    pub fn follow(&mut self, record: &Record) {
        let Record::Call(call @ Call { status: Status::Ok, .. }) = record else { return };
        match &call.op {
            Op::CreateBuffer(buffer) => {
                let (handle, size) = match (&buffer.kind, call.created.first()) {
                    (&BufferKind::Addressed { address, .. }, _) => (address, buffer.size),
                    (_, Some(&(_, handle))) => (handle, 0),
                    _ => return,
                };
                self.buffers.insert(handle, (buffer.id, size));
                self.handles.insert(buffer.id, handle);
            }
            Op::Release { object, remaining: 0 } => self.forget(object),
            Op::Synchronize { released } => released.iter().for_each(|object| self.forget(object)),
            Op::Enqueue(Command { action: Action::Free(freed), .. }) => {
                freed.iter().for_each(|&buffer| self.forget(&Object::Buffer(buffer)));
            }
            _ => {}
        }
    }

    fn forget(&mut self, object: &Object) {
        if let Object::Buffer(id) = object
            && let Some(handle) = self.handles.remove(id)
            && self.buffers.get(&handle).is_some_and(|held| held.0 == *id)
        {
            self.buffers.remove(&handle);
        }
    }

    /// The buffer of a handle or an address, and the offset in it.
    pub fn find(&self, handle: u64) -> Option<(BufferId, u64)> {
        let (&start, &(id, size)) = self.buffers.range(..=handle).next_back()?;
        (handle - start < size.max(1)).then_some((id, handle - start))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn warptape_annotate(kind: u32, handle: u64, size: u64, text: *const c_char) {
    let Some(recorder) = Recorder::get() else { return };
    recorder.guard(|| {
        let (text, place) = (peek::text(text), recorder.find_buffer(handle));
        let (function, op) = match (kind, place) {
            (annotation::MESSAGE, _) => ("warptape_message", Op::Message(text)),
            (annotation::BEGIN, _) => ("warptape_mark", Op::Mark { text, after: false }),
            (annotation::END, _) => ("warptape_mark", Op::Mark { text, after: true }),
            (annotation::LABEL, Some((buffer, 0))) => ("warptape_label", Op::Label { buffer, text }),
            (annotation::ALLOCATED, Some((buffer, offset))) => {
                ("warptape_pool_allocated", Op::Block { buffer, offset, size: Some(size) })
            }
            (annotation::FREED, Some((buffer, offset))) => {
                ("warptape_pool_freed", Op::Block { buffer, offset, size: None })
            }
            _ => return,
        };
        let call = recorder.call(function, recorder.site(), op);
        recorder.emit(&Record::Call(Call { status: Status::Ok, ..call }));
    });
}

const _: Annotate = warptape_annotate;

/// Pushes a marker; with `after`, one that closes the last. Programs declare it weak, or find it with `dlsym`.
#[unsafe(no_mangle)]
extern "C" fn warptape_mark(text: *const c_char, after: c_int) {
    // SAFETY: it reads the text in a way that cannot fault.
    unsafe { warptape_annotate(if after != 0 { annotation::END } else { annotation::BEGIN }, 0, 0, text) }
}
