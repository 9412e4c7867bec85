//! The words after `info`: a listing, the entities to list, and flags.

use warptape_calls::Object;

use crate::Model;
use crate::entities::Life;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Summary,
    Kernels,
    Buffers,
    Programs,
    Launches,
    Events,
    Notes,
}

const TOPICS: [(&str, Topic); 6] = [
    ("kernels", Topic::Kernels),
    ("buffers", Topic::Buffers),
    ("programs", Topic::Programs),
    ("launches", Topic::Launches),
    ("events", Topic::Events),
    ("notes", Topic::Notes),
];
const FLAGS: [&str; 9] =
    ["+where", "+use_count", "-unused", "+break", "-break", "?break", "+hide", "-hide", "?hide"];

#[derive(Clone, Debug, PartialEq)]
pub enum Selector {
    All,
    Numbers(u64, u64),
    Handle(u64),
    Name(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Set(bool),
    Show,
}

#[derive(Clone, Debug)]
pub struct Query {
    pub(crate) topic: Topic,
    /// Never empty.
    pub(crate) selectors: Vec<Selector>,
    pub(crate) places: bool,
    pub(crate) uses: bool,
    pub(crate) only_used: bool,
    pub(crate) breaks: Option<Change>,
    pub(crate) hides: Option<Change>,
}

pub fn choose<T: Copy>(noun: &str, word: &str, choices: &[(&str, T)]) -> Result<T, String> {
    choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(word)).map(|choice| choice.1).ok_or_else(
        || {
            let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
            format!("there is no {noun} {word:?}; there are {}", names.join(", "))
        },
    )
}

impl Selector {
    pub fn parse(word: &str) -> Self {
        let number = |text: &str| text.strip_prefix('#').unwrap_or(text).parse().ok();
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        let hex = word.strip_prefix("0x").or(word.strip_prefix("0X"));
        match (number(first), if last.is_empty() { Some(u64::MAX) } else { number(last) }) {
            (Some(first), Some(last)) => Self::Numbers(first, last),
            _ => hex
                .and_then(|hex| u64::from_str_radix(hex, 16).ok())
                .map_or(Self::Name(word.into()), Self::Handle),
        }
    }

    /// As [`Self::parse`], where numbers may be written `e5`.
    pub fn of_events(word: &str) -> Self {
        match Self::parse(&word.replace(['e', 'E'], "")) {
            numbers @ Self::Numbers(..) => numbers,
            _ => Self::parse(word),
        }
    }

    pub fn selects(&self, number: u64, handle: Option<u64>, name: Option<&str>) -> bool {
        match self {
            Self::All => true,
            Self::Numbers(first, last) => (*first..=*last).contains(&number),
            Self::Handle(wanted) => handle == Some(*wanted),
            Self::Name(wanted) => name == Some(wanted),
        }
    }

    pub fn spelled(&self) -> String {
        match self {
            Self::All => "all".into(),
            Self::Numbers(first, last) if first == last => format!("#{first}"),
            Self::Numbers(first, u64::MAX) => format!("#{first}-"),
            Self::Numbers(first, last) => format!("#{first}-{last}"),
            Self::Handle(handle) => format!("{handle:#x}"),
            Self::Name(name) => format!("`{}`", warptape_report::escape(name)),
        }
    }
}

impl Query {
    /// With no words, it asks for the summary.
    pub fn parse(words: &[impl AsRef<str>]) -> Result<Self, String> {
        let mut words = words.iter().map(AsRef::as_ref);
        let topic = words.next().map_or(Ok(Topic::Summary), |word| choose("listing", word, &TOPICS))?;
        let (selectors, places, uses, only_used, breaks, hides) = Default::default();
        let mut query = Self { topic, selectors, places, uses, only_used, breaks, hides };
        for word in words {
            let flag = word.to_ascii_lowercase();
            let change =
                Some(if word.starts_with('?') { Change::Show } else { Change::Set(word.starts_with('+')) });
            match flag.as_str() {
                _ if !word.starts_with(['+', '-', '?']) => {
                    let parse = if topic == Topic::Events { Selector::of_events } else { Selector::parse };
                    // Commas join numbers, but a Fortran name can hold one too.
                    match word.split(',').map(parse).collect::<Vec<_>>() {
                        all if all.iter().all(|it| matches!(it, Selector::Numbers(..))) => {
                            query.selectors.extend(all)
                        }
                        _ => query.selectors.push(parse(word)),
                    }
                }
                flag if !topic.flags().contains(&flag) => {
                    let known =
                        if topic.flags().is_empty() { "none".into() } else { topic.flags().join(" ") };
                    return Err(format!("this listing has no flag {word:?}; it has {known}"));
                }
                "+where" => query.places = true,
                "+use_count" => query.uses = true,
                "-unused" => query.only_used = true,
                flag if flag.ends_with("break") => query.breaks = change,
                _ => query.hides = change,
            }
        }
        if query.selectors.is_empty() {
            query.selectors.push(Selector::All);
        }
        Ok(query)
    }

