//! The `barrier` check: barriers that not all work-items come to, and deadlock.

use warptape_engine::{Event, EventKind, Waiting};
use warptape_findings::{Finding, Kind};

use crate::scene::{Scene, counted};

/// The most places that a deadlock lists.
const MAX_PLACES: usize = 8;

pub fn divergence(scene: &Scene, event: &Event) -> Option<Finding> {
    let (other, elsewhere, sub_group) = match event.kind {
        EventKind::Diverged { other, elsewhere, sub_group } => (other, elsewhere, sub_group),
        EventKind::Skipped { other } => (other, None, false),
        EventKind::NotMember(members) => {
            let message = format!("the mask {members:#010x} leaves out a thread that comes here");
            let finding =
                scene.finding(Kind::BarrierDivergence, message, event.site, event.item, event.count);
            return Some(Finding { label: format!("{} is not in it", scene.who(event.item)), ..finding });
        }
        EventKind::ArrivedTwice => {
            let message =
                "a thread arrives at its cluster's barrier again before that has completed".to_owned();
            let finding =
                scene.finding(Kind::BarrierDivergence, message, event.site, event.item, event.count);
            let help =
                Some("each barrier.cluster.arrive needs its barrier.cluster.wait before the next".to_owned());
            return Some(Finding {
                label: format!("{} arrives here", scene.who(event.item)),
                help,
                ..finding
            });
        }
        _ => return None,
    };
    let (item, party) =
        (scene.terms().item, if sub_group { scene.terms().sub_group } else { scene.terms().group });
    let message = match elsewhere {
        Some(_) => format!("{item}s of one {party} wait at different barriers"),
        None if other == event.item => format!("a barrier waits for more {item}s than its {party} has"),
        None if matches!(event.kind, EventKind::Skipped { .. }) => {
            format!("{item}s skip a barrier at which others of their {party} wait")
        }
        None => format!("a barrier waits for {item}s of its {party} that have already ended"),
    };
    let mut finding = scene.finding(Kind::BarrierDivergence, message, event.site, event.item, event.count);
    finding.label = format!("{} waits here", scene.who(event.item));
    match elsewhere {
        Some(site) => finding.related.extend(scene.related(
            "other barrier",
            site,
            other,
            format!("{} waits here", scene.who(other)),
        )),
        None if other == event.item => {}
        None => finding.notes.push(format!("{} ended without coming here", scene.who(other))),
    }
    elsewhere.into_iter().for_each(|site| scene.add_calls(&mut finding, site, other));
    finding.notes.push(format!("they are in {}", scene.group(event.item)));
    let among =
        if sub_group && scene.is_cuda() { "that a mask names".to_owned() } else { format!("of a {party}") };
    finding.help = Some(format!(
        "all {item}s {among} have to reach the same barrier or collective, the same number of times"
    ));
    Some(finding)
}

/// For a run in which no work-item can go on.
pub fn deadlock(scene: &Scene) -> Option<Finding> {
    let mut places: Vec<Waiting> = Vec::new();
    for waiting in scene.run.whereabouts() {
        match places.iter_mut().find(|place| place.site == waiting.site) {
            Some(place) => place.count += waiting.count,
            None => places.push(waiting),
        }
    }
    // Those that loop are the cause; those at barriers only wait for them.
    places.sort_by_key(|place| place.at_barrier);
    let label = |place: &Waiting| {
        let (who, (one, many)) =
            (scene.who(place.first), if place.at_barrier { ("waits", "wait") } else { ("loops", "loop") });
        if place.count == 1 {
            format!("{who} {one} here")
        } else {
            format!("{who} and {} {many} here", counted(u64::from(place.count) - 1, "other"))
        }
    };
    let (first, others) = places.split_first()?;
    // If nobody loops, a cluster's barrier is part of it: any other is forced open.
    let (cause, help) = if first.at_barrier {
        (
            "wait at barriers that the others cannot come to",
            "all threads of a cluster that have not exited have to arrive at its barrier, each before it waits there",
        )
    } else {
        (
            "loop until memory changes, and none that could change it can run",
            "find what should end this loop: it has been skipped, has come too early, or lies behind one of these waits",
        )
    };
    let message = format!("the launch never ends: {}s {cause}", scene.terms().item);
    let mut finding = scene.finding(Kind::Deadlock, message, first.site, first.first, 1);
    finding.label = label(first);
    for place in others.iter().take(MAX_PLACES) {
        finding.related.extend(scene.related("also waiting", place.site, place.first, label(place)));
        scene.add_calls(&mut finding, place.site, place.first);
    }
    if scene.run.has_unstarted() {
        finding.notes.push(format!(
            "as many {}s wait as can be held at once, so the others never start",
            scene.terms().group
        ));
    }
    finding.notes.push("the launch was stopped".to_owned());
    finding.help = Some(help.to_owned());
    Some(finding)
}
