//! The `memory` check: accesses outside their object, misaligned, or against a buffer's flags, and traps.
//!
//! The engine judges every access whichever checks are on. This file words what it saw.

use warptape_engine::{Event, EventKind, ObjectKind, Place};
use warptape_findings::{Finding, Kind};
use warptape_ir::Space;
use warptape_launch::{Arg, BufferAccess};

use crate::scene::{Named, Scene, counted, done};

/// Pointers this close to zero came from null.
const NEAR_NULL: u64 = 1 << 40;

pub fn finding(scene: &Scene, event: &Event) -> Option<Finding> {
    let (kind, place) = match event.kind {
        EventKind::OutOfBounds(place) => (Kind::OutOfBounds, place),
        EventKind::Misaligned(place, _) => (Kind::Misaligned, place),
        EventKind::Forbidden(place) => (Kind::AccessMode, place),
        EventKind::Trap => {
            let message = "a trap, or a place that was promised to be unreachable, is reached";
            return Some(assertion(scene, event, message.to_owned()));
        }
        EventKind::Asserted(texts, line) => {
            let [condition, file] =
                texts.map(|place| literal(scene, place).unwrap_or_else(|| "?".to_owned()));
            let mut finding = assertion(scene, event, format!("the assertion `{condition}` fails"));
            finding.notes.push(format!("it is in {file}, line {line}"));
            return Some(finding);
        }
        _ => return None,
    };
    let named = scene.named(place.object);
    let mut finding =
        scene.with_access(scene.finding(kind, String::new(), event.site, event.item, event.count), place);
    finding.label = format!("{} by {}", done(place.write), scene.who(event.item));
    finding.key += if place.write { " written" } else { " read" };
    match event.kind {
        EventKind::Misaligned(_, align) => misaligned(scene, &mut finding, &named, place, align),
        EventKind::Forbidden(_) => forbidden(&mut finding, &named, place),
        _ => out_of_bounds(scene, &mut finding, &named, place),
    }
    scene.add_owner(&mut finding, place.object, event.item);
    Some(finding)
}

fn assertion(scene: &Scene, event: &Event, message: String) -> Finding {
    let label = format!("reached by {}", scene.who(event.item));
    Finding { label, ..scene.finding(Kind::Assert, message, event.site, event.item, event.count) }
}

/// The text that a variable of the module starts out with at this place.
fn literal(scene: &Scene, place: Place) -> Option<String> {
    let ObjectKind::Variable(id) = scene.run.object(place.object).kind else { return None };
    let bytes = scene.module.variables[id].initial.get(usize::try_from(place.offset).ok()?..)?;
    Some(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?).into_owned())
}

fn out_of_bounds(scene: &Scene, finding: &mut Finding, named: &Named, place: Place) {
    let (object, done) = (named.object, done(place.write));
    let outcome = if place.write { "the write was left out" } else { "the read gave zeros" };
    let is_null =
        matches!(object.kind, ObjectKind::Argument(position) if scene.launch.args[position] == Arg::Null);
    if is_null || object.kind == ObjectKind::Nowhere {
        finding.message = match place.offset {
            _ if is_null => {
                format!("{} is {done}, but {} is a null pointer", named.element(place.offset), named.title())
            }
            offset if offset.unsigned_abs() < NEAR_NULL => {
                format!("memory is {done} through a null pointer, at offset {offset}")
            }
            address => format!("memory is {done} at {address:#x}, which belongs to no buffer or variable"),
        };
        return finding.notes.push(outcome.to_owned());
    }
    let (element, title, length) = (named.element(place.offset), named.title(), object.size / object.grain);
    // The element that the access starts in is there, if only in part.
    let starts_inside = (0..object.size.next_multiple_of(object.grain) as i64).contains(&place.offset);
    finding.message = if starts_inside || named.name.is_empty() {
        format!(
            "{} are {done} at {element}, but {title} has {}",
            counted(place.bytes, "byte"),
            counted(object.size, "byte")
        )
    } else {
        format!("{element} is {done}, but {title} has {}", counted(length, "element"))
    };
    let what = named.buffer().unwrap_or_else(|| format!("{} memory", named.space));
    let bytes = counted(place.bytes, "byte");
    finding.notes.push(format!(
        "{title} is {} of {what}; this is {bytes} at offset {}, and {outcome}",
        counted(object.size, "byte"),
        place.offset
    ));
    finding.related.extend(named.declaration(scene));
    if starts_inside {
        finding.help = Some(
            "check that the size was worked out with the type that is used here, and its padding".to_owned(),
        );
    } else if place.offset.div_euclid(object.grain as i64) == length as i64 {
        let size = scene.either("global size", "grid");
        finding.help = Some(format!(
            "that is one past the end: look for `<=` in place of `<`, or a {size} that was rounded up"
        ));
    }
}

fn misaligned(scene: &Scene, finding: &mut Finding, named: &Named, place: Place, align: u32) {
    let (done, bytes) = (done(place.write), counted(place.bytes, "byte"));
    finding.message = format!(
        "{} is {done} at byte {}, an address that is no multiple of {align}",
        named.title(),
        place.offset
    );
    finding.notes.push(format!(
        "an access to {bytes} of this type has to be aligned to {align}; a GPU may fault, or use other bytes"
    ));
    let help = scene.either(
        "`vloadn` and `vstoren` need only the alignment of one element",
        "access such addresses one element at a time",
    );
    finding.help = Some(help.to_owned());
}

fn forbidden(finding: &mut Finding, named: &Named, place: Place) {
    let (element, object) = (named.element(place.offset), named.object);
    let buffer = named.buffer().unwrap_or_else(|| "its buffer".to_owned());
    finding.message = if object.space == Space::Constant || named.view.is_none() {
        format!("{element} is written, but {} is constant", named.title())
    } else {
        let flag = if place.write { "CL_MEM_READ_ONLY" } else { "CL_MEM_WRITE_ONLY" };
        finding.help =
            Some("create the buffer with CL_MEM_READ_WRITE if kernels both read and write it".to_owned());
        format!("{element} is {}, but {buffer} was created with {flag}", done(place.write))
    };
    if object.access == BufferAccess::Sealed {
        finding.notes.push("the write was left out".to_owned());
    }
}
