//! The part of the `memory` check that is about the shared memory of a cluster's other blocks.

use warptape_engine::{Event, EventKind, Place};
use warptape_findings::{Finding, Kind};
use warptape_ir::{FOREIGN_RANK, Space};

use crate::scene::{Scene, counted, done};

pub fn finding(scene: &Scene, event: &Event) -> Option<Finding> {
    let (place, state, help) = match event.kind {
        EventKind::TooEarly(place) => (
            place,
            "may not have started",
            "call cluster.sync() before the first access to another block's shared memory",
        ),
        EventKind::TooLate(place) => (
            place,
            "may have exited",
            "a block has to outlive the accesses to its shared memory: call cluster.sync() before it exits",
        ),
        EventKind::OutOfBounds(place) => return beyond(scene, event, place),
        EventKind::Reported { code: FOREIGN_RANK, details: [address, ..], .. } => {
            return foreign(scene, event, address as u32);
        }
        _ => return None,
    };
    let (element, done) = (scene.named(place.object).element(place.offset), done(place.write));
    let owner = scene.owner(place.object, event.item)?;
    let message = format!("{element} of {owner} is {done}, but that block {state}");
    let mut finding = access(scene, event, Kind::UseAfterFree, message, place);
    finding.key += &format!(" {state}");
    finding.help = Some(help.to_owned());
    Some(finding)
}

/// Another block's address in an instruction for the block's own memory. Wilder addresses are plain overruns.
fn foreign(scene: &Scene, event: &Event, address: u32) -> Option<Finding> {
    let (clusters, rank) = (scene.launch.clusters(), address >> Space::RANK_SHIFT);
    if rank >= clusters.members() || Space::ranks_apart(address.into()) != rank.into() {
        return None;
    }
    let message = format!(
        "the shared address {address:#x} lies in the block of rank {rank}, but the instruction takes only its own block's"
    );
    let mut finding = scene.finding(Kind::OutOfBounds, message, event.site, event.item, event.count);
    finding.label = format!("used by {} of {}", scene.who(event.item), scene.group(event.item));
    finding.key = "foreign".to_owned();
    finding.notes.push("a GPU stops here with an illegal instruction".to_owned());
    finding.help = Some(
        "use `.shared::cluster` for another block's memory, and keep the upper bits of the block's own addresses"
            .to_owned(),
    );
    Some(finding)
}

/// An access that would be in bounds if the cluster had more blocks.
fn beyond(scene: &Scene, event: &Event, place: Place) -> Option<Finding> {
    let (named, clusters) = (scene.named(place.object), scene.launch.clusters());
    let apart = Space::ranks_apart(place.offset);
    let offset = place.offset.wrapping_sub(apart << Space::RANK_SHIFT);
    let rank = i64::from(clusters.rank(event.item.group)) + apart;
    let is_beyond = scene.is_cuda()
        && named.object.space == Space::Local
        && (clusters.members().into()..Space::RANKS.into()).contains(&rank)
        && (0..named.object.size as i64).contains(&offset);
    if !is_beyond {
        return None;
    }
    // Greater ranks, and negative ones, are all mapped to the last.
    let more = if rank + 1 == Space::RANKS.into() { " or more" } else { "" };
    let message = format!(
        "{} is {} in the block of rank {rank}{more}, but the cluster has {}",
        named.element(offset),
        done(place.write),
        counted(clusters.members().into(), "block")
    );
    let mut finding = access(scene, event, Kind::OutOfBounds, message, Place { offset, ..place });
    finding.key += " beyond";
    finding.help = Some("check the rank that is mapped, and the launch's cluster dimensions".to_owned());
    Some(finding)
}

fn access(scene: &Scene, event: &Event, kind: Kind, message: String, place: Place) -> Finding {
    let label = format!("{} by {} of {}", done(place.write), scene.who(event.item), scene.group(event.item));
    let finding = scene.finding(kind, message, event.site, event.item, event.count);
    Finding { label, ..scene.with_access(finding, place) }
}
