//! Puts a race into words: both accesses, both work-items, and what would order them.

use warptape_engine::{Item, Place, Region};
use warptape_findings::{Finding, Kind, Related, Severity};
use warptape_ir::Scope;

use super::detector::{Manner, Race};
use super::order;
use crate::scene::{Scene, done};

/// Whether the source has an asynchronous copy there. To the engine that is a loop of loads and stores.
fn is_copy(scene: &Scene, manner: Manner) -> bool {
    scene.location(manner.site).is_some_and(|location| {
        let call =
            location.source.as_deref().and_then(|line| line.get(location.column.checked_sub(1)? as usize..));
        call.is_some_and(|call| call.starts_with("async_work_group_"))
    })
}

fn label(scene: &Scene, (manner, item): (Manner, Item)) -> String {
    let who =
        if is_copy(scene, manner) { format!("the copy of {}", scene.group(item)) } else { scene.who(item) };
    format!("{} by {who}", participle(manner))
}

fn flag(race: &Race) -> &'static str {
    if race.region == Region::Local { "CLK_LOCAL_MEM_FENCE" } else { "CLK_GLOBAL_MEM_FENCE" }
}

fn scope(distance: Scope) -> &'static str {
    if distance == Scope::Device { "memory_scope_device" } else { "memory_scope_work_group" }
}

fn participle(manner: Manner) -> String {
    format!("{}{}", if manner.atomic.is_some() { "atomically " } else { "" }, done(manner.write))
}

/// `is_contended` tells whether several work-items make its write to one element.
pub fn finding(scene: &Scene, race: &Race, count: u64, is_contended: bool) -> Finding {
    let ((earlier, first), (later, second)) = (race.earlier, race.later);
    let (named, other) = (scene.named(later.object), scene.named(earlier.object));
    let offset = (race.offset - named.object.region().map_or(0, |(_, start)| start)) as i64;
    let element = named.element(offset);
    let message = if race.same_value {
        format!("{element} is written by several work-items at once, with the same value")
    } else {
        let who = if is_copy(scene, earlier) { "an asynchronous copy" } else { "another work-item" };
        let how = if earlier.atomic.is_some() { " atomically" } else { "" };
        format!(
            "{element} is {} while {who} {} it{how}",
            participle(later),
            if earlier.write { "writes" } else { "reads" }
        )
    };
    let place = Place { object: later.object, offset, bytes: race.bytes as u64, write: later.write };
    let mut finding = scene.with_access(scene.finding(Kind::Race, message, later.site, second, count), place);
    finding.label = label(scene, race.later);
    let role = if earlier.write { "earlier write" } else { "earlier read" };
    if let Some(related) = scene.related(role, earlier.site, first, label(scene, race.earlier)) {
        finding.key += &format!(" {}:{}", related.location.file, related.location.line);
        finding.related.insert(0, related);
    }
    scene.add_calls(&mut finding, earlier.site, first);
    if other.name != named.name {
        finding.notes.push(format!("{} and {} are the same memory", other.title(), named.title()));
    }
    let distance = order::distance(first, second);
    let group = scene.group(first);
    finding.notes.extend(match distance {
        Scope::Device => Some(format!("the two are in {group} and {}", scene.group(second))),
        _ if is_copy(scene, earlier) || is_copy(scene, later) => None,
        Scope::Group => Some(format!("the two are in different sub-groups of {group}")),
        _ => Some(format!("the two are in one sub-group of {group}, which need not run in lockstep")),
    });
    if race.same_value {
        finding.severity = Severity::Note;
        finding.key += " same";
        finding.help = Some(
            "that is harmless while the values are equal; let one work-item write it to be sure".to_owned(),
        );
    } else {
        if race.has_looked && earlier.atomic.is_none() && later.atomic.is_none() {
            finding.notes.push(format!(
                "a lock or a flag orders them only if it is released after the one and acquired before the other: \
                 by mem_fence({}) on each side, or by release and acquire order with {}",
                flag(race),
                scope(distance)
            ));
        }
        finding.help = Some(help(scene, race, is_contended, &mut finding.related));
    }
    finding
}

/// What would order the two.
fn help(scene: &Scene, race: &Race, is_contended: bool, related: &mut Vec<Related>) -> String {
    let (flag, distance) = (flag(race), order::distance(race.earlier.1, race.later.1));
    let (earlier, later) = (race.earlier.0, race.later.0);
    if distance != Scope::Device && is_copy(scene, earlier) {
        return "no wait_group_events for the copy lies between the two".to_owned();
    }
    if let Some(location) = race.barrier.and_then(|site| scene.location(site)) {
        related.push(Related {
            role: "barrier".into(),
            location,
            label: format!("this lacks {flag}"),
            work_item: None,
        });
        return format!("a barrier lies between the two, but it does not order this memory: add {flag}");
    }
    match (earlier.atomic, later.atomic, distance) {
        (Some(_), Some(_), _) => {
            format!("the scope of an atomic does not include the other work-item: use {}", scope(distance))
        }
        (None, None, Scope::Device) => {
            "no barrier orders different groups: use atomics, a second launch, or a fence and an atomic to hand the data over".to_owned()
        }
        (_, _, Scope::Device) => "make both accesses atomic, or move one to another launch: no barrier orders different groups".to_owned(),
        _ if is_copy(scene, later) => format!("a copy waits for no work-item: put a barrier({flag}) before the copy"),
        (None, None, _) if is_contended => {
            format!("give each work-item its own element, use an atomic, or take turns with a barrier({flag}) between")
        }
        (None, None, _) => format!("no barrier({flag}) lies between the two"),
        _ => format!("make both accesses atomic, or put a barrier({flag}) between them"),
    }
}
