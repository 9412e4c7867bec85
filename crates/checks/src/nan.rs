//! The `nan` check: the instructions that made the NaNs which a launch writes to global memory.

use rustc_hash::FxHashSet;
use warptape_engine::{Event, EventKind};
use warptape_findings::{Finding, Kind, Severity};
use warptape_ir::{MathFn, Pure, Scalar};
use warptape_passes::{Maker, Mark, Probe, Sighting};

use crate::numbers::spell;
use crate::rehearsal::{Gap, Stage};

fn is_of(event: &Event, sighting: Sighting) -> bool {
    matches!(event.kind, EventKind::Reported { code, .. } if code == sighting as u32)
}

pub fn findings(stage: &mut Stage) -> Result<Vec<Finding>, Gap> {
    if !stage.probe(Probe::NanScreen)?.run.log().events.iter().any(|event| is_of(event, Sighting::Nan)) {
        return Ok(Vec::new());
    }
    let rehearsal = stage.probe(Probe::Nan)?;
    let (scene, events) = (rehearsal.scene(), &rehearsal.run.log().events);
    let (mut findings, mut seen) = (Vec::new(), FxHashSet::default());
    for store in events {
        let EventKind::StoredUndefined(place, mark) = store.kind else { continue };
        let maker = rehearsal.variant.makers[Mark(mark).maker()];
        if !seen.insert(scene.location(maker.site)) {
            continue;
        }
        let making = events.iter().find_map(|event| match event.kind {
            EventKind::Reported { key, details, .. } if key == mark && is_of(event, Sighting::NanMade) => {
                Some((event, details))
            }
            _ => None,
        });
        let Some((making, operands)) = making else { continue };
        let element = scene.named(place.object).element(place.offset);
        let message = format!("{} makes a NaN, which reaches {element}", expression(maker, operands));
        let finding = scene.finding(Kind::Nan, message, maker.site, making.item, store.count);
        let mut finding = Finding { key: String::new(), ..scene.with_access(finding, place) };
        (finding.severity, finding.label) =
            (Severity::Warning, format!("made by {}", scene.who(making.item)));
        let label = format!("written to {element} by {}", scene.who(store.item));
        finding.related.extend(scene.related("stored here", store.site, store.item, label));
        finding.help = help(maker.op).map(str::to_owned);
        findings.push(finding);
    }
    Ok(findings)
}

/// `` `0.0 / 0.0` ``, `` `sqrt(-1.0)` ``.
fn expression(Maker { op, from, .. }: Maker, operands: [u64; 4]) -> String {
    let takes_int = matches!(op, Pure::Math(MathFn::Ldexp | MathFn::Pown | MathFn::Rootn));
    let operand = |index: usize| {
        let ty = if takes_int && index == 1 { warptape_ir::Type::I32 } else { from };
        spell(Scalar { ty, signed: true }, operands[index])
    };
    let operands: Vec<_> = (0..op.arity()).map(operand).collect();
    let text = match op {
        Pure::FAdd => operands.join(" + "),
        Pure::FSub => operands.join(" - "),
        Pure::FMul => operands.join(" * "),
        Pure::FDiv => operands.join(" / "),
        Pure::Fma => format!("{} * {} + {}", operands[0], operands[1], operands[2]),
        Pure::Math(function) => format!("{function:?}({})", operands.join(", ")).to_lowercase(),
        Pure::Quick { function, .. } => format!("{function:?}({})", operands[0]).to_lowercase(),
        _ => format!("{op:?}({})", operands.join(", ")).to_lowercase(),
    };
    format!("`{text}`")
}

fn help(op: Pure) -> Option<&'static str> {
    Some(match op {
        Pure::Sqrt | Pure::Math(MathFn::Acos | MathFn::Asin) => {
            "rounding can push an argument just out of range: clamp it"
        }
        Pure::FDiv => "look for an empty sum or a vector of length zero, or for an overflow before this",
        Pure::FAdd | Pure::FSub | Pure::FMul | Pure::Fma => {
            "look for where the infinity came from: an overflow, a division by zero, or `log(0)`"
        }
        _ => return None,
    })
}
