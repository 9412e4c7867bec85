//! Makes the model of a tape. Where declarations leave open whether a kernel reads or writes a buffer, it
//! compiles the tape's source to see. No buffer's data is read.

use std::collections::HashMap;

use warptape_calls::{Consumer, ProgramId, Record};
use warptape_model::{Direction, Model, Wrappers};
use warptape_replay::Programs;
use warptape_tape::{Catalog, Code, Error, Tape};

pub struct Builder {
    pub model: Model,
    compiles: bool,
    /// By program and kernel name, since some programs make a kernel for each launch.
    learnt: HashMap<(ProgramId, String), Vec<Option<Direction>>>,
}

pub struct Reading<'a> {
    builder: &'a mut Builder,
    tape: &'a Tape,
    catalog: Option<Catalog<'a>>,
}

impl Builder {
    pub fn new(wrappers: Wrappers, compiles: bool) -> Self {
        Self { model: Model::new(wrappers), compiles, learnt: HashMap::new() }
    }

    /// The model of a whole tape.
    pub fn of_tape(mut self, tape: &Tape) -> Result<Model, Error> {
        if tape.about().extracted.is_some() {
            self.model.draw_no_notes("the file holds one launch, without the calls around it");
        }
        tape.play(&mut self.reading(tape))?;
        Ok(self.model)
    }

    /// Takes the records of `tape`.
    pub fn reading<'a>(&'a mut self, tape: &'a Tape) -> Reading<'a> {
        Reading { builder: self, tape, catalog: None }
    }
}

impl Consumer for Reading<'_> {
    fn record(&mut self, record: &Record) {
        let Builder { model, compiles, learnt } = self.builder;
        if let Record::Call(call) = record
            && let Some(launch) = call.launch().filter(|_| *compiles)
            && let Some((program, name)) = model.doubts(launch)
        {
            let directions = learnt.entry((program, name.to_owned())).or_insert_with(|| {
                self.catalog = self.catalog.take().or_else(|| self.tape.catalog().ok());
                self.catalog
                    .as_ref()
                    .and_then(|catalog| directions(catalog, program, name))
                    .unwrap_or_default()
            });
            model.learn(launch.kernel, directions.clone());
        }
        model.record(record);
    }
}

/// None without source or a compiler, which leaves the model its declarations.
fn directions(catalog: &Catalog, program: ProgramId, kernel: &str) -> Option<Vec<Option<Direction>>> {
    let code =
        Code { kernel: kernel.to_owned(), params: Vec::new(), program: catalog.program(program).ok()?? };
    let module = Programs::new(catalog).compile(&code).ok()?;
    let uses = warptape_passes::parameter_uses(&warptape_passes::flatten(&module, kernel).ok()?);
    Some(
        uses.into_iter()
            .map(|uses| uses.map(|it| Direction { reads: it.reads, writes: it.writes }))
            .collect(),
    )
}
