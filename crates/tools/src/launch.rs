//! What a tool sees at the beginning and the end of a launch.

use warptape_engine::{ObjectKind, Region, Run};
use warptape_launch::{Allocation, Arg, Geometry};

use crate::{Counts, Kernel, Result};

/// A launch that has not begun to run, or has stopped.
pub struct Launch<'a> {
    pub(crate) number: u64,
    pub(crate) kernel: &'a Kernel,
    pub(crate) counts: &'a Counts,
    pub(crate) completed: bool,
    geometry: Geometry,
    arguments: Vec<Argument<'a>>,
    /// Each allocation with its address.
    memory: Vec<(u64, &'a [u8])>,
}

/// What a kernel's parameter was given.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Argument<'a> {
    /// The parameter's.
    pub name: &'a str,
    /// Where a buffer starts, as the kernel sees it.
    pub address: Option<u64>,
    /// What a buffer holds now, or the value of a scalar or a struct.
    pub bytes: &'a [u8],
}

impl<'a> Launch<'a> {
    pub(crate) fn new(
        number: u64,
        (kernel, counts): (&'a Kernel, &'a Counts),
        launch: &'a warptape_launch::Launch,
        (run, allocations): (&Run, &'a [Allocation]),
    ) -> Self {
        let mut memory: Vec<(u64, &[u8])> = allocations.iter().map(|held| (0, &*held.bytes)).collect();
        for object in run.objects().iter().filter(|object| matches!(object.kind, ObjectKind::Allocation(_))) {
            if let Some((Region::Allocation(index), _)) = object.region() {
                memory[index].0 = object.address;
            }
        }
        let params = launch.module.kernel(&launch.kernel).map_or(&[][..], |kernel| &kernel.params);
        let argument = |(param, arg): (&'a warptape_ir::Param, &'a Arg)| {
            let buffer = arg.view().and_then(|view| {
                let (address, bytes) = memory.get(view.allocation)?;
                Some((address + view.offset, bytes.get(view.offset as usize..)?.get(..view.size as usize)?))
            });
            let value = if let Arg::Bytes(bytes) = arg { &bytes[..] } else { &[] };
            Argument {
                name: &param.name,
                address: buffer.map(|it| it.0),
                bytes: buffer.map_or(value, |it| it.1),
            }
        };
        let arguments = params.iter().zip(&launch.args).map(argument).collect();
        Self { number, kernel, counts, completed: false, geometry: launch.geometry, arguments, memory }
    }

    /// Its number in the program, from 1.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// What it runs.
    pub fn kernel(&self) -> &Kernel {
        self.kernel
    }

    /// The lanes in all, along each dimension.
    pub fn global_size(&self) -> [u64; 3] {
        self.geometry.global
    }

    /// The lanes of a group, along each dimension.
    pub fn group_size(&self) -> [u64; 3] {
        self.geometry.local.map(u64::from)
    }

    /// One for each of the kernel's parameters.
    pub fn arguments(&self) -> &[Argument<'a>] {
        &self.arguments
    }

    /// Copies global memory. All of it must lie in one allocation.
    pub fn read(&self, address: u64, to: &mut [u8]) -> Result {
        let within = |&(start, bytes): &(u64, &'a [u8])| {
            bytes.get(address.checked_sub(start)? as usize..)?.get(..to.len())
        };
        let bytes = self.memory.iter().find_map(within).ok_or_else(|| unreadable(address, to))?;
        to.copy_from_slice(bytes);
        Ok(())
    }

    /// What this launch has added to the counters.
    pub fn counts(&self) -> &Counts {
        self.counts
    }

    /// Whether every lane has run to its end.
    pub fn completed(&self) -> bool {
        self.completed
    }
}

pub(crate) fn unreadable(address: u64, to: &[u8]) -> String {
    format!("no buffer or array holds {} at {address:#x}", warptape_report::counted(to.len() as u64, "byte"))
}
