//! `warptape check`

use warptape_report::counted;
use warptape_session::{Checked, Shard};

use crate::opening::{offer_debugger, quoted};
use crate::options::CheckOptions;
use crate::status::{Failure, Status};
use crate::supervisor::Supervisor;
use crate::tapes::{self, Selection};
use crate::terminal;

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    selection: Selection,
    /// Only part K of N of the launches; `merge` joins the parts' JSON reports
    #[arg(long, value_name = "K/N", conflicts_with = "launch")]
    shard: Option<Shard>,
    #[command(flatten)]
    check: CheckOptions,
}

impl Check {
    pub fn execute(self) -> Result<Status, Failure> {
        let selection = &self.selection;
        let reporter = self.check.reporter()?;
        // A shard reads only its part of the tape.
        let tape = if self.shard.is_some() { selection.file.open()? } else { selection.open()? };
        let catalog = tape.catalog().map_err(|error| selection.file.failure(error))?;
        let (mut programs, count) = (selection.programs(&catalog)?, selection.count(&catalog)?);
        let count = self.shard.map_or(count, |shard| shard.share_of(count));
        let supervisor = Supervisor::new(self.check.settings(), count);
        let checked = warptape_session::check(selection.of(&catalog), self.shard, &mut programs, &supervisor);
        let stopped = supervisor.stopped().unwrap_or(Status::Clean);
        drop(supervisor);
        let Checked { mut report, passed_over, repeated, .. } =
            checked.map_err(|halt| selection.file.failure(halt))?;
        let source = selection.source.iter().map(|path| format!(" --source {}", quoted(path)));
        let options = source.chain([self.check.debug_options()]).collect::<String>();
        offer_debugger(&mut report, &selection.file.path, &options);
        tapes::tell_passed_over(passed_over);
        if repeated > 0 {
            let launches = counted(repeated, "launch");
            terminal::say(&format!("also ran {launches} of earlier shards, to learn what is left undefined"));
        }
        Ok(reporter.conclude(report).or(stopped))
    }
}
