//! Asks of the first pair that differs whether its inputs were equal, and who wrote the first element.

use std::collections::HashMap;

use warptape_checks::{Control, Emulator, Followed, Leads, Options, Writer};
use warptape_findings::Checks;
use warptape_launch::{Arg, LaunchState};
use warptape_replay::{Differ, Halt, Mismatch, Pair, Tolerance, compare, launch_state};

pub struct Inquest {
    /// The memory that is not the same before the launches, though it may agree.
    pub inputs: Vec<Mismatch>,
    /// Whether those hold only what the launch reads.
    pub knows_reads: bool,
    /// The other arguments that differ.
    pub values: Vec<(String, [String; 2])>,
    /// Some arguments differ only in bytes that have no effect.
    pub has_idle_bytes: bool,
    pub is_same_code: Option<bool>,
    /// Each launch on the emulator, or why it was not there.
    pub emulated: [Result<Emulated, String>; 2],
}

pub struct Emulated {
    pub writer: Option<Writer>,
    /// Whether it gave the recorded results, if there are any.
    pub reproduces: Option<bool>,
}

pub fn hold(differ: &mut Differ, pair: &Pair, tolerance: Tolerance, emulates: bool) -> Result<Inquest, Halt> {
    let unlike = differ.unlike_regions(pair)?;
    let mut emulate = |side: usize, read: Vec<usize>| {
        differ.reading = side;
        let (programs, listed) = (&mut differ.programs[side], &pair.listed[side]);
        let (Ok(memory), true) = (&listed.memory, emulates) else {
            return Ok(Err("it was not emulated".to_owned()));
        };
        let mut state = match launch_state(programs, listed, memory, None) {
            Err(Halt::Unsupported(why)) => return Ok(Err(why)),
            other => other?,
        };
        let written = pair.results.first().and_then(|Mismatch { operands, description, difference }| {
            let offset = difference.first?.0 as usize;
            let start = operands[side].range.start + offset;
            Some((operands[side].region, start..start + description.width_at(offset)))
        });
        let emulator = Emulator::new(Options { checks: Checks::NONE, threads: 1, seed: 0 });
        let Followed { writer, read } =
            match emulator.follow(&mut state, Leads { written, read }, &Control::default()) {
                Ok(followed) => followed,
                Err(why) => return Ok(Err(why)),
            };
        let replayed: Vec<_> = state.memory.iter().map(|it| &*it.bytes).collect();
        let compared = memory.after.is_ok().then(|| compare(programs, memory, &replayed, tolerance));
        Ok::<_, Halt>(Ok((
            Emulated { writer, reproduces: compared.transpose()?.map(|it| it.matches()) },
            read,
        )))
    };
    // Until they read something that differs, the two launches read the same bytes.
    let (first, read) = match emulate(0, unlike)? {
        Ok((emulated, read)) => (Ok(emulated), read),
        Err(why) => (Err(why), HashMap::new()),
    };
    let second = emulate(1, Vec::new())?.map(|it| it.0);
    let idle = if first.is_ok() { idle_arguments(differ, pair)? } else { Vec::new() };
    Ok(Inquest {
        inputs: differ.inputs(pair, &read)?,
        knows_reads: first.is_ok(),
        values: differ.values(pair, &idle),
        has_idle_bytes: !idle.is_empty(),
        is_same_code: differ.is_same_code(pair)?,
        emulated: [first, second],
    })
}

/// The padding of a struct or a `float3` holds whatever the host's stack did, and PTX does not say where it is. So
/// the first launch is run with the second's bytes: these are the arguments with which its results stay the same.
fn idle_arguments(differ: &mut Differ, pair: &Pair) -> Result<Vec<usize>, Halt> {
    let (listed, others) = (&pair.listed[0], differ.padded_values(pair));
    let (Ok(memory), false) = (&listed.memory, others.is_empty()) else { return Ok(Vec::new()) };
    differ.reading = 0;
    let mut start = || launch_state(&mut differ.programs[0], listed, memory, None);
    let emulator = Emulator::new(Options { checks: Checks::NONE, threads: 1, seed: 0 });
    let results = |mut state: LaunchState| {
        emulator.follow(&mut state, Leads { written: None, read: Vec::new() }, &Control::default()).ok()?;
        Some(state.memory.iter().map(|it| warptape_tape::name_of(&it.bytes)).collect::<Vec<_>>())
    };
    let own = results(start()?);
    let mut idle = Vec::new();
    for (position, bytes) in others.into_iter().filter(|_| own.is_some()) {
        let mut state = start()?;
        state.launch.args[position] = Arg::Bytes(bytes);
        idle.extend((results(state) == own).then_some(position));
    }
    Ok(idle)
}
