//! Which bits of an allocation have been given a value.

use std::ops::Range;

/// A bit for each bit of an allocation, set where it is defined. It takes no memory while all are defined,
/// and none that the system has to provide for pages where none is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definedness {
    len: usize,
    bits: Option<Vec<u8>>,
}

impl Definedness {
    pub fn defined(len: usize) -> Self {
        Self { len, bits: None }
    }

    pub fn undefined(len: usize) -> Self {
        Self { len, bits: (len > 0).then(|| vec![0; len]) }
    }

    /// The bytes that it describes.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// A byte for each byte, or nothing if all are known to be defined.
    pub fn bits(&self) -> Option<&[u8]> {
        self.bits.as_deref()
    }

    pub fn bits_mut(&mut self) -> &mut [u8] {
        self.bits.get_or_insert_with(|| vec![u8::MAX; self.len])
    }

    pub fn define(&mut self, range: Range<usize>) {
        if range == (0..self.len) {
            self.bits = None;
        } else if let Some(bits) = &mut self.bits {
            bits[range].fill(u8::MAX);
        }
    }

    pub fn undefine(&mut self, range: Range<usize>) {
        if range == (0..self.len) {
            *self = Self::undefined(self.len);
        } else {
            self.bits_mut()[range].fill(0);
        }
    }

    /// The definedness of a part, to be pasted where that part is copied to.
    pub fn slice(&self, range: Range<usize>) -> Self {
        let len = range.len();
        Self {
            len,
            bits: self.bits().map(|bits| &bits[range]).filter(|part| !all_set(part)).map(<[u8]>::to_vec),
        }
    }

    pub fn paste(&mut self, at: usize, part: &Self) {
        match part.bits() {
            Some(bits) => self.bits_mut()[at..at + part.len].copy_from_slice(bits),
            None => self.define(at..at + part.len),
        }
    }

    /// Gives the memory back if every bit has become defined.
    pub fn compact(&mut self) {
        // A buffer that is filled launch by launch is not scanned each time.
        self.bits.take_if(|bits| bits.last() == Some(&u8::MAX) && all_set(bits));
    }
}

fn all_set(bits: &[u8]) -> bool {
    // No early exit within a chunk, so that the loop is vectorised.
    bits.chunks(4096).all(|chunk| chunk.iter().fold(u8::MAX, |all, byte| all & byte) == u8::MAX)
}
