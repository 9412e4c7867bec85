//! Writes a stream call by call. All calls come from one site until `line` moves on.

use serde_json::Value as Json;
use warptape_calls::*;
use warptape_model::{Flow, FlowFormat, Model, Query, Switches};

pub const SIZE: u64 = 100;

#[derive(Default)]
pub struct Stream {
    pub model: Model,
    pub switches: Switches,
    pub queue: QueueId,
    site: SiteId,
    counts: [u64; 4],
}

pub fn host(size: u64) -> Place {
    Place::Host { address: 0x1000, span: Span::linear(0, size) }
}

impl Stream {
    fn next(&mut self, series: usize) -> u64 {
        self.counts[series] += 1;
        self.counts[series]
    }

    /// `lines` are those of the stack, innermost first.
    pub fn site(&mut self, text: &str, lines: &[u32]) -> &mut Self {
        self.site.0 += 1;
        let frame = |&line| Frame {
            line: Some(SourceLine {
                file: "/src/a.c".into(),
                line,
                text: Some(text.into()),
                ..Default::default()
            }),
            ..Default::default()
        };
        self.model.record(&Record::Site(Site { id: self.site, frames: lines.iter().map(frame).collect() }));
        self
    }

    pub fn call_of(&self, op: Op, created: Option<Object>) -> Call {
        Call {
            function: if matches!(op, Op::CreateBuffer(_)) { "clCreateBuffer" } else { "call" }.into(),
            process: ProcessId(1),
            thread: 1,
            site: self.site,
            entered: 0,
            returned: 0,
            status: Status::Ok,
            status_given: true,
            op,
            created: created.map(|object| (object, 0x5000 + object.number())).into_iter().collect(),
        }
    }

    pub fn call(&mut self, op: Op) {
        self.model.record(&Record::Call(self.call_of(op, None)));
    }

    pub fn sized(&mut self, size: u64, access: Access, backing: Backing) -> BufferId {
        let (id, context, kind) = (BufferId(self.next(0)), ContextId(1), BufferKind::Plain);
        let buffer =
            Buffer { id, context, kind, size, access, host_access: Access::ReadWrite, backing, flags: 0 };
        self.model.record(&Record::Call(self.call_of(Op::CreateBuffer(buffer), Some(Object::Buffer(id)))));
        id
    }

    pub fn buffer(&mut self) -> BufferId {
        self.sized(SIZE, Access::ReadWrite, Backing::Fresh)
    }

    /// Its parameters are called `p0`, `p1` and so on.
    pub fn kernel(&mut self, name: &str, params: &[Access]) -> KernelId {
        let id = KernelId(self.next(1));
        let param = |(at, &access)| {
            Some(Param { name: format!("p{at}"), type_name: "int*".into(), space: Space::Global, access })
        };
        let kernel = Kernel {
            id,
            program: ProgramId(1),
            name: name.into(),
            params: params.iter().enumerate().map(param).collect(),
        };
        self.model
            .record(&Record::Call(self.call_of(Op::CreateKernels(vec![kernel]), Some(Object::Kernel(id)))));
        id
    }

    pub fn command(&mut self, action: Action, wait: &[EventId], blocking: bool) -> Op {
        let event = Some(EventId(self.next(2)));
        Op::Enqueue(Command { queue: self.queue, wait: wait.to_vec(), event, blocking, action })
    }

    pub fn enqueue(&mut self, action: Action, wait: &[EventId], blocking: bool) -> EventId {
        let op = self.command(action, wait, blocking);
        self.call(op);
        EventId(self.counts[2])
    }

    pub fn launching(&mut self, kernel: KernelId, buffers: &[BufferId]) -> Action {
        let args = buffers.iter().map(|&buffer| Some(Value::Buffer(buffer))).collect();
        let (local, offset, indirect) = Default::default();
        Action::Launch(Launch {
            id: LaunchId(self.next(3)),
            kernel,
            global: vec![64],
            local,
            offset,
            args,
            indirect,
        })
    }

    pub fn launch(&mut self, kernel: KernelId, buffers: &[BufferId]) -> EventId {
        let action = self.launching(kernel, buffers);
        self.enqueue(action, &[], false)
    }

    pub fn write_span(&mut self, buffer: BufferId, span: Span, digest: Option<u64>) -> EventId {
        self.enqueue(
            Action::Copy { from: host(span.size()), to: Place::Buffer { buffer, span }, digest },
            &[],
            false,
        )
    }

    pub fn write(&mut self, buffer: BufferId) -> EventId {
        self.write_span(buffer, Span::linear(0, SIZE), None)
    }

    pub fn read(&mut self, buffer: BufferId, offset: u64, size: u64) {
        let from = Place::Buffer { buffer, span: Span::linear(offset, size) };
        self.enqueue(Action::Copy { from, to: host(size), digest: None }, &[], true);
    }

    pub fn release(&mut self, buffer: BufferId) {
        self.call(Op::Release { object: Object::Buffer(buffer), remaining: 0 });
    }

    pub fn try_list(&mut self, words: &str) -> Result<String, String> {
        self.model.list(&Query::parse(&words.split_whitespace().collect::<Vec<_>>())?, &mut self.switches)
    }

    pub fn list(&mut self, words: &str) -> String {
        self.try_list(words).unwrap()
    }

    pub fn json(&self, words: &str) -> Json {
        let query = Query::parse(&words.split_whitespace().collect::<Vec<_>>()).unwrap();
        serde_json::from_str(&self.model.json(&query).unwrap()).unwrap()
    }

    /// The values of one key in a listing, joined by spaces.
    pub fn column(&self, words: &str, key: &str) -> String {
        let cell = |row: &Json| row[key].as_str().map_or_else(|| row[key].to_string(), str::to_owned);
        self.json(words).as_array().unwrap().iter().map(cell).collect::<Vec<_>>().join(" ")
    }

    pub fn flow(&self, format: FlowFormat) -> String {
        self.model.flow(&Flow { format, ..Flow::default() }, &self.switches).unwrap()
    }
}
