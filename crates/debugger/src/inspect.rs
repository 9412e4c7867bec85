//! Everything that reads the state at the position.

use std::ops::Range;
use std::sync::Arc;

use warptape_engine::{EffectKind, Item};
use warptape_ir::{Position, SUB_GROUP_SIZE, SiteId};
use warptape_report::{counted, id};

use crate::debugger::{Debugger, Sight, Standing, settle};
use crate::error::{Result, refuse};
use crate::expression::{Expression, Format, Kind, Snapshot};
use crate::kernel::Storage;
use crate::moment::Crew;
use crate::places::Frame;
use crate::strand::{Known, State, bits_of};

/// The values that `$N` can still name take no more than this.
const MAX_HISTORY_BYTES: usize = 64 << 20;

/// The value of an expression.
#[derive(Clone, Debug)]
pub struct Value {
    pub text: String,
    pub type_name: String,
    /// What it is, if it is a number or a pointer that has a value.
    pub number: Option<Number>,
    /// How many elements or members it has; a pointer has one.
    pub parts: u64,
    /// It is an array, whose parts are numbered.
    pub is_indexed: bool,
    pub is_record: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

/// Which of a frame's names are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Names {
    Arguments,
    Locals,
    Registers,
}

/// Work-items that are at one place.
#[derive(Clone, Debug)]
pub struct Party {
    /// Their global ids.
    pub threads: Vec<Vec<u64>>,
    /// None if they have ended, or cannot be followed.
    pub frame: Option<Frame>,
    pub doing: &'static str,
    pub has_focus: bool,
}

impl Sight<'_> {
    fn value(&self, expression: &Expression, format: Format) -> Result<(Value, Arc<Snapshot>)> {
        let snapshot = Arc::new(self.reader.snapshot(expression)?);
        let (bits, is_known) =
            (bits_of(&snapshot.bytes), snapshot.known.iter().all(|&known| known == Known::Value));
        let number = snapshot.ty.as_scalar().filter(|_| is_known).map(|scalar| match scalar.ty {
            ty if ty.is_float() => Number::Float(crate::expression::widen(ty, bits)),
            ty if scalar.signed => Number::Integer(ty.signed(bits).into()),
            _ => Number::Integer(bits.into()),
        });
        let points = bits != 0
            && number.is_some()
            && expression.ty.pointee(self.scope.debug()).is_some_and(|to| to.size > 0);
        let value = Value {
            text: self.reader.show(&snapshot, format),
            type_name: expression.ty.name.to_string(),
            number,
            parts: expression.part_count() + u64::from(points),
            is_indexed: matches!(expression.ty.kind, Kind::Array(..)),
            is_record: matches!(expression.ty.kind, Kind::Record(_)),
        };
        Ok((value, snapshot))
    }

    /// One that cannot be read says why.
    fn value_or_reason(&self, expression: Result<Expression>) -> Value {
        expression.and_then(|it| self.value(&it, Format::Natural)).map(|it| it.0).unwrap_or_else(|why| {
            Value {
                text: format!("<{why}>"),
                type_name: String::new(),
                number: None,
                parts: 0,
                is_indexed: false,
                is_record: false,
            }
        })
    }
}

impl Debugger {
    /// ``Launch 3 of `reduce`: 1,024 work-items in 16 groups.``
    pub fn introduction(&self) -> String {
        let (geometry, terms) = (&self.kernel().launch.geometry, self.terms());
        let (groups, items) = (geometry.group_count(), geometry.global.iter().product());
        format!(
            "Launch {} of `{}`: {} in {}.",
            self.launch(),
            self.kernel_name(),
            counted(items, terms.item),
            counted(groups, terms.group)
        )
    }

    pub fn evaluate(&mut self, text: &str, format: Format) -> Result<Value> {
        self.look(|sight| Ok(sight.value(&sight.scope.parse(text)?, format)?.0))
    }

    /// As [`Self::evaluate`], and gives the `N` of the `$N` that names the value from now on.
    pub fn print(&mut self, text: &str, format: Format) -> Result<(usize, Value)> {
        let (value, snapshot) = self.look(|sight| sight.value(&sight.scope.parse(text)?, format))?;
        self.history.push(Some(snapshot));
        let mut bytes = 0;
        for kept in self.history.iter_mut().rev() {
            bytes += kept.as_ref().map_or(0, |it| 2 * it.bytes.len());
            kept.take_if(|_| bytes > MAX_HISTORY_BYTES);
        }
        Ok((self.history.len(), value))
    }

