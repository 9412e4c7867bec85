//! Puts a race into words: both accesses, both work-items, and what would order them.

use warptape_engine::{Item, Place, Region};
use warptape_findings::{Finding, Kind, Related, Severity, Terms};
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

/// What PTX does there, if that is asynchronous, and what waits for it.
fn in_background(scene: &Scene, manner: Manner) -> Option<(&'static str, &'static str)> {
    let (opcode, copy) = (&*scene.module.debug.sites[manner.site].opcode, "an asynchronous copy");
    Some(match opcode {
        _ if manner.atomic.is_some() => return None,
        _ if opcode.starts_with("wgmma") => ("a wgmma", "wgmma.wait_group"),
        _ if opcode.starts_with("st.async") => ("an asynchronous store", "mbarrier wait"),
        _ if !opcode.starts_with("cp.") => return None,
        _ if opcode.contains("mbarrier") => (copy, "mbarrier wait"),
        _ if opcode.contains("bulk") => (copy, "cp.async.bulk.wait_group"),
        _ => (copy, "cp.async.wait_group"),
    })
}

fn label(scene: &Scene, (manner, item): (Manner, Item)) -> String {
    let who =
        if is_copy(scene, manner) { format!("the copy of {}", scene.group(item)) } else { scene.who(item) };
    format!("{} by {who}", participle(manner))
}

fn distance(scene: &Scene, race: &Race) -> Scope {
    order::distance(&scene.launch.clusters(), race.earlier.1, race.later.1)
}

fn flag(scene: &Scene, race: &Race) -> &'static str {
    let holds = |&(position, _): &(usize, _)| {
        scene.launch.args[position]
            .view()
            .is_some_and(|view| race.region == Region::Allocation(view.allocation))
    };
    match race.region {
        Region::Local => "CLK_LOCAL_MEM_FENCE",
        _ if scene.launch.surroundings.images.iter().any(holds) => "CLK_IMAGE_MEM_FENCE",
        _ => "CLK_GLOBAL_MEM_FENCE",
    }
}

/// What to write in the user's language for something that reaches from the one to the other.
struct Remedies {
    barrier: String,
    fence: String,
    scope: &'static str,
}

fn remedies(scene: &Scene, race: &Race) -> Remedies {
    let (flag, distance) = (flag(scene, race), distance(scene, race));
    let (barrier, fence, scope) = match (scene.is_cuda(), distance) {
        (false, _) => {
            let scope =
                if distance == Scope::Device { "memory_scope_device" } else { "memory_scope_work_group" };
            return Remedies {
                barrier: format!("barrier({flag})"),
                fence: format!("mem_fence({flag})"),
                scope,
            };
        }
        (true, Scope::Device) => ("grid.sync()", "__threadfence()", "device scope"),
        (true, Scope::Cluster) => ("cluster.sync()", "fence.acq_rel.cluster", "cluster scope"),
        (true, Scope::Group) => ("__syncthreads()", "__threadfence_block()", "block scope"),
        (true, _) => ("__syncwarp() or __syncthreads()", "__threadfence_block()", "block scope"),
    };
    Remedies { barrier: barrier.to_owned(), fence: fence.to_owned(), scope }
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
    let Terms { item, sub_group, .. } = scene.terms();
    let message = if race.same_value {
        format!("{element} is written by several {item}s at once, with the same value")
    } else {
        let who = if is_copy(scene, earlier) {
            "an asynchronous copy".to_owned()
        } else if let Some((what, _)) = in_background(scene, earlier) {
            what.to_owned()
        } else {
            format!("another {item}")
        };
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
    let distance = distance(scene, race);
    let group = scene.group(first);
    finding.notes.extend(match distance {
        Scope::Device => Some(format!("the two are in {group} and {}", scene.group(second))),
        Scope::Cluster => Some(format!("the two are in {group} and {}, of one cluster", scene.group(second))),
        _ if race.is_in_flight || is_copy(scene, earlier) || is_copy(scene, later) => None,
        Scope::Group => Some(format!("the two are in different {sub_group}s of {group}")),
        _ => Some(format!("the two are in one {sub_group} of {group}, which need not run in lockstep")),
    });
    scene.add_owner(&mut finding, later.object, second);
    if race.same_value {
        finding.severity = Severity::Note;
        finding.key += " same";
        finding.help =
            Some(format!("that is harmless while the values are equal; let one {item} write it to be sure"));
    } else {
        if race.has_looked && !race.is_in_flight && earlier.atomic.is_none() && later.atomic.is_none() {
            let Remedies { fence, scope, .. } = remedies(scene, race);
            finding.notes.push(format!(
                "a lock or a flag orders them only if it is released after the one and acquired before the other: \
                 by {fence} on each side, or by release and acquire order with {scope}"
            ));
        }
        finding.help = Some(help(scene, race, is_contended, &mut finding.related));
    }
    finding
}

/// What would order the two.
fn help(scene: &Scene, race: &Race, is_contended: bool, related: &mut Vec<Related>) -> String {
    let (flag, distance) = (flag(scene, race), distance(scene, race));
    let (earlier, later) = (race.earlier.0, race.later.0);
    let (Remedies { barrier, scope, .. }, Terms { item, group, .. }) = (remedies(scene, race), scene.terms());
    if distance != Scope::Device && is_copy(scene, earlier) {
        return "no wait_group_events for the copy lies between the two".to_owned();
    }
    match in_background(scene, earlier).filter(|_| distance != Scope::Device) {
        Some((_, wait)) if race.is_in_flight => {
            return format!(
                "no {wait} that covers it lies between the two, and a barrier does not wait for it"
            );
        }
        Some((_, wait)) if !wait.contains("mbarrier") && race.region == Region::Local => {
            return format!("{wait} waits only for the {item}'s own work: put a {barrier} after it");
        }
        _ => {}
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
            format!("the scope of an atomic does not include the other {item}: use {scope}")
        }
        (None, None, Scope::Device) => {
            format!(
                "no barrier orders different {group}s: use atomics, a second launch, or a fence and an atomic to hand the data over"
            )
        }
        (_, _, Scope::Device) => format!(
            "make both accesses atomic, or move one to another launch: no barrier orders different {group}s"
        ),
        _ if is_copy(scene, later) => {
            format!("a copy waits for no work-item: put a {barrier} before the copy")
        }
        (None, None, _) if is_contended => {
            format!("give each {item} its own element, use an atomic, or take turns with a {barrier} between")
        }
        (None, None, _) => format!("no {barrier} lies between the two"),
        _ => format!("make both accesses atomic, or put a {barrier} between them"),
    }
}
