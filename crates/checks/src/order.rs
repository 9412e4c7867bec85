//! The `order` check: runs a launch under other schedules, and compares what it leaves in global memory.
//!
//! A schedule is an order of the groups, and of the writes and atomics that work-items make at one step.

use std::sync::Arc;

use warptape_engine::{Item, ObjectId, Observer, Place, Program, Region, Setup, Stop, Touch};
use warptape_findings::{Finding, Kind, Severity};
use warptape_ir::{Order, ParamKind, Scalar, Scope, SiteId, Spaces, Type};

use crate::numbers::{float, integer, spell};
use crate::rehearsal::{Gap, Stage, begin};
use crate::scene::{Scene, counted};

/// What a buffer is compared as if its elements are not of one type.
const BYTES: Scalar = Scalar { ty: Type::I8, signed: false };

/// How one allocation came out under another seed.
#[derive(Clone)]
struct Difference {
    seed: u64,
    scalar: Scalar,
    count: u64,
    /// The element that differs most: the offset of its first byte that does, its two values, and how far they are apart.
    offset: usize,
    values: [u64; 2],
    distance: f64,
    is_permutation: bool,
}

/// `real` is the run whose results the user gets, and `program` the one that made it.
pub fn findings(stage: &mut Stage, real: &Scene, program: &Arc<Program>) -> Result<Vec<Finding>, Gap> {
    let mut worst: Vec<Option<Difference>> = vec![None; stage.results.len()];
    let mut findings = Vec::new();
    // Backwards, from another start, and backwards from a third.
    for seed in [stage.seed ^ 1, stage.seed.wrapping_add(2), stage.seed.wrapping_add(4) ^ 1] {
        let setup = Setup { seed, rewinds: true, ..Setup::default() };
        let (mut run, pace) = (begin(program, stage.launch, &stage.memory, setup)?, stage.pace());
        let (stop, rewind) = run.finish(&mut stage.memory, pace);
        match (stop, run.whereabouts().first()) {
            (Stop::Finished, _) => compare_all(stage, real, seed, &mut worst),
            (Stop::Deadlock, Some(stuck)) if findings.is_empty() => {
                let message =
                    format!("whether the launch ends depends on the order of its {}s", real.terms().item);
                let mut finding = real.finding(Kind::OrderDependent, message, stuck.site, stuck.first, 1);
                finding.label =
                    format!("{} waits here for ever under `--seed {seed}`", real.who(stuck.first));
                findings.push(Finding { severity: Severity::Warning, ..finding });
            }
            _ => {}
        }
        rewind.restore(&mut stage.memory);
    }
    for (allocation, difference) in worst.into_iter().enumerate() {
        let Some(difference) = difference else { continue };
        let mut writer =
            Writer { region: Region::Allocation(allocation), offset: difference.offset, last: None };
        for seed in [stage.seed, difference.seed] {
            let setup = Setup { seed, rewinds: true, ..Setup::default() };
            let (start, pace) = (begin(program, stage.launch, &stage.memory, setup)?, stage.pace());
            // An observed run keeps no journal, but writes the same bytes as one that does.
            let (_, rewind) = start.clone().finish(&mut stage.memory, pace);
            rewind.restore(&mut stage.memory);
            start.clone().observe(&mut stage.memory, pace, &mut writer);
            rewind.restore(&mut stage.memory);
            if let Some(write) = &writer.last {
                findings.push(finding(real, &difference, write));
                break;
            }
        }
    }
    Ok(findings)
}

fn compare_all(stage: &Stage, real: &Scene, seed: u64, worst: &mut [Option<Difference>]) {
    for (index, (result, other)) in stage.results.iter().zip(&stage.memory).enumerate() {
        let Some(result) = result.filter(|&result| *result != *other.bytes) else { continue };
        let first = result.iter().zip(&*other.bytes).position(|(a, b)| a != b).unwrap_or(0) as u64;
        let mut params = real.module.kernels[0].params.iter().zip(&stage.launch.args);
        let declared = params.find_map(|(param, arg)| {
            let view = arg.view().filter(|view| view.allocation == index)?;
            let ParamKind::Pointer { element, .. } = param.kind else { return None };
            let is_aligned = |scalar: &Scalar| view.offset.is_multiple_of(scalar.ty.bytes().into());
            element
                .scalar
                .filter(is_aligned)
                .filter(|_| (view.offset..view.offset + view.size).contains(&first))
        });
        let found = compare(seed, declared.unwrap_or(BYTES), [result, &other.bytes]);
        if worst[index].as_ref().is_none_or(|known| found.distance > known.distance) {
            worst[index] = Some(found);
        }
    }
}

