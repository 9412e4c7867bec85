//! Plays calls to a checker. Each call is on a line of its own, counted from 1, unless it asks for one.

use warptape_api_check::{Checker, Witness};
use warptape_calls::*;
use warptape_findings::{Finding, Severity};

pub const SIZE: u64 = 64;
pub const CONTEXT: ContextId = ContextId(1);

#[derive(Default)]
pub struct Heard {
    pub findings: Vec<Finding>,
    pub notices: Vec<String>,
}

impl Witness for Heard {
    fn report(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    fn notice(&mut self, why: &str) {
        self.notices.push(why.into());
    }
}

pub struct Script {
    checker: Checker<Heard>,
    pub lines: u32,
    time: u64,
    pub process: ProcessId,
    /// Calls come from this many lines, in turn.
    pub sites: u32,
}

impl Script {
    pub fn new() -> Self {
        Self {
            checker: Checker::new(Heard::default()),
            lines: 0,
            time: 0,
            process: ProcessId(1),
            sites: u32::MAX,
        }
    }

    pub fn record(&mut self, record: Record) {
        self.checker.record(&record);
    }

    /// A call from a program without source. Returns its line.
    pub fn call(&mut self, op: Op, code: i32) -> u32 {
        let line = self.lines % self.sites + 1;
        (self.lines, self.time) = (self.lines + 1, self.time + 2);
        let site = SiteId(line.into());
        if self.lines <= self.sites {
            let line = Some(SourceLine { file: "main.c".into(), line, ..SourceLine::default() });
            self.record(Record::Site(Site { id: site, frames: vec![Frame { line, ..Frame::default() }] }));
        }
        self.record(Record::Call(Call {
            function: "clCall".into(),
            process: self.process,
            thread: 1,
            site,
            entered: self.time - 1,
            returned: self.time,
            status: opencl::status(code),
            status_given: true,
            op,
            created: Vec::new(),
        }));
        line
    }

    pub fn ok(&mut self, op: Op) -> u32 {
        self.call(op, 0)
    }

    pub fn queue(&mut self, number: u64, out_of_order: bool) {
        let (queue, device) = (QueueId(number), DeviceId(1));
        self.ok(Op::CreateQueue { queue, context: CONTEXT, device, out_of_order, profiling: false });
    }

    pub fn buffer(&mut self, number: u64, backing: Backing) {
        self.ok(Op::CreateBuffer(Buffer {
            id: BufferId(number),
            context: CONTEXT,
            kind: BufferKind::Plain,
            size: SIZE,
            access: Access::ReadWrite,
            host_access: Access::ReadWrite,
            backing,
            flags: 0,
        }));
    }

    /// With one parameter that is not described.
    pub fn kernel(&mut self, number: u64) {
        let kernel =
            Kernel { id: KernelId(number), program: ProgramId(1), name: "k".into(), params: vec![None] };
        self.ok(Op::CreateKernels(vec![kernel]));
    }

    pub fn release(&mut self, object: Object) -> u32 {
        self.ok(Op::Release { object, remaining: 0 })
    }

    pub fn heard(self) -> Heard {
        self.checker.into_witness()
    }

    /// Each finding's line and severity.
    pub fn verdicts(self) -> Vec<(u32, Severity)> {
        self.heard().findings.iter().map(|it| (it.location.as_ref().unwrap().line, it.severity)).collect()
    }
}

pub fn on(queue: u64, action: Action) -> Command {
    Command { queue: QueueId(queue), wait: Vec::new(), event: None, blocking: false, action }
}

pub fn fill(buffer: u64, span: Span) -> Action {
    Action::Fill { buffer: BufferId(buffer), span, pattern: vec![0] }
}

pub fn read(buffer: u64, span: Span) -> Action {
    Action::Map { buffer: BufferId(buffer), span, access: MapAccess::Read, address: 1 }
}

pub fn launch(kernel: u64, buffer: u64) -> Action {
    Action::Launch(Launch {
        id: LaunchId(1),
        kernel: KernelId(kernel),
        global: vec![1],
        local: Vec::new(),
        offset: Vec::new(),
        args: vec![Some(Value::Buffer(BufferId(buffer)))],
        indirect: Vec::new(),
    })
}
