//! Breakpoints and watchpoints: what the user wrote, and what that means in one kernel.

use std::ops::Range;

use rustc_hash::FxHashSet;
use warptape_engine::Item;
use warptape_ir::{FileId, Pure, Query, SiteId, Type};

use crate::error::{Result, refuse};
use crate::expression::{Expression, Located, Node, Scope};
use crate::kernel::Kernel;
use crate::lines::LineId;
use crate::moment::Shared;
use crate::strand::{Spot, Strand, answer};

#[derive(Clone)]
pub struct Point {
    pub number: u32,
    /// The place or the expression, as it is shown.
    pub subject: String,
    pub condition: Option<String>,
    /// A global id.
    pub thread: Option<[u64; 3]>,
    pub is_enabled: bool,
    pub is_temporary: bool,
    pub hits: u64,
    pub(crate) trigger: Trigger,
}

#[derive(Clone)]
pub enum Trigger {
    /// It has no stations in a launch of a kernel that lacks the place.
    Break(Location, Vec<Station>),
    Watch(Watch),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    Line(String, u32),
    Function(String),
    Instruction(u32),
}

/// A step before which a breakpoint may stop.
#[derive(Clone)]
pub struct Station {
    pub at: usize,
    /// The step's line, or that of its callers which is meant.
    pub line: Option<LineId>,
    pub condition: Node,
}

/// What a watchpoint stops at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watching {
    Changes,
    Writes,
    Reads,
    Accesses,
}

#[derive(Clone)]
pub struct Watch {
    pub watching: Watching,
    /// Whose variable, or whose group's memory, it is.
    pub owner: Item,
    pub located: Located,
    /// The same bytes, with their type, whatever the expression's parts come to be.
    pub value: Option<Expression>,
}

impl Point {
    pub(crate) fn new(subject: String, trigger: Trigger) -> Self {
        Self {
            number: 0,
            subject,
            condition: None,
            thread: None,
            is_enabled: true,
            is_temporary: false,
            hits: 0,
            trigger,
        }
    }

    pub fn watching(&self) -> Option<Watching> {
        if let Trigger::Watch(watch) = &self.trigger { Some(watch.watching) } else { None }
    }

    /// It is a breakpoint at a place that the present launch's kernel does not have.
    pub fn is_pending(&self) -> bool {
        matches!(&self.trigger, Trigger::Break(_, stations) if stations.is_empty())
    }

    /// Finds a breakpoint's stations in a kernel. It keeps none if that fails.
    pub(crate) fn resolve(&mut self, scope: Scope) -> Result<()> {
        let (kernel, Trigger::Break(location, stations)) = (scope.kernel, &mut self.trigger) else {
            return Ok(());
        };
        stations.clear();
        let station = |(at, line): (usize, Option<LineId>)| {
            let site = line.map_or(kernel.steps[at].site, |line| kernel.site_on(at, line));
            let scope = Scope { standing: Some((at, site)), ..scope };
            let mut condition =
                self.condition.as_ref().map_or(Ok(Node::Const(1)), |text| scope.parse(text)?.truth())?;
            if let Some(id) = self.thread {
                condition = Node::Choose(Box::new([is_thread(id), condition, Node::Const(0)]));
            }
            Ok(Station { at, line, condition })
        };
        // A line may have parts that a name is not in scope for, as the start of a `for` has.
        let (good, bad): (Vec<_>, Vec<_>) =
            location.steps(kernel)?.into_iter().map(station).partition(Result::is_ok);
        *stations = if good.is_empty() { bad } else { good }.into_iter().collect::<Result<_>>()?;
        Ok(())
    }
}

fn is_thread(id: [u64; 3]) -> Node {
    (0..3).fold(Node::Const(1), |all, d| {
        let args = vec![Node::Query(Query::GlobalId(d)), Node::Const(id[usize::from(d)])];
        let equal =
            Node::Pure { op: Pure::Cmp(warptape_ir::IntCmp::Eq), from: Type::I64, to: Type::I1, args };
        Node::Pure { op: Pure::And, from: Type::I1, to: Type::I1, args: vec![all, equal] }
    })
}

/// Holds for one work-item.
pub fn is_item(kernel: &Kernel, item: Item) -> Node {
    is_thread([0, 1, 2].map(|d| answer(kernel, item, Query::GlobalId(d))))
}

