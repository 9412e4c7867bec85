//! The `target datalayout` string: how scalars and vectors are aligned.

/// Alignments in bytes, by class (`i`, `f` or `v`) and width in bits. A later entry overrides an earlier one.
#[derive(Debug, PartialEq)]
pub struct DataLayout(Vec<(char, u64, u64)>);

impl Default for DataLayout {
    /// That of `spir64`, where everything up to 64 bits and every vector is aligned to its size.
    fn default() -> Self {
        Self(vec![('i', 8, 1), ('i', 16, 2), ('i', 32, 4), ('i', 64, 8)])
    }
}

impl DataLayout {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut layout = Self::default();
        for entry in text.split('-') {
            let mut chars = entry.chars();
            let class = chars.next();
            let mut numbers = chars.as_str().split(':').map(|number| number.parse::<u32>().ok());
            match (class, numbers.next().flatten(), numbers.next().flatten()) {
                (Some('E'), ..) => return Err("the target is big-endian".into()),
                (Some('p'), _, bits) if bits != Some(64) => {
                    return Err("the target's pointers are not 64 bits wide".into());
                }
                (Some(class @ ('i' | 'f' | 'v')), Some(bits), Some(align)) => {
                    if align < 8 || !align.is_power_of_two() {
                        return Err(format!("the data layout has the alignment `{entry}`"));
                    }
                    layout.0.push((class, bits.into(), u64::from(align / 8)));
                }
                _ => {}
            }
        }
        Ok(layout)
    }

    /// An integer with no entry is aligned like the next wider one, or else like the widest.
    pub fn int_align(&self, bits: u64) -> u64 {
        let ints = self.0.iter().filter(|entry| entry.0 == 'i');
        let wider = ints.clone().rev().filter(|entry| entry.1 >= bits).min_by_key(|entry| entry.1);
        wider.or_else(|| ints.max_by_key(|entry| entry.1)).map_or(1, |entry| entry.2)
    }

    /// A float or a vector with no entry is aligned to its size, rounded up to a power of two.
    pub fn align(&self, class: char, bits: u64) -> u64 {
        let entry = self.0.iter().rfind(|entry| entry.0 == class && entry.1 == bits);
        entry.map_or_else(|| bits.div_ceil(8).next_power_of_two(), |entry| entry.2)
    }
}
