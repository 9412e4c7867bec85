//! Calls that are wrong by CUDA's own rules.

use warptape_calls::{Action, BufferId, Command, Launch, Object, Op, Status, Value, cuda};
use warptape_findings::{Finding, Severity};

use crate::objects::Objects;
use crate::{Made, effects};

/// Below this, a pointer is null or an offset from null: the failure that left it so is the one to report.
const NEAR_NULL: u64 = 1 << 12;

pub fn misuse(made: Made, objects: &Objects) -> Option<Finding> {
    let Made { call, site } = made;
    let Status::Failed { code, .. } = call.status else { return None };
    if !cuda::owns(&call.function) || cuda::is_blameless(code) {
        return None;
    }
    let function = &call.function;
    match &call.op {
        Op::Enqueue(Command { action: Action::Launch(launch), .. }) => configuration(made, launch, objects),
        Op::Enqueue(Command { action: Action::Free(buffers), .. }) if buffers[..] != [BufferId::UNKNOWN] => {
            None
        }
        Op::Release { object: Object::Buffer(BufferId::UNKNOWN), .. }
        | Op::Enqueue(Command { action: Action::Free(_), .. }) => {
            let message = format!("`{function}` is given a pointer that is not the start of an allocation");
            Some(site.finding(Severity::Error, "stray free", message, "freed here"))
        }
        Op::Enqueue(Command { action, .. }) => {
            let is_stray = |&(buffer, span, _): &(_, warptape_calls::Span, _)| {
                buffer == BufferId::UNKNOWN && span.offset >= NEAR_NULL
            };
            let (_, _, verb) = effects::transfers(action).find(is_stray)?;
            let message = format!("`{function}` {verb} device memory at an address that is no device memory");
            let mut finding = site.finding(Severity::Error, "no device memory", message, "called here");
            finding.help = Some("a copy names its destination first, and its direction must agree".into());
            Some(finding)
        }
        _ => None,
    }
}

fn configuration(made: Made, launch: &Launch, objects: &Objects) -> Option<Finding> {
    let kernel = &objects.kernel(launch.kernel)?.name;
    let (flaw, help) = match (cuda::flaw(&launch.global, &launch.local), launch.args.last()) {
        (Some(flaw), _) => (flaw, "the grid comes first, and then the block"),
        (None, Some(Some(Value::Local { size }))) => (
            format!("{size} bytes of dynamic shared memory, which is more than it may have"),
            "beyond 48 KiB in all, a kernel needs cudaFuncAttributeMaxDynamicSharedMemorySize to be set",
        ),
        _ if matches!(made.call.status, Status::Failed { code: cuda::INVALID_CLUSTER_SIZE, .. }) => (
            "clusters that do not fit it or its grid".to_owned(),
            "the grid counts blocks, in whole clusters of the size that the kernel declares; more than 8 blocks need \
             cudaFuncAttributeNonPortableClusterSizeAllowed",
        ),
        (None, _) => return None,
    };
    // It fails, but it had nothing to do.
    let is_empty = launch.global.contains(&0) && !launch.local.contains(&0);
    let (severity, help) = match is_empty {
        true => (Severity::Warning, "leave the launch out when there is no work"),
        false => (Severity::Error, help),
    };
    let message = format!("`{kernel}` is launched with {flaw}");
    let finding = made.site.finding(severity, "configuration", message, "the kernel does not run");
    Some(Finding { kernel: Some(kernel.to_string()), help: Some(help.into()), ..finding })
}
