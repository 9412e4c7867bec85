//! `warptape info`

use clap::Parser;
use warptape_model::{Query, Switches};

use crate::modelling::ModelOptions;
use crate::status::{Failure, Status};
use crate::tapes::TapeFile;
use crate::terminal;

#[derive(clap::Args)]
pub struct Info {
    #[command(flatten)]
    file: TapeFile,
    /// kernels, buffers, programs, launches, events or notes; then any numbers, ranges, names and handles to
    /// list, and the flags +where, +use_count and -unused. With none, a summary
    #[arg(value_name = "WORD", allow_hyphen_values = true)]
    words: Vec<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(Parser)]
#[command(name = "warptape info FILE [WORD]...", no_binary_name = true)]
struct Options {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelOptions,
}

impl Info {
    pub fn execute(self) -> Result<Status, Failure> {
        // `-unused` makes clap take all that follows the first word for words too.
        let (mut words, mut late) = (Vec::new(), Vec::new());
        let mut wants_value = false;
        for word in self.words {
            let is_option = wants_value || word.starts_with("--") || word == "-h";
            wants_value = word == "--wrapper";
            if is_option { late.push(word) } else { words.push(word) }
        }
        let (mut options, late) = (self.options, Options::parse_from(late));
        options.model.wrappers.extend(late.model.wrappers);
        options.model.no_compile |= late.model.no_compile;

        let query = Query::parse(&words).map_err(Failure::usage)?;
        if query.switches() {
            return Err(Failure::usage(
                "breaks and hides are set inside `warptape gdb`; for a tape there is `warptape flow --hide NAME`",
            ));
        }
        let model = options.model.model(&self.file)?;
        let text = match options.json || late.json {
            true => model.json(&query),
            false => model.list(&query, &mut Switches::default()),
        };
        terminal::print(&text.map_err(Failure::usage)?).map(|()| Status::Clean)
    }
}
