//! Runs a launch on several threads, each under an observer of its own, and shows no step twice.
//!
//! What an observer has seen cannot be taken back. So each round first runs unobserved, as a guess. If that is
//! accepted, it is undone, and the same workers run the same batches again under their observers: none touches
//! what another writes, so they come to the same end. After a round that fails, the first observer sees the rest.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use warptape_launch::Allocation;

use crate::isa::with_default_floats;
use crate::log::Log;
use crate::machine::{Batch, Machine, Pause};
use crate::memory::Memory;
use crate::observer::Observer;
use crate::parallel::{Attempt, FIRST_SLICE, Failure, Pace, SIP, Worker};
use crate::run::{Run, Stop, Waiting, whereabouts};

/// What a worker logged, or where it was interrupted.
type Shown = Result<Log, Vec<Waiting>>;

impl Run {
    /// As [`Self::observe`], with a thread for each observer where the groups allow that. It takes a run that has
    /// not started, and observers that never pause it. Once it is interrupted, the run cannot go on.
    pub fn observe_tiles<O: Observer>(
        &mut self,
        memory: &mut [Allocation],
        pace: Pace,
        observers: &mut [O],
    ) -> Stop {
        let tiles = self.plan.batches.min(observers.len() as u64) as usize;
        if tiles > 1
            && !self.plan.program.allocates
            && let Some(stop) =
                with_default_floats(|| self.show_rounds(memory, pace, &mut observers[..tiles]))
        {
            return stop;
        }
        self.observe(memory, pace, &mut observers[0])
    }

    /// Gives nothing if the rest has to run on one thread.
    fn show_rounds<O: Observer>(
        &mut self,
        memory: &mut [Allocation],
        pace: Pace,
        observers: &mut [O],
    ) -> Option<Stop> {
        let (plan, journal, unwatched) = (self.plan.clone(), OnceLock::new(), AtomicU64::new(0));
        let memory = Memory::new(&plan, memory);
        let attempt = Attempt {
            plan: &plan,
            memory: &memory,
            journal: &journal,
            published: None,
            keeps: false,
            pace: Pace { groups_done: &unwatched, ..pace },
            defers: false,
            end: plan.batches,
        };
        let mut workers: Vec<_> = observers.iter().map(|_| attempt.worker(None)).collect();
        let (next, mut length) = (AtomicU64::new(0), FIRST_SLICE);
        while self.queue.next < plan.batches {
            let guess = attempt.round(&mut workers, &next, &mut length, self.log.printed.len());
            for Worker { machine, .. } in &mut workers {
                machine.footprint.iter_mut().for_each(|footprint| footprint.commit(&memory));
                machine.saved.restore(&plan, &memory);
                attempt.journal().forget(&mut machine.saved);
                machine.log = Log::default();
            }
            match guess {
                Ok(()) => {}
                Err(Failure::Interrupted(places)) => return Some(Stop::Interrupted(places)),
                Err(Failure::Order | Failure::Deferring) => return None,
            }
            let shares: Vec<_> = workers.iter_mut().map(|worker| std::mem::take(&mut worker.share)).collect();
            let show = |tile: usize, observer: &mut O| {
                with_default_floats(|| show(&attempt, shares[tile].iter().cloned().flatten(), observer, pace))
            };
            match on_threads(observers, show).into_iter().collect::<Result<Vec<_>, _>>() {
                Ok(logs) => self.log.absorb(&logs),
                Err(places) => return Some(Stop::Interrupted(places)),
            }
            self.queue.next = next.load(Relaxed).min(plan.batches);
            self.queue.groups_done = workers.iter().map(|worker| worker.groups_done).sum();
        }
        Some(Stop::Finished)
    }
}

/// The first runs on this thread, and so does any for which no thread can be started.
fn on_threads<O: Send>(observers: &mut [O], work: impl Fn(usize, &mut O) -> Shown + Sync) -> Vec<Shown> {
    let mut results: Vec<_> = observers.iter().map(|_| None).collect();
    std::thread::scope(|scope| {
        for (tile, (observer, result)) in observers.iter_mut().zip(&mut results).enumerate().rev() {
            let work = &work;
            let mut task = move || *result = Some(work(tile, observer));
            match tile {
                0 => task(),
                _ => _ = std::thread::Builder::new().name("warptape".into()).spawn_scoped(scope, task),
            }
        }
    });
    let all = results.into_iter().zip(observers).enumerate();
    all.map(|(tile, (result, observer))| result.unwrap_or_else(|| work(tile, observer))).collect()
}

fn show(
    attempt: &Attempt,
    turns: impl Iterator<Item = u64>,
    observer: &mut dyn Observer,
    pace: Pace,
) -> Shown {
    let mut machine = Machine::new(attempt.plan, attempt.memory, Batch::new(attempt.plan), Log::default());
    machine.observer = Some(observer);
    for turn in turns {
        machine.start(turn);
        loop {
            if pace.interrupt.load(Relaxed) {
                return Err(whereabouts(attempt.plan, [&machine.batch].into_iter()));
            }
            match machine.run(&mut { SIP }) {
                Pause::Ended => break,
                Pause::OutOfFuel => {}
                other => unreachable!("a batch that ran to its end before stops with {other:?}"),
            }
        }
        pace.groups_done.fetch_add(machine.batch.groups.into(), Relaxed);
    }
    Ok(machine.log)
}
