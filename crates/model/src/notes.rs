//! Conclusions about wasted transfers and leaks. Those of one kind from one call site are one note.
//!
//! They rest on calls that were not made, so there are none unless all the traffic was listed.

use std::collections::BTreeMap;

use warptape_calls::{Object, SiteId};

use crate::Model;
use crate::contents::Source;
use crate::entities::Life;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Waste {
    UnusedUpload,
    UnreadResult,
    UnchangedUpload,
    UnchangedDownload,
    Leak,
}

#[derive(Clone, Copy)]
pub struct Note {
    pub waste: Waste,
    /// The first of its events, and what that was about.
    pub event: u64,
    pub object: Object,
    pub site: SiteId,
    pub count: u64,
    pub bytes: u64,
}

/// By kind, site, and the kind and origin of the object.
#[derive(Clone, Default)]
pub struct Notes(BTreeMap<(Waste, SiteId, &'static str, SiteId), Note>);

impl Waste {
    pub fn of(lost: &Source) -> Self {
        if lost.is_result { Self::UnreadResult } else { Self::UnusedUpload }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::UnusedUpload => "unused-upload",
            Self::UnreadResult => "unread-result",
            Self::UnchangedUpload => "unchanged-upload",
            Self::UnchangedDownload => "unchanged-download",
            Self::Leak => "leak",
        }
    }
}

impl Notes {
    fn add(&mut self, note: Note, created: SiteId) {
        let key = (note.waste, note.site, crate::show::noun(note.object), created);
        let merge = |old: &mut Note| {
            let (count, bytes) = (old.count + note.count, old.bytes.saturating_add(note.bytes));
            *old = Note { count, bytes, ..if note.event < old.event { note } else { *old } };
        };
        self.0.entry(key).and_modify(merge).or_insert(note);
    }
}

impl Model {
    pub(crate) fn waste(&mut self, waste: Waste, source: Source) {
        let (note, created) = self.note_on(waste, source);
        self.notes.add(note, created);
    }

    fn note_on(&self, waste: Waste, Source { event, site, buffer, bytes, .. }: Source) -> (Note, SiteId) {
        let created = self.buffers.get(&buffer).map(|buffer| buffer.life.site).unwrap_or_default();
        (Note { waste, event, object: Object::Buffer(buffer), site, count: 1, bytes }, created)
    }

    /// The notes that hold so far, in the order of their events; or why none can be drawn.
    pub(crate) fn notes(&self) -> Result<Vec<Note>, &'static str> {
        self.blind.map_or(Ok(()), Err)?;
        let mut notes = self.notes.clone();
        let has_exited = |life: &Life| self.exited.contains(&life.process);
        let is_over = |id| self.buffers.get(id).is_none_or(|it| it.life.released || has_exited(&it.life));
        for contents in self.contents.values().filter(|it| it.visible && it.views.iter().all(is_over)) {
            for lost in contents.unconsumed() {
                let (note, created) = self.note_on(Waste::of(lost), *lost);
                notes.add(note, created);
            }
        }
        let owned =
            |it: &crate::entities::Buffer| if it.root == it.declared.id { it.declared.size } else { 0 };
        let buffers = self.buffers.iter().map(|(&id, it)| (Object::Buffer(id), &it.life, owned(it)));
        let kernels = self.kernels.iter().map(|(&id, it)| (Object::Kernel(id), &it.life, 0));
        let programs = self.programs.iter().map(|(&id, it)| (Object::Program(id), &it.life, 0));
        let events = self.held_events.iter().map(|(&id, life)| (Object::Event(id), life, 0));
        for (object, life, bytes) in buffers.chain(kernels).chain(programs).chain(events) {
            if !life.released && !life.is_implicit && has_exited(life) {
                let Life { event, site, .. } = *life;
                notes.add(Note { waste: Waste::Leak, event, object, site, count: 1, bytes }, site);
            }
        }
        let mut notes: Vec<_> = notes.0.into_values().collect();
        notes.sort_by_key(|note| (note.waste == Waste::Leak, note.event));
        Ok(notes)
    }
}
