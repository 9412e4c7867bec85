//! Streams, events, host functions and graphs.

use warptape_calls::StreamKind;
use warptape_calls::cuda::INVALID_VALUE;

use crate::cuda::handle::Handle;
use crate::cuda::raw::Ptr;
use crate::cuda::stream::{HostFunction, Work};
use crate::cuda::{Device, Result, refuse, require};

/// The graph and the dependencies of a capture cannot be asked for.
fn capture_info(d: &mut Device, stream: Handle, status: Ptr<i32>, id: Ptr<u64>, others: &[u64]) -> Result {
    let queue = d.queue(stream)?;
    let (state, number) = d.captures.status(queue);
    if state != 0 && others.iter().any(|&pointer| pointer != 0) {
        return Err(refuse(format_args!("`{}` for the graph or the nodes of a capture", d.call.function)));
    }
    id.offer(number);
    status.set(state)
}

fn plain_flags(flags: u32) -> Result {
    if flags == 0 { Ok(()) } else { Err(refuse("an event that is external to a graph")) }
}

entries! { Context, d:
    cudaStreamCreate: (to: Ptr<Handle>) = to.receive(|| d.create_stream(0, 0));
    cudaStreamCreateWithFlags, cuStreamCreate: (to: Ptr<Handle>, flags: u32) =
        to.receive(|| d.create_stream(flags, 0));
    cudaStreamCreateWithPriority, cuStreamCreateWithPriority: (to: Ptr<Handle>, flags: u32, priority: i32) =
        to.receive(|| d.create_stream(flags, priority));
    cudaStreamDestroy, cuStreamDestroy/any: (stream: Handle) = d.destroy_stream(stream);
    cudaStreamSynchronize/sz, cuStreamSynchronize/sz: (stream: Handle) = d.finish(stream, true);
    cudaStreamQuery/sz, cuStreamQuery/sz: (stream: Handle) = d.finish(stream, false);
    cudaStreamWaitEvent/sz, cuStreamWaitEvent/sz: (stream: Handle, event: Handle, flags: u32) =
        plain_flags(flags).and_then(|()| d.wait_in(stream, event));
    cudaStreamGetFlags/sz, cuStreamGetFlags/sz: (stream: Handle, flags: Ptr<u32>) =
        flags.set((d.stream(stream)?.kind == StreamKind::NonBlocking).into());
    cudaStreamGetPriority/sz, cuStreamGetPriority/sz: (stream: Handle, priority: Ptr<i32>) =
        priority.set(d.stream(stream)?.priority);
    cudaStreamGetId/sz, cuStreamGetId/sz: (stream: Handle, id: Ptr<u64>) = id.set(d.queue(stream)?.0);
    cudaStreamGetDevice/sz, cuStreamGetDevice/sz: (stream: Handle, device: Ptr<i32>) =
        d.queue(stream).and_then(|_| device.set(0));
    cuStreamGetCtx/sz: (stream: Handle, context: Ptr<Handle>) =
        context.set(d.stream(stream)?.context.map_or_else(|| d.context(), Ok)?);
    // Hints about the cache, waiting and domains of memory.
    cudaStreamSetAttribute/sz, cuStreamSetAttribute/sz: (stream: Handle, which: u32) =
        d.queue(stream).and_then(|_| match which {
            1 | 3 | 9 | 10 => Ok(()),
            _ => Err(refuse(format_args!("the stream attribute {which}"))),
        });
    cudaLaunchHostFunc/sz, cuLaunchHostFunc/sz:
        (stream: Handle, function: Option<extern "C" fn(u64)>, data: u64) =
        d.submit(stream, false, Work::Host(HostFunction::Plain(function.ok_or(INVALID_VALUE)?, data)));
    cudaStreamAddCallback/sz, cuStreamAddCallback/sz:
        (stream: Handle, function: Option<extern "C" fn(Handle, i32, u64)>, data: u64) =
        d.submit(stream, true,
            Work::Host(HostFunction::Callback(function.ok_or(INVALID_VALUE)?, stream, data)));

    cudaEventCreate: (to: Ptr<Handle>) = to.receive(|| d.create_event(0));
    cudaEventCreateWithFlags, cuEventCreate: (to: Ptr<Handle>, flags: u32) =
        to.receive(|| d.create_event(flags));
    cudaEventDestroy, cuEventDestroy/any: (event: Handle) = d.destroy_event(event);
    cudaEventRecord/sz, cuEventRecord/sz: (event: Handle, stream: Handle) = d.record(event, stream);
    cudaEventRecordWithFlags/sz, cuEventRecordWithFlags/sz: (event: Handle, stream: Handle, flags: u32) =
        plain_flags(flags).and_then(|()| d.record(event, stream));
    cudaEventSynchronize, cuEventSynchronize: (event: Handle) = d.finish_event(event, true);
    cudaEventQuery, cuEventQuery: (event: Handle) = d.finish_event(event, false);
    cudaEventElapsedTime/any, cuEventElapsedTime/any: (to: Ptr<f32>, start: Handle, end: Handle) =
        to.receive(|| d.elapsed(start, end));

    cudaStreamBeginCapture/sz, cuStreamBeginCapture/v2sz: (stream: Handle, mode: i32) =
        d.begin_capture(stream, mode);
    cudaStreamEndCapture/sz, cuStreamEndCapture/sz: (stream: Handle, to: Ptr<Handle>) = {
        to.offer(0);
        d.end_capture(stream).map(|graph| to.offer(graph))
    };
    cudaStreamIsCapturing/sz, cuStreamIsCapturing/sz: (stream: Handle, status: Ptr<i32>) =
        d.queue(stream).and_then(|queue| status.set(d.captures.status(queue).0));
    cudaStreamGetCaptureInfo/v2sz, cuStreamGetCaptureInfo/v2sz:
        (stream: Handle, status: Ptr<i32>, id: Ptr<u64>, graph: u64, nodes: u64, count: u64) =
        capture_info(d, stream, status, id, &[graph, nodes, count]);
    cudaStreamGetCaptureInfo/sz, cudaStreamGetCaptureInfo/v3sz, cuStreamGetCaptureInfo/v3sz:
        (stream: Handle, status: Ptr<i32>, id: Ptr<u64>, graph: u64, nodes: u64, edges: u64, count: u64) =
        capture_info(d, stream, status, id, &[graph, nodes, edges, count]);
    cudaThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode: (mode: Ptr<i32>) =
        mode.set(std::mem::replace(&mut d.thread().capture_mode, mode.get()?));
    cudaGraphCreate, cuGraphCreate: (to: Ptr<Handle>, flags: u32) =
        require(flags == 0, INVALID_VALUE).and_then(|()| to.receive(|| Ok(d.graphs.create(Vec::new()))));
    cudaGraphClone, cuGraphClone: (to: Ptr<Handle>, graph: Handle) =
        to.receive(|| d.graphs.copy(graph, false));
    // Their flags are about nodes that cannot be captured here.
    cudaGraphInstantiate, cudaGraphInstantiateWithFlags, cuGraphInstantiate/any, cuGraphInstantiateWithFlags:
        (to: Ptr<Handle>, graph: Handle) = to.receive(|| d.graphs.copy(graph, true));
    // The result is a code, 2 for another shape, and two nodes to blame.
    cudaGraphExecUpdate, cuGraphExecUpdate/v2: (executable: Handle, graph: Handle, result: Ptr<[u64; 3]>) = {
        let updated = d.graphs.update(executable, graph);
        result.offer([if updated.is_ok() { 0 } else { 2 }, 0, 0]);
        updated
    };
    cudaGraphUpload/sz, cuGraphUpload/sz: (executable: Handle, stream: Handle) =
        d.graphs.check_executable(executable).and_then(|_| d.queue(stream).map(drop));
    cudaGraphLaunch/sz, cuGraphLaunch/sz: (executable: Handle, stream: Handle) =
        d.launch_graph(executable, stream);
    cudaGraphDestroy, cuGraphDestroy: (graph: Handle) = d.graphs.destroy(graph, false);
    cudaGraphExecDestroy, cuGraphExecDestroy: (executable: Handle) = d.graphs.destroy(executable, true);
}
