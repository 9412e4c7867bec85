//! The `race` check. Two accesses race when different work-items make them to the same byte, one writes,
//! they are not both atomic within each other's scope, and nothing orders them. Only this run's paths are
//! seen.
//!
//! The engine's screen clears most launches as they run. The others run again under the [`Detector`].

mod clock;
mod detector;
mod guesses;
mod order;

pub use detector::Detector;
use detector::{Manner, Race};
pub use guesses::make_guesses_atomic;
use warptape_engine::{Place, Region};
use warptape_findings::{Finding, Kind, Related, Severity};
use warptape_ir::{Scope, SiteId};

use crate::scene::{Scene, done};

impl Detector {
    /// Whether memory is left that another run should examine. After an error, more would add little.
    pub fn wants_more(&self) -> bool {
        self.overflowed && self.races.iter().all(|race| race.same_value)
    }

    /// One finding for each pair of lines and object, whichever came first.
    pub fn findings(&self, scene: &Scene) -> Vec<Finding> {
        let line = |site: SiteId| scene.location(site).map(|location| (location.file, location.line));
        let mut merged: Vec<(_, &Race, u64)> = Vec::new();
        for race in &self.races {
            let mut lines = [line(race.earlier.0.site), line(race.later.0.site)];
            lines.sort();
            let key = (lines, scene.named(race.later.0.object).name);
            match merged.iter_mut().find(|known| known.0 == key) {
                None => merged.push((key, race, race.count)),
                Some(known) if known.1.same_value == race.same_value => known.2 += race.count,
                Some(known) if known.1.same_value => *known = (key, race, race.count),
                Some(_) => {}
            }
        }
        let finding = |(_, race, count)| {
            let mut finding = finding(scene, race, count);
            if self.overflowed {
                let examined = self.examined_bytes() >> 20;
                finding.notes.push(format!(
                    "the search stopped after {examined} MiB of global memory, so there may be more"
                ));
            }
            finding
        };
        merged.into_iter().map(finding).collect()
    }
}

fn participle(manner: Manner) -> String {
    format!("{}{}", if manner.atomic.is_some() { "atomically " } else { "" }, done(manner.write))
}

fn finding(scene: &Scene, race: &Race, count: u64) -> Finding {
    let ((earlier, first), (later, second)) = (race.earlier, race.later);
    let (named, other) = (scene.named(later.object), scene.named(earlier.object));
    let offset = (race.offset - named.object.region().map_or(0, |(_, start)| start)) as i64;
    let element = named.element(offset);
    let message = if race.same_value {
        format!("{element} is written by several work-items at once, with the same value")
    } else {
        let how = if earlier.atomic.is_some() { " atomically" } else { "" };
        format!(
            "{element} is {} while another work-item {} it{how}",
            participle(later),
            if earlier.write { "writes" } else { "reads" }
        )
    };
    let place = Place { object: later.object, offset, bytes: race.bytes as u64, write: later.write };
    let mut finding = scene.with_access(scene.finding(Kind::Race, message, later.site, second, count), place);
    finding.label = format!("{} by {}", participle(later), scene.who(second));
    let role = if earlier.write { "earlier write" } else { "earlier read" };
    if let Some(related) =
        scene.related(role, earlier.site, first, format!("{} by {}", participle(earlier), scene.who(first)))
    {
        finding.key += &format!(" {}:{}", related.location.file, related.location.line);
        finding.related.insert(0, related);
    }
    if other.name != named.name {
        finding.notes.push(format!("{} and {} are the same memory", other.title(), named.title()));
    }
    let distance = order::distance(first, second);
    finding.notes.push(match distance {
        Scope::Device => format!("the two are in {} and {}", scene.group(first), scene.group(second)),
        Scope::Group => format!("the two are in different sub-groups of {}", scene.group(first)),
        _ => {
            format!("the two are in one sub-group of {}, which need not run in lockstep", scene.group(first))
        }
    });
    if race.same_value {
        finding.severity = Severity::Note;
        finding.key += " same";
        finding.help = Some(
            "that is harmless while the values are equal; let one work-item write it to be sure".to_owned(),
        );
    } else {
        finding.help = Some(help(scene, race, distance, &mut finding.related));
    }
    finding
}

/// What would order the two.
fn help(scene: &Scene, race: &Race, distance: Scope, related: &mut Vec<Related>) -> String {
    let flag = if race.region == Region::Local { "CLK_LOCAL_MEM_FENCE" } else { "CLK_GLOBAL_MEM_FENCE" };
    let (earlier, later) = (race.earlier.0, race.later.0);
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
            let scope = if distance == Scope::Device { "device" } else { "work_group" };
            format!("the scope of an atomic does not include the other work-item: use memory_scope_{scope}")
        }
        (None, None, Scope::Device) => {
            "no barrier orders different groups: use atomics, a second launch, or a fence and an atomic to hand the data over".to_owned()
        }
        (_, _, Scope::Device) => "make both accesses atomic, or move one to another launch: no barrier orders different groups".to_owned(),
        (None, None, _) if earlier.site == later.site => {
            format!("give each work-item its own element, use an atomic, or take turns with a barrier({flag}) between")
        }
        (None, None, _) => format!("no barrier({flag}) lies between the two"),
        _ => format!("make both accesses atomic, or put a barrier({flag}) between them"),
    }
}
