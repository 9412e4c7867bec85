//! Lists a run's launches, and for each the memory that has changed since a launch last had it. It reads no data.

use std::collections::HashMap;
use std::ops::ControlFlow;

use warptape_calls::LaunchId;
use warptape_tape::{Catalog, Content};

use crate::undefined::Undefined;
use crate::{Halt, each_launch};

/// Only launches of one kind are paired.
#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Kind {
    pub kernel: String,
    pub arguments: usize,
}

pub struct Surveyed {
    pub id: LaunchId,
    pub kind: Kind,
    /// By region.
    pub news: HashMap<usize, News>,
}

pub enum News {
    /// No launch has had it, and the host has not written these bytes.
    Unseen(Undefined),
    /// The last launch to have it left this.
    Since(Content),
}

pub fn survey(catalog: &Catalog) -> Result<Vec<Surveyed>, Halt> {
    let (mut launches, mut left) = (Vec::new(), HashMap::new());
    each_launch(catalog, None, |listed, history| {
        // The history is to hold the host's writes alone.
        history.assume(&[], &[]);
        let mut news = HashMap::new();
        if let Ok(memory) = &listed.memory {
            for (index, region) in memory.inputs.regions.iter().enumerate() {
                let after = memory.after.as_ref().map_or(region.before, |after| after[index]);
                let new = match left.insert((region.buffer, region.offset, after.size()), after) {
                    Some(last) if last == region.before => continue,
                    Some(last) => News::Since(last),
                    None => News::Unseen(history.undefined(region)),
                };
                news.insert(index, new);
            }
        }
        let kind = Kind { kernel: listed.begun.kernel, arguments: listed.launch.args.len() };
        launches.push(Surveyed { id: listed.id, kind, news });
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(launches)
}
