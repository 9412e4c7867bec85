//! Kernels' parameters, source and counts.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use serde_json::{Value, json};
use warptape_data::Element;
use warptape_ir::{Kernel, Module};
use warptape_replay::{Halt, Programs, scalar_element};
use warptape_report::{as_written, counted};
use warptape_tape::{Code, Content, Listed};

use crate::section::Section;
use crate::{CODE_BYTES, Parts};

/// Of one kernel, most used first.
const MAX_FILES: usize = 16;

/// What each tool counted in one launch: by file, line and column.
pub type Counts = Vec<(String, BTreeMap<String, BTreeMap<u32, BTreeMap<String, u64>>>)>;

pub struct Codes {
    codes: Section,
    files: Section,
    counts: Section,
    known: HashMap<Content, Rc<Known>>,
    lost: u64,
}

#[derive(Default)]
pub struct Known {
    pub index: Option<usize>,
    /// The types of the parameters that are numbers.
    pub scalars: Vec<Option<Element>>,
}

impl Codes {
    pub fn new() -> Self {
        let [codes, files, counts] = [1, 6, 3].map(|tenths| Section::new(CODE_BYTES / 10 * tenths));
        Self { codes, files, counts, known: HashMap::new(), lost: 0 }
    }

    pub fn of(
        &mut self,
        launch: &Listed,
        programs: &mut Programs,
        counts: Option<&Counts>,
    ) -> Result<Rc<Known>, Halt> {
        let Ok(memory) = &launch.memory else { return Ok(Rc::default()) };
        let stored = memory.inputs.code;
        if !self.known.contains_key(&stored) {
            let known = self.add(stored, &launch.begun.kernel, programs)?;
            self.known.insert(stored, Rc::new(known));
        }
        let known = self.known[&stored].clone();
        if let Some(tools) = counts {
            let all = json!({"launch": launch.id, "code": known.index, "tools": tools});
            self.lost += u64::from(self.counts.push(&all).is_none());
        }
        Ok(known)
    }

    fn add(&mut self, stored: Content, name: &str, programs: &mut Programs) -> Result<Known, Halt> {
        let module = programs.module(stored).ok();
        let compiled = module.as_deref().and_then(|module| Some((module, module.kernel(name)?)));
        let (params, scalars, (files, line)): (Value, _, _) = match compiled {
            Some((module, kernel)) => (
                kernel.params.iter().map(|it| json!([it.name, it.type_name])).collect(),
                kernel.params.iter().map(scalar_element).collect(),
                files(module, kernel),
            ),
            None => {
                let params = programs.tape().load::<Code>(stored)?.params;
                let text =
                    programs.source(stored).ok().map(|text| String::from_utf8_lossy(&text).into_owned());
                (
                    params.iter().map(|it| it.as_ref().map(|it| json!([it.name, it.type_name]))).collect(),
                    Vec::new(),
                    (
                        text.map(|text| json!({"name": "source", "text": as_written(&text)}))
                            .into_iter()
                            .collect(),
                        1,
                    ),
                )
            }
        };
        let kept: Vec<_> = files.iter().filter_map(|file| self.files.share(file)).collect();
        let index = self.codes.share(&json!({"kernel": name, "params": params, "files": kept, "line": line}));
        self.lost += u64::from(index.is_none() || kept.len() < files.len());
        Ok(Known { index, scalars })
    }

    pub fn finish(self, left_out: &mut Vec<String>) -> Parts {
        let lost = counted(self.lost, "kernel");
        left_out.extend((self.lost > 0).then(|| format!("source or counts of {lost} did not fit")));
        vec![("codes", self.codes.finish()), ("files", self.files.finish()), ("counts", self.counts.finish())]
    }
}

/// The files that have code, the kernel's own first; and its first line there.
fn files(module: &Module, kernel: &Kernel) -> (Vec<Value>, u32) {
    let debug = &module.debug;
    let own = module.functions[kernel.function].blocks.values().flat_map(|block| &block.insts);
    let outermost = |inst: &warptape_ir::Inst| debug.chain(inst.site).last()?.position;
    let start =
        own.filter_map(outermost).filter(|at| at.line > 0 && debug.files[at.file].text.is_some()).min();
    let mut uses = BTreeMap::<_, u64>::new();
    debug
        .sites
        .values()
        .filter_map(|site| site.position)
        .for_each(|at| *uses.entry(at.file).or_default() += 1);
    let mut used: Vec<_> = uses.into_iter().collect();
    used.sort_by_key(|&(file, uses)| (start.is_none_or(|at| at.file != file), u64::MAX - uses));
    let file = |&(id, _): &(_, u64)| {
        let warptape_ir::SourceFile { name, text } = &debug.files[id];
        Some(json!({"name": &**name, "text": as_written(text.as_deref()?)}))
    };
    (used.iter().filter_map(file).take(MAX_FILES).collect(), start.map_or(1, |at| at.line))
}
