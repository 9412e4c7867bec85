//! The short way for most launches of a long run: their kernel and stream are known, their memory is not to be kept,
//! and nothing but the tape hears of them. It lists what `launch` would, and calls as few functions as it can.

use warptape_calls::LaunchId;
use warptape_nvidia::{Handle, LaunchConfig};
use warptape_tape::Unkept;

use super::launch::{self, Given};
use super::objects::objects;
use super::stream::Stream;
use super::{Leave, Visit};
use crate::caller::caller;
use crate::counters::Series;
use crate::turn;

/// The error has the launch's number, if it has been given one.
#[inline(always)]
pub fn launch(
    visit: &Visit,
    config: &LaunchConfig,
    handle: Handle,
    given: Given,
) -> Result<Leave, Option<LaunchId>> {
    let recorder = visit.recorder;
    let (tape, calls_only) = (recorder.sole_listener().ok_or(None)?, recorder.config.calls_only);
    let (function, queue) = {
        let objects = objects();
        let queue = objects.streams.get(&Stream::of(visit, config.stream).key(visit));
        let is_usual = objects.captures.is_empty() && objects.knows_gpu(visit.context);
        let (function, queue) =
            objects.modules.launched(handle).zip(queue).filter(|_| is_usual).ok_or(None)?;
        (function.clone(), queue.0)
    };
    let (params, parameters) = function.params.as_ref().zip(given.read(&function)).ok_or(None)?;
    let id = LaunchId(recorder.counters.next(Series::Launch));
    if !calls_only && function.is_chosen && recorder.chooses_launch(id) {
        return Err(Some(id));
    }
    let caller = caller();
    let unkept = Unkept {
        function: visit.function,
        process: recorder.process(caller),
        thread: caller.thread,
        site: recorder.site_for_cuda(),
        entered: visit.entered,
        queue,
        id,
        kernel: function.id,
        name: &function.name,
        grid: config.grid,
        block: config.block,
        calls_only,
    };
    let mut encoded = {
        let space = &objects().space;
        let arguments = launch::arguments(params, &parameters);
        unkept.encode(
            arguments.map(|(bytes, word)| (bytes, word.and_then(|it| space.place(it)))),
            parameters.len(),
        )
    };
    recorder.written(encoded.begin(tape));
    if !calls_only {
        turn::wait_for_launch();
    }
    Ok(Box::new(move |visit, code| match code {
        0 => recorder.written(encoded.end(tape, recorder.counters.now())),
        _ => encoded.call().into_iter().for_each(|call| launch::refused(visit, call, code)),
    }))
}
