//! The `race` check. Two accesses race when different work-items make them to the same byte, one writes,
//! they are not both atomic within each other's scope, and nothing orders them. Only this run's paths are
//! seen.
//!
//! An asynchronous access also races with those of its own work-item, until it has been waited for.
//!
//! The engine's screen clears most launches as they run. The others run again under the [`Detector`].

mod clock;
mod detector;
mod explain;
mod flights;
mod idioms;
mod order;

use detector::Race;
pub use detector::{Detector, has_flights};
pub use idioms::make_idioms_atomic;
use warptape_findings::Finding;
use warptape_ir::SiteId;

use crate::scene::Scene;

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
        // Equal writes are not harmless if they also race with something else, as those of a lost update do.
        merged.retain(|(_, race, _)| {
            !race.same_value || self.races.iter().all(|other| other.same_value || !other.shares_a_write(race))
        });
        let finding = |(_, race, count): (_, &Race, _)| {
            let is_contended =
                |other: &Race| other.earlier.0.site == other.later.0.site && other.shares_a_write(race);
            let mut finding = explain::finding(scene, race, count, self.races.iter().any(is_contended));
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
