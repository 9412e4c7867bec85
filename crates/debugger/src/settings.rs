//! Setting and clearing breakpoints and watchpoints.

use warptape_ir::Space;

use crate::debugger::Debugger;
use crate::error::{Result, refuse};
use crate::expression::{Base, Expression, Form, Located, Node, Place, Scope};
use crate::places::Frame;
use crate::points::{Location, Point, Trigger, Watch, Watching};

/// What narrows a breakpoint or a watchpoint.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    pub condition: Option<String>,
    /// A global id.
    pub thread: Option<Vec<u64>>,
    /// It is deleted when it has stopped once.
    pub is_temporary: bool,
}

impl Debugger {
    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// `place` is `LINE`, `FILE:LINE`, a function or `*INSTRUCTION`; if it is empty, the present line. It gives the
    /// breakpoint's number, and where it is.
    pub fn set_breakpoint(&mut self, place: &str, terms: Terms) -> Result<(u32, Frame)> {
        let (kernel, here) = (self.kernel().clone(), self.here()?);
        let place = match here {
            Some(at) if place.is_empty() => &at.line.to_string(),
            None if place.is_empty() => {
                return refuse!("a breakpoint needs a line, a function or an instruction");
            }
            _ => place,
        };
        let location = Location::parse(place, &kernel, here.map(|at| at.file))?;
        let (at, line) = location.steps(&kernel)?[0];
        let frame = kernel.frame(line.map_or(kernel.steps[at].site, |line| kernel.site_on(at, line)));
        let subject = match &location {
            Location::Line(file, line) => format!("{file}:{line}"),
            Location::Function(name) => format!("{name}, {}", frame.place()),
            Location::Instruction(number) => format!("instruction {number}, {}", frame.place()),
        };
        Ok((self.add(Point::new(subject, Trigger::Break(location, Vec::new())), terms)?, frame))
    }

    /// Watches the bytes that an expression names now.
    pub fn set_watchpoint(&mut self, text: &str, watching: Watching, terms: Terms) -> Result<u32> {
        let watch = self.watch_of(text, watching)?;
        if let Some(condition) = &terms.condition {
            self.look(|sight| sight.scope.parse(condition)?.truth())?;
        }
        self.add(Point::new(text.to_owned(), Trigger::Watch(watch)), terms)
    }

    pub(crate) fn watch_of(&mut self, text: &str, watching: Watching) -> Result<Watch> {
        self.look(|sight| {
            let (expression, reader) = (sight.scope.parse(text)?, &sight.reader);
            let (located, kernel) = (reader.locate(&expression)?, reader.scene.kernel);
            let Form::Place(Place { base, offset }) = &expression.form else {
                return refuse!("that is not memory");
            };
            match (&located, base) {
                (Located::Own(_), Base::Variable(_)) if watching.sides()[0] => {
                    return refuse!("`{text}` is not in memory, so only its changes can be watched");
                }
                (Located::Memory(spot), _) if kernel.object(spot.token).region().is_none() => {
                    return refuse!("`{text}` is a constant of the launch");
                }
                (Located::Memory(spot), _) if kernel.object(spot.token).space != Space::Local => {}
                _ => _ = reader.snapshot(&expression)?,
            }
            let place = Place { base: base.clone(), offset: Node::Const(reader.scalar(offset)?) };
            let value = Some(Expression { ty: expression.ty.clone(), form: Form::Place(place) });
            Ok(Watch { watching, owner: reader.item, located, value })
        })
    }

    fn add(&mut self, mut point: Point, terms: Terms) -> Result<u32> {
        let kernel = self.kernel().clone();
        let item = terms.thread.map(|id| kernel.item(&id)).transpose()?;
        point.thread = item.map(|item| kernel.launch.geometry.global_id(item.group, item.index));
        (point.condition, point.is_temporary, point.number) =
            (terms.condition, terms.is_temporary, self.points_made + 1);
        point.resolve(Scope { kernel: &kernel, standing: None, history: &self.history })?;
        self.points_made += 1;
        self.points.push(point);
        Ok(self.points_made)
    }

    fn index_of(&self, number: u32) -> Result<usize> {
        let index = self.points.iter().position(|point| point.number == number);
        index.map_or_else(|| refuse!("there is no breakpoint or watchpoint {number}"), Ok)
    }

    /// Deletes all of them, or none if one does not exist.
    pub fn delete(&mut self, numbers: &[u32]) -> Result<()> {
        numbers.iter().try_for_each(|&number| self.index_of(number).map(drop))?;
        self.points.retain(|point| !numbers.contains(&point.number));
        Ok(())
    }

    pub fn enable(&mut self, numbers: &[u32], is_enabled: bool) -> Result<()> {
        let indices = numbers.iter().map(|&number| self.index_of(number)).collect::<Result<Vec<_>>>()?;
        indices.into_iter().for_each(|index| self.points[index].is_enabled = is_enabled);
        Ok(())
    }

    pub fn set_condition(&mut self, number: u32, condition: Option<String>) -> Result<()> {
        let index = self.index_of(number)?;
        let mut point = Point { condition, ..self.points[index].clone() };
        if let (Some(_), Some(condition)) = (point.watching(), &point.condition) {
            self.look(|sight| sight.scope.parse(condition)?.truth())?;
        }
        point.resolve(Scope { kernel: self.kernel(), standing: None, history: &self.history })?;
        self.points[index] = point;
        Ok(())
    }
}