fn compare(seed: u64, scalar: Scalar, sides: [&[u8]; 2]) -> Difference {
    let size = scalar.ty.bytes() as usize;
    let mut found = Difference {
        seed,
        scalar,
        count: 0,
        offset: 0,
        values: [0; 2],
        distance: -1.0,
        is_permutation: false,
    };
    let mut differing = [Vec::new(), Vec::new()];
    let pairs = sides[0].chunks(size).zip(sides[1].chunks(size)).enumerate();
    for (index, pair) in pairs.filter(|(_, (a, b))| a != b) {
        let bits = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let values @ [a, b] = [pair.0, pair.1].map(bits);
        let distance = match scalar.ty.is_float() {
            // A NaN is as far from a number as can be.
            true => (float(scalar.ty, a) - float(scalar.ty, b)).abs().min(f64::INFINITY),
            false => (integer(scalar, a) - integer(scalar, b)).abs() as f64,
        };
        if distance > found.distance {
            let offset = index * size + (a ^ b).trailing_zeros() as usize / 8;
            (found.offset, found.values, found.distance) = (offset, values, distance);
        }
        differing.iter_mut().zip(values).for_each(|(side, value)| side.push(value));
    }
    differing.iter_mut().for_each(|side| side.sort_unstable());
    Difference { count: differing[0].len() as u64, is_permutation: differing[0] == differing[1], ..found }
}

struct Write {
    site: SiteId,
    item: Item,
    object: ObjectId,
    is_atomic: bool,
}

/// Finds the last write to one byte.
struct Writer {
    region: Region,
    offset: usize,
    last: Option<Write>,
}

impl Observer for Writer {
    fn watches(&mut self, region: Region, from: usize, to: usize) -> bool {
        region == self.region && (from..to).contains(&self.offset)
    }

    fn access(&mut self, touch: &Touch) {
        let Touch { site, item, object, region, offset, .. } = *touch;
        if touch.new.is_some_and(|new| self.watches(region, offset, offset + new.len())) {
            self.last = Some(Write { site, item, object, is_atomic: touch.atomic.is_some() });
        }
    }

    fn fence(&mut self, _: Item, _: Order, _: Scope, _: Spaces) {}
    fn barrier(&mut self, _: Item, _: Scope, _: Spaces, _: SiteId) {}
    fn end_group(&mut self, _: u64) {}
}

fn finding(scene: &Scene, difference: &Difference, write: &Write) -> Finding {
    let Difference { seed, scalar, count, distance, values, .. } = *difference;
    let named = scene.named(write.object);
    let size = scalar.ty.bytes() as usize;
    let offset =
        (difference.offset / size * size) as i64 - named.object.region().map_or(0, |home| home.1) as i64;
    let place = Place { object: write.object, offset, bytes: size as u64, write: true };
    let is_rounding = write.is_atomic && scalar.ty.is_float();
    let cause = if is_rounding { "float atomic" } else { scene.terms().item };
    let message = format!("what {} holds after the launch depends on the order of {cause}s", named.title());
    let finding = scene.finding(Kind::OrderDependent, message, write.site, write.item, count);
    let mut finding = Finding { severity: Severity::Warning, ..scene.with_access(finding, place) };
    let (element, [ours, other]) = (named.element(offset), values.map(|bits| spell(scalar, bits)));
    finding.label = format!("{element} is last written by {}", scene.who(write.item));

    let amount = if scalar.ty.is_float() {
        let largest = values.map(|bits| float(scalar.ty, bits).abs()).into_iter().fold(0.0, f64::max);
        let share = Some(distance / largest).filter(|share| share.is_finite());
        format!(
            "{distance:.2e}{}",
            share.map_or(String::new(), |share| format!(" ({share:.1e} of its size)"))
        )
    } else {
        distance.to_string()
    };
    let unit = if named.object.grain == size as u64 {
        "element"
    } else if scalar == BYTES {
        "byte"
    } else {
        "number"
    };
    finding.notes.push(format!(
        "`--seed {seed}` changes {}, by up to {amount}: {element} is {other} there, and {ours} here",
        counted(count, unit)
    ));
    finding.notes.extend(named.buffer().map(|buffer| format!("{} is {buffer}", named.title())));
    if difference.is_permutation {
        finding.help = Some("the values are the same, in another order: sort them if that matters".into());
    } else if is_rounding {
        finding.help = Some("float sums round differently in each order: add them up in a fixed one".into());
    }
    finding
}
