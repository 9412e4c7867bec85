//! Writes tapes, damages them, and reads them back.

use std::fs::{self, File};
use std::path::PathBuf;

use tempfile::TempDir;
use warptape_calls::{Call, Consumer, LaunchId, Op, ProcessId, Record, SiteId, Status};
use warptape_tape::{
    About, BLOCK_BYTES, Content, Ending, Entry, Error, Outputs, Refusal, Tape, WriteError, Writer,
};

struct Scratch(TempDir);

impl Scratch {
    fn with_writer(limit: u64) -> (Self, Writer) {
        let scratch = Self(tempfile::tempdir().unwrap());
        let file = File::options().read(true).write(true).create_new(true).open(scratch.tape()).unwrap();
        let writer = Writer::share(file, About::default(), &scratch.control(), limit).unwrap();
        (scratch, writer)
    }

    fn tape(&self) -> PathBuf {
        self.0.path().join("tape")
    }

    fn control(&self) -> PathBuf {
        self.0.path().join("control")
    }

    fn open_as(&self, bytes: &[u8]) -> Result<Tape, Error> {
        fs::write(self.tape(), bytes).unwrap();
        Tape::open(&self.tape())
    }
}

fn noise(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(len as u64).fill(&mut bytes);
    bytes
}

fn records(tape: &Tape) -> Result<usize, Error> {
    struct Count(usize);
    impl Consumer for Count {
        fn record(&mut self, _: &Record) {
            self.0 += 1;
        }
    }
    let mut count = Count(0);
    tape.play(&mut count).map(|()| count.0)
}

/// Three records, with blocks between them.
fn small() -> (Scratch, Writer) {
    let (scratch, writer) = Scratch::with_writer(u64::MAX);
    for number in 1..=3 {
        let after = vec![writer.store(&noise(20 * number as usize)).unwrap()];
        writer.entry(&Entry::Outputs(Outputs { launch: LaunchId(number), after })).unwrap();
        writer.record(&Record::Exit(ProcessId(number))).unwrap();
    }
    (scratch, writer)
}

#[test]
fn contents_of_every_shape_read_back() {
    let (scratch, writer) = Scratch::with_writer(u64::MAX);
    let mut samples =
        [0, 1, BLOCK_BYTES - 1, BLOCK_BYTES, BLOCK_BYTES + 1, 20 * BLOCK_BYTES + 7].map(noise).to_vec();
    samples.extend([
        vec![0; 3 * BLOCK_BYTES],
        b"text ".repeat(50_000),
        [noise(9), vec![0; 2 * BLOCK_BYTES]].concat(),
    ]);
    let stored: Vec<_> = samples.iter().map(|bytes| writer.store(bytes).unwrap()).collect();
    writer.seal().unwrap();
    let tape = Tape::open(&scratch.tape()).unwrap();
    assert!(stored.into_iter().zip(samples).all(|(content, bytes)| tape.read(content).unwrap() == bytes));
}

#[test]
fn floats_lose_most_of_their_exponents() {
    let scratch = Scratch(tempfile::tempdir().unwrap());
    let file = File::options().read(true).write(true).create_new(true).open(scratch.tape()).unwrap();
    let (writer, mut random) = (Writer::create(file, About::default()).unwrap(), fastrand::Rng::with_seed(1));
    let bytes: Vec<_> = (0..40_001).flat_map(|_| (random.f64() as f32).to_le_bytes()).collect();
    let stored = writer.store(&bytes).unwrap();
    // They have 25 bits of information each, and take 28.6 without planes.
    assert!(writer.seal().unwrap().bytes < 40_001 * 27 / 8);
    assert!(Tape::open(&scratch.tape()).unwrap().read(stored).unwrap() == bytes);
}

#[test]
fn only_changed_blocks_are_stored_again() {
    let (scratch, writer) = Scratch::with_writer(u64::MAX);
    let size = || scratch.tape().metadata().unwrap().len();
    let mut bytes = noise(8 * BLOCK_BYTES);
    let (first, once) = (writer.store(&bytes).unwrap(), size());
    assert_eq!((writer.store(&bytes).unwrap(), size()), (first, once));
    bytes[3 * BLOCK_BYTES] ^= 1;
    assert_ne!(writer.store(&bytes).unwrap(), first);
    assert_eq!((size() - once) as usize / BLOCK_BYTES, 1);
}

