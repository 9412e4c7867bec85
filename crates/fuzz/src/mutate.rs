//! Small changes to text and to bytes.

use fastrand::Rng;

/// Words that are trouble in any format.
const ODD: [&str; 12] = [
    "0",
    "-1",
    "4294967295",
    "18446744073709551615",
    "0xffffffffffffffff",
    "{}",
    "()",
    "[]",
    "é",
    "\"",
    "!",
    "_",
];

/// A text, cut after each mark of punctuation.
pub struct Words<'t> {
    words: Vec<&'t str>,
    odd: Vec<&'t str>,
}

impl<'t> Words<'t> {
    /// `odd` are more words to put in.
    pub fn new(text: &'t str, odd: &[&'t str]) -> Self {
        let marks = [' ', '\n', ',', ';', '.', '(', ')', '<', '>', '[', ']', '{', '}'];
        Self { words: text.split_inclusive(marks).collect(), odd: [odd, &ODD].concat() }
    }

    pub fn mutant(&self, random: &mut Rng) -> String {
        let mut words: Vec<String> = self.words.iter().map(|&word| word.to_owned()).collect();
        for _ in 0..random.usize(1..3) {
            let (at, from) = (random.usize(..words.len()), random.usize(..self.words.len()));
            let (old, odd) = (words[at].clone(), self.odd[random.usize(..self.odd.len())]);
            // One that ends and starts alike is likely to fit.
            let class = |word: &str| {
                (word.chars().last(), word.chars().next().map(|first| first.is_numeric() || first == '%'))
            };
            let alike = self.words[from..].iter().find(|word| class(word) == class(&old)).unwrap_or(&odd);
            match random.u8(..16) {
                0 => words.truncate(at + 1),
                1 => words[at].clear(),
                2 => words.insert(at, self.words[from].into()),
                3 => words.insert(at, odd.into()),
                4..7 => words[at] = format!("{odd}{}", old.chars().last().unwrap_or(' ')),
                // The same change everywhere keeps types and names in agreement, and so reaches deeper.
                7 | 8 => {
                    words.iter_mut().filter(|word| **word == old).for_each(|word| *word = (*alike).into())
                }
                _ => words[at] = (*alike).into(),
            }
        }
        words.concat()
    }
}

/// Cut short, or with a few bytes or numbers changed.
pub fn damaged(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..bytes.len());
        match random.u8(..8) {
            0 => bytes.truncate(at + 1),
            1..4 => bytes[at] ^= 1 << random.u8(..8),
            _ => {
                let (width, filler) = (1 << random.u8(..4), random.choice([0, 1, 0x7f, 0xff]).unwrap_or(0));
                bytes.iter_mut().skip(at / width * width).take(width).for_each(|byte| *byte = filler);
            }
        }
    }
    bytes
}
