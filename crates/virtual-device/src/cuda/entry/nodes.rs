//! Graphs that are built and edited node by node.

use warptape_calls::cuda::{INVALID_VALUE, is_runtime};

use super::code::configure;
use super::transfer::{DriverBox, RuntimeBox, Volume, driver_box, fill, linear, rows, runtime_box, symbol};
use crate::cuda::handle::Handle;
use crate::cuda::raw::Ptr;
use crate::cuda::stream::{HostFunction, Work};
use crate::cuda::transfer::Side;
use crate::cuda::{Device, Result, properties, refuse, require};

/// Declares the functions that add a kind of node, that change one, and that change it in an executable graph.
/// The body gives its [`Work`].
macro_rules! nodes {
    ($device:ident: $([$($add:tt)*] [$($set:tt)*] [$($update:tt)*] ($($args:tt)*) = $body:expr;)*) => {$(
        entries! { Context, $device:
            $($add)*: (to: Ptr<Handle>, graph: Handle, after: Ptr<Handle>, count: usize, $($args)*) =
                { let work = $body?; add($device, to, graph, after, count, work) };
            $($set)*: (node: Handle, $($args)*) = { let work = $body?; $device.set_node(None, node, work) };
            $($update)*: (executable: Handle, node: Handle, $($args)*) =
                { let work = $body?; $device.set_node(Some(executable), node, work) };
        }
    )*};
}