#[test]
fn an_open_tape_reads_up_to_any_cut() {
    let (scratch, _writer) = small();
    let whole = fs::read(scratch.tape()).unwrap();
    let counts: Vec<_> = (0..=whole.len())
        .skip_while(|&len| scratch.open_as(&whole[..len]).is_err())
        .map(|len| records(&scratch.open_as(&whole[..len]).unwrap()).unwrap())
        .collect();
    assert!(counts.is_sorted() && counts.len() > whole.len() - 64);
    assert_eq!((counts[0], &counts[counts.len() - 2..]), (0, &[2, 3][..]));
}

#[test]
fn any_cut_or_changed_bit_of_a_sealed_tape_is_found() {
    let (scratch, writer) = small();
    writer.seal().unwrap();
    let whole = fs::read(scratch.tape()).unwrap();
    assert_eq!(records(&scratch.open_as(&whole).unwrap()).unwrap(), 3);
    for at in 1..whole.len() {
        assert!(matches!(scratch.open_as(&whole[..at]), Err(Error::Cut { .. })), "cut at {at}");
        let mut changed = whole.clone();
        changed[at] ^= 1 << (at % 8);
        assert!(scratch.open_as(&changed).and_then(|tape| tape.verify()).is_err(), "changed at {at}");
    }
}

#[test]
fn queued_calls_keep_their_order_and_outlive_their_writer() {
    struct Times(Vec<u64>);
    impl Consumer for Times {
        fn record(&mut self, record: &Record) {
            self.0.push(match record {
                Record::Call(call) => call.entered,
                Record::Exit(id) => id.0,
                _ => unreachable!(),
            });
        }
    }
    // They go round the ring several times, or up to the limit.
    for (limit, wanted) in [(u64::MAX, 2000..2001), (1 << 20, 200..256)] {
        let (scratch, writer) = Scratch::with_writer(limit);
        let other = Writer::join(vec![scratch.tape()], &scratch.control()).unwrap();
        other.queue_calls();
        let record = |number: u64| match number % 900 {
            0 => Record::Exit(ProcessId(number)),
            _ => Record::Call(Call {
                function: "cuLaunchKernel".into(),
                process: ProcessId(1),
                thread: 1,
                site: SiteId::UNKNOWN,
                entered: number,
                returned: number,
                status: Status::Ok,
                status_given: true,
                op: Op::Message("x".repeat(4099)),
                created: Vec::new(),
            }),
        };
        let written = (0..2000).take_while(|&number| other.record(&record(number)).is_ok()).count() as u64;
        drop(other);
        writer.seal().unwrap();
        let mut times = Times(Vec::new());
        Tape::open(&scratch.tape()).unwrap().play(&mut times).unwrap();
        assert!(wanted.contains(&written) && times.0.into_iter().eq(0..written), "{written}");
    }
}

#[test]
fn a_later_version_is_named() {
    let (scratch, _writer) = small();
    let mut bytes = fs::read(scratch.tape()).unwrap();
    bytes[8] = 2;
    let check = crc32fast::hash(&bytes[..28]);
    bytes[28..32].copy_from_slice(&check.to_le_bytes());
    assert!(matches!(scratch.open_as(&bytes), Err(Error::Newer(why)) if why.contains("version 2")));
}

#[test]
fn what_a_content_merely_claims_is_not_allocated() {
    let (scratch, writer) = small();
    writer.seal().unwrap();
    let tape = Tape::open(&scratch.tape()).unwrap();
    let claim = |size: u64, root: u64| -> Content {
        postcard::from_bytes(&postcard::to_stdvec(&(size, root)).unwrap()).unwrap()
    };
    assert!(matches!(tape.read(claim(u64::MAX, 0)), Err(Error::TooLarge { .. })));
    for root in [1, 32, 1 << 40, u64::MAX] {
        assert!(matches!(tape.read(claim(1 << 20, root)), Err(Error::Corrupt { .. })));
    }
}

#[test]
fn a_limit_stops_memory_first_and_a_seal_stops_every_writer() {
    let (scratch, writer) = Scratch::with_writer(8192);
    let other = Writer::join(vec![scratch.tape()], &scratch.control()).unwrap();
    assert_eq!(other.store(&noise(7500)), Err(WriteError::NoRoomForMemory));
    let exit = Record::Exit(ProcessId(1));
    let written = (0..).take_while(|number| [&writer, &other][number % 2].record(&exit).is_ok()).count();
    let sealed = writer.seal().unwrap();
    assert!(sealed.bytes <= 8192 && sealed.memory_full);
    assert_eq!(other.record(&exit), Err(WriteError::Closed(Refusal::SizeLimit)));
    let tape = Tape::open(&scratch.tape()).unwrap();
    assert_eq!((tape.ending(), records(&tape).unwrap()), (Ending::SizeLimit, written));
}
