//! Programs in SPIR-V. `llvm-spirv` turns one into LLVM's bitcode and clang prints that, both within clang's
//! limits. Neither is given a path or an option that the module chose.

use std::fs;
use std::path::PathBuf;

use crate::clang::{locate, run_within_limits};
use crate::stage::{check_size, scratch_directory};
use crate::{BuildError, Clang, Unit};

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;

// From the SPIR-V specification, "Instructions" and "Decoration".
const TYPE_INT: u32 = 21;
const TYPE_FLOAT: u32 = 22;
const SPEC_TRUE: u32 = 48;
const SPEC_FALSE: u32 = 49;
const SPEC_CONSTANT: u32 = 50;
const DECORATE: u32 = 71;
const SPEC_ID: u32 = 1;

/// A module whose instructions all lie within it.
#[derive(Clone, Debug)]
pub struct Spirv(Vec<u32>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadConstant {
    Unknown,
    Size,
}

impl Spirv {
    pub fn new(bytes: &[u8]) -> Option<Self> {
        let (words, []) = bytes.as_chunks() else { return None };
        let read = [u32::from_le_bytes, u32::from_be_bytes].into_iter();
        let read = read.into_iter().find(|read| words.first().is_some_and(|&first| read(first) == MAGIC))?;
        let module = Self(words.iter().map(|&word| read(word)).collect());
        let end = module.instructions().last().map(|(at, _, operands)| at + 1 + operands.len());
        (end == Some(module.0.len())).then_some(module)
    }

    /// Each with its position, opcode and operands.
    fn instructions(&self) -> impl Iterator<Item = (usize, u32, &[u32])> {
        let at = |at: usize| {
            let head = *self.0.get(at)?;
            Some((at, head & 0xffff, self.0.get(at + 1..at + (head >> 16) as usize)?))
        };
        std::iter::successors(at(HEADER_WORDS), move |(start, _, operands)| at(start + 1 + operands.len()))
    }

    /// Makes `value` the default of a specialisation constant.
    pub fn specialise(&mut self, id: u32, value: &[u8]) -> Result<(), BadConstant> {
        let target = self.instructions().find_map(|instruction| match instruction {
            (_, DECORATE, &[target, SPEC_ID, given]) if given == id => Some(target),
            _ => None,
        });
        let constant = self.instructions().find_map(|instruction| match instruction {
            (at, opcode @ (SPEC_TRUE | SPEC_FALSE | SPEC_CONSTANT), &[ty, result, ref literal @ ..]) => {
                (Some(result) == target).then_some((at, opcode, ty, literal.len()))
            }
            _ => None,
        });
        let (at, opcode, ty, words) = constant.ok_or(BadConstant::Unknown)?;
        let bits = self.instructions().find_map(|instruction| match instruction {
            (_, TYPE_INT | TYPE_FLOAT, &[result, bits, ..]) if result == ty => Some(bits as usize),
            _ => None,
        });
        if value.len() != bits.map_or(1, |bits| bits / 8) || value.is_empty() {
            return Err(BadConstant::Size);
        }
        if opcode != SPEC_CONSTANT {
            self.0[at] = self.0[at] & !0xffff | if value[0] == 0 { SPEC_FALSE } else { SPEC_TRUE };
        }
        for (word, bytes) in self.0[at + 3..][..words].iter_mut().zip(value.chunks(4)) {
            *word = bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
        }
        Ok(())
    }

    pub fn unit(&self) -> Unit {
        let source = self.0.iter().flat_map(|word| word.to_le_bytes()).collect();
        Unit { source, options: String::new(), headers: Vec::new(), device: None }
    }
}

impl Unit {
    /// Whether its source is a module of SPIR-V. No text starts so.
    pub fn is_spirv(&self) -> bool {
        self.source.starts_with(&MAGIC.to_le_bytes())
    }
}

impl Clang {
    /// The translator that goes with this clang, or the command that installs it.
    pub fn spirv_translator(&self) -> Result<PathBuf, String> {
        let own = format!("llvm-spirv-{}", self.version);
        let found = [&own, "llvm-spirv"].into_iter().find_map(|name| locate(name.as_ref()));
        found.map(|(path, _)| path).ok_or_else(|| format!("sudo apt-get install {own}"))
    }
}

/// LLVM IR as text.
pub fn translate(clang: &Clang, unit: &Unit) -> Result<String, BuildError> {
    check_size(unit)?;
    let translator = clang.spirv_translator().map_err(|install| {
        BuildError::NoCompiler(format!("a program in SPIR-V needs `llvm-spirv`; install it with `{install}`"))
    })?;
    let trouble = |error| BuildError::Unsupported(format!("cannot keep the translator's files: {error}"));
    let scratch = scratch_directory().map_err(trouble)?;
    let root = scratch.path();
    fs::write(root.join("module.spv"), unit.source()).map_err(trouble)?;
    let words = |text: &str| text.split(' ').map(str::to_owned).collect::<Vec<_>>();
    let reverse = words("-r --spirv-target-env=CL2.0 --spirv-gen-kernel-arg-name-md module.spv -o module.bc");
    let print = words("-triple spir64 -disable-llvm-passes -emit-llvm -x ir module.bc -o module.ll");
    let both =
        run_within_limits(&translator, &reverse, root, root).and_then(|_| clang.run(&print, root, root));
    // The module may well be valid, and only newer than the translator.
    both.map_err(|error| {
        BuildError::Unsupported(format!("`llvm-spirv` cannot translate the module: {error}"))
    })?;
    Ok(String::from_utf8_lossy(&fs::read(root.join("module.ll")).map_err(trouble)?).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn module(instructions: &[&[u32]]) -> Vec<u8> {
        let words =
            instructions.iter().flat_map(|it| [&[(it.len() as u32) << 16 | it[0]], &it[1..]].concat());
        [MAGIC, 0x10000, 0, 9, 0].into_iter().chain(words).flat_map(u32::to_le_bytes).collect()
    }

    #[test]
    fn constants_take_their_values() {
        let with = |truth: u32, [low, high]: [u32; 2]| {
            module(&[
                &[DECORATE, 3, SPEC_ID, 7],
                &[DECORATE, 4, SPEC_ID, 8],
                &[TYPE_INT, 1, 64, 0],
                &[SPEC_CONSTANT, 1, 3, low, high],
                &[truth, 2, 4],
            ])
        };
        let mut spirv = Spirv::new(&with(SPEC_TRUE, [5, 0])).unwrap();
        assert_eq!(spirv.specialise(9, &[0]), Err(BadConstant::Unknown));
        assert_eq!(spirv.specialise(7, &[0; 4]), Err(BadConstant::Size));
        spirv.specialise(7, &0x2_0000_0001u64.to_le_bytes()).unwrap();
        spirv.specialise(8, &[0]).unwrap();
        assert_eq!(spirv.unit().source(), with(SPEC_FALSE, [1, 2]));
    }

    #[test]
    fn cut_and_empty_instructions_are_refused() {
        let whole = module(&[&[TYPE_INT, 1, 64, 0]]);
        assert!(Spirv::new(&whole).is_some());
        assert!((0..whole.len()).all(|cut| Spirv::new(&whole[..cut]).is_none()));
        assert!(Spirv::new(&[whole, vec![0; 4]].concat()).is_none());
    }
}
