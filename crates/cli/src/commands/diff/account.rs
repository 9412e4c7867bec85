//! Words the first difference, as lines of text that are yet to be escaped or as JSON.

use serde_json::{Value, json};
use warptape_calls::{BufferId, Launch};
use warptape_checks::Writer;
use warptape_data::general;
use warptape_model::Names;
use warptape_replay::{Difference, Mismatch, Pair};
use warptape_report::{counted, thousands};

use super::inquest::Inquest;
use crate::commands::print::title;

/// Of the buffers and arguments in one list.
const MAX_LISTED: usize = 8;
/// Of the characters of a line of source.
const MAX_QUOTED: usize = 160;

pub struct Account<'a> {
    pub pair: &'a Pair,
    pub inquest: &'a Inquest,
    /// The first run's.
    pub names: &'a Names,
    pub paths: &'a [String; 2],
}

#[derive(Clone, Copy, PartialEq)]
enum Inputs {
    Equal,
    Close,
    Different,
    Unknown,
}

/// The offset in its buffer of the first value that differs.
fn offset(mismatch: &Mismatch) -> u64 {
    mismatch.operands[0].start + mismatch.difference.first.map_or(0, |first| first.0)
}

impl Account<'_> {
    fn either(&self, [first, second]: [impl std::fmt::Display; 2]) -> String {
        format!("{first} in {}, {second} in {}", self.paths[0], self.paths[1])
    }

    /// What the launch is known to have been given differently, apart from memory.
    fn settings(&self) -> Vec<String> {
        let sizes = |sizes: &[u64]| match sizes {
            [] => "not given".to_owned(),
            _ => sizes.iter().map(u64::to_string).collect::<Vec<_>>().join("x"),
        };
        let mut lines = Vec::new();
        let mut note = |what: &str, part: fn(&Launch) -> &[u64]| {
            let [ours, theirs] = self.pair.listed.each_ref().map(|it| part(&it.launch));
            lines.extend(
                (ours != theirs).then(|| format!("{what} is {}", self.either([ours, theirs].map(sizes)))),
            );
        };
        note("the global size", |launch| &launch.global);
        note("the group size", |launch| &launch.local);
        note("the offset", |launch| &launch.offset);
        let cuda = self.pair.listed.each_ref().map(|it| it.memory.as_ref().ok()?.cuda.as_ref());
        if let [Some(ours), Some(theirs)] = cuda {
            let clusters = [ours, theirs].map(|it| sizes(&it.cluster.unwrap_or([1; 3]).map(u64::from)));
            let shared = [ours, theirs].map(|it| format!("{} bytes", it.dynamic_shared_bytes));
            for (what, both) in [("the cluster size", clusters), ("dynamic shared memory", shared)] {
                lines.extend((both[0] != both[1]).then(|| format!("{what} is {}", self.either(both))));
            }
        }
        let values = self.inquest.values.iter().take(MAX_LISTED);
        lines.extend(values.map(|(name, values)| format!("{name} is {}", self.either(values.each_ref()))));
        lines
    }

    /// The memory that the launch read, or was given, and that differs.
    fn unequal(&self) -> Vec<&Mismatch> {
        match self.inquest.knows_reads && !self.pair.results.is_empty() {
            true => self.inquest.inputs.iter().filter(|it| it.difference.count > 0).collect(),
            false => self.pair.given.iter().collect(),
        }
    }

    fn inputs(&self) -> Inputs {
        match &self.inquest.inputs {
            _ if !self.unequal().is_empty() || !self.settings().is_empty() => Inputs::Different,
            inputs if inputs.iter().any(|it| it.difference.count > 0) => Inputs::Unknown,
            inputs if inputs.is_empty() => Inputs::Equal,
            _ => Inputs::Close,
        }
    }

    /// `out[5]`, and the byte within a vector or a struct.
    fn element(&self, mismatch: &Mismatch) -> String {
        let (index, within) = Self::index(mismatch);
        let name = mismatch.description.name.as_deref();
        let name = name.or(self.names.buffer(BufferId(mismatch.operands[0].buffer))).unwrap_or("");
        let is_whole = mismatch.description.width_at(within as usize) == mismatch.description.stride();
        match mismatch.difference.element.as_str() {
            "bytes" => format!("byte {}", offset(mismatch)),
            _ if is_whole => format!("`{name}[{index}]`"),
            _ => format!("byte {within} of `{name}[{index}]`"),
        }
    }

    /// As the kernel indexes its pointer.
    fn index(mismatch: &Mismatch) -> (i64, i64) {
        let from_pointer =
            mismatch.difference.first.map_or(0, |it| it.0 as i64) - mismatch.operands[0].pointer as i64;
        let stride = mismatch.description.stride() as i64;
        (from_pointer.div_euclid(stride), from_pointer.rem_euclid(stride))
    }

    fn mismatches<'m>(&self, all: impl IntoIterator<Item = &'m Mismatch>, lines: &mut Vec<String>) {
        for (nth, mismatch) in all.into_iter().enumerate() {
            if nth == MAX_LISTED {
                return lines.push("  and more buffers".into());
            }
            let Difference { element, values, count, first, largest_error, allowed, .. } =
                &mismatch.difference;
            let (name, error) =
                (title(&mismatch.description, &mismatch.operands[0], self.names), general(*largest_error, 3));
            let allowed =
                allowed.map_or("0".into(), |(it, rtol)| format!("{} (rtol {rtol:e})", general(it, 3)));
            let Some((_, ours, theirs)) = first else {
                lines.push(format!("  {name}, {element}: largest error {error}, allowed {allowed}"));
                continue;
            };
            let verb = if *count == 1 { "differs" } else { "differ" };
            let amount = format!("{} of {} {verb}", thousands(*count), counted(*values, "value"));
            lines.push(format!("  {name}, {element}: {amount}; largest error {error}, allowed {allowed}"));
            let (element, offset) = (self.element(mismatch), offset(mismatch));
            lines.push(format!("  first {element} (offset {offset}): {}", self.either([ours, theirs])));
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let [ours, theirs] = &self.pair.listed;
        let line = self.names.frames(ours.begun.call.site).first().and_then(|frame| frame.line.clone());
        let site =
            line.map(|it| format!(" ({}:{})", it.file.rsplit('/').next().unwrap_or_default(), it.line));
        let mut heading =
            format!("launch {} of `{}`{}", ours.id, ours.begun.kernel, site.unwrap_or_default());
        heading += " is the first that differs";
        if ours.id != theirs.id {
            heading += &format!("; it is launch {} in {}", theirs.id, self.paths[1]);
        }
        let mut lines = vec![heading];
        if !self.pair.results.is_empty() {
            self.mismatches(&self.pair.results, &mut lines);
            self.writers(&mut lines);
        }
        self.blame(&mut lines);
        lines
    }

    fn writers(&self, lines: &mut Vec<String>) {
        let [ours, theirs] = self.inquest.emulated.each_ref().map(|it| it.as_ref().map(|it| &it.writer));
        let place = |it: &Writer| it.locations.first().map(|at| (at.line, at.column, at.source.clone()));
        let gist = |it: &Option<Writer>| it.as_ref().map(|it| (it.who.clone(), place(it)));
        let is_one = ours.map(gist) == theirs.map(gist);
        for (writer, path) in [ours, theirs].into_iter().zip(self.paths).take(if is_one { 1 } else { 2 }) {
            let which = if is_one { String::new() } else { format!("in {path}, ") };
            let writer = match writer {
                Ok(Some(writer)) => writer,
                Ok(None) => {
                    lines.push(format!("{which}nothing writes that element on the emulator"));
                    continue;
                }
                Err(why) => {
                    let why = why.lines().next().unwrap_or_default().trim_end_matches(':');
                    lines.push(format!("{which}who wrote that element is not known: {why}"));
                    continue;
                }
            };
            let others = match (writer.writes, writer.is_shared) {
                (1, _) => String::new(),
                (writes, false) => format!(", the last of its {} writes", thousands(writes)),
                (writes, true) => format!(", the last of {} writes by several", thousands(writes)),
            };
            lines.push(format!("{which}that element is written by {}{others}", writer.who));
            for (depth, at) in writer.locations.iter().take(MAX_LISTED).enumerate() {
                let word = if depth == 0 { "at" } else { "called from" };
                let source = at.source.as_deref().unwrap_or_default().trim().replace('\t', " ");
                let source: String = source.chars().take(MAX_QUOTED).collect();
                lines.push(
                    format!("  {word} {}:{}:{}  {source}", at.file, at.line, at.column).trim_end().into(),
                );
            }
        }
    }

    fn blame(&self, lines: &mut Vec<String>) {
        let (inputs, inquest, number) = (self.inputs(), self.inquest, self.pair.listed[0].id);
        lines.push(
            match inputs {
                Inputs::Equal => "its inputs were equal, so the kernel is to blame, not the host",
                Inputs::Close => "its inputs agreed only within the tolerance, so the kernel is to blame or magnifies their error",
                Inputs::Different => "its inputs already differed, so look at the host, before this launch",
                Inputs::Unknown => "the host gave it equal data, but these buffers held other bytes, which it may have read",
            }
            .into(),
        );
        lines.extend(self.settings().into_iter().map(|line| format!("  {line}")));
        match inputs {
            Inputs::Different => self.mismatches(self.unequal(), lines),
            _ => self.mismatches(&inquest.inputs, lines),
        }
        for (position, sizes) in self.pair.resized.iter().take(MAX_LISTED) {
            let sizes = self.either(sizes.map(|size| counted(size, "byte")));
            lines.push(format!("the buffer of argument {position} has {sizes}"));
        }
        let check = format!("warptape check {} --launch {number}", self.paths[0]);
        if self.pair.given.is_empty() && !self.unequal().is_empty() {
            lines.push(format!("the host did not upload those values: another buffer may be bound, or they may be uninitialised; try: {check}"));
        }
        if inquest.has_idle_bytes {
            lines.push("an argument differs in bytes that change nothing, such as its padding".into());
        }
        if inquest.is_same_code == Some(false) {
            lines.push("the two programs have different source or build options".into());
        }
        let reproduces = inquest.emulated.each_ref().map(|it| it.as_ref().ok().and_then(|it| it.reproduces));
        if let [Some(first), Some(second)] = reproduces
            && !(first && second)
        {
            let [right, wrong] = [!first, first].map(|side| &self.paths[usize::from(side)]);
            lines.push(match first || second {
                true => format!("the emulator gets the results of {right}, and not those of {wrong}"),
                false => "the emulator gets the results of neither".into(),
            });
        }
        if inputs == Inputs::Equal && inquest.is_same_code != Some(false) {
            lines.push(format!(
                "a race, an overrun or an uninitialised value makes results vary; try: {check}"
            ));
        }
    }

    pub fn json(&self) -> Value {
        let Some(mismatch @ Mismatch { operands, description, difference }) = self.pair.first() else {
            return Value::Null;
        };
        let [ours, theirs] = &self.pair.listed;
        let number = operands[0].buffer;
        let name = self.names.buffer(BufferId(number)).or(description.name.as_deref());
        let writer = self.inquest.emulated.iter().flatten().find_map(|it| it.writer.as_ref());
        let inputs = ["equal", "close", "different", "unknown"][self.inputs() as usize];
        json!({
            "launch": ours.id, "other_launch": theirs.id, "kernel": ours.begun.kernel,
            "buffer": name.map_or(number.to_string(), str::to_owned), "buffer_number": number,
            "parameter": description.name, "type": difference.element, "offset": offset(mismatch),
            "index": Self::index(mismatch).0, "count": difference.count,
            // Strings, because JSON has no NaN and its readers round large integers.
            "values": difference.first.map(|first| [first.1.to_string(), first.2.to_string()]),
            "largest_error": difference.largest_error.min(f64::MAX),
            "tolerance": difference.allowed.map_or(0.0, |allowed| allowed.0.min(f64::MAX)),
            "inputs": inputs,
            "location": writer.and_then(|it| it.locations.first()), "work_item": writer.map(|it| &it.work_item),
        })
    }
}
