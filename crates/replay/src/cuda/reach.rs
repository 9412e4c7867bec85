//! Finds the memory that a CUDA launch can reach.
//!
//! Nothing says which bytes are pointers, so any eight that spell an address are taken for one. That keeps too
//! much at times, and too little only where a kernel makes up an address that is nowhere near a stored one.

use std::ops::Range;

use warptape_tape::{Argument, Error, Memory, Region, Shape, Tape};

/// The emulator takes a pointer that lies this near an allocation, and in no other, to belong to it.
const MARGIN: u64 = 1 << 20;

/// The regions that have addresses, in their order.
pub struct Addresses(Vec<(Range<u64>, usize)>);

impl Addresses {
    pub fn of(regions: &[Region]) -> Self {
        let range = |(index, region): (usize, &Region)| match region.shape {
            Shape::Addressed { address } => Some((address..address + region.before.size(), index)),
            _ => None,
        };
        let mut all: Vec<_> = regions.iter().enumerate().filter_map(range).collect();
        all.sort_by_key(|(range, _)| (range.start, range.end));
        Self(all)
    }

    /// The region that holds an address, and the offset there.
    pub fn find(&self, address: u64) -> Option<(usize, u64)> {
        let (range, index) = self.0[..self.0.partition_point(|it| it.0.start <= address)].last()?;
        range.contains(&address).then(|| (*index, address - range.start))
    }

    /// The start of a region that lies in another, if one does.
    pub fn overlap(&self) -> Option<u64> {
        self.0.windows(2).find(|pair| pair[1].0.start < pair[0].0.end).map(|pair| pair[1].0.start)
    }

    /// What in `bytes` may be a pointer. A packed struct can have one at any word.
    pub fn pointers<'a>(&self, bytes: &'a [u8]) -> impl Iterator<Item = u64> + use<'a> {
        let span = (self.0.first().zip(self.0.last())).map_or(0..0, |(first, last)| {
            first.0.start.saturating_sub(MARGIN).max(1)..last.0.end.saturating_add(MARGIN)
        });
        let words = (0..bytes.len()).step_by(4).filter_map(|at| bytes[at..].first_chunk().copied());
        words.map(u64::from_le_bytes).filter(move |address| span.contains(address))
    }

    /// Visits the regions that those may belong to.
    fn pointed_to(&self, bytes: &[u8], mut visit: impl FnMut(usize)) {
        for address in self.pointers(bytes) {
            if let Some((index, _)) = self.find(address) {
                visit(index);
                continue;
            }
            let next = self.0.partition_point(|it| it.0.start <= address);
            for (range, index) in &self.0[next.saturating_sub(1)..(next + 1).min(self.0.len())] {
                if range.start.abs_diff(address).min(range.end.abs_diff(address)) <= MARGIN {
                    visit(*index);
                }
            }
        }
    }
}

/// The launch without the regions that it cannot reach. One that already stands alone loses nothing.
pub fn reachable(tape: &Tape, memory: &Memory) -> Result<Memory, Error> {
    let mut memory = memory.clone();
    let Memory { inputs, cuda: Some(cuda), after } = &mut memory else { return Ok(memory) };
    if tape.about().extracted.is_some() {
        return Ok(memory);
    }
    let (regions, addresses) = (&inputs.regions, Addresses::of(&inputs.regions));
    let arguments = inputs.args.iter_mut().filter_map(|arg| match arg {
        Argument::Memory(view) => Some(&mut view.region),
        _ => None,
    });
    // All variables stay, since an edited kernel may use any.
    let variables = cuda.variables.iter_mut().map(|variable| &mut variable.view.region);
    let named: Vec<&mut u32> = arguments.chain(variables).chain(&mut cuda.heap).collect();
    let mut work: Vec<usize> = named.iter().map(|index| **index as usize).collect();
    work.extend(cuda.textures.iter().filter_map(|texture| Some(addresses.find(texture.address)?.0)));
    work.extend((0..regions.len()).filter(|&at| after.as_ref().is_ok_and(|it| it[at] != regions[at].before)));
    addresses.pointed_to(&cuda.parameters, |index| work.push(index));

    let mut kept = vec![false; regions.len()];
    work.retain(|&index| !std::mem::replace(&mut kept[index], true));
    while let Some(index) = work.pop() {
        addresses.pointed_to(&tape.read(regions[index].before)?, |index| {
            work.extend((!std::mem::replace(&mut kept[index], true)).then_some(index));
        });
    }

    let moved: Vec<u32> =
        kept.iter().scan(0, |next, &kept| Some(std::mem::replace(next, *next + u32::from(kept)))).collect();
    named.into_iter().for_each(|index| *index = moved[*index as usize]);
    keep(&mut inputs.regions, &kept);
    after.iter_mut().for_each(|after| keep(after, &kept));
    Ok(memory)
}

fn keep<T>(all: &mut Vec<T>, kept: &[bool]) {
    let mut kept = kept.iter();
    all.retain(|_| kept.next() == Some(&true));
}

#[cfg(test)]
mod tests {
    use warptape_calls::BufferId;
    use warptape_tape::{About, Content, Inputs, cuda};

    use super::*;
    use crate::Halt;

    #[test]
    fn only_what_pointers_lead_to_is_kept() {
        let address = |index: u64| (index + 1) << 32;
        // 4 points into 1, and 1 just before 3 from an odd word. 2 points to 4, and 5 is the heap.
        let words = [[0, 0], [address(3) - 4, 0], [address(4), 0], [0, 0], [0, address(1) + 9], [0, 0]];
        let mut regions = Vec::new();
        let tape = Tape::in_memory(About::default(), |out| -> Result<(), Halt> {
            for (index, words) in (0..).zip(words) {
                let bytes = [&[0; 4][..], &words[0].to_le_bytes(), &words[1].to_le_bytes()].concat();
                let (buffer, shape) = (BufferId(index), Shape::Addressed { address: address(index) });
                regions.push(Region { buffer, offset: 0, shape, before: out.store(&bytes)?, defined: None });
            }
            Ok(())
        });
        let cuda =
            cuda::Launch { parameters: address(4).to_le_bytes().into(), heap: Some(5), ..Default::default() };
        let after = Ok(regions.iter().map(|region| region.before).collect());
        let (launch, device) = Default::default();
        let inputs = Inputs { launch, device, code: Content::default(), args: Vec::new(), regions };
        let kept = reachable(&tape.unwrap(), &Memory { inputs, cuda: Some(Box::new(cuda)), after }).unwrap();
        assert_eq!(Vec::from_iter(kept.inputs.regions.iter().map(|region| region.buffer.0)), [1, 3, 4, 5]);
        assert_eq!((kept.cuda.unwrap().heap, kept.after.unwrap().len()), (Some(3), 4));
    }
}
