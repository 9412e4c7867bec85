//! The frames that nvcc and the CUDA runtime's headers put between a user's line and the API.

use warptape_calls::{Frame, cuda};

const STUB: &str = "__device_stub_";

/// Leaves the line with `<<<...>>>`, or with the call of a C++ overload, innermost.
pub fn strip(frames: &mut Vec<Frame>) {
    let name = |frame: &Frame| frame.function.clone().unwrap_or_default();
    let stub = frames.iter().position(|frame| name(frame).contains(STUB));
    let mut count = stub.map_or(0, |at| at + 1);
    if let Some(stub) = stub.map(|at| name(&frames[at])) {
        count += frames[count..].iter().take_while(|frame| name(frame).contains(STUB)).count();
        // The host's function of the kernel's name, unless it was optimised away. The stub has its symbol.
        let is_kernel = |frame: &Frame| {
            let own = name(frame);
            let own = identifier(&own);
            stub.contains(&format!("{}{own}", own.len())) || identifier(&stub).ends_with(&format!("_{own}"))
        };
        count += usize::from(frames.get(count).is_some_and(is_kernel));
    }
    // The runtime's own frames, where it is linked statically.
    let is_runtime = |frame: &Frame| {
        let name = name(frame);
        cuda::is_runtime(&name) && cuda::functions().any(|function| name.split('_').next() == Some(function))
    };
    let bare = frames[count..].iter().take_while(|frame| frame.line.is_none()).count();
    count += frames[count..][..bare].iter().rposition(is_runtime).map_or(0, |at| at + 1);
    let is_overload = |frame: &&Frame| match &frame.line {
        Some(line) => line.file.ends_with("/cuda_runtime.h"),
        None => cuda::functions().any(|function| function == identifier(&name(frame))),
    };
    count += frames[count..].iter().take_while(is_overload).count();
    if count < frames.len() {
        frames.drain(..count);
    }
    // The host's compiler saw the text that nvcc rewrote, which keeps lines but not columns.
    let lines = frames.iter_mut().filter_map(|frame| frame.line.as_mut());
    lines
        .filter(|line| line.file.ends_with(".cu") || line.file.ends_with(".cuh"))
        .for_each(|line| line.column = 0);
}

/// `scale` for `void maths::scale<float>(float*)`.
fn identifier(function: &str) -> &str {
    let function = function.strip_prefix("void ").unwrap_or(function);
    let mut parts = function.split("(anonymous namespace)::");
    let function = parts.find(|part| part.contains(['<', '('])).unwrap_or(function);
    function.split(['<', '(']).next().and_then(|path| path.rsplit([' ', ':']).next()).unwrap_or_default()
}

#[test]
fn the_launching_function_comes_first() {
    for (stack, wanted) in [
        ("__cudaLaunchKernel_helper|__device_stub__Z3addPi(int*)|add(int*)|main", "main"),
        ("__device_stub__Z11main_kernelPi(int*)|main", "main"),
        (
            "__device_stub__ZN1n1kIfEEvv()|void n::__wrapper__device_stub_k<float>()|void n::k<float>()|go()",
            "go()",
        ),
        ("__device_stub__ZN12_GLOBAL__N_11kEv()|(anonymous namespace)::k()|go()", "go()"),
        ("cudaError cudaMalloc<int>(int**, unsigned long)|cudaSetUp()|main", "cudaSetUp()"),
        ("__cudart512|libcudart_static_7c|cudaMemcpy_ptds|main", "main"),
        ("main", "main"),
    ] {
        let frame = |name: &str| Frame { function: Some(name.into()), ..Frame::default() };
        let mut frames: Vec<_> = stack.split('|').map(frame).collect();
        strip(&mut frames);
        assert_eq!(frames[0].function.as_deref(), Some(wanted), "{stack}");
    }
}
