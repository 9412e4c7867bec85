//! The whole model on one screen.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use warptape_calls::Object;
use warptape_report::{counted, escape, size, thousands};

use super::listing::traffic;
use super::words::list;
use crate::Model;
use crate::entities::Traffic;

const MAX_KERNELS: usize = 10;
const MAX_NOTES: usize = 20;

impl Model {
    /// What went to the device, and what came from it.
    pub(crate) fn transfers(&self) -> [Traffic; 2] {
        let [mut up, mut down] = [Traffic::default(); 2];
        for buffer in self.buffers.values() {
            up.add(buffer.uploads);
            down.add(buffer.downloads);
        }
        [up, down]
    }

    pub(crate) fn failures(&self) -> impl Iterator<Item = &crate::event::Event> {
        self.events.iter().filter(|event| event.failed())
    }

    pub(crate) fn summary(&self) -> String {
        let count = |number: usize, noun| counted(number as u64, noun);
        let mut lines = Vec::new();
        if let Some(first) = self.processes.first() {
            let others = self.processes.len() - 1;
            let others =
                if others > 0 { format!(", and {}", count(others, "other process")) } else { String::new() };
            let command: String = first.command.join(" ").chars().take(200).collect();
            lines.push(format!("command    {}{others}", escape(&command)));
        }
        let devices: BTreeSet<_> =
            self.devices.iter().map(|it| escape(&format!("{} ({})", it.name, it.platform))).collect();
        lines.extend((!devices.is_empty()).then(|| format!("device     {}", list(devices, ", "))));
        let owned = self.buffers.iter().filter(|(id, it)| it.root == **id).map(|(_, it)| it.declared.size);
        lines.push(format!(
            "entities   {}, {}, {} ({})",
            count(self.programs.len(), "program"),
            count(self.kernels.len(), "kernel"),
            count(self.buffers.len(), "buffer"),
            size(owned.fold(0, u64::saturating_add)),
        ));
        let [up, down] = self.transfers();
        let (up, down) = (traffic(up, "upload"), traffic(down, "download"));
        let (events, launches) = (count(self.events.len(), "event"), count(self.launches.len(), "launch"));
        lines.push(format!("traffic    {events}: {launches}, {up}, {down}"));
        if let Some(first) = self.failures().next() {
            let (what, at) = (self.describe(first, &first.buffers), self.at(first.site));
            lines.push(format!(
                "failures   {}; the first is e{}{at}: {what}",
                count(self.failures().count(), "call"),
                first.number
            ));
        }

        let mut by_name = BTreeMap::<_, u64>::new();
        for launch in self.launches.values() {
            *by_name.entry(self.label(Object::Kernel(launch.declared.kernel))).or_default() += 1;
        }
        let mut busiest: Vec<_> = by_name.into_iter().collect();
        busiest.sort_by_key(|it| Reverse(it.1));
        let width = busiest.first().map_or(0, |it| thousands(it.1).len());
        for (rank, (name, launches)) in busiest.iter().take(MAX_KERNELS).enumerate() {
            lines.push(format!(
                "{:10} {:>width$} {name}",
                if rank == 0 { "launches" } else { "" },
                thousands(*launches)
            ));
        }
        let more = busiest.len().saturating_sub(MAX_KERNELS);
        lines.extend((more > 0).then(|| format!("{:10} and {}", "", count(more, "other kernel"))));

        match self.notes() {
            Ok(notes) => {
                lines.extend(notes.first().map(|_| String::new()));
                lines.extend(notes.iter().take(MAX_NOTES).map(|note| self.note_line(note)));
                let more = notes.len().saturating_sub(MAX_NOTES);
                lines.extend(
                    (more > 0).then(|| format!("and {} in the listing `notes`", count(more, "more note"))),
                );
            }
            Err(why) => lines.push(format!("\nNo notes, because {why}.")),
        }
        lines.join("\n") + "\n"
    }
}