    /// Some of a value's parts, each with its own name and an expression for it.
    pub fn parts(&mut self, text: &str, range: Range<u64>) -> Result<Vec<(String, String, Value)>> {
        self.look(|sight| {
            let (whole, debug) = (sight.scope.parse(text)?, sight.scope.debug());
            let text = if text.contains(|it: char| !it.is_alphanumeric() && !"_.[]".contains(it)) {
                &format!("({text})")
            } else {
                text
            };
            if matches!(whole.ty.kind, Kind::Pointer(_)) {
                return Ok(vec![(
                    format!("*{text}"),
                    format!("*{text}"),
                    sight.value_or_reason(whole.pointed_to(debug)),
                )]);
            }
            let part = |index| {
                let (name, part) = whole.part(index, debug)?;
                Ok((
                    name.trim_start_matches('.').to_owned(),
                    format!("{text}{name}"),
                    sight.value_or_reason(Ok(part)),
                ))
            };
            (range.start..range.end.min(whole.part_count())).map(part).collect()
        })
    }

    /// The names of the selected frame, with their values.
    pub fn variables(&mut self, names: Names) -> Result<Vec<(String, Value)>> {
        self.running()?;
        self.look(|sight| {
            let (scope, debug) = (&sight.scope, sight.scope.debug());
            let is_register = |&var: &_| scope.kernel.is_register(var);
            let mut vars = scope.standing.map_or(Vec::new(), |(_, site)| scope.locals(site));
            vars.retain(|var| {
                !is_register(var) && debug.vars[*var].param.is_some() == (names == Names::Arguments)
            });
            vars.sort_by_key(|&var| debug.vars[var].param);
            if names == Names::Registers {
                vars = scope.visible().into_iter().filter(is_register).collect();
                vars.retain(|&var| matches!(scope.kernel.storage[var], Storage::Bound(..)));
            }
            let described =
                |var| (debug.vars[var].name.to_string(), sight.value_or_reason(scope.variable(var)));
            let mut all: Vec<_> = vars.iter().copied().map(described).collect();
            let is_outermost = scope.standing.is_some_and(|(_, site)| debug.sites[site].inlined_at.is_none());
            match names {
                Names::Registers if all.is_empty() => {
                    let register =
                        |value| (format!("${value}"), sight.value_or_reason(Ok(scope.register(value))));
                    all.extend(scope.registers().into_iter().map(register));
                }
                Names::Registers => all.retain(|(_, value)| value.number.is_some()),
                Names::Arguments if all.is_empty() && is_outermost => {
                    let params = scope.kernel.flat.kernels[0].params.iter();
                    all.extend(
                        params.map(|param| {
                            (param.name.clone(), sight.value_or_reason(scope.name(&param.name)))
                        }),
                    );
                }
                Names::Arguments | Names::Locals => {}
            }
            Ok(all)
        })
    }

    /// Innermost first.
    pub fn backtrace(&mut self) -> Result<Vec<Frame>> {
        let strand = self.running()?;
        Ok(self.kernel().frames(&strand).into_iter().map(|site| self.kernel().frame(site)).collect())
    }

    pub fn selected_frame(&self) -> usize {
        self.position.frame
    }

    pub fn select_frame(&mut self, frame: usize) -> Result<()> {
        match self.backtrace()?.len() {
            frames if frame >= frames => {
                refuse!("there is no frame {frame}: the outermost is {}", frames - 1)
            }
            _ => {
                self.position.frame = frame;
                Ok(())
            }
        }
    }

    /// The place of the selected frame, or else that of the kernel's first line.
    pub(crate) fn here(&mut self) -> Result<Option<Position>> {
        let site = self.look(|sight| Ok(sight.scope.standing.map(|(_, site)| site)))?;
        let kernel = self.kernel();
        let first = || {
            let at = kernel.steps.iter().position(|step| step.line.is_some())?;
            Some(kernel.site_on(at, kernel.lines.chain(kernel.steps[at].line?).last()?))
        };
        Ok(site.or_else(first).and_then(|site| kernel.flat.debug.sites[site].position))
    }

    /// The work-items that are followed, and at least `crew`, in the batches that have started in this epoch.
    fn company(&mut self, crew: &Crew) -> Result<Vec<(Item, Standing)>> {
        let (timeline, mark) = (&mut self.take.timeline, &self.position.mark);
        timeline.seek(mark, crew)?;
        let strands = timeline.now.strands();
        Ok(strands
            .map(|it| (it.item, settle(&timeline.kernel, it, mark, timeline.now.halt().is_some())))
            .collect())
    }

