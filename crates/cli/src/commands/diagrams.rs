//! `warptape flow` and `warptape org`

use warptape_model::{FlowFormat, OrgFormat, Switches};

use crate::modelling::ModelOptions;
use crate::status::{Failure, Status};
use crate::tapes::TapeFile;
use crate::terminal;

/// Mermaid's default `maxTextSize`.
const MERMAID_LIMIT: usize = 50_000;

#[derive(clap::Args)]
pub struct Flow {
    #[command(flatten)]
    file: TapeFile,
    /// text, mermaid, or perfetto (a trace in JSON)
    #[arg(long, default_value = "text")]
    format: FlowFormat,
    /// Only these events: e10-e50,100-
    #[arg(long, value_name = "LIST")]
    events: Vec<String>,
    /// Leave out the kernels and buffers of this name
    #[arg(long, value_name = "NAME")]
    hide: Vec<String>,
    /// Show every turn of every loop
    #[arg(long)]
    no_fold: bool,
    #[command(flatten)]
    model: ModelOptions,
}

#[derive(clap::Args)]
pub struct Org {
    #[command(flatten)]
    file: TapeFile,
    /// text, dot (for Graphviz), or org (for Org mode)
    #[arg(long, default_value = "text")]
    format: OrgFormat,
    #[command(flatten)]
    model: ModelOptions,
}

impl Flow {
    pub fn execute(self) -> Result<Status, Failure> {
        let model = self.model.model(&self.file)?;
        let mut switches = Switches::default();
        self.hide.iter().try_for_each(|name| switches.hide(&model, name)).map_err(Failure::usage)?;
        let flow = warptape_model::Flow { format: self.format, unfolded: self.no_fold, ranges: self.events };
        let text = model.flow(&flow, &switches).map_err(Failure::usage)?;
        if self.format == FlowFormat::Mermaid && text.len() > MERMAID_LIMIT {
            terminal::warn(
                "this is more than Mermaid draws by default; choose a part with --events or --hide",
            );
        }
        terminal::print(&text).map(|()| Status::Clean)
    }
}

impl Org {
    pub fn execute(self) -> Result<Status, Failure> {
        terminal::print(&self.model.model(&self.file)?.org(self.format)).map(|()| Status::Clean)
    }
}
