//! The syntax of every form, declared once for finding a form and for listing them all.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use warptape_ir::{Value, Values};

use crate::expander::Expander;
use crate::kind::Kind;
use crate::{Form, bits, compare, convert, float, integer, video};

type Expand = fn(&mut Expander, &[Value]) -> Values;
/// What may be written beside the operand at a position: at most one entry of each list.
type Suffixes = fn(&Form, usize) -> Vec<Vec<String>>;

/// Forms with one shape, such as `add|sub {RND} {ftz} f32: A = A A`.
///
/// The words before the colon are the opcode and the modifiers: `|` separates choices, braces mark what may be
/// left out, and capitals name one of the [`CHOICES`]. Then come the types of the outputs and of the inputs:
/// `A` and `B` are the first and second type among the modifiers, and `W` is twice as wide as `A`.
pub struct Family {
    syntax: &'static str,
    pub expand: Expand,
    is_legal: fn(&Form) -> bool,
    suffixes: Option<Suffixes>,
}

pub const fn family(syntax: &'static str, expand: Expand) -> Family {
    Family { syntax, expand, is_legal: |_| true, suffixes: None }
}

impl Family {
    pub const fn only(self, is_legal: fn(&Form) -> bool) -> Self {
        Self { is_legal, ..self }
    }

    pub const fn with_suffixes(self, suffixes: Suffixes) -> Self {
        Self { suffixes: Some(suffixes), ..self }
    }
}

const CHOICES: [(&str, &str); 13] = [
    ("RND", "rn|rz|rm|rp"),
    ("WHOLE", "rni|rzi|rmi|rpi"),
    ("BITS", "b16|b32|b64"),
    ("UNSIGNED", "u16|u32|u64"),
    ("SIGNED", "s16|s32|s64"),
    ("INT", "UNSIGNED|SIGNED"),
    ("ANYINT", "u8|s8|INT"),
    ("WORD", "u32|s32"),
    ("HALF", "f16|f16x2"),
    ("BRAIN", "bf16|bf16x2"),
    ("BOOL", "and|or|xor"),
    ("ORDER", "eq|ne|lt|le|gt|ge"),
    ("TEST", "ORDER|equ|neu|ltu|leu|gtu|geu|num|nan"),
];

fn choices(word: &'static str) -> Vec<&'static str> {
    let named = |choice| CHOICES.iter().find(|entry| entry.0 == choice);
    word.split('|').flat_map(|choice| named(choice).map_or(vec![choice], |entry| choices(entry.1))).collect()
}

struct Slot {
    choices: Vec<&'static str>,
    is_optional: bool,
    is_type: bool,
}

/// A family's syntax for one of its opcodes.
pub struct Rule {
    opcode: &'static str,
    slots: Vec<Slot>,
    outputs: Vec<&'static str>,
    inputs: Vec<&'static str>,
    family: &'static Family,
}

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let families = [
        integer::FAMILIES,
        bits::FAMILIES,
        float::FAMILIES,
        compare::FAMILIES,
        convert::FAMILIES,
        video::FAMILIES,
    ];
    families.into_iter().flatten().flat_map(Rule::parse).collect()
});

static BY_OPCODE: LazyLock<FxHashMap<&str, Vec<&Rule>>> = LazyLock::new(|| {
    let mut map = FxHashMap::<_, Vec<_>>::default();
    RULES.iter().for_each(|rule| map.entry(rule.opcode).or_default().push(rule));
    map
});

pub fn rules(opcode: &str) -> impl Iterator<Item = &'static Rule> {
    BY_OPCODE.get(opcode).into_iter().flatten().copied()
}

pub fn all() -> Vec<Form> {
    RULES.iter().flat_map(Rule::all).collect()
}