    /// An expression's value in each work-item of the focus's sub-group or group, by global id. Names are looked up
    /// where the focus is, and those work-items for which they are not in scope say so.
    pub fn lanes(&mut self, text: &str, format: Format, whole_group: bool) -> Result<Vec<(Vec<u64>, Value)>> {
        self.running()?;
        self.look(|sight| sight.scope.parse(text))?;
        let (kernel, focus) = (self.kernel().clone(), self.position.item);
        let is_meant = |item: &Item| {
            item.group == focus.group
                && (whole_group || item.index / SUB_GROUP_SIZE == focus.index / SUB_GROUP_SIZE)
        };
        let group = (0..kernel.launch.geometry.group_size()).map(|index| Item { index, ..focus });
        let mut company = self.company(&Crew::of(group.filter(is_meant)))?;
        company.retain(|(item, _)| is_meant(item));
        let own = company.iter().find_map(|(item, standing)| standing.strand().filter(|_| *item == focus));
        let frames = own.map(|strand| kernel.frames(strand)).unwrap_or_default();
        let depth = frames.len().saturating_sub(self.position.frame);
        let lane = |(item, standing): &(Item, Standing)| {
            let theirs = standing.strand().map(|strand| kernel.frames(strand)).unwrap_or_default();
            let frame = theirs.len().saturating_sub(depth);
            let sight = self.sight(*item, standing.strand(), frame);
            let mut value = match standing {
                Standing::Running(_)
                    if kernel.function_of(theirs[frame])
                        != kernel.function_of(frames[frames.len() - depth]) =>
                {
                    sight.value_or_reason(refuse!("in another function"))
                }
                Standing::Running(_) => match sight.scope.parse(text).and_then(|it| sight.value(&it, format))
                {
                    Ok((value, _)) => value,
                    Err(why) => sight.value_or_reason(Err(why)),
                },
                Standing::Lost(_) => sight.value_or_reason(refuse!("not available")),
                Standing::NotStarted | Standing::Ended => sight.value_or_reason(refuse!("ended")),
            };
            let place = |sites: &[SiteId]| sites.first().map(|&site| kernel.place(site));
            if let Some(there) = place(&theirs).filter(|there| Some(there) != place(&frames).as_ref()) {
                value.text += &format!("  (at {there})");
            }
            (kernel.id(*item), value)
        };
        Ok(company.iter().map(lane).collect())
    }

    /// The work-items of the groups that are running, by where they are; and how many other groups have ended.
    pub fn parties(&mut self) -> Result<(Vec<Party>, u64)> {
        let (kernel, company) = (self.kernel().clone(), self.company(&Crew::All)?);
        let mut parties: Vec<(Vec<String>, Party)> = Vec::new();
        for (item, standing) in &company {
            let sites = standing.strand().map(|strand| kernel.frames(strand)).unwrap_or_default();
            let doing = match standing {
                Standing::Running(strand) if strand.state == State::Waiting(EffectKind::Barrier) => {
                    "at a barrier"
                }
                Standing::Running(_) => "running",
                Standing::Lost(_) => "cannot be followed",
                Standing::NotStarted | Standing::Ended => "ended",
            };
            let places: Vec<_> = sites.iter().map(|&site| kernel.place(site)).collect();
            let index =
                parties.iter().rposition(|it| (&it.0, it.1.doing) == (&places, doing)).unwrap_or_else(|| {
                    let frame = sites.first().map(|&site| kernel.frame(site));
                    parties.push((places, Party { threads: Vec::new(), frame, doing, has_focus: false }));
                    parties.len() - 1
                });
            parties[index].1.threads.push(kernel.id(*item));
            parties[index].1.has_focus |= *item == self.position.item;
        }
        Ok((parties.into_iter().map(|it| it.1).collect(), kernel.groups_before(self.position.mark.epoch)))
    }

    /// The bytes at an address, as the work-item in focus sees them.
    pub fn memory(&mut self, address: u64, size: u64) -> Result<Vec<u8>> {
        self.look(|sight| match sight.reader.memory(address, size)? {
            (_, known) if known.iter().any(|&known| known != Known::Value) => {
                refuse!("not all of it is initialised")
            }
            (bytes, _) => Ok(bytes.into()),
        })
    }

    /// What the kernel has printed up to the position.
    pub fn output(&mut self) -> Result<&[u8]> {
        self.standing()?;
        Ok(&self.take.timeline.printed)
    }

    /// The part of [`Self::output`] that no earlier call has given.
    pub fn new_output(&mut self) -> Result<&[u8]> {
        let (shown, length) = (self.shown, self.output()?.len());
        self.shown = shown.max(length);
        Ok(&self.take.timeline.printed[shown.min(length)..])
    }

    /// The whole text of one of the kernel's files.
    pub fn source(&self, file: &str) -> Result<Option<Arc<str>>> {
        Ok(self.kernel().flat.debug.files[self.kernel().file(file)?].text.clone())
    }
}

/// Ids in which runs along the first dimension are joined: `0-31, 40`.
pub fn spell_ids(ids: &[Vec<u64>], most: usize) -> String {
    let runs: Vec<_> = ids.chunk_by(|a, b| a[0] + 1 == b[0] && a[1..] == b[1..]).collect();
    let run = |run: &&[Vec<u64>]| match run {
        [first, .., last] => {
            id(first).replacen(&first[0].to_string(), &format!("{}-{}", first[0], last[0]), 1)
        }
        _ => id(&run[0]),
    };
    let rest = (runs.len() > most).then(|| "...".to_owned());
    runs.iter().take(most).map(run).chain(rest).collect::<Vec<_>>().join(", ")
}
