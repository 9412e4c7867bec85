//! `warptape run`

use std::ffi::OsString;
use std::path::PathBuf;

use warptape_findings::Check;
use warptape_relay::Library;
use warptape_tape::recording::Config;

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
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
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
        let recording =
            self.record.map(|path| Recording::start(&mut program, &path, None, config)).transpose()?;
        let mut ended = program.run(Library::VirtualDevice)?;
        let recorded = recording.map_or(Status::Clean, Recording::finish);
        let results = session.map(|mut session| {
            tools::gather(&mut session, ended.directory.path(), &mut ended.report);
            let results = session.finish();
            terminal::write(&results.text());
            ended.report.tools = Some(results.json());
            results
        });
        let status = reporter.conclude(ended.report).or(recorded).or(ended.status);
        Ok(results.iter().map(tools::status).fold(status, Status::or))
    }
}
