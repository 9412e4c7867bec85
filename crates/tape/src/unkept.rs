//! Encodes a CUDA launch whose memory is not kept, straight from its parts and once for both of its records.
//!
//! Between two launches a framework pushes our code out of the caches, so each function that is called costs a tenth
//! of a microsecond. This is what postcard makes of the same [`Call`], but that the time of its return has a fixed
//! length, so that it can be filled in.

use warptape_calls::{BufferId, Call, KernelId, LaunchId, ProcessId, QueueId, SiteId};

use crate::frame::{FRAME_BYTES, Frame, Kind};
use crate::{WriteError, Writer};

/// The places of variants in their enums.
const BEGUN: u8 = 1;
const CALL: u8 = 3;
const OK: u8 = 0;
const UNFINISHED: u8 = 2;
const ENQUEUE: u8 = 14;
const LAUNCH: u8 = 0;
const BYTES: u8 = 0;
const POINTER: u8 = 2;

/// Seven bits in each, which count nanoseconds for 292 years.
const TIME_BYTES: usize = 9;
const START: usize = FRAME_BYTES as usize;

pub struct Unkept<'a> {
    pub function: &'a str,
    pub process: ProcessId,
    pub thread: u32,
    pub site: SiteId,
    pub entered: u64,
    pub queue: QueueId,
    pub id: LaunchId,
    pub kernel: KernelId,
    pub name: &'a str,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Or else a filter has left it out.
    pub calls_only: bool,
}

/// A launch that has not returned.
pub struct Encoded {
    record: Vec<u8>,
    /// The time of its return, which its status follows.
    returned_at: usize,
    call_end: usize,
}

#[inline]
fn number(to: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        to.push(number as u8 | 0x80);
        number >>= 7;
    }
    to.push(number as u8);
}

#[inline]
fn bytes(to: &mut Vec<u8>, bytes: &[u8]) {
    number(to, bytes.len() as u64);
    to.extend_from_slice(bytes);
}

#[inline]
fn time(time: u64) -> [u8; TIME_BYTES] {
    std::array::from_fn(|at| (time >> (7 * at)) as u8 & 0x7f | u8::from(at + 1 < TIME_BYTES) << 7)
}

impl Unkept<'_> {
    /// Each argument has its bytes, and the buffer and the offset if they point into one. They take about `size`.
    #[inline]
    pub fn encode<'b>(
        &self,
        arguments: impl ExactSizeIterator<Item = (&'b [u8], Option<(BufferId, u64)>)>,
        size: usize,
    ) -> Encoded {
        let mut record = Vec::with_capacity(160 + self.name.len() + size + 4 * arguments.len());
        let to = &mut record;
        to.extend_from_slice(&[0; START]);
        to.push(BEGUN);
        bytes(to, self.function.as_bytes());
        [self.process.0, self.thread.into(), self.site.0, self.entered].iter().for_each(|&it| number(to, it));
        let returned_at = to.len();
        to.extend_from_slice(&time(self.entered));
        // The status is given. The command waits for no event, has none, and does not block.
        to.extend_from_slice(&[UNFINISHED, 1, ENQUEUE]);
        let [x, y, z] = self.block.map(u64::from);
        let [across, down, deep] = self.grid.map(u64::from);
        let command = [self.queue.0, 0, 0, 0, LAUNCH.into(), self.id.0, self.kernel.0];
        let sizes = [3, across * x, down * y, deep * z, 3, x, y, z, 0, arguments.len() as u64];
        command.iter().chain(&sizes).for_each(|&it| number(to, it));
        for (given, place) in arguments {
            to.extend_from_slice(&[1, if place.is_some() { POINTER } else { BYTES }]);
            match place {
                Some((buffer, offset)) => [buffer.0, offset].iter().for_each(|&it| number(to, it)),
                None => bytes(to, given),
            }
        }
        // It is known to reach nothing else, and creates nothing.
        to.extend_from_slice(&[0, 0]);
        let call_end = to.len();
        bytes(to, self.name.as_bytes());
        to.extend_from_slice(&[1, u8::from(!self.calls_only)]);
        Encoded { record, returned_at, call_end }
    }
}

impl Encoded {
    /// For a launch that has failed.
    pub fn call(&self) -> Option<Call> {
        postcard::from_bytes(&self.record[START + 1..self.call_end]).ok()
    }

    /// Writes its [`crate::Begun`].
    #[inline]
    pub fn begin(&mut self, tape: &Writer) -> Result<(), WriteError> {
        Frame::mark(Kind::Entry, &mut self.record)?;
        tape.append(&mut self.record, true)
    }

    /// Lists its call, which has succeeded.
    #[inline]
    pub fn end(mut self, tape: &Writer, returned: u64) -> Result<(), WriteError> {
        let record = &mut self.record[..self.call_end];
        record[START] = CALL;
        record[self.returned_at..][..TIME_BYTES].copy_from_slice(&time(returned));
        record[self.returned_at + TIME_BYTES] = OK;
        Frame::mark(Kind::Call, record)?;
        tape.append(record, true)
    }
}

#[test]
fn it_reads_as_the_call_that_it_stands_for() {
    use warptape_calls::{Action, Command, Launch, Op, Record, Status, Value};

    use crate::reader::Item;
    use crate::{About, Begun, Entry, Error, Omission, Tape};

    for (calls_only, omitted) in [(true, Omission::CallsOnly), (false, Omission::Filtered)] {
        let (process, thread, site, entered, returned) =
            (ProcessId(2), 70_000, SiteId(128), 1 << 40, 1 << 62);
        let (function, queue, id, kernel) =
            ("cuLaunchKernelEx", QueueId(4), LaunchId(1 << 33), KernelId(127));
        let (name, grid, block, long) = ("k<é>", [u32::MAX, 2, 3], [1024, 5, 7], [0x81; 300]);
        let unkept = Unkept {
            function,
            process,
            thread,
            site,
            entered,
            queue,
            id,
            kernel,
            name,
            grid,
            block,
            calls_only,
        };
        let mut encoded =
            unkept.encode([(&long[..], None), (&[0; 8], Some((BufferId(9), 999)))].into_iter(), 0);
        let launch = Launch {
            id,
            kernel,
            global: vec![u64::from(u32::MAX) * 1024, 10, 21],
            local: vec![1024, 5, 7],
            offset: Vec::new(),
            args: vec![
                Some(Value::Bytes(long.into())),
                Some(Value::Pointer { buffer: BufferId(9), offset: 999 }),
            ],
            indirect: Vec::new(),
        };
        let action = Action::Launch(launch);
        let call = Call {
            function: function.into(),
            process,
            thread,
            site,
            entered,
            returned: entered,
            status: Status::Unfinished,
            status_given: true,
            op: Op::Enqueue(Command { queue, wait: Vec::new(), event: None, blocking: false, action }),
            created: Vec::new(),
        };
        assert_eq!(encoded.call().as_ref(), Some(&call));
        let tape = Tape::in_memory(About::default(), |tape| {
            encoded.begin(tape).and_then(|()| encoded.end(tape, returned)).unwrap();
            Ok::<_, Error>(())
        });
        let (mut entries, mut records) = (Vec::new(), Vec::new());
        let read = |_, item| match item {
            Item::Entry(entry) => entries.push(entry),
            Item::Record(record) => records.push(record),
        };
        tape.unwrap().walk(read).unwrap();
        assert_eq!(records, [Record::Call(Call { returned, status: Status::Ok, ..call.clone() })]);
        assert_eq!(
            entries[1..],
            [Entry::Begun(Begun { call, kernel: name.into(), omitted: Some(omitted) }.into())]
        );
    }
}
