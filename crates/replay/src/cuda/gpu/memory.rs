//! Puts a launch's memory on the GPU at its recorded addresses, so that every pointer holds, however it is stored.
//!
//! A module's variables lie where the driver puts them, and so does memory whose addresses are taken. Every aligned
//! word that points into those is moved to match, and moved back afterwards.

use std::ffi::CString;
use std::ops::Range;

use warptape_nvidia::{Driver, Handle, MemoryAccess, MemoryProperties};
use warptape_tape::{Catalog, Region, Shape, Tape, cuda};

use super::{Gpu, STREAM};
use crate::Halt;
use crate::device::relocate;

/// The least that every GPU can map.
const PAGE: u64 = 2 << 20;
/// The driver takes addresses from the system in pieces of this size.
const CHUNK: u64 = 32 << 20;

/// The recorded ranges, and where the driver has reserved each, if it could.
pub struct Addresses(Vec<(Range<u64>, Option<u64>)>);

fn range_of(region: &Region) -> Option<Range<u64>> {
    let Shape::Addressed { address } = region.shape else { return None };
    Some(address..address.saturating_add(region.before.size()))
}

/// The least runs of whole units that cover `ranges`.
fn cover(ranges: impl Iterator<Item = Range<u64>>, unit: u64) -> Vec<Range<u64>> {
    let widen = |it: Range<u64>| {
        Some(it.start / unit * unit..it.end.max(it.start.checked_add(1)?).checked_next_multiple_of(unit)?)
    };
    let mut runs: Vec<_> = ranges.filter_map(widen).collect();
    runs.sort_by_key(|run| run.start);
    runs.dedup_by(|next, run| {
        let joins = next.start <= run.end;
        run.end = if joins { run.end.max(next.end) } else { run.end };
        joins
    });
    runs
}

impl Addresses {
    /// The driver grants a wish unless this process has something there, which is a matter of chance.
    pub fn reserve(driver: &Driver, catalog: &Catalog, only: Option<u64>) -> Result<Self, Halt> {
        let mut ranges = Vec::new();
        for id in catalog.kept().filter(|id| only.is_none_or(|only| only == id.0)) {
            let memory = catalog.launch(id)?.and_then(|listed| listed.memory.ok());
            let regions = memory.iter().flat_map(|memory| &memory.inputs.regions);
            ranges = cover(ranges.into_iter().chain(regions.filter_map(range_of)), CHUNK);
        }
        let reserve = |range: Range<u64>| {
            let (size, mut at) = (range.end - range.start, 0);
            // SAFETY: it takes no handle.
            let mut ask =
                |wanted| unsafe { driver.cuMemAddressReserve(&mut at, size, 0, wanted, 0) }.map(|()| at);
            (range.clone(), ask(range.start).or_else(|_| ask(0)).ok())
        };
        Ok(Self(ranges.into_iter().map(reserve).collect()))
    }

    pub fn are_moved(&self) -> bool {
        self.0.iter().any(|(range, at)| at.is_some_and(|at| at != range.start))
    }

    fn place(&self, address: u64) -> Result<u64, Halt> {
        let found = self
            .0
            .iter()
            .find(|it| it.0.contains(&address))
            .and_then(|(range, at)| Some((*at)? + (address - range.start)));
        found.ok_or_else(|| {
            Halt::Unsupported(format!("the GPU has no addresses for the memory at {address:#x}"))
        })
    }
}

pub struct Loaded<'a> {
    driver: &'a Driver,
    regions: &'a [Region],
    /// Where each region is now. One with no address that is no variable of the module is nowhere.
    places: Vec<Option<u64>>,
    /// The old start, the new one and the size of each region that has moved.
    moves: Vec<[u64; 3]>,
    pages: Vec<Range<u64>>,
}