impl Location {
    /// `7`, `reduce.cl:7`, `reduce` or `*42`. A line without code stands for the next that has some.
    pub fn parse(text: &str, kernel: &Kernel, current: Option<FileId>) -> Result<Self> {
        if let Some(number) = text.strip_prefix('*') {
            return number.trim().parse().map_or_else(
                |_| refuse!("`*` takes an instruction's number"),
                |it| Ok(Self::Instruction(it)),
            );
        }
        let (file, digits) = text.rsplit_once(':').map_or((None, text), |(file, line)| (Some(file), line));
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Ok(Self::Function(text.to_owned()));
        }
        let Some(file) = file.map(|name| kernel.file(name)).transpose()?.or(current) else {
            return refuse!("the kernel has no lines; `break *N` stops at an instruction");
        };
        let (name, count) = (&kernel.flat.debug.files[file].name, kernel.line_count(file));
        let wanted = digits.parse().unwrap_or(u32::MAX);
        if wanted == 0 || count > 0 && wanted > count {
            return refuse!("there is no line {digits}: {name} has {count}");
        }
        let listed = kernel.steps.iter().filter_map(|step| kernel.flat.debug.sites[step.site].listing);
        let lines = kernel
            .lines
            .all
            .values()
            .map(|line| (line.file, line.number))
            .chain(listed.map(|at| (at.file, at.line)));
        let next = lines.filter(|&(it, line)| it == file && line >= wanted).map(|(_, line)| line).min();
        let ends_function = |line| kernel.text(file, line).is_some_and(|text| text.starts_with('}'));
        match next.filter(|&next| !(wanted..next).take(count as usize).any(ends_function)) {
            Some(line) => Ok(Self::Line(name.to_string(), line)),
            None => refuse!("line {wanted} of {name} has no code that `{}` runs", kernel.launch.kernel),
        }
    }

    pub fn steps(&self, kernel: &Kernel) -> Result<Vec<(usize, Option<LineId>)>> {
        let (lines, debug) = (&kernel.lines, &kernel.flat.debug);
        let levels = |at: usize| {
            kernel.steps[at].line.into_iter().flat_map(|line| lines.chain(line)).map(move |line| (at, line))
        };
        let all = || (0..kernel.steps.len()).flat_map(levels);
        let opening = || kernel.steps.iter().enumerate().filter(|(_, step)| step.opens);
        let steps: Vec<_> = match self {
            Self::Line(name, number) => {
                let file = kernel.file(name)?;
                let may_enter = |&(at, line): &(usize, LineId)| {
                    let block = &kernel.steps[kernel.blocks[kernel.steps[at].block].start..at];
                    let before = block.iter().rev().find_map(|step| step.line);
                    before.is_none_or(|before| lines.chain(before).all(|old| old != line))
                };
                let on_line = all()
                    .filter(|&(_, line)| (lines.all[line].file, lines.all[line].number) == (file, *number));
                let steps: Vec<_> = on_line.filter(may_enter).map(|(at, line)| (at, Some(line))).collect();
                let is_listed = |site: SiteId| {
                    debug.sites[site].listing.is_some_and(|at| (at.file, at.line) == (file, *number))
                };
                let listed = opening().filter(|(_, step)| is_listed(step.site)).map(|(at, _)| (at, None));
                if steps.is_empty() { listed.collect() } else { steps }
            }
            Self::Function(name) => {
                let mut calls = FxHashSet::default();
                let firsts = all().filter(|&(_, line)| calls.insert(lines.all[line].call));
                let is_meant = |function: &str| function == name || function.split('<').next() == Some(name);
                firsts
                    .filter(|&(at, line)| is_meant(kernel.function_of(kernel.site_on(at, line))))
                    .map(|(at, line)| (at, Some(line)))
                    .collect()
            }
            Self::Instruction(number) => {
                opening().filter(|(_, step)| step.number == *number).map(|(at, _)| (at, None)).collect()
            }
        };
        match (self, steps.is_empty()) {
            (_, false) => Ok(steps),
            (Self::Line(name, number), _) => {
                refuse!("line {number} of {name} has no code that `{}` runs", kernel.launch.kernel)
            }
            (Self::Function(name), _) => {
                refuse!("`{name}` is neither a line nor a function that `{}` runs", kernel.launch.kernel)
            }
            (Self::Instruction(number), _) => {
                refuse!("there is no instruction {number}; `disassemble` lists them")
            }
        }
    }

    /// Whether a work-item that stands at one of its stations has just come to it.
    pub fn is_reached(&self, kernel: &Kernel, station: &Station, strand: &Strand) -> bool {
        let (lines, Some(line)) = (&kernel.lines, station.line) else { return true };
        match self {
            Self::Function(_) => {
                strand.line.is_none_or(|before| !lines.is_within(before, lines.all[line].call))
            }
            _ if strand.repeats() && kernel.steps[strand.at].line == Some(line) => true,
            _ => {
                strand.enters(kernel).is_some_and(|entered| lines.all[entered].depth <= lines.all[line].depth)
            }
        }
    }
}

impl Watching {
    /// Whether reads count, and whether writes can.
    pub(crate) fn sides(self) -> [bool; 2] {
        [matches!(self, Self::Reads | Self::Accesses), self != Self::Reads]
    }
}

impl Watch {
    pub fn shared(&self, kernel: &Kernel) -> Option<(Spot, Shared)> {
        let Located::Memory(spot) = self.located else { return None };
        let ((region, start), span) = (kernel.object(spot.token).region()?, spot.within(kernel)?);
        let cluster = kernel.launch.clusters().of(self.owner.group);
        Some((spot, Shared { region, cluster, bytes: start + span.start..start + span.end }))
    }

    /// Whether the owner's next step is one to stop at.
    pub fn is_hit_by(&self, kernel: &Kernel, strand: &Strand, is_effect: bool) -> bool {
        let Located::Own(own) = &self.located else { return false };
        let overlaps = |span: &Option<Range<usize>>| {
            span.as_ref().is_some_and(|it| it.start < own.end && own.start < it.end)
        };
        let [reads, writes] = strand.own_spans(kernel).each_ref().map(overlaps);
        let changes = || {
            let mut after = strand.clone();
            after.step(kernel);
            (&after.own[own.clone()], &after.known[own.clone()])
                != (&strand.own[own.clone()], &strand.known[own.clone()])
        };
        match self.watching {
            Watching::Changes => writes && (is_effect || changes()),
            Watching::Writes => writes,
            Watching::Reads => reads,
            Watching::Accesses => reads || writes,
        }
    }
}