impl Rule {
    fn parse(family: &'static Family) -> impl Iterator<Item = Self> {
        let parts: Vec<Vec<_>> =
            family.syntax.split([':', '=']).map(|part| part.split_whitespace().collect()).collect();
        let slot = |word: &&'static str| {
            let choices = choices(word.trim_matches(['{', '}']));
            Slot { is_optional: word.starts_with('{'), is_type: Kind::parse(choices[0]).is_some(), choices }
        };
        choices(parts[0][0]).into_iter().map(move |opcode| Self {
            opcode,
            slots: parts[0][1..].iter().map(slot).collect(),
            outputs: parts[1].clone(),
            inputs: parts[2].clone(),
            family,
        })
    }

    /// As for NVIDIA's assembler, modifiers come in any order, but types in theirs.
    pub fn find(&self, modifiers: &[&str], outputs: usize, inputs: usize) -> Option<Form> {
        if (outputs, inputs) != (self.outputs.len(), self.inputs.len()) {
            return None;
        }
        let (mut chosen, mut suffixes) = (vec![None; self.slots.len()], Vec::new());
        for &modifier in modifiers {
            if let Some((position, suffix)) = modifier.split_once(':') {
                suffixes
                    .push((position.parse().ok().filter(|&at| at < outputs + inputs)?, suffix.to_owned()));
                continue;
            }
            let next_type = (0..chosen.len()).find(|&at| self.slots[at].is_type && chosen[at].is_none());
            let (at, choice) = self.slots.iter().enumerate().find_map(|(at, slot)| {
                let is_open = if slot.is_type { next_type == Some(at) } else { chosen[at].is_none() };
                Some((at, *slot.choices.iter().find(|&&choice| is_open && choice == modifier)?))
            })?;
            chosen[at] = Some(choice);
        }
        if self.slots.iter().zip(&chosen).any(|(slot, choice)| !slot.is_optional && choice.is_none()) {
            return None;
        }
        let form = Form { suffixes, ..self.form(chosen.into_iter().flatten().collect()) };
        let is_spelled_right = |position| {
            let given = || form.suffixes(position);
            let Some(allowed) = self.family.suffixes else { return given().count() == 0 };
            let is_used =
                |list: &&Vec<String>| given().any(|suffix| list.iter().any(|entry| entry == suffix));
            allowed(&form, position).iter().filter(is_used).count() == given().count()
        };
        let is_right = form.suffixes.is_empty() || (0..outputs + inputs).all(is_spelled_right);
        (is_right && (self.family.is_legal)(&form)).then_some(form)
    }

    fn form(&self, modifiers: Vec<&'static str>) -> Form {
        let kinds: Vec<_> = modifiers.iter().filter_map(|modifier| Kind::parse(modifier)).collect();
        let operand = |name: &&str| match *name {
            "A" => kinds[0].operand(),
            "B" => kinds[1].operand(),
            "W" => kinds[0].doubled().operand(),
            name => Kind::parse(name).expect("the table names only types").operand(),
        };
        Form {
            inputs: self.inputs.iter().map(operand).collect(),
            outputs: self.outputs.iter().map(operand).collect(),
            reads_carry: matches!(self.opcode, "addc" | "subc" | "madc"),
            writes_carry: modifiers.contains(&"cc"),
            opcode: self.opcode,
            modifiers,
            kinds,
            suffixes: Vec::new(),
            family: self.family,
        }
    }

    fn all(&self) -> Vec<Form> {
        let mut spellings = vec![Vec::new()];
        for slot in &self.slots {
            let choices =
                || slot.is_optional.then_some(None).into_iter().chain(slot.choices.iter().map(Some));
            let longer = |start: &Vec<&'static str>| {
                choices().map(|choice| start.iter().chain(choice).copied().collect()).collect::<Vec<_>>()
            };
            spellings = spellings.iter().flat_map(longer).collect();
        }
        let mut random = fastrand::Rng::with_seed(self.opcode.bytes().map(u64::from).sum());
        let mut forms = Vec::new();
        for form in spellings.into_iter().map(|modifiers| self.form(modifiers)) {
            let sample = self.family.suffixes.and_then(|allowed| {
                let positions = 0..self.outputs.len() + self.inputs.len();
                let lists: Vec<_> = positions.map(|position| allowed(&form, position)).collect();
                self.sample(&form, &lists, &mut random)
            });
            forms.extend((self.family.is_legal)(&form).then_some(form).into_iter().chain(sample));
        }
        forms
    }

    /// `plain`, with some legal suffixes from the lists for each position, if it has any.
    fn sample(&self, plain: &Form, lists: &[Vec<Vec<String>>], random: &mut fastrand::Rng) -> Option<Form> {
        const TRIES: usize = 32;
        (0..TRIES).find_map(|_| {
            let mut form = plain.clone();
            for (position, lists) in lists.iter().enumerate() {
                for list in lists {
                    let suffix = random.choice(list).filter(|_| random.u8(..4) != 0);
                    form.suffixes.extend(suffix.map(|suffix| (position, suffix.clone())));
                }
            }
            (!form.suffixes.is_empty() && (self.family.is_legal)(&form)).then_some(form)
        })
    }
}
