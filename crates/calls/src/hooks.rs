//! Which calls are listed, by the names that `--hooks` takes. A hook that is off only keeps its calls out of
//! the stream: the recorder still follows them, so numbers and launches stay right.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Family {
    /// Platforms, devices, contexts and queues.
    Context,
    /// Creating, retaining and releasing memory and samplers.
    Buffer,
    Program,
    /// Creating, retaining and releasing kernels, and setting their arguments.
    Kernel,
    Launch,
    /// Reads, writes, copies, fills, maps and migrations.
    Transfer,
    /// Events, markers, barriers, flushing and finishing.
    Sync,
    Query,
}

/// Switches that are applied in order, starting from all on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hooks(Vec<(Selector, bool)>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Selector {
    All,
    Family(Family),
    Function(String),
}

const FAMILIES: [(Family, &str); 8] = [
    (Family::Context, "context"),
    (Family::Buffer, "buffer"),
    (Family::Program, "program"),
    (Family::Kernel, "kernel"),
    (Family::Launch, "launch"),
    (Family::Transfer, "transfer"),
    (Family::Sync, "sync"),
    (Family::Query, "query"),
];

/// The least that shows kernels, buffers and the traffic between them.
const CORE: [&str; 17] = [
    "clCreateBuffer",
    "clCreateKernel",
    "clSetKernelArg",
    "clEnqueueNDRangeKernel",
    "clEnqueueReadBuffer",
    "clEnqueueWriteBuffer",
    "clFinish",
    "clReleaseKernel",
    "clReleaseMemObject",
    "cudaMalloc",
    "__cudaRegisterFunction",
    "cudaLaunchKernel",
    "cudaMemcpy",
    "cudaMemcpyAsync",
    "cudaStreamSynchronize",
    "cudaDeviceSynchronize",
    "cudaFree",
];

impl Hooks {
    /// Reads names joined by commas: `all`, `none`, `core`, families and `functions`, each with `-` to switch
    /// it off. A list that starts by switching something off starts from all, and any other from none.
    pub fn parse(list: &str, functions: &[&str]) -> Result<Self, String> {
        let mut switches = Vec::new();
        for word in list.split(',').map(str::trim) {
            let on = !word.starts_with('-');
            if switches.is_empty() {
                switches.push((Selector::All, !on));
            }
            let name = word.strip_prefix(['-', '+']).unwrap_or(word);
            let is = |known: &str| known.eq_ignore_ascii_case(name);
            if is("all") || is("none") {
                switches.push((Selector::All, on == is("all")));
            } else if is("core") {
                switches.extend(CORE.map(|function| (Selector::Function(function.to_owned()), on)));
            } else if let Some(&(family, _)) = FAMILIES.iter().find(|family| is(family.1)) {
                switches.push((Selector::Family(family), on));
            } else if let Some(&function) = functions.iter().find(|function| is(function)) {
                switches.push((Selector::Function(function.to_owned()), on));
            } else {
                let families = FAMILIES.map(|family| family.1).join(", ");
                return Err(format!(
                    "no hook is called {name:?}; there are all, none, core, the families {families}, and \
                     functions such as clFinish"
                ));
            }
        }
        Ok(Self(switches))
    }

    /// The names of the families.
    pub fn families() -> impl Iterator<Item = &'static str> {
        FAMILIES.iter().map(|family| family.1)
    }

    pub fn lists(&self, function: &str, family: Family) -> bool {
        let selects = |selector: &Selector| match selector {
            Selector::All => true,
            Selector::Family(selected) => *selected == family,
            Selector::Function(selected) => selected == function,
        };
        self.0.iter().rfind(|(selector, _)| selects(selector)).is_none_or(|&(_, on)| on)
    }

    /// Whether every call of a family is sure to be listed.
    pub fn lists_family(&self, family: Family) -> bool {
        self.lists("", family)
            && !self.0.iter().any(|switch| matches!(switch, (Selector::Function(_), false)))
    }

    pub fn lists_all(&self) -> bool {
        FAMILIES.iter().all(|&(family, _)| self.lists_family(family))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(list: &str) -> Hooks {
        Hooks::parse(list, &["clFinish", "clFlush"]).unwrap()
    }

    #[test]
    fn later_switches_win() {
        let hooks = parse("Sync, -CLFLUSH");
        assert!(hooks.lists("clFinish", Family::Sync));
        assert!(!hooks.lists("clFlush", Family::Sync));
        assert!(!hooks.lists("clCreateBuffer", Family::Buffer));
        assert!(!hooks.lists_family(Family::Sync));
    }

    #[test]
    fn a_list_that_starts_with_a_minus_starts_from_all() {
        assert!(parse("-sync").lists_family(Family::Transfer));
        assert!(!parse("-sync").lists_all());
        assert!(parse("all").lists_all() && Hooks::default().lists_all());
        assert!(!parse("none").lists("clFinish", Family::Sync));
    }

    #[test]
    fn an_unknown_name_is_refused() {
        assert!(Hooks::parse("core,clFinnish", &["clFinish"]).unwrap_err().contains("\"clFinnish\""));
    }
}
