//! Goes to where a finding happened. The checks say who did what and where; this finds when.

use warptape_engine::{EffectKind, Item};
use warptape_findings::{Access, Finding, Kind, Location, WorkItem};
use warptape_report::kind_name;

use crate::debugger::{Debugger, Position, Take};
use crate::error::{Error, Result, refuse};
use crate::hunt::Hunt;
use crate::kernel::Kernel;
use crate::moment::{Crew, Mark, Visit};
use crate::motion::{Reason, Stop};
use crate::strand::{Spot, Strand};

/// The roles of the related places that are a finding's other side.
const OTHER_SIDES: [&str; 2] = ["earlier write", "earlier read"];

fn is_at(kernel: &Kernel, strand: &Strand, location: &Location) -> bool {
    let debug = &kernel.flat.debug;
    let position = debug.chain(kernel.steps[strand.at].site).find_map(|site| site.position);
    position.is_some_and(|at| {
        (at.line, at.column, &*debug.files[at.file].name) == (location.line, location.column, &location.file)
    })
}

/// The bytes that a finding is about, if the work-item's next step is meant for them.
fn touched(kernel: &Kernel, strand: &Strand, access: &Access) -> Option<Spot> {
    let [read, written] = strand.spots(kernel);
    let spot = if access.write { written } else { read.or(written) }?;
    let (start, size) = kernel.extent(spot.token);
    let meant = Spot { address: start.wrapping_add_signed(access.offset), bytes: access.bytes, ..spot };
    (size == access.object_bytes && spot.overlaps(&meant)).then_some(meant)
}

impl Debugger {
    /// As `check` numbers them, with the same options. The first call runs the checks.
    pub fn findings(&mut self) -> Result<&[Finding]> {
        if self.findings.is_none() {
            self.findings = Some(self.reel()?.findings(&self.control, false)?);
        }
        Ok(self.findings.as_deref().unwrap_or_default())
    }

    /// The number of the finding that `N` or `KIND@LINE[:COLUMN]` names.
    pub fn finding_named(&mut self, name: &str) -> Result<usize> {
        let is_named = |finding: &Finding| {
            let own = format!("{}:", warptape_report::handle(finding)).to_ascii_lowercase();
            own.starts_with(&format!("{}:", name.to_ascii_lowercase()))
                || kind_name(finding.kind).eq_ignore_ascii_case(name)
        };
        // `check` may have named a finding that only the launches before the chosen one bring about.
        if name.starts_with("uninitialized@") && !self.findings()?.iter().any(is_named) {
            let more = self.reel()?.findings(&self.control, true)?;
            self.findings.get_or_insert_default().extend(more.into_iter().find(is_named));
        }
        let findings = self.findings()?;
        match (name.parse().ok().or_else(|| Some(findings.iter().position(is_named)? + 1)), findings.len()) {
            (Some(number), count) if (1..=count).contains(&number) => Ok(number),
            (_, 0) => refuse!("there is no finding {name}: the checks find nothing"),
            (_, count) => {
                refuse!("there is no finding {name}: `info findings` lists the {count} that there are")
            }
        }
    }

    /// Goes to just before the step that a finding is about; with `other`, to the other access of a race, or to the
    /// work-item that does not come to a barrier.
    pub fn go_to_finding(&mut self, number: usize, other: bool) -> Result<Stop> {
        let index = self.finding_named(&number.to_string())? - 1;
        let finding = self.findings()?[index].clone();
        let (Some(launch), Some(item)) = (finding.launch, &finding.work_item) else {
            return refuse!("finding {number} is not about one work-item's step: {}", finding.message);
        };
        let mut loaded = (launch != self.take.number).then(|| self.load(launch)).transpose()?;
        let position = loaded.as_mut().unwrap_or(&mut self.take).side(&finding, item, other)?;
        self.arrive(position, loaded)?;
        self.finding = Some((number, other));
        let title = format!("Finding {number}, {}: {}", kind_name(finding.kind), finding.message);
        let mut stop = Stop::new(Reason::Jump, title);
        if let Some(related) = other_side(&finding) {
            let (label, location) = if other {
                (&finding.label, finding.location.as_ref())
            } else {
                (&related.label, Some(&related.location))
            };
            let place = location.map(|at| format!(" at {}:{}", at.file, at.line)).unwrap_or_default();
            stop.notes.push(format!("`goto other` goes to the other side{place}: {label}."));
        }
        Ok(stop)
    }

    /// Goes to the other side of the finding that was last gone to.
    pub fn go_to_other(&mut self) -> Result<Stop> {
        let Some((number, other)) = self.finding else {
            return refuse!("go to a finding first: `goto finding N`");
        };
        self.go_to_finding(number, !other)
    }
}

fn other_side(finding: &Finding) -> Option<&warptape_findings::Related> {
    finding.related.iter().find(|related| match finding.kind {
        Kind::Race => OTHER_SIDES.contains(&related.role.as_str()),
        Kind::BarrierDivergence | Kind::Deadlock => {
            related.work_item.is_some() && related.role != "called from"
        }
        _ => false,
    })
}