impl<'a> Loaded<'a> {
    pub fn new(
        gpu: &'a Gpu,
        module: Handle,
        regions: &'a [Region],
        cuda: &cuda::Launch,
    ) -> Result<Self, Halt> {
        let driver = &gpu.driver;
        let mut loaded =
            Self { driver, regions, places: vec![None; regions.len()], moves: Vec::new(), pages: Vec::new() };
        for variable in cuda.variables.iter().filter(|variable| variable.module.is_none()) {
            let (name, [mut address, mut size]) =
                (CString::new(variable.symbol.as_str()).unwrap_or_default(), [0; 2]);
            // SAFETY: the module is loaded, and the name is a C string.
            if unsafe { driver.cuModuleGetGlobal(&mut address, &mut size, module, name.as_ptr()) }.is_ok() {
                let (index, symbol) = (variable.view.region as usize, &variable.symbol);
                if regions[index].before.size() != size {
                    return Err(Halt::Unsupported(format!(
                        "cannot replay a launch whose variable `{symbol}` now has {size} bytes"
                    )));
                }
                loaded.places[index] = Some(address);
            }
        }
        let mut own = Vec::new();
        for (range, place) in
            regions.iter().zip(&mut loaded.places).filter_map(|(it, place)| Some((range_of(it)?, place)))
        {
            let size = range.end - range.start;
            if place.is_none() {
                let at = *place.insert(gpu.addresses.place(range.start)?);
                own.push(at..at + size);
            }
            loaded.moves.extend(place.filter(|&at| at != range.start).map(|at| [range.start, at, size]));
        }
        // Reservations that have moved can lie side by side, and no mapping may span two.
        for (range, at) in &gpu.addresses.0 {
            let within =
                |it: &&Range<u64>| at.is_some_and(|at| it.start.wrapping_sub(at) < range.end - range.start);
            cover(own.iter().filter(within).cloned(), PAGE)
                .into_iter()
                .try_for_each(|pages| loaded.map(gpu.number, pages))?;
        }
        Ok(loaded)
    }

    fn map(&mut self, device: i32, pages: Range<u64>) -> Result<(), Halt> {
        let (driver, start, size, mut memory) = (self.driver, pages.start, pages.end - pages.start, 0);
        // SAFETY: the pages lie in a reservation of ours. The mapping keeps the memory after its release.
        unsafe {
            driver.cuMemCreate(&mut memory, size, &MemoryProperties::plain(device), 0)?;
            let mapped = driver.cuMemMap(start, size, 0, memory, 0);
            _ = driver.cuMemRelease(memory);
            self.pages.push(mapped.map(|()| pages)?);
            Ok(driver.cuMemSetAccess(start, size, &MemoryAccess::read_write(device), 1)?)
        }
    }

    pub fn parameters(&self, recorded: &[u8]) -> Vec<u8> {
        let mut bytes = recorded.to_vec();
        relocate(&mut bytes, 0, self.moves.iter().copied());
        bytes
    }

    /// What lies between the regions is zeros.
    pub fn write(&self, tape: &Tape) -> Result<(), Halt> {
        for pages in &self.pages {
            // SAFETY: the pages are mapped.
            unsafe { self.driver.cuMemsetD8Async(pages.start, 0, pages.end - pages.start, STREAM)? };
        }
        for (region, at) in
            self.regions.iter().zip(&self.places).filter_map(|(region, at)| Some((region, (*at)?)))
        {
            let mut bytes = tape.read(region.before)?;
            relocate(&mut bytes, at, self.moves.iter().copied());
            // SAFETY: the region has this size, and the copy has ended when the bytes are dropped.
            unsafe {
                self.driver.cuMemcpyAsync(at, bytes.as_ptr() as u64, bytes.len() as u64, STREAM)?;
                self.driver.cuStreamSynchronize(STREAM)?;
            }
        }
        Ok(())
    }

    pub fn read(&self, tape: &Tape) -> Result<Vec<Vec<u8>>, Halt> {
        let read = |(region, at): (&Region, &Option<u64>)| {
            let Some(at) = *at else { return Ok(tape.read(region.before)?) };
            let mut bytes = vec![0; region.before.size() as usize];
            // SAFETY: the region has this size.
            unsafe { self.driver.read(&mut bytes, at, STREAM)? };
            relocate(&mut bytes, at, self.moves.iter().map(|&[old, new, size]| [new, old, size]));
            Ok(bytes)
        };
        self.regions.iter().zip(&self.places).map(read).collect()
    }
}

impl Drop for Loaded<'_> {
    fn drop(&mut self) {
        for pages in &self.pages {
            // SAFETY: we mapped them, and all work on them has ended.
            _ = unsafe { self.driver.cuMemUnmap(pages.start, pages.end - pages.start) };
        }
    }
}

#[test]
fn ranges_that_share_or_touch_a_unit_are_joined() {
    assert_eq!(
        cover([35..36, 1..9, 9..11, 50..50, 5..6, u64::MAX - 1..u64::MAX].into_iter(), 10),
        [0..20, 30..40, 50..60]
    );
}