#[repr(C)]
#[derive(Clone, Copy)]
struct KernelNode {
    function: u64,
    grid: [u32; 3],
    block: [u32; 3],
    shared: u32,
    arguments: Ptr<u64>,
    extra: Ptr<u64>,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct FillNode {
    to: u64,
    pitch: u64,
    value: u32,
    element: u32,
    width: u64,
    height: u64,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct HostNode(Option<extern "C" fn(u64)>, u64);

fn add(
    d: &mut Device,
    to: Ptr<Handle>,
    graph: Handle,
    after: Ptr<Handle>,
    count: usize,
    work: Work,
) -> Result {
    require(count <= d.graphs.nodes(graph)?.len(), INVALID_VALUE)?;
    let after = (0..count).map(|at| after.nth(at).get()).collect::<Result<Vec<_>>>()?;
    to.receive(|| d.add_node(graph, &after, work))
}

fn kernel(d: &mut Device, what: Ptr<KernelNode>) -> Result<Work> {
    let KernelNode { mut function, grid, block, shared, arguments, extra } = what.get()?;
    if function == 0 && !is_runtime(d.call.function) {
        // SAFETY: since version 12, the driver's structure goes on with a kernel, for use in that case.
        function = unsafe { Ptr::at(what.nth(1).address()) }.get()?;
    }
    d.prepare(function, configure(grid, block, shared.into(), 0), arguments, extra)
}

fn filling(FillNode { to, pitch, value, element, width, height }: FillNode) -> Result<Work> {
    require(matches!(element, 1 | 2 | 4), INVALID_VALUE)?;
    let pitch = if height > 1 { pitch } else { 0 };
    fill(rows(to, pitch), [width, height, 1], &value.to_le_bytes()[..element as usize])
}

fn host(HostNode(function, data): HostNode) -> Result<Work> {
    Ok(Work::Host(HostFunction::Plain(function.ok_or(INVALID_VALUE)?, data)))
}

/// `kinds` is null, or has eight bytes for each edge, which are zero for a plain one.
fn connect(d: &mut Device, graph: Handle, ends: [Ptr<Handle>; 2], kinds: u64, count: u64) -> Result {
    // SAFETY: the program gave the address for these.
    let kinds = unsafe { Ptr::<u64>::at(kinds) };
    (0..count as usize).try_for_each(|at| match kinds.nth(at).get().unwrap_or(0) {
        0 => d.graphs.add_edge(graph, ends[0].nth(at).get()?, ends[1].nth(at).get()?),
        _ => Err(refuse("a graph's edge that is not a full dependency")),
    })
}

nodes! { d:
    [cudaGraphAddKernelNode, cuGraphAddKernelNode/any]
    [cudaGraphKernelNodeSetParams, cuGraphKernelNodeSetParams/any]
    [cudaGraphExecKernelNodeSetParams, cuGraphExecKernelNodeSetParams/any]
    (what: Ptr<KernelNode>) = kernel(d, what);

    [cudaGraphAddMemsetNode, cuGraphAddMemsetNode]
    [cudaGraphMemsetNodeSetParams, cuGraphMemsetNodeSetParams]
    [cudaGraphExecMemsetNodeSetParams, cuGraphExecMemsetNodeSetParams]
    (what: Ptr<FillNode>) = filling(what.get()?);

    [cudaGraphAddHostNode, cuGraphAddHostNode]
    [cudaGraphHostNodeSetParams, cuGraphHostNodeSetParams]
    [cudaGraphExecHostNodeSetParams, cuGraphExecHostNodeSetParams]
    (what: Ptr<HostNode>) = host(what.get()?);

    [cudaGraphAddMemcpyNode] [cudaGraphMemcpyNodeSetParams] [cudaGraphExecMemcpyNodeSetParams]
    (what: Ptr<RuntimeBox>) = runtime_box(d, what.get()?);

    [cuGraphAddMemcpyNode] [cuGraphMemcpyNodeSetParams] [cuGraphExecMemcpyNodeSetParams]
    (what: Ptr<DriverBox<Volume, 3>>) = driver_box(d, what.get()?);

    [cudaGraphAddMemcpyNode1D] [cudaGraphMemcpyNodeSetParams1D] [cudaGraphExecMemcpyNodeSetParams1D]
    (target: u64, source: u64, size: u64, kind: u32) = linear(Side::any(target), Side::any(source), size, kind);

    [cudaGraphAddMemcpyNodeToSymbol]
    [cudaGraphMemcpyNodeSetParamsToSymbol]
    [cudaGraphExecMemcpyNodeSetParamsToSymbol]
    (target: u64, source: u64, size: u64, offset: u64, kind: u32) =
        linear(symbol(d, target, offset, kind, 1)?, Side::any(source), size, kind);

    [cudaGraphAddMemcpyNodeFromSymbol]
    [cudaGraphMemcpyNodeSetParamsFromSymbol]
    [cudaGraphExecMemcpyNodeSetParamsFromSymbol]
    (target: u64, source: u64, size: u64, offset: u64, kind: u32) =
        linear(Side::any(target), symbol(d, source, offset, kind, 2)?, size, kind);
}

entries! { Context, d:
    cudaGraphAddEmptyNode, cuGraphAddEmptyNode:
        (to: Ptr<Handle>, graph: Handle, after: Ptr<Handle>, count: usize) =
        add(d, to, graph, after, count, Work::Empty);
    cuGraphAddDependencies: (graph: Handle, from: Ptr<Handle>, to: Ptr<Handle>, count: u64) =
        connect(d, graph, [from, to], 0, count);
    cudaGraphAddDependencies/v2, cuGraphAddDependencies/v2:
        (graph: Handle, from: Ptr<Handle>, to: Ptr<Handle>, kinds: u64, count: u64) =
        connect(d, graph, [from, to], kinds, count);
    // Before version 13, the count comes where the kinds now do.
    cudaGraphAddDependencies: (graph: Handle, from: Ptr<Handle>, to: Ptr<Handle>, kinds: u64, count: u64) =
        match properties::runtime_version() {
            ..13000 => connect(d, graph, [from, to], 0, kinds),
            _ => connect(d, graph, [from, to], kinds, count),
        };
    cudaGraphGetNodes, cuGraphGetNodes: (graph: Handle, to: Ptr<Handle>, count: Ptr<usize>) = {
        let nodes = d.graphs.nodes(graph)?;
        let room = if to.is_null() { nodes.len() } else { count.get()? };
        (0..room).for_each(|at| to.nth(at).offer(nodes.get(at).copied().unwrap_or(0)));
        count.set(room.min(nodes.len()))
    };
    cudaGraphNodeGetType, cuGraphNodeGetType: (node: Handle, kind: Ptr<u32>) =
        kind.set(match d.graphs.work(node)? {
            Work::Launch(_) => 0,
            Work::Copy(_) => 1,
            Work::Fill(_) => 2,
            Work::Host(_) => 3,
            Work::Empty => 5,
        });
}
