//! Shows a tape as one HTML file that needs no server and no network.
//!
//! The file is a script and the JSON that it draws. Users' text is only ever in that JSON, and the script puts
//! it only into text nodes. Each section has a share of [`MAX_BYTES`], and the page lists what did not fit.

mod code;
mod flow;
mod launches;
mod nans;
mod pictures;
mod section;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use warptape_calls::LaunchId;
use warptape_model::{Model, Topic};
use warptape_replay::{Halt, Programs};
use warptape_report::{Report, counted};
use warptape_tape::Catalog;

pub use code::Counts;
use section::Section;

/// No page is larger.
pub const MAX_BYTES: usize = 20_000_000;

/// The sections' shares. The rest is for the script and for what has a fixed size.
const ENTITY_BYTES: usize = 1_000_000;
const FINDING_BYTES: usize = 1_000_000;
const REMARK_BYTES: usize = 100_000;
const EVENT_BYTES: usize = 3_500_000;
const LAUNCH_BYTES: usize = 3_000_000;
const CODE_BYTES: usize = 2_500_000;
const PICTURE_BYTES: usize = 7_000_000;
const _: () = assert!(
    2 * ENTITY_BYTES
        + FINDING_BYTES
        + 3 * REMARK_BYTES
        + EVENT_BYTES
        + LAUNCH_BYTES
        + CODE_BYTES
        + PICTURE_BYTES
        <= MAX_BYTES - 500_000
);

const SCRIPTS: [&str; 8] = [
    include_str!("../assets/base.js"),
    include_str!("../assets/source.js"),
    include_str!("../assets/values.js"),
    include_str!("../assets/heat.js"),
    include_str!("../assets/graph.js"),
    include_str!("../assets/timeline.js"),
    include_str!("../assets/views.js"),
    include_str!("../assets/main.js"),
];

pub struct Page<'a> {
    /// The tape's path.
    pub title: &'a str,
    pub catalog: &'a Catalog<'a>,
    pub model: &'a Model,
    pub report: &'a Report,
    /// The checks that made the report.
    pub checks: String,
    /// For some launches.
    pub counts: BTreeMap<LaunchId, Counts>,
    /// Launches whose buffers the user wants to see.
    pub wanted: &'a [LaunchId],
    /// Whole sentences about what the page lacks.
    pub left_out: Vec<String>,
}

impl Page<'_> {
    /// Gives the HTML, and all that it says it lacks. `progress` is told what is being done, and the part done.
    pub fn write(
        mut self,
        programs: &mut Programs,
        progress: &mut dyn FnMut(&str, f64),
    ) -> Result<(String, Vec<String>), Halt> {
        let mut left_out = std::mem::take(&mut self.left_out);
        let (catalog, model) = (self.catalog, self.model);
        let nans = nans::scan(catalog, programs, &mut left_out, progress)?;
        let findings = self.report.findings();
        let mut notable: Vec<_> = findings.iter().filter_map(|it| it.launch.map(LaunchId)).collect();
        notable.splice(..0, self.wanted.iter().copied().chain(nans.keys().next().copied()));
        notable.extend(self.counts.keys());

        let mut list = |noun: &str, room: usize, all: &mut dyn Iterator<Item = Value>| {
            let mut section = Section::new(room);
            let lost = all.filter(|it| section.push(it).is_none()).count() as u64;
            left_out.extend((lost > 0).then(|| format!("{} did not fit", counted(lost, noun))));
            section.finish()
        };
        let numbered = |(number, finding): (u64, _)| json!({"number": number, "it": finding});
        let mut parts = vec![
            ("findings", list("finding", FINDING_BYTES, &mut (1..).zip(&findings).map(numbered))),
            (
                "gaps",
                list("gap", REMARK_BYTES, &mut self.report.unsupported().into_iter().map(|it| json!(it))),
            ),
            ("notes", list("note", REMARK_BYTES, &mut model.elements(Topic::Notes))),
            ("buffers", list("buffer", ENTITY_BYTES, &mut model.elements(Topic::Buffers).map(flow::buffer))),
            ("kernels", list("kernel", ENTITY_BYTES, &mut flow::kernels(model).into_iter())),
        ];
        parts.extend(flow::events(model, &mut left_out));
        let listing = launches::list(&self, programs, &notable, &nans, &mut left_out)?;
        notable.extend(&listing.landmarks);
        parts.extend(listing.parts);
        parts.extend(pictures::take(&self, programs, &notable, &listing.listed, &mut left_out, progress)?);

        let summary = model.elements(Topic::Summary).next().unwrap_or_default();
        let brief = |text: &str| text.chars().take(500).collect::<String>();
        let devices = summary["devices"].as_array().into_iter().flatten().take(8);
        let about = json!({
            "title": brief(self.title), "command": brief(&catalog.tape().about().command.join(" ")),
            "devices": devices.filter_map(|it| it["name"].as_str()).map(brief).collect::<Vec<_>>(),
            "launches": catalog.launches().len(), "uploads": summary["uploads"], "downloads": summary["downloads"],
            "checks": self.checks, "checked": self.report.launches, "leftOut": left_out,
        });
        parts.push(("about", section::embed(&about)));
        let data: Vec<_> = parts.iter().map(|(key, json)| format!("\"{key}\":{json}")).collect();
        let html = format!(
            include_str!("../assets/page.html"),
            style = include_str!("../assets/page.css"),
            data = data.join(",\n"),
            script = SCRIPTS.join("\n"),
        );
        Ok((html, left_out))
    }
}

/// Keys of the page's JSON, and their values.
type Parts = Vec<(&'static str, String)>;
