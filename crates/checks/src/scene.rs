//! Puts the engine's ids into the user's words: lines, work-items, and the names of buffers and variables.

use warptape_engine::{Item, Object, ObjectId, ObjectKind, Place, Run};
use warptape_findings::{Access, Finding, Kind, Location, Related, Severity, Terms, Unsupported, WorkItem};
use warptape_ir::{DebugInfo, Dialect, Module, Position, ScopeId, SiteId, SourceVarId, Space};
use warptape_launch::{BufferView, Launch};

/// A run that has stopped, with what is needed to speak of it.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub launch: &'a Launch,
    /// The module that ran, whose sites the run refers to.
    pub module: &'a Module,
    pub run: &'a Run,
}

/// What the source and the host call an object.
pub struct Named<'a> {
    pub object: &'a Object,
    /// Empty if it has no name in the kernel.
    pub name: &'a str,
    pub view: Option<&'a BufferView>,
    /// The language's word for its kind of memory.
    pub space: &'static str,
    source: Option<SourceVarId>,
}

fn location_of(debug: &DebugInfo, position: Position, scope: Option<ScopeId>) -> Location {
    let file = &debug.files[position.file];
    let line = |text: &str| Some(text.lines().nth(position.line.checked_sub(1)? as usize)?.to_owned());
    Location {
        file: file.name.to_string(),
        line: position.line,
        column: position.column,
        function: scope.map(|scope| debug.scopes[scope].function.to_string()),
        source: file.text.as_deref().and_then(line),
    }
}

/// A site's line, then those of the calls that led to it.
pub fn locations(debug: &DebugInfo, site: SiteId) -> impl Iterator<Item = Location> {
    debug.chain(site).filter_map(|site| Some(location_of(debug, site.position?, site.scope)))
}

/// `what` completes "cannot emulate ...".
pub fn unsupported(debug: &DebugInfo, kernel: &str, what: &str, site: Option<SiteId>) -> Unsupported {
    let location = site.and_then(|site| locations(debug, site).next());
    Unsupported {
        message: format!("cannot emulate {what}"),
        kernel: Some(kernel.to_owned()),
        launch: None,
        location,
    }
}

/// `7`, or `(7, 2)`.
fn tuple(ids: &[u64]) -> String {
    let ids: Vec<_> = ids.iter().map(u64::to_string).collect();
    if ids.len() == 1 { ids.concat() } else { format!("({})", ids.join(", ")) }
}

