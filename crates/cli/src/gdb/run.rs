//! One run of the program under gdb: its tape, and the model as far as that has been read.

use std::fs::{self, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use warptape_calls::{Consumer, Object, Record};
use warptape_tape::recording::{CONTROL_FILE, COUNTERS_FILE, Config, Ranges, Target};
use warptape_tape::{About, Error, Tape, WriteError, Writer};

use warptape_session::{Builder, Reading};

const TAPE_FILE: &str = "gdb.tape";

pub struct Run {
    pub builder: Builder,
    tape: Tape,
    /// Only to learn whether the recorder could write.
    writer: Writer,
    /// Whether the recorder has listed anything.
    pub is_heard: bool,
}

/// Keeps code and no memory, so the program is never made to wait for its device.
pub fn config(directory: &Path) -> Config {
    let path = directory.join(TAPE_FILE).into_os_string();
    let tape = Some(Target { draft: path.clone(), path });
    Config { tape, launches: Some(Ranges::default()), ..Config::default() }
}

impl Run {
    /// Processes that are left from an earlier run keep its files, which no longer have names.
    pub fn start(directory: &Path, builder: Builder) -> Result<Self, Error> {
        for name in [TAPE_FILE, CONTROL_FILE, COUNTERS_FILE] {
            fs::remove_file(directory.join(name)).or_else(|error| match error.kind() {
                io::ErrorKind::NotFound => Ok(()),
                _ => Err(error),
            })?;
        }
        let path = directory.join(TAPE_FILE);
        let file = OpenOptions::new().read(true).write(true).create_new(true).mode(0o600).open(&path)?;
        let writer = Writer::share(file, About::default(), &directory.join(CONTROL_FILE), u64::MAX)?;
        Ok(Self { builder, tape: Tape::open(&path)?, writer, is_heard: false })
    }

    /// Reads what the program has done since the last time, and gives what it has created.
    pub fn catch_up(&mut self) -> Result<Vec<Object>, Error> {
        let from = self.tape.grow()?;
        let mut news = News { reading: self.builder.reading(&self.tape), created: Vec::new(), any: false };
        self.tape.play_from(from, &mut news)?;
        self.is_heard |= news.any;
        Ok(news.created)
    }

    /// Why the model lacks the program's latest calls.
    pub fn refusal(&self) -> Option<WriteError> {
        self.writer.takes_memory().err()
    }
}

struct News<'a> {
    reading: Reading<'a>,
    created: Vec<Object>,
    any: bool,
}

impl Consumer for News<'_> {
    fn record(&mut self, record: &Record) {
        if let Record::Call(call) = record {
            self.created.extend(call.created.iter().map(|made| made.0));
        }
        self.any = true;
        self.reading.record(record);
    }
}
