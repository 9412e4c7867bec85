//! The functions that nvcc's generated code calls. They run before `main`, and so start nothing.

use warptape_calls::cuda::MISSING_CONFIGURATION;

use super::code::{Dim3, configure};
use crate::cuda::handle::Handle;
use crate::cuda::raw::Ptr;
use crate::cuda::{Needs, serve};

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFatBinary(image: u64) -> Handle {
    let mut handle = 0;
    serve("__cudaRegisterFatBinary", Needs::Nothing, false, &mut |d| {
        handle = d.modules.register_binary(image);
        Ok(())
    });
    handle
}

/// Called before the host first touches a managed variable.
#[unsafe(no_mangle)]
extern "C" fn __cudaInitModule(binary: Handle) -> bool {
    serve("__cudaInitModule", Needs::Context, false, &mut |d| d.place_managed(binary)) == 0
}

entries! { Nothing, d:
    __cudaRegisterFunction: (binary: Handle, stand_in: u64, _on_device: u64, symbol: Ptr<u8>) =
        symbol.text().map(|symbol| d.modules.register_symbol(binary, stand_in, symbol));
    __cudaRegisterVar: (binary: Handle, stand_in: u64, _on_device: u64, symbol: Ptr<u8>) =
        symbol.text().map(|symbol| d.modules.register_symbol(binary, stand_in, symbol));
    __cudaRegisterManagedVar: (binary: Handle, pointer: u64, _on_device: u64, symbol: Ptr<u8>) =
        symbol.text().map(|symbol| d.modules.register_managed(binary, pointer, symbol));
    // Nothing waits for the end of the list.
    __cudaRegisterFatBinaryEnd: () = Ok(());
    __cudaUnregisterFatBinary: (binary: Handle) = {
        d.modules.unregister(binary);
        Ok(())
    };
    // The host's function is as good a handle as any, and outlasts a reset.
    __cudaGetKernel: (to: Ptr<u64>, stand_in: u64) = to.set(stand_in);
    __cudaPushCallConfiguration: (grid: Dim3, block: Dim3, shared: u64, stream: Handle) = {
        d.thread().configurations.push(configure(grid.0, block.0, shared, stream));
        Ok(())
    };
    __cudaPopCallConfiguration:
        (grid: Ptr<[u32; 3]>, block: Ptr<[u32; 3]>, shared: Ptr<u64>, stream: Ptr<Handle>) = {
        let popped = d.thread().configurations.pop().ok_or(MISSING_CONFIGURATION)?;
        d.thread().has_popped = true;
        grid.set(popped.grid).and(block.set(popped.block)).and(shared.set(popped.shared))
            .and(stream.set(popped.stream))
    };
}
