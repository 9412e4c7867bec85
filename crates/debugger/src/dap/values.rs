//! Frames, variables, expressions and source, as the client asks for them.

use serde_json::{Value, json};
use warptape_ir::FileId;

use super::{Adapter, text};
use crate::error::refuse;
use crate::{Format, Names, Position, Reason, Result, Stop};

/// Of one request that does not ask for a page.
const MAX_PARTS: u64 = 1000;

#[derive(Clone)]
pub struct Handle {
    position: Position,
    subject: Subject,
}

#[derive(Clone)]
enum Subject {
    Frame,
    Names(Names),
    Expression(String),
}

impl Adapter<'_> {
    fn handle(&mut self, position: &Position, subject: Subject) -> usize {
        self.handles.push(Handle { position: position.clone(), subject });
        self.handles.len()
    }

    fn resolve(&self, id: &Value) -> Result<Handle> {
        let handle = id.as_u64().and_then(|id| self.handles.get((id as usize).wrapping_sub(1)));
        let handle = handle.filter(|handle| handle.position.launch == self.console.debugger.launch());
        handle.cloned().map_or_else(|| refuse!("{id} stands for nothing at this stop"), Ok)
    }

    fn frame_or_present(&self, id: &Value) -> Result<Position> {
        if id.is_null() {
            Ok(self.console.debugger.position())
        } else {
            self.resolve(id).map(|frame| frame.position)
        }
    }

    fn source(&self, file: FileId) -> Value {
        let file_info = &self.console.debugger.kernel().flat.debug.files[file];
        let name = file_info.name.rsplit('/').next();
        // Another launch's file is another text to the client.
        let reference = (self.console.debugger.launch() % (1 << 19)) << 12 | u64::from(file.0 + 1);
        match file_info.text.is_some() && file.0 < (1 << 12) - 1 {
            true => {
                json!({"name": name, "path": *file_info.name, "sourceReference": reference, "origin": "the tape"})
            }
            false => json!({"name": name, "path": *file_info.name}),
        }
    }

    /// The kernel's name for a source of the client's.
    pub(super) fn file_of(&self, source: &Value) -> Result<String> {
        let kernel = self.console.debugger.kernel();
        let reference = source["sourceReference"].as_u64().unwrap_or(0);
        let referred = kernel
            .flat
            .debug
            .files
            .ids()
            .find(|&file| reference > 0 && self.source(file)["sourceReference"] == reference);
        let file = referred
            .map_or_else(|| kernel.file(source["path"].as_str().unwrap_or(text(&source["name"]))), Ok)?;
        Ok(kernel.flat.debug.files[file].name.to_string())
    }

    pub(super) fn sources(&self) -> Value {
        json!({"sources": self.console.debugger.kernel().flat.debug.files.ids().map(|file| self.source(file)).collect::<Vec<_>>()})
    }

    pub(super) fn source_text(&self, arguments: &Value) -> Result<Value> {
        let file = self.file_of(arguments).or_else(|_| self.file_of(&arguments["source"]))?;
        match self.console.debugger.source(&file)? {
            Some(text) => Ok(json!({"content": *text})),
            None => refuse!("the tape does not have the text of {file}"),
        }
    }

    pub(super) fn stack(&mut self, arguments: &Value) -> Result<Value> {
        let position = self.position_of(&arguments["threadId"])?;
        let frames: Vec<_> = match self.console.debugger.within(&position, |debugger| debugger.backtrace()) {
            Ok(frames) => {
                let described = |(index, frame): (usize, crate::Frame)| {
                    let id = self.handle(&Position { frame: index, ..position.clone() }, Subject::Frame);
                    let line = u64::from(frame.line).saturating_sub(self.line_shift);
                    let column = u64::from(frame.column.max(1)) - self.column_shift;
                    let mut described =
                        json!({"id": id, "name": frame.function, "line": line, "column": column});
                    self.console
                        .debugger
                        .kernel()
                        .file(&frame.file)
                        .into_iter()
                        .for_each(|file| described["source"] = self.source(file));
                    described
                };
                frames.into_iter().enumerate().skip(position.frame).map(described).collect()
            }
            // Buffers can still be read there.
            Err(why) => vec![
                json!({"id": self.handle(&position, Subject::Frame), "name": why.to_string(), "line": 0, "column": 0}),
            ],
        };
        let (first, levels) = (
            arguments["startFrame"].as_u64().unwrap_or(0),
            arguments["levels"].as_u64().filter(|&it| it > 0),
        );
        let wanted: Vec<_> =
            frames.iter().skip(first as usize).take(levels.map_or(usize::MAX, |it| it as usize)).collect();
        Ok(json!({"stackFrames": wanted, "totalFrames": frames.len()}))
    }

    pub(super) fn scopes(&mut self, arguments: &Value) -> Result<Value> {
        let position = self.resolve(&arguments["frameId"])?.position;
        let is_running = self.console.debugger.within(&position, |debugger| debugger.running()).is_ok();
        let all =
            [("Locals", Names::Locals), ("Arguments", Names::Arguments), ("Registers", Names::Registers)];
        let scope = |(name, names): (&str, _)| {
            let reference = self.handle(&position, Subject::Names(names));
            json!({"name": name, "presentationHint": name.to_lowercase(), "variablesReference": reference, "expensive": names == Names::Registers})
        };
        Ok(json!({"scopes": all.into_iter().filter(|_| is_running).map(scope).collect::<Vec<_>>()}))
    }

    /// `key` is what the message calls the text.
    fn describe(&mut self, position: &Position, key: &str, expression: &str, value: crate::Value) -> Value {
        let reference = if value.parts > 0 {
            self.handle(position, Subject::Expression(expression.to_owned()))
        } else {
            0
        };
        let mut described =
            json!({key: value.text, "type": value.type_name, "variablesReference": reference});
        if value.is_indexed {
            described["indexedVariables"] = value.parts.min(i32::MAX as u64).into();
        }
        described
    }

    pub(super) fn variables(&mut self, arguments: &Value) -> Result<Value> {
        let Handle { position, subject } = self.resolve(&arguments["variablesReference"])?;
        let (start, count) =
            (arguments["start"].as_u64().unwrap_or(0), arguments["count"].as_u64().filter(|&it| it > 0));
        let parts = self.console.debugger.within(&position, |debugger| match subject {
            Subject::Names(names) => Ok(debugger
                .variables(names)?
                .into_iter()
                .map(|(name, value)| (name.clone(), name, value))
                .collect()),
            Subject::Expression(whole)
                if arguments["filter"] == "named"
                    && debugger.evaluate(&whole, Format::Natural)?.is_indexed =>
            {
                Ok(Vec::new())
            }
            Subject::Expression(whole) => debugger
                .parts(&whole, start..start.saturating_add(count.unwrap_or(MAX_PARTS).min(100 * MAX_PARTS))),
            Subject::Frame => refuse!("a frame has scopes, and no variables"),
        })?;
        let variable = |(name, expression, value): (String, String, _)| {
            let mut variable = self.describe(&position, "value", &expression, value);
            (variable["name"], variable["evaluateName"]) = (name.into(), expression.into());
            variable
        };
        Ok(json!({"variables": parts.into_iter().map(variable).collect::<Vec<_>>()}))
    }

    /// The expression that a request's `name` stands for, and where.
    pub(super) fn meant(&self, arguments: &Value) -> Result<(Position, String)> {
        let name = text(&arguments["name"]);
        if arguments["variablesReference"].as_u64().unwrap_or(0) == 0 {
            return Ok((self.frame_or_present(&arguments["frameId"])?, name.to_owned()));
        }
        let Handle { position, subject } = self.resolve(&arguments["variablesReference"])?;
        let expression = match subject {
            Subject::Expression(whole) if name.starts_with('[') => format!("({whole}){name}"),
            Subject::Expression(whole) if !name.starts_with('*') => format!("({whole}).{name}"),
            _ => name.to_owned(),
        };
        Ok((position, expression))
    }

    /// In the editor's console, what is no expression is a command.
    pub(super) fn evaluate(&mut self, arguments: &Value) -> Result<Value> {
        let (position, line) =
            (self.frame_or_present(&arguments["frameId"])?, text(&arguments["expression"]));
        let format = if arguments["format"]["hex"] == true { Format::Hex } else { Format::Natural };
        match self.console.debugger.within(&position, |debugger| debugger.evaluate(line, format)) {
            Ok(value) => return Ok(self.describe(&position, "result", line, value)),
            Err(why) if arguments["context"] != "repl" || !crate::Console::is_command(line) => {
                return Err(why);
            }
            Err(_) => {}
        }
        let before = std::mem::replace(&mut self.console.debugger.position, position.clone());
        let answer = self.console.execute(line);
        self.console.has_quit = false;
        if self.console.debugger.position == position {
            self.console.debugger.position = before;
        } else {
            self.motion = Some(Box::new(|_| Ok(Stop::new(Reason::Jump, None))));
        }
        Ok(json!({"result": answer?.trim_end(), "variablesReference": 0}))
    }

    pub(super) fn completions(&mut self, arguments: &Value) -> Value {
        let typed = arguments["column"]
            .as_u64()
            .map_or(u64::MAX, |column| column.saturating_add(self.column_shift).saturating_sub(1));
        let line: String = text(&arguments["text"]).chars().take(typed as usize).collect();
        let (_, mut words) = self.console.complete(&line);
        words.extend(
            self.console.complete(&format!("print {line}")).1.into_iter().filter(|_| !line.contains(' ')),
        );
        json!({"targets": words.iter().map(|word| json!({"label": word})).collect::<Vec<_>>()})
    }
}
