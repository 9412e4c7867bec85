//! `warptape run`

use std::ffi::OsString;
use std::path::PathBuf;

use warptape_findings::Check;
use warptape_relay::Library;
use warptape_tape::recording::{Config, SAVE_SECTION};

use crate::opening::{offer_debugger, offer_saved};
use crate::options::CheckOptions;
use crate::program::Program;
use crate::recording::{self, Recording};
use crate::status::{Failure, Status};
use crate::terminal;
use crate::tools::{self, ToolOptions};

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    check: CheckOptions,
    #[command(flatten)]
    tools: ToolOptions,
    /// Also record the run on this tape
    #[arg(long, value_name = "TAPE")]
    record: Option<PathBuf>,
    /// Without --record, save the launches with new findings for the debugger, up to this much memory; 0 saves none
    #[arg(long, value_name = "SIZE", default_value = "256M", value_parser = parse_save_limit)]
    save_limit: u64,
    /// The compute capability that the CUDA device claims, such as 9.0 for clusters and tensor maps [default: 8.0]
    #[arg(long, value_name = "X.Y", value_parser = parse_capability)]
    capability: Option<[u64; 2]>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

fn parse_save_limit(text: &str) -> Result<u64, String> {
    if text.trim() == "0" { Ok(0) } else { recording::parse_size(text) }
}

/// Also as nvcc spells it, without the point.
fn parse_capability(text: &str) -> Result<[u64; 2], String> {
    match text.trim().as_bytes() {
        &[major @ b'5'..=b'9', b'.', minor @ b'0'..=b'9'] | &[major @ b'5'..=b'9', minor @ b'0'..=b'9']
            if (major, minor) <= (b'9', b'0') =>
        {
            Ok([major, minor].map(|digit| (digit - b'0').into()))
        }
        _ => Err("expected a capability from 5.0 to 9.0".into()),
    }
}

impl Run {
    pub fn execute(self) -> Result<Status, Failure> {
        let reporter = self.check.reporter()?;
        let session = self.tools.load()?;
        let mut program = Program::new(&self.command)?;
        self.tools.pass_on(&program)?;
        let settings = self.check.settings();
        program.use_virtual_device(&settings)?;
        let config = Config { emulated: true, ..Config::default() };
        if self.record.is_none() && settings.checks.has(Check::Api) {
            recording::attach(&mut program, &config)?;
        }
        let saves = self.record.is_none() && self.save_limit > 0;
        let cannot = |error| Failure::incomplete(format!("cannot set the emulator up: {error}"));
        if let Some(capability) = self.capability {
            program.host.set_section(warptape_relay::CAPABILITY_SECTION, &capability).map_err(cannot)?;
        }
        if saves {
            program.host.set_section(SAVE_SECTION, &self.save_limit).map_err(cannot)?;
        }
        let recording = self
            .record
            .as_ref()
            .map(|path| Recording::start(&mut program, path, None, config))
            .transpose()?;
        let mut ended = program.run(Library::VirtualDevice)?;
        let recorded = recording.map_or(Status::Clean, Recording::finish);
        let results = session.map(|mut session| {
            tools::gather(&mut session, ended.directory.path(), &mut ended.report);
            let results = session.finish();
            terminal::write(&results.text());
            ended.report.tools = Some(results.json());
            results
        });
        reporter.suppress(&mut ended.report);
        match &self.record {
            Some(tape) => offer_debugger(&mut ended.report, tape, &self.check.debug_options()),
            None if saves => {
                offer_saved(&mut ended.report, ended.directory.path(), &self.check.debug_options())
            }
            None => {}
        }
        let status = reporter.conclude(ended.report).or(recorded).or(ended.status);
        Ok(results.iter().map(tools::status).fold(status, Status::or))
    }
}
