//! Reads the calling thread's Python stack.

use std::path::Path;
use std::sync::OnceLock;

use warptape_calls::{Frame, Language, SourceLine};

use super::{MAX_DEPTH, source};
use crate::peek;
use crate::python::{self, Interpreter, Value};

#[derive(Hash)]
pub struct Place {
    file: String,
    function: String,
    line: u32,
}

impl Place {
    fn of(code: &Value, line: u32) -> Self {
        let [file, function] = [c"co_filename", c"co_name"].map(|name| code.attribute(name)?.text());
        Self { file: file.unwrap_or_default(), function: function.unwrap_or_default(), line }
    }

    /// Only the user's own lines get their text.
    pub fn into_frame(self) -> Frame {
        let line = Some(SourceLine { file: self.file.clone(), line: self.line, ..SourceLine::default() });
        let bare =
            Frame { language: Language::Python, function: Some(self.function), line, ..Frame::default() };
        match bare.is_library() {
            true => bare,
            false => Frame { line: Some(source::line(Path::new(&self.file), self.line, 0)), ..bare },
        }
    }
}

/// Innermost first. It is empty where the interpreter's lock cannot be taken safely; `lock_free` says that the
/// native frames below Python hold no lock.
pub fn stack(lock_free: bool) -> Vec<Place> {
    let read = |python: &Interpreter| {
        // SAFETY: the thread is this one.
        let frames = unsafe { python.frames(python::this_thread()?) };
        Some(frames.take(MAX_DEPTH).map(|(code, line)| Place::of(&code, line)).collect())
    };
    python::with_safe_lock(lock_free, read).flatten().unwrap_or_default()
}

/// Where one version of CPython keeps a thread's frames, in bytes. No interface promises these, so they are only
/// used to tell stacks apart, and only once they have been seen to hold.
struct Layout {
    /// From the thread's state to its innermost frame.
    path: &'static [usize],
    caller: usize,
    code: usize,
    instruction: usize,
}

#[inline]
fn layout() -> Option<&'static Layout> {
    static LAYOUT: OnceLock<Option<Layout>> = OnceLock::new();
    let find = || {
        let (path, [caller, code, instruction]): (&[usize], _) = match python::version()? {
            (3, 9) => (&[24], [24, 32, 104]),
            (3, 10) => (&[24], [24, 32, 96]),
            (3, 11) => (&[56, 8], [48, 32, 56]),
            (3, 12) => (&[56, 0], [8, 0, 56]),
            (3, 13 | 14) => (&[72], [8, 0, 56]),
            _ => return None,
        };
        Some(Layout { path, caller, code, instruction })
    };
    LAYOUT.get_or_init(find).as_ref()
}

static LAYOUT_HOLDS: OnceLock<bool> = OnceLock::new();

/// Whether a thread with no [`Trail`] is sure to run no Python.
pub fn has_trails() -> bool {
    LAYOUT_HOLDS.get() == Some(&true)
}

/// The code and the instruction of each frame. Reading it needs no lock, since a thread's frames stand still while
/// it is in a call, and takes a hundredth of the time that naming them does.
pub struct Trail {
    layout: &'static Layout,
    innermost: usize,
    is_sure: bool,
}

impl Trail {
    /// None if this thread runs no Python, or its frames cannot be read in this way.
    #[inline]
    pub fn here() -> Option<Self> {
        let (layout, thread) = (layout()?, python::this_thread()?);
        let is_sure = LAYOUT_HOLDS.get().map_or(Some(false), |&holds| holds.then_some(true))?;
        let mut trail = Self { layout, innermost: thread, is_sure };
        layout.path.iter().for_each(|&offset| trail.innermost = trail.word(trail.innermost, offset));
        Some(trail).filter(|trail| trail.innermost != 0)
    }

    #[inline]
    fn word(&self, at: usize, offset: usize) -> usize {
        match (at.wrapping_add(offset) as *const usize, self.is_sure) {
            _ if at == 0 => 0,
            // SAFETY: the layout holds, and the state and the frames are this thread's own.
            (word, true) => unsafe { *word },
            (word, false) => peek::one(word).unwrap_or(0),
        }
    }

    #[inline]
    pub fn marks(&self) -> impl Iterator<Item = [usize; 2]> {
        let Layout { caller, code, instruction, .. } = *self.layout;
        let frames =
            std::iter::successors(Some(self.innermost), move |&frame| Some(self.word(frame, caller)));
        // The interpreter has frames of its own between those that it shows. The low bits are tags.
        (frames.take_while(|&frame| frame != 0).take(2 * MAX_DEPTH))
            .map(move |frame| [self.word(frame, code) & !7, self.word(frame, instruction)])
    }

    /// Names the frames. None if the layout turns out not to hold.
    pub fn places(&self) -> Option<Vec<Place>> {
        let thread = python::this_thread()?;
        let read = move |python: &Interpreter| -> Vec<_> {
            // SAFETY: the thread waits for this.
            let frames = unsafe { python.frames(thread) }.take(MAX_DEPTH);
            // The code is kept for ever, so that nothing else gets its address.
            frames
                .map(|(code, line)| (Place::of(&code, line), std::mem::ManuallyDrop::new(code).address()))
                .collect()
        };
        let Some(frames) = python::with_lock(read).filter(|frames| !frames.is_empty()) else {
            return Some(Vec::new());
        };
        let (places, codes): (_, Vec<_>) = frames.into_iter().unzip();
        let mut marks = self.marks();
        let holds = LAYOUT_HOLDS.get_or_init(|| codes.iter().all(|&code| marks.any(|mark| mark[0] == code)));
        holds.then_some(places)
    }
}
