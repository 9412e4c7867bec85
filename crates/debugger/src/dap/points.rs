//! The client's breakpoints, which it replaces a whole set at a time.

use serde_json::{Value, json};

use super::{Adapter, text};
use crate::error::refuse;
use crate::{Result, Terms, Watching};

impl Adapter<'_> {
    pub(super) fn set_points(&mut self, command: &str, arguments: &Value) -> Value {
        let file = self.file_of(&arguments["source"]);
        let set = format!("{command} {}", file.as_deref().unwrap_or_default());
        for (_, numbers) in self.sets.extract_if(.., |known| known.0 == set) {
            // The console may have deleted some.
            numbers.into_iter().for_each(|number| _ = self.console.debugger.delete(&[number]));
        }
        let mut numbers = Vec::new();
        let answer = |wanted: &Value| match self.set_point(command, &file, wanted) {
            Ok((number, line)) => {
                numbers.push(number);
                let mut answer = json!({"id": number, "verified": true});
                line.into_iter()
                    .for_each(|line| answer["line"] = u64::from(line).saturating_sub(self.line_shift).into());
                answer
            }
            Err(why) => json!({"verified": false, "message": why.to_string()}),
        };
        let answers: Vec<_> = arguments["breakpoints"].as_array().into_iter().flatten().map(answer).collect();
        self.sets.push((set, numbers));
        json!({"breakpoints": answers})
    }

    /// Gives its number and its line.
    fn set_point(
        &mut self,
        command: &str,
        file: &Result<String>,
        wanted: &Value,
    ) -> Result<(u32, Option<u32>)> {
        let condition = Some(text(&wanted["condition"]).trim().to_owned()).filter(|it| !it.is_empty());
        let (terms, debugger) = (Terms { condition, ..Terms::default() }, &mut self.console.debugger);
        let place = match command {
            "setBreakpoints" => format!(
                "{}:{}",
                file.clone()?,
                wanted["line"].as_u64().unwrap_or(0).saturating_add(self.line_shift)
            ),
            "setFunctionBreakpoints" => text(&wanted["name"]).to_owned(),
            _ => {
                let data = text(&wanted["dataId"]).parse().ok().and_then(|index: usize| self.data.get(index));
                let Some((position, expression)) = data.filter(|data| data.0.launch == debugger.launch())
                else {
                    return refuse!("that was set on something of another launch");
                };
                let watching = match text(&wanted["accessType"]) {
                    "read" => Watching::Reads,
                    "readWrite" => Watching::Accesses,
                    _ => Watching::Changes,
                };
                return Ok((
                    debugger.within(position, |it| it.set_watchpoint(expression, watching, terms))?,
                    None,
                ));
            }
        };
        debugger.set_breakpoint(&place, terms).map(|(number, frame)| (number, Some(frame.line)))
    }

    pub(super) fn data_info(&mut self, arguments: &Value) -> Value {
        let found = self.meant(arguments).and_then(|(position, expression)| {
            let mut can =
                |watching| self.console.debugger.within(&position, |it| it.watch_of(&expression, watching));
            let is_memory = can(Watching::Changes).map(|_| can(Watching::Reads).is_ok())?;
            Ok((position, expression, is_memory))
        });
        match found {
            Ok((position, expression, is_memory)) => {
                let accesses: &[&str] = if is_memory { &["write", "read", "readWrite"] } else { &["write"] };
                let info = json!({"dataId": self.data.len().to_string(), "description": expression, "accessTypes": accesses});
                self.data.push((position, expression));
                info
            }
            Err(why) => json!({"dataId": null, "description": why.to_string()}),
        }
    }
}