    /// Whether it sets or clears a break or a hide.
    pub fn switches(&self) -> bool {
        [self.breaks, self.hides].iter().any(|change| matches!(change, Some(Change::Set(_))))
    }
}

impl Topic {
    fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Kernels | Self::Buffers => &FLAGS,
            Self::Summary => &[],
            _ => &FLAGS[..1],
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Kernels => "kernel",
            Self::Buffers => "buffer",
            Self::Programs => "program",
            Self::Launches => "launch",
            Self::Events => "event",
            Self::Summary | Self::Notes => "note",
        }
    }
}

/// An entry of a listing, as selectors see it.
pub(super) struct Row<'a> {
    pub number: u64,
    handle: Option<u64>,
    name: Option<&'a str>,
    used: bool,
}

impl Model {
    pub(super) fn rows(&self, topic: Topic) -> Vec<Row<'_>> {
        let entity = |object: Object, life: &Life, used| Row {
            number: object.number(),
            handle: Some(life.handle),
            name: self.name(object),
            used,
        };
        let row = |number, handle, name| Row { number, handle, name, used: true };
        match topic {
            Topic::Kernels => self
                .kernels
                .iter()
                .map(|(&id, it)| entity(Object::Kernel(id), &it.life, it.launches > 0))
                .collect(),
            Topic::Buffers => self
                .buffers
                .iter()
                .map(|(&id, it)| entity(Object::Buffer(id), &it.life, it.commands > 0))
                .collect(),
            Topic::Programs => {
                self.programs.iter().map(|(&id, it)| entity(Object::Program(id), &it.life, true)).collect()
            }
            Topic::Launches => self
                .launches
                .iter()
                .map(|(id, it)| row(id.0, None, self.kernel_name(it.declared.kernel)))
                .collect(),
            Topic::Events => {
                self.events.iter().map(|it| row(it.number, it.handle, Some(&*it.function))).collect()
            }
            Topic::Summary | Topic::Notes => {
                let notes = self.notes().unwrap_or_default();
                (1..).zip(notes).map(|(number, note)| row(number, None, Some(note.waste.name()))).collect()
            }
        }
    }

    /// The numbers that a query lists, and those of its selectors that match nothing.
    pub(crate) fn select<'a>(&self, query: &'a Query) -> (Vec<u64>, Vec<&'a Selector>) {
        let rows = self.rows(query.topic);
        let selects = |selector: &Selector, row: &Row| selector.selects(row.number, row.handle, row.name);
        let wanted =
            |row: &&Row| (row.used || !query.only_used) && query.selectors.iter().any(|it| selects(it, row));
        let is_idle = |it: &&Selector| **it != Selector::All && !rows.iter().any(|row| selects(it, row));
        (
            rows.iter().filter(wanted).map(|row| row.number).collect(),
            query.selectors.iter().filter(is_idle).collect(),
        )
    }

    /// As [`Self::select`], where a selector that matches nothing is an error.
    pub(crate) fn select_all(&self, query: &Query) -> Result<Vec<u64>, String> {
        let (numbers, idle) = self.select(query);
        idle.first()
            .map_or(Ok(numbers), |it| Err(format!("there is no {} {}", query.topic.noun(), it.spelled())))
    }

    /// The words that may follow a listing's name.
    pub fn completions(&self, query: &Query) -> Vec<String> {
        let rows = self.rows(query.topic);
        let names: std::collections::BTreeSet<_> = rows.iter().filter_map(|row| row.name).collect();
        query.topic.flags().iter().copied().chain(names).map(warptape_report::escape).collect()
    }
}
