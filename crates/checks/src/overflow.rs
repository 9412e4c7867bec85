//! The `overflow` check: integers that wrapped on their way to an address. It also explains accesses that are
//! out of bounds.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;
use warptape_engine::{Event, EventKind};
use warptape_findings::{Finding, Kind, Severity};
use warptape_ir::{Pure, Scalar, eval};
use warptape_passes::{Maker, Mark, Probe, Sighting};

use crate::kernels::Kernel;
use crate::numbers::integer;
use crate::rehearsal::{Gap, Rehearsal, Stage};

const HELP: &str = "compute the index in `size_t` or `long`: cast an operand, not the result";
const HELP_BELOW_ZERO: &str = "an unsigned number cannot be negative: test before subtracting, or use `int`";

/// The first access at a site whose address came from a wrap at another.
struct Wrap<'a> {
    access: &'a Event,
    maker: Maker,
    /// "`65536 * 65536` wraps to 0 in 32 bits"
    words: String,
    help: &'static str,
}

pub struct Wraps<'a> {
    rehearsal: Rehearsal<'a>,
    kernel: &'a Kernel,
    is_exact: bool,
}

impl<'a> Wraps<'a> {
    pub fn find(stage: &mut Stage<'a>) -> Result<Self, Gap> {
        Ok(Self { rehearsal: stage.probe(Probe::Overflow)?, kernel: stage.kernel, is_exact: stage.is_exact })
    }

    fn all(&self) -> impl Iterator<Item = Wrap<'_>> {
        self.rehearsal.run.log().events.iter().filter_map(|access| {
            let EventKind::Reported { code, details: [mark, a, b, _], .. } = access.kind else { return None };
            if code != Sighting::Wrapped as u32 {
                return None;
            }
            let maker = self.rehearsal.variant.makers[Mark(mark).maker()];
            let signed = self.rehearsal.variant.program.module().debug.sites[maker.site].signed;
            let words = match Mark(mark).has_operands() {
                true => words(maker, signed, a, b),
                false => format!("this result wraps in {} bits", maker.to.bits()),
            };
            let help = if maker.op == Pure::Sub && !signed { HELP_BELOW_ZERO } else { HELP };
            Some(Wrap { access, maker, words, help })
        })
    }

    pub fn findings(&self) -> Vec<Finding> {
        let (scene, mut seen) = (self.rehearsal.scene(), FxHashSet::default());
        let finding = |Wrap { access, maker, words, help }| {
            let (message, who) = (format!("{words}, and an address is made from it"), scene.who(access.item));
            let mut finding = scene.finding(Kind::Overflow, message, maker.site, access.item, access.count);
            (finding.severity, finding.label) = (Severity::Warning, "wraps here".to_owned());
            finding.related.extend(scene.related(
                "used here",
                access.site,
                access.item,
                format!("used by {who}"),
            ));
            Finding { help: Some(help.to_owned()), ..finding }
        };
        self.all().filter(|wrap| seen.insert(scene.location(wrap.maker.site))).map(finding).collect()
    }

    /// Adds to the finding of an access that was out of bounds the wrap that led to it, if one did.
    pub fn explain(&self, event: &Event, finding: &mut Finding) {
        if !matches!(event.kind, EventKind::OutOfBounds(_)) {
            return;
        }
        let is_same =
            |again: &Event| (again.site, again.item, again.kind) == (event.site, event.item, event.kind);
        if !self.is_exact && !self.rehearsal.run.log().events.iter().any(is_same) {
            return self.kernel.needs_rewind.store(true, Relaxed);
        }
        let there = || self.all().filter(|wrap| wrap.access.site == event.site);
        let Some(wrap) = there().find(|wrap| wrap.access.item == event.item).or_else(|| there().next())
        else {
            return;
        };
        let (scene, item) = (self.rehearsal.scene(), wrap.access.item);
        finding.notes.push(format!(
            "the index of {} comes from an overflow: {}",
            scene.who(item),
            wrap.words
        ));
        finding.related.extend(scene.related("overflow", wrap.maker.site, item, "wraps here".to_owned()));
        finding.help = Some(wrap.help.to_owned());
    }
}

fn words(Maker { op, from, to, .. }: Maker, signed: bool, a: u64, b: u64) -> String {
    let result = eval(op, from, to, [a, b, 0]);
    let read = |ty, signed, bits| integer(Scalar { ty, signed }, bits);
    // A conversion does not say which reading is meant, so it is the one that comes out wrong.
    let (x, y) = (read(from, signed || op == Pure::Trunc, a), read(from, signed, b));
    let (text, exact) = match op {
        Pure::Add => (format!("`{x} + {y}`"), x + y),
        Pure::Sub => (format!("`{x} - {y}`"), x - y),
        Pure::Mul => (format!("`{x} * {y}`"), x.saturating_mul(y)),
        Pure::Shl => (format!("`{x} << {y}`"), x << (y & i128::from(to.bits() - 1))),
        _ => (x.to_string(), x),
    };
    let wrapped = read(to, signed || read(to, false, result) == exact, result);
    format!("{text} wraps to {wrapped} in {} bits", to.bits())
}
