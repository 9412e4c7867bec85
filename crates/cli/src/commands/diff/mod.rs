//! `warptape diff`

mod account;
mod inquest;

use std::path::PathBuf;

use serde_json::json;
use warptape_data::{Element, general};
use warptape_replay::{Contrast, Differ, Tolerance};
use warptape_report::{counted, escape, thousands};
use warptape_tape::{Ending, Omission};

use crate::modelling::names;
use crate::options::parse_tolerance;
use crate::progress::Bar;
use crate::status::{Failure, Status};
use crate::tapes::TapeFile;
use crate::terminal;
use account::Account;

/// Of the launches that a message lists.
const MAX_LISTED: usize = 5;

#[derive(clap::Args)]
pub struct Diff {
    /// The tape of one run
    #[arg(value_name = "A")]
    first: PathBuf,
    /// The tape of another run of the same program
    #[arg(value_name = "B")]
    second: PathBuf,
    /// Floats may differ by this part of the largest magnitude written; 0 asks for equal bits [default: 1e-5
    /// for float, 1e-13 for double, 4e-3 for half, 1.6e-2 for bf16]
    #[arg(long, value_name = "R", value_parser = parse_tolerance)]
    rtol: Option<f64>,
    /// Floats may also differ by this much
    #[arg(long, value_name = "A", value_parser = parse_tolerance, default_value = "0")]
    atol: f64,
    /// The type of the buffers whose own is not known [default: bytes, which must be equal]
    #[arg(long = "type", value_name = "T", value_parser = parse_type)]
    element: Option<Element>,
    /// Do not emulate the launch that differs to find who wrote the element
    #[arg(long)]
    no_emulate: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

fn parse_type(text: &str) -> Result<Element, String> {
    text.parse::<Element>().map_err(|misfit| misfit.0)
}

impl Diff {
    pub fn execute(self) -> Result<Status, Failure> {
        let files = [&self.first, &self.second].map(|path| TapeFile { path: path.clone() });
        let tapes = [files[0].open()?, files[1].open()?];
        let catalog = |side: usize| tapes[side].catalog().map_err(|error| files[side].failure(error));
        let catalogs = [catalog(0)?, catalog(1)?];
        let tolerance = Tolerance { rtol: self.rtol, atol: self.atol };
        let mut differ = Differ::new(catalogs.each_ref(), tolerance, self.element);
        let mut bar = Bar::new();
        let contrast = differ.contrast(|done| bar.show("comparing launches", done));
        drop(bar);
        let contrast = contrast.map_err(|halt| files[differ.reading].failure(halt))?;
        let paths = files.each_ref().map(|file| file.path.display().to_string());

        // One run may have a warm-up. Where each has launches of its own, a kernel was renamed or given other parameters.
        let is_replaced = contrast.alone.iter().all(|alone| !alone.is_empty());
        let (text, first) = match &contrast.first {
            Some(pair) => {
                let inquest = inquest::hold(&mut differ, pair, tolerance, !self.no_emulate);
                let inquest = inquest.map_err(|halt| files[differ.reading].failure(halt))?;
                let names = names(&files[0], &tapes[0])?;
                let account = Account { pair, inquest: &inquest, names: &names, paths: &paths };
                (account.lines().iter().map(|line| escape(line) + "\n").collect(), account.json())
            }
            None if contrast.gaps.is_empty() && !is_replaced => {
                ("no launch differs\n".to_owned(), json!(null))
            }
            None => ("no launch differs among those that could be compared\n".to_owned(), json!(null)),
        };
        terminal::print(&match self.json {
            true => terminal::json(&json!({
                "first": first, "agreeing": contrast.agreeing, "unpaired": contrast.alone,
                "not_compared": contrast.gaps.iter().map(|gap| gap.0).collect::<Vec<_>>(),
            })),
            false => text,
        })?;
        tell_of_the_rest(&contrast, &paths);

        let is_short =
            tapes.iter().any(|tape| matches!(tape.ending(), Ending::WriteFailed | Ending::SizeLimit));
        let is_gap = |gap: &(_, Omission)| gap.1 != Omission::Filtered || contrast.agreeing == 0;
        Ok(match contrast.first {
            Some(_) => Status::Errors,
            None if is_short || is_replaced || contrast.gaps.iter().any(is_gap) => Status::Incomplete,
            None => Status::Clean,
        })
    }
}

fn tell_of_the_rest(contrast: &Contrast, paths: &[String; 2]) {
    let Contrast { first, agreeing, close, closest_call, alone, gaps } = contrast;
    for (alone, path) in alone.iter().zip(paths).filter(|it| !it.0.is_empty()) {
        let more = alone.get(MAX_LISTED).map(|_| "...".to_owned());
        let listed: Vec<_> = alone.iter().take(MAX_LISTED).map(ToString::to_string).chain(more).collect();
        let count = counted(alone.len() as u64, "launch");
        terminal::warn(&format!("{path} has {count} without a counterpart: {}", listed.join(", ")));
    }
    if let Some((launch, why)) = gaps.iter().find(|gap| gap.1 != Omission::Filtered).or(gaps.first()) {
        let count = counted(gaps.len() as u64, "launch");
        terminal::warn(&format!("{count} could not be compared, such as launch {launch}: {why}"));
    }
    let mut words = counted(*agreeing, if first.is_some() { "earlier launch" } else { "launch" });
    words += if *agreeing == 1 { " agrees" } else { " agree" };
    match closest_call
        .as_ref()
        .and_then(|(launch, it)| Some((launch, &it.difference, it.difference.allowed?)))
    {
        _ if *agreeing == 0 => return,
        None => words += " bit for bit",
        Some((launch, difference, (_, rtol))) => {
            let (close, error) = (thousands(*close), general(difference.largest_error, 3));
            words += &format!(", {close} only within the tolerance (rtol {rtol:e})");
            words += &format!("; the largest error is {error}, in launch {launch}");
        }
    }
    terminal::say(&words);
}
