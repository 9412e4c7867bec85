//! `warptape view`

use std::path::PathBuf;

use warptape_calls::LaunchId;
use warptape_findings::Checks;
use warptape_page::Page;
use warptape_replay::Programs;
use warptape_report::{Report, size};
use warptape_session::Selection;

use crate::modelling::ModelOptions;
use crate::options::CheckOptions;
use crate::progress::Bar;
use crate::status::{Failure, Status};
use crate::supervisor::Supervisor;
use crate::tapes::TapeFile;
use crate::terminal;

#[derive(clap::Args)]
pub struct View {
    #[command(flatten)]
    file: TapeFile,
    /// The page to write
    #[arg(short, long, value_name = "PAGE.html")]
    output: PathBuf,
    /// Launches whose buffers and counts must be on the page, joined by commas
    #[arg(long, value_name = "N", value_delimiter = ',')]
    launch: Vec<u64>,
    #[command(flatten)]
    check: CheckOptions,
    #[command(flatten)]
    model: ModelOptions,
}

impl View {
    pub fn execute(self) -> Result<Status, Failure> {
        let (file, settings) = (&self.file, self.check.settings());
        let (reporter, tape) = (self.check.reporter()?, file.open()?);
        let output = file.output(&self.output)?;
        let catalog = tape.catalog().map_err(|error| file.failure(error))?;
        let wanted = self.launch.iter().map(|&number| Ok(file.launch(&catalog, number)?.id));
        let wanted = wanted.collect::<Result<Vec<LaunchId>, Failure>>()?;
        let model = self.model.builder()?.of_tape(&tape).map_err(|error| file.failure(error))?;
        let mut programs = Programs::new(&catalog);
        let mut left_out: Vec<_> = tape.shortfall().into_iter().map(str::to_owned).collect();
        let (mut report, counts, mut stopped) = (Report::default(), Default::default(), None);
        if settings.checks != Checks::NONE {
            let supervisor = Supervisor::new(settings, catalog.kept().count() as u64).keeping_stdout();
            let all = Selection { catalog: &catalog, launch: None };
            let checked = warptape_session::check(all, None, &mut programs, &supervisor);
            report = checked.map_err(|halt| file.failure(halt))?.report;
            stopped = supervisor.stopped();
        }
        left_out.extend(stopped.map(|_| "the checks were interrupted".to_owned()));
        reporter.file(&mut report).into_iter().try_for_each(Err)?;

        let (title, checks) = (file.path.display().to_string(), settings.checks.to_string());
        let page = Page {
            title: &title,
            catalog: &catalog,
            model: &model,
            report: &report,
            checks,
            counts,
            wanted: &wanted,
            left_out,
        };
        let mut bar = Bar::new();
        let written = page.write(&mut programs, &mut |what, done| bar.show(what, done));
        drop(bar);
        let (html, left_out) = written.map_err(|halt| file.failure(halt))?;
        output.write(|out| out.write_all(html.as_bytes()))?;
        left_out.iter().for_each(|line| terminal::say(line));
        if settings.checks != Checks::NONE {
            terminal::say(&report.summary());
        }
        terminal::say(&format!("wrote {} ({})", self.output.display(), size(html.len() as u64)));
        Ok(stopped.unwrap_or(Status::Clean))
    }
}
