//! The `uninit` check: words what the kernel's probe and the engine saw of undefined values.
//!
//! A variable or a buffer gets one finding in a launch, at the first use of it that went wrong.

use rustc_hash::FxHashMap;
use warptape_engine::{Event, EventKind, ObjectId, Place};
use warptape_findings::{Finding, Kind, Location, Related, Terms};
use warptape_ir::{Holder, Op, Origin, Space, Warp};
use warptape_passes::Sighting;

use crate::scene::Scene;

/// The most lines that a finding lists besides its own.
const MAX_OTHER_LINES: usize = 6;

enum Use {
    Seen(Sighting),
    Stored(Place),
}

fn use_in(event: &Event) -> Option<(Use, Origin)> {
    let (usage, origin) = match event.kind {
        EventKind::StoredUndefined(place, origin) => (Use::Stored(place), origin),
        EventKind::Reported { code, details, .. } => (Use::Seen(Sighting::from_code(code)?), details[0]),
        _ => return None,
    };
    Some((usage, Origin::from_bits(origin)))
}

/// Whether `event` is a bad access that an undefined address or length has already explained.
pub fn explains(scene: &Scene, event: &Event) -> bool {
    let is_cause = |cause: &Event| {
        (cause.site, cause.count >= event.count) == (event.site, true)
            && matches!(use_in(cause), Some((Use::Seen(Sighting::Address | Sighting::Length), _)))
    };
    matches!(event.kind, EventKind::OutOfBounds(_) | EventKind::Misaligned(..))
        && scene.run.log().events.iter().any(is_cause)
}

/// A read that comes too early for want of a barrier is left to its finding among `races`.
pub fn findings(scene: &Scene, races: &[Finding]) -> Vec<Finding> {
    let mut positions = FxHashMap::default();
    let mut all: Vec<(Finding, Vec<u32>)> = Vec::new();
    for event in &scene.run.log().events {
        let Some((usage, origin)) = use_in(event) else { continue };
        if origin.load.and_then(|load| scene.location(load)).is_some_and(|load| is_racing(races, &load)) {
            continue;
        }
        let position = *positions.entry(origin.holder).or_insert(all.len());
        let Some((first, lines)) = all.get_mut(position) else {
            all.push((finding(scene, event, usage, origin), Vec::new()));
            continue;
        };
        match (scene.location(event.site), &first.location) {
            (Some(here), Some(there)) if here == *there => first.count += event.count,
            (Some(here), Some(there)) if here.file == there.file && here.line != there.line => {
                lines.push(here.line)
            }
            _ => {}
        }
    }
    let complete = |(mut finding, mut lines): (Finding, Vec<u32>)| {
        lines.sort_unstable();
        lines.dedup();
        let shown: Vec<_> = lines.iter().take(MAX_OTHER_LINES).map(u32::to_string).collect();
        let (plural, more) = (if lines.len() > 1 { "s" } else { "" }, lines.len() > shown.len());
        if !shown.is_empty() {
            let more = if more { " and more" } else { "" };
            finding.notes.push(format!("it also matters at line{plural} {}{more}", shown.join(", ")));
        }
        finding
    };
    all.into_iter().map(complete).collect()
}

fn is_racing(races: &[Finding], load: &Location) -> bool {
    let errors = races.iter().filter(|race| race.severity == warptape_findings::Severity::Error);
    let mut places =
        errors.flat_map(|race| race.location.iter().chain(race.related.iter().map(|other| &other.location)));
    places.any(|place| place == load)
}

fn finding(scene: &Scene, event: &Event, usage: Use, origin: Origin) -> Finding {
    let mut finding = scene.finding(Kind::Uninitialized, String::new(), event.site, event.item, event.count);
    let subject = match origin.holder {
        Holder::Object(token) => {
            let element = in_memory(scene, &mut finding, ObjectId(token), origin.index);
            scene.add_owner(&mut finding, ObjectId(token), event.item);
            element
        }
        Holder::Variable(Some(var)) => {
            let name = &scene.module.debug.vars[var].name;
            finding.key = name.to_string();
            finding.related.extend(scene.declaration(var));
            finding.help = Some(format!("give `{name}` a value on every path that leads here"));
            origin.index.map_or(format!("`{name}`"), |index| format!("`{name}[{index}]`"))
        }
        Holder::Variable(None) => {
            let blocks = scene.module.functions.values().flat_map(|function| function.blocks.values());
            let shuffles =
                blocks.flat_map(|block| &block.insts).any(|it| matches!(it.op, Op::Warp(Warp::Shuffle)));
            let causes = match shuffles {
                true => {
                    "a shuffle from a thread that is not in its mask or has ended, or a function that ends without `return`"
                }
                false => {
                    "a function that ends without `return`, or a component that its vector does not have"
                }
            };
            finding.help = Some(format!("look for {causes}"));
            "a temporary value".to_owned()
        }
    };
    let load = origin.load.and_then(|load| scene.location(load));
    if let Some(location) = load.filter(|load| finding.location.as_ref() != Some(load)) {
        let (role, label) = ("uninitialised read".into(), format!("{subject} is read here"));
        finding.related.insert(0, Related { role, location, label, work_item: None });
    }
    let (what, done) = match usage {
        Use::Stored(_) if origin.load == Some(event.site) => (None, "updated"),
        Use::Stored(place) => {
            let element = scene.named(place.object).element(place.offset);
            (Some(format!("what is written to {element} is computed from")), "written")
        }
        Use::Seen(Sighting::Address) => (Some("an address depends on".into()), "used"),
        Use::Seen(Sighting::Length) => (Some("the length of a copy depends on".into()), "used"),
        Use::Seen(Sighting::Printf) => (Some("what `printf` prints depends on".into()), "printed"),
        Use::Seen(Sighting::Switch) => (Some("a `switch` depends on".into()), "decided"),
        Use::Seen(_) => (Some("a branch depends on".into()), "decided"),
    };
    finding.label = format!("{done} by {}", scene.who(event.item));
    finding.message = match what {
        Some(what) => format!("{what} {subject}, which is uninitialised"),
        None => format!("{subject} is updated atomically, but it is uninitialised"),
    };
    finding
}

/// Says where the object lies and what to do, and gives the name of its element.
fn in_memory(scene: &Scene, finding: &mut Finding, object: ObjectId, index: Option<u64>) -> String {
    let named = scene.named(object);
    let (title, bytes) = (named.title(), named.object.grain);
    let place = index.map(|index| Place { object, offset: (index * bytes) as i64, bytes, write: false });
    if let Some(place) = place {
        *finding = scene.with_access(finding.clone(), place);
    }
    finding.key = named.name.to_owned();
    finding.related.extend(named.declaration(scene));
    let (Terms { item, group, .. }, space) = (scene.terms(), named.space);
    let (note, help) = match named.object.space {
        Space::Local => (
            format!("{title} is {space} memory, which holds nothing when a {group} starts"),
            &*format!("write each element that is read, also at the edges and in the last {group}"),
        ),
        Space::Private => (
            format!("{title} is {space} memory, which holds nothing until the {item} writes it"),
            "write each element that is read, or give it an initialiser",
        ),
        _ => (
            format!(
                "{title} is {}, and no transfer, fill or launch has given these bytes a value",
                named.buffer().unwrap_or_else(|| "a buffer".to_owned())
            ),
            "a new buffer is not zeroed: fill it, or check how much of it was written",
        ),
    };
    finding.notes.push(note);
    finding.help = Some(help.to_owned());
    place.map_or(format!("an element of {title}"), |place| named.element(place.offset))
}