/// `1 byte`, `2 bytes`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl<'a> Scene<'a> {
    pub fn location(&self, site: SiteId) -> Option<Location> {
        locations(&self.module.debug, site).next()
    }

    pub fn is_cuda(&self) -> bool {
        self.module.dialect == Dialect::Cuda
    }

    /// The first for OpenCL, and the second for CUDA.
    pub fn either<T>(&self, opencl: T, cuda: T) -> T {
        if self.is_cuda() { cuda } else { opencl }
    }

    pub fn terms(&self) -> &'static Terms {
        self.either(&Terms::OPENCL, &Terms::CUDA)
    }

    pub fn work_item(&self, item: Item) -> WorkItem {
        let geometry = &self.launch.geometry;
        let ids = |ids: [u64; 3]| ids[..geometry.dimensions as usize].to_vec();
        WorkItem {
            global: ids(geometry.global_id(item.group, item.index)),
            local: ids(geometry.local_id(item.index)),
            group: ids(geometry.group_id(item.group)),
            cuda: self.is_cuda(),
        }
    }

    /// `work-item 7`, by its global id.
    pub fn who(&self, item: Item) -> String {
        format!("{} {}", self.terms().item, tuple(&self.work_item(item).global))
    }

    /// `group 3`
    pub fn group(&self, item: Item) -> String {
        format!("{} {}", self.terms().group, tuple(&self.work_item(item).group))
    }

    /// `block 3`, for the shared memory of another block of this thread's cluster.
    pub fn owner(&self, object: ObjectId, item: Item) -> Option<String> {
        let clusters = self.launch.clusters();
        let group = clusters.member(clusters.of(item.group), self.run.rank_of(object)?);
        (group != item.group).then(|| self.group(Item { group, index: 0 }))
    }

    /// Says whose memory it is, if not the thread's own block's.
    pub fn add_owner(&self, finding: &mut Finding, object: ObjectId, item: Item) {
        if let Some(owner) = self.owner(object, item) {
            let (title, own) = (self.named(object).title(), self.group(item));
            finding
                .notes
                .push(format!("this is {title} of {owner}, which {own} reaches through its cluster"));
        }
    }

    /// An error by one work-item at one site, with the calls that led there.
    pub fn finding(&self, kind: Kind, message: String, site: SiteId, item: Item, count: u64) -> Finding {
        let mut locations = locations(&self.module.debug, site);
        let called = |location| Related {
            role: "called from".into(),
            location,
            label: "called from here".into(),
            work_item: None,
        };
        Finding {
            kernel: Some(self.launch.kernel.clone()),
            count,
            location: locations.next(),
            related: locations.map(called).collect(),
            work_item: Some(self.work_item(item)),
            ..Finding::new(kind, Severity::Error, message)
        }
    }

    /// What another work-item did at another site.
    pub fn related(&self, role: &str, site: SiteId, item: Item, label: String) -> Option<Related> {
        Some(Related {
            role: role.into(),
            location: self.location(site)?,
            label,
            work_item: Some(self.work_item(item)),
        })
    }

    /// Adds the calls that led another work-item to a site, where the finding does not show them yet.
    pub fn add_calls(&self, finding: &mut Finding, site: SiteId, item: Item) {
        for location in locations(&self.module.debug, site).skip(1) {
            if finding.related.iter().all(|related| related.location != location) {
                let label = format!("called from here by {}", self.who(item));
                let work_item = Some(self.work_item(item));
                finding.related.push(Related { role: "called from".into(), location, label, work_item });
            }
        }
    }

    pub fn declaration(&self, var: SourceVarId) -> Option<Related> {
        let var = &self.module.debug.vars[var];
        let location = location_of(&self.module.debug, var.declared?, var.scope);
        Some(Related {
            role: "declared here".into(),
            location,
            label: format!("`{}` is declared here", var.name),
            work_item: None,
        })
    }

    pub fn named(&self, id: ObjectId) -> Named<'a> {
        let (object, kernel) = (self.run.object(id), &self.module.kernels[0]);
        let views =
            || self.launch.args.iter().filter_map(|arg| arg.view()).chain(&self.launch.surroundings.buffers);
        let (name, view, source): (&str, _, _) = match object.kind {
            ObjectKind::Nowhere => ("", None, None),
            ObjectKind::Argument(position) => {
                (&kernel.params[position].name, self.launch.args[position].view(), None)
            }
            ObjectKind::Allocation(allocation) => {
                ("", views().find(|view| view.allocation == allocation && view.size == object.size), None)
            }
            ObjectKind::Variable(id) => {
                (&self.module.variables[id].name, None, self.module.variables[id].source)
            }
            ObjectKind::Slot(id) => {
                let slot = &self.module.functions[kernel.function].slots[id];
                (&slot.name, None, slot.source)
            }
        };
        // The host's name is better than none.
        let name = view.and_then(|view| view.name.as_deref()).filter(|_| name.is_empty()).unwrap_or(name);
        let space = match object.space {
            Space::Local => self.terms().local,
            Space::Private => self.terms().private,
            space => space.name(),
        };
        Named { object, name, view, space, source }
    }

    /// Fills in what a finding says of the bytes that it is about.
    pub fn with_access(&self, mut finding: Finding, place: Place) -> Finding {
        let named = self.named(place.object);
        let Object { space, size, grain, .. } = *named.object;
        finding.key = named.name.to_owned();
        finding.access = Some(Access {
            object: named.name.to_owned(),
            space: space.name().to_owned(),
            write: place.write,
            offset: place.offset,
            bytes: place.bytes,
            object_bytes: size,
            index: place.offset.div_euclid(grain as i64),
            length: size / grain,
            buffer: named.view.and_then(|view| view.number),
        });
        finding
    }
}

impl Named<'_> {
    /// `` `tile` ``, or what it is if it has no name.
    pub fn title(&self) -> String {
        match self.name {
            "" => format!("an unnamed {} object", self.space),
            name => format!("`{name}`"),
        }
    }

    /// `` `tile[3]` ``: the element that an offset lies in. Arrays of arrays count as one array.
    pub fn element(&self, offset: i64) -> String {
        let Object { kind, size, grain, .. } = *self.object;
        let is_single =
            size == grain && !matches!(kind, ObjectKind::Argument(_)) && (0..size as i64).contains(&offset);
        match self.name {
            "" => format!("byte {offset} of {}", self.title()),
            _ if is_single => self.title(),
            name => format!("`{name}[{}]`", offset.div_euclid(grain as i64)),
        }
    }

    /// ``buffer 2 (`d_out`)``, where the host's buffer is known.
    pub fn buffer(&self) -> Option<String> {
        match (self.view?.number, &self.view?.name) {
            (Some(number), Some(name)) => Some(format!("buffer {number} (`{name}`)")),
            (Some(number), None) => Some(format!("buffer {number}")),
            (None, name) => name.as_ref().map(|name| format!("the buffer `{name}`")),
        }
    }

    pub fn declaration(&self, scene: &Scene) -> Option<Related> {
        scene.declaration(self.source?)
    }
}

/// `read` or `written`.
pub fn done(write: bool) -> &'static str {
    if write { "written" } else { "read" }
}
