//! The table of commands.

mod check;
mod debug;
mod diagrams;
mod diff;
mod doctor;
mod extract;
mod gdb;
mod helper;
mod info;
mod merge;
mod print;
mod record;
mod replay;
mod run;
mod view;

use crate::status::{Failure, Status};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a program with the emulator as its only device, and check its kernels
    Run(run::Run),
    /// Run a program on its real device, and record its calls and launches on a tape
    Record(record::Record),
    /// List a tape's kernels, buffers, programs, launches, events or notes
    Info(info::Info),
    /// Draw a tape's events as a sequence diagram
    Flow(diagrams::Flow),
    /// Draw the graph of a tape's kernels and buffers
    Org(diagrams::Org),
    /// Run a tape's launches again, and compare the results with the recorded ones
    Replay(replay::Replay),
    /// Run a tape's launches on the emulator, and check them
    Check(check::Check),
    /// Join the reports of a check's shards
    Merge(merge::Merge),
    /// Debug a launch, forwards and backwards in time
    Debug(debug::Debug),
    /// Cut one launch out of a tape, as a file that needs nothing else
    Extract(extract::Extract),
    /// Print a buffer as a matrix, or write it as CSV, .npy or a heat map
    Print(print::Print),
    /// Sum a buffer, and say whether a reduction's result agrees
    Checksum(print::Checksum),
    /// Find the first launch at which two runs of a program differ
    Diff(diff::Diff),
    /// Write one self-contained page with a tape's flow, findings, source and buffers
    View(view::View),
    /// Write out the helper library for C and C++, and print the flags that build with it
    Helper(helper::Helper),
    /// Debug a program on its real device in gdb, with commands for its kernels and buffers
    Gdb(gdb::Gdb),
    /// What `gdb` starts, to hold the model
    #[command(hide = true)]
    GdbServer(crate::gdb::ServerOptions),
    /// Print the header for tools in C, to be saved as warptape_tool.h
    ToolHeader,
    /// Say what is installed, what is missing, and the command that fixes it
    Doctor,
}

impl Command {
    pub fn execute(self) -> Result<Status, Failure> {
        match self {
            Self::Run(run) => run.execute(),
            Self::Record(record) => record.execute(),
            Self::Info(info) => info.execute(),
            Self::Flow(flow) => flow.execute(),
            Self::Org(org) => org.execute(),
            Self::Replay(replay) => replay.execute(),
            Self::Check(check) => check.execute(),
            Self::Merge(merge) => merge.execute(),
            Self::Debug(debug) => debug.execute(),
            Self::Extract(extract) => extract.execute(),
            Self::Print(print) => print.execute(),
            Self::Checksum(checksum) => checksum.execute(),
            Self::Diff(diff) => diff.execute(),
            Self::View(view) => view.execute(),
            Self::Helper(helper) => helper.execute(),
            Self::Gdb(gdb) => gdb.execute(),
            Self::GdbServer(options) => crate::gdb::server::serve(options),
            Self::ToolHeader => crate::terminal::print(&warptape_toolbox::header()).map(|()| Status::Clean),
            Self::Doctor => doctor::execute(),
        }
    }
}