impl Take {
    fn side(&mut self, finding: &Finding, item: &WorkItem, other: bool) -> Result<Position> {
        let kernel = self.timeline.kernel.clone();
        let (item, related) = (kernel.item(&item.global)?, other_side(finding));
        let second =
            related.and_then(|it| it.work_item.as_ref()).map(|it| kernel.item(&it.global)).transpose()?;
        if other && second.is_none() {
            return refuse!("this finding has no other side");
        }
        let marks = match (finding.kind, &finding.location, &finding.access, related.zip(second)) {
            (Kind::Deadlock, ..) => {
                Hunt::new(&kernel, &[], item, None).forward(&mut self.timeline, None)?;
                Some([self.timeline.now.mark.clone(), self.timeline.now.mark.clone()])
            }
            (Kind::Race, Some(location), Some(access), Some((related, second))) => self.race(
                (item, location),
                access,
                (second, &related.location, related.role == OTHER_SIDES[0]),
            )?,
            (kind, Some(location), access, _) => {
                self.fault(item, kind, location, access.as_ref())?.map(|mark| [mark.clone(), mark])
            }
            (_, None, ..) => None,
        };
        let Some([own, others]) = marks else {
            return Err(Error::Incomplete(format!(
                "cannot find the step at which this happens: {}",
                finding.message
            )));
        };
        Ok(second.filter(|_| other).map_or(self.at(own, item), |second| self.at(others, second)))
    }

    /// The first step at the place that fits all that the finding says; or else the first there at all.
    fn fault(
        &mut self,
        item: Item,
        kind: Kind,
        location: &Location,
        access: Option<&Access>,
    ) -> Result<Option<Mark>> {
        let (kernel, mut has_touched) = (self.timeline.kernel.clone(), false);
        let fits = &mut |visit: &Visit, strand: &Strand| {
            let touches = access.is_some_and(|access| touched(&kernel, strand, access).is_some());
            has_touched |= touches;
            is_at(&kernel, strand, location)
                && match kind {
                    Kind::BarrierDivergence => visit.effect.is_some_and(|effect| {
                        effect.kind != EffectKind::Access
                            && effect.lanes.count() < kernel.launch.geometry.group_size()
                    }),
                    Kind::Assert => visit.effect.is_some(),
                    // The place is that of a use, which may come after the read.
                    Kind::Uninitialized => has_touched,
                    Kind::Nan => strand.makes_nan(&kernel),
                    _ => touches,
                }
        };
        match self.first_visit(item, fits)? {
            None => self.first_visit(item, &mut |_, strand| is_at(&kernel, strand, location)),
            found => Ok(found),
        }
    }

    /// The later access and the earlier one: the first such pair that no barrier lies between, or else the first.
    fn race(
        &mut self,
        (later, location): (Item, &Location),
        access: &Access,
        (earlier, its_location, writes): (Item, &Location, bool),
    ) -> Result<Option<[Mark; 2]>> {
        let (kernel, mut bytes) = (self.timeline.kernel.clone(), None);
        let is_later = |strand: &Strand| {
            is_at(&kernel, strand, location).then(|| touched(&kernel, strand, access)).flatten()
        };
        let first = self.first_visit(later, &mut |_, strand| {
            is_later(strand).inspect(|spot| bytes = Some(*spot)).is_some()
        })?;
        let (Some(first), Some(bytes)) = (first, bytes) else { return Ok(None) };
        let is_earlier = |strand: &Strand| {
            is_at(&kernel, strand, its_location)
                && strand.spots(&kernel)[usize::from(writes)].is_some_and(|it| it.overlaps(&bytes))
        };
        let epoch = self.epoch_of(earlier)?;
        let (mut last, mut pair) = (None, None);
        self.timeline.seek(&Mark::start_of(epoch), &Crew::of([earlier, later]))?;
        self.timeline.walk(&Mark::end_of(epoch), &mut |visit: &Visit| {
            if let Some(strand) = visit.strand(earlier).filter(|strand| is_earlier(strand)) {
                last = Some((visit.mark(), strand.barriers));
            }
            let (Some(strand), Some((mark, barriers))) =
                (visit.strand(later).filter(|it| is_later(it).is_some()), &last)
            else {
                return false;
            };
            let is_unordered = earlier.group != later.group || strand.barriers == *barriers;
            if is_unordered || pair.is_none() {
                pair = Some([visit.mark(), mark.clone()]);
            }
            is_unordered
        })?;
        Ok(pair.or(last.map(|(mark, _)| [first, mark])))
    }
}

impl Strand {
    /// Whether its next step computes a NaN.
    fn makes_nan(&self, kernel: &Kernel) -> bool {
        kernel.steps[self.at].pure.is_some_and(|it| {
            let bits = warptape_ir::eval(it.op, it.from, it.to, it.args.map(|arg| self.values[arg as usize]));
            it.to.is_float() && crate::expression::widen(it.to, bits).is_nan()
        })
    }
}
