//! Calls that are wrong on every platform, whatever this one answered.

use warptape_calls::{Action, Backing, BufferId, BufferKind, Command, Object, Op, Span};
use warptape_findings::{Finding, Severity};

use crate::objects::{Objects, noun};
use crate::{Made, Witness, arguments, effects};

pub struct Misuse {
    pub finding: Finding,
    /// A platform need not notice it, so a program that tests its status is no safer.
    pub is_undefined: bool,
}

pub fn find(made: Made, objects: &Objects, witness: &mut dyn Witness) -> Option<Misuse> {
    let mut late = None;
    effects::each_named(&made.call.op, |object| {
        late = late.take().or_else(|| released(made, object, objects))
    });
    if let Some(finding) = late.or_else(|| arguments::released(made, objects)) {
        return Some(Misuse { finding, is_undefined: true });
    }
    if let Some(finding) = crate::cuda::misuse(made, objects) {
        return Some(Misuse { finding, is_undefined: false });
    }
    let finding = match &made.call.op {
        Op::SetArg { .. } => arguments::misfit(made, objects, witness),
        Op::Enqueue(Command { action: Action::Launch(launch), .. }) => {
            arguments::unset(made, launch, objects)
        }
        Op::Enqueue(Command { action, .. }) => effects::transfers(action)
            .find_map(|(buffer, span, verb)| out_of_range(made, buffer, span, verb, objects)),
        Op::CreateBuffer(new) if new.kind == BufferKind::Plain => match new.backing {
            Backing::Part { parent, offset } => {
                out_of_range(made, parent, Span::linear(offset, new.size), "asks for", objects)
            }
            _ => None,
        },
        _ => None,
    };
    finding.map(|finding| Misuse { finding, is_undefined: false })
}

fn released(Made { call, site }: Made, object: Object, objects: &Objects) -> Option<Finding> {
    let entity = objects.get(object)?;
    let (release, when) = entity.released.as_ref()?;
    let (function, kind) = (&call.function, noun(object));
    let releases =
        matches!(call.op, Op::Release { .. } | Op::Enqueue(Command { action: Action::Free(_), .. }));
    let mut finding = if releases && entity.process == call.process {
        let message = format!("{} is released once too often", objects.title(object));
        let mut finding = site.finding(Severity::Error, "double release", message, "released again here");
        let help = format!("each release needs the {kind}'s creation or a retain of its own");
        finding.help = Some(help).filter(|_| !entity.is_cuda);
        finding
    // A call that was under way when another thread or a callback released the object is listed after that.
    } else if entity.is_dead() && !entity.is_lent && *when <= call.entered {
        let message = format!("`{function}` is given {}, which has been released", objects.title(object));
        site.finding(Severity::Error, "use after release", message, "used here")
    } else {
        return None;
    };
    let label = if entity.is_cuda { "released here" } else { "its last reference is released here" };
    release.explain(&mut finding, "released here", label);
    entity.created.explain(&mut finding, "created here", "created here");
    Some(finding)
}

fn out_of_range(made: Made, id: BufferId, span: Span, verb: &str, objects: &Objects) -> Option<Finding> {
    let (buffer, bounds) = (objects.buffer(id)?, span.bounds());
    if bounds.end <= buffer.size {
        return None;
    }
    let (object, size) = (Object::Buffer(id), buffer.size);
    let (function, title) = (&made.call.function, objects.title(object));
    let message = format!("`{function}` {verb} bytes {bounds:?} of {title}, which has {size} bytes");
    let label = format!("ends {} bytes past the end", bounds.end - size);
    let mut finding = made.site.finding(Severity::Error, "out of range", message, label);
    if let [width, rows, slices] = span.extent
        && (rows, slices) != (1, 1)
    {
        let [row, slice] = span.pitch;
        finding.notes.push(format!(
            "the region is {width} bytes by {rows} rows by {slices} slices, with pitches of {row} and {slice}"
        ));
    }
    objects.get(object)?.created.explain(&mut finding, "created here", format!("created with {size} bytes"));
    Some(finding)
}
