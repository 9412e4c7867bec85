//! A stranger can give a tape right checksums around anything. Reading it must end in an answer or an error.

use std::fs;
use std::ops::{ControlFlow, Range};
use std::path::Path;

use warptape_replay::{Differ, Halt, each_launch, extract, host_location};
use warptape_tape::Tape;

/// The payloads of the entries, and of the calls that are not sites.
fn payloads(tape: &[u8]) -> Vec<Range<usize>> {
    let (mut at, mut found) = (32, Vec::new());
    while at < tape.len() {
        let payload = at + 12..at + 12 + u32::from_le_bytes(tape[at..at + 4].try_into().unwrap()) as usize;
        if matches!((tape[at + 4], tape[payload.start]), (1, 3) | (2, _)) {
            found.push(payload.clone());
        }
        at = payload.end;
    }
    found
}

fn read_all(path: &Path, cut: u64) -> Result<(), Halt> {
    let tape = Tape::open(path)?;
    let catalog = tape.catalog()?;
    each_launch(&catalog, None, |listed, _| {
        host_location(&catalog, listed.begun.call.site)?;
        if let (Ok(memory), true) = (&listed.memory, listed.id.0 == cut) {
            extract(&catalog, &listed, memory, tempfile::tempfile().unwrap(), false)?;
        }
        Ok(ControlFlow::Continue(()))
    })
}

fn contrast(paths: [&Path; 2]) -> Result<(), Halt> {
    let tapes = [Tape::open(paths[0])?, Tape::open(paths[1])?];
    let catalogs = [tapes[0].catalog()?, tapes[1].catalog()?];
    let mut differ = Differ::new(catalogs.each_ref(), Default::default(), None);
    if let Some(pair) = differ.contrast(|_| {})?.first {
        differ.values(&pair, &[]);
        differ.padded_values(&pair);
        differ.is_same_code(&pair)?;
        differ.inputs(&pair, &Default::default())?;
    }
    Ok(())
}

#[test]
fn changed_records_never_panic() {
    let original = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/tapes/version-1.tape"));
    let sample = fs::read(original).unwrap();
    let (payloads, file) = (payloads(&sample), tempfile::NamedTempFile::new().unwrap());
    let share = warptape_fuzz::run("tape", 200, |random| {
        let mut tape = sample.clone();
        for _ in 0..random.usize(1..4) {
            let payload = random.choice(&payloads).unwrap().clone();
            let at = random.usize(payload.clone());
            // Keeping the bit that continues a number leaves more records readable.
            tape[at] = tape[at] & 0x80 | random.choice([0, 1, 2, 3, 9, 0x7f]).unwrap();
            let checksum = crc32fast::hash(&tape[payload.clone()]);
            tape[payload.start - 4..payload.start].copy_from_slice(&checksum.to_le_bytes());
        }
        fs::write(file.path(), tape).unwrap();
        _ = contrast(if random.bool() { [original, file.path()] } else { [file.path(), original] });
        read_all(file.path(), random.u64(1..=17)).is_ok()
    });
    assert!((0.1..0.9).contains(&share), "{share}");
}
