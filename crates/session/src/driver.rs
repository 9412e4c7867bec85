//! Who runs the launches, and hears what they say on the way.

use std::sync::atomic::Ordering::SeqCst;

use warptape_checks::{Control, Options, Outcome};
use warptape_findings::{Interrupted, Location};
use warptape_launch::LaunchState;
use warptape_report::Report;

pub trait Driver {
    /// What [`Self::emulate`] runs with.
    fn options(&self) -> Options;

    fn control(&self) -> &Control;

    /// Runs launch `number`. It is called once for each launch that the user asked for, and for no other.
    fn emulate(&self, state: &mut LaunchState, number: u64) -> Outcome;

    /// What a kernel's `printf` wrote.
    fn printed(&self, bytes: &[u8]);

    /// Something that the user should know, which changes no result.
    fn notice(&self, text: &str);

    fn is_interrupted(&self) -> bool {
        self.control().interrupt.load(SeqCst)
    }
}

/// Runs launch `number`, and adds what it found, could not emulate or was interrupted at to `report`. `site`
/// gives the host's line that made the launch.
pub fn run(
    driver: &dyn Driver,
    state: &mut LaunchState,
    number: u64,
    site: impl FnOnce() -> Option<Location>,
    report: &mut Report,
) -> Outcome {
    let mut outcome = driver.emulate(state, number);
    report.launches += 1;
    let site = (!outcome.findings.is_empty()).then(site).flatten();
    for mut finding in outcome.findings.drain(..) {
        finding.launched_at.clone_from(&site);
        finding.launch = Some(number);
        report.add_finding(finding);
    }
    for mut gap in outcome.unsupported.iter().cloned() {
        gap.launch = Some(number);
        report.add_unsupported(gap);
    }
    if !outcome.interrupted.is_empty() {
        let places = std::mem::take(&mut outcome.interrupted);
        report.interrupted.push(Interrupted { kernel: state.launch.kernel.clone(), launch: number, places });
    }
    if !outcome.printed.is_empty() {
        driver.printed(&outcome.printed);
    }
    outcome
}
