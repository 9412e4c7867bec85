//! Builds a recorded program on a device, by the route that the host program took.

use std::ffi::CString;
use std::path::Path;
use std::ptr::{null, null_mut};

use opencl_sys::CL_PROGRAM_BUILD_LOG;
use warptape_tape::{Form, Part, Tape};

use super::Device;
use super::api::{self, Owned, call, create};
use crate::Halt;
use crate::code::{Piece, Resolved, edit_fails};

pub fn program(
    device: &Device,
    tape: &Tape,
    Resolved { pieces, link, edited }: Resolved,
) -> Result<Owned, Halt> {
    let (api, context) = (device.api, device.context.handle);
    let explain = |program: &Owned, halt: Halt| {
        let log = api::text(|room, out, size| {
            // SAFETY: the handles are ours, and `text` passes a place with the room it says.
            unsafe {
                call!(
                    api,
                    clGetProgramBuildInfo(
                        program.handle,
                        device.handle,
                        CL_PROGRAM_BUILD_LOG,
                        room,
                        out,
                        size
                    )
                )
            }
        });
        if edited {
            edit_fails(&log)
        } else {
            Halt::Unsupported(format!("{halt}\n{log}").trim_end().to_owned())
        }
    };
    let mut parts = Vec::new();
    for piece in &pieces {
        // Not under TMPDIR, since compilers do not agree on how to quote a path with a space in it.
        let headers = tempfile::tempdir_in("/tmp").or_else(|_| tempfile::tempdir());
        let headers =
            headers.map_err(|error| Halt::Unsupported(format!("cannot write temporary files: {error}")))?;
        let (program, options) = load(device, tape, piece, headers.path())?;
        let options = c_string(&options);
        let (handle, options) = (program.handle, options.as_ptr());
        // SAFETY: the program is ours, and the options are a C string.
        let built = unsafe {
            match (&link, piece) {
                (None, _) => call!(api, clBuildProgram(handle, 0, null(), options, None, null_mut())),
                (_, Piece::Opaque(Part { form: Form::Binary { .. }, .. })) => Ok(()),
                _ => call!(
                    api,
                    clCompileProgram(handle, 0, null(), options, 0, null(), null_mut(), None, null_mut())
                ),
            }
        };
        built.map_err(|halt| explain(&program, halt))?;
        parts.push(program);
    }
    let Some(options) = link else {
        return parts
            .pop()
            .ok_or_else(|| Halt::Unsupported("cannot replay a launch that has no program".into()));
    };
    let (options, handles) = (c_string(&options), parts.iter().map(|part| part.handle).collect::<Vec<_>>());
    let (options, count, handles) = (options.as_ptr(), handles.len() as u32, handles.as_ptr());
    // SAFETY: as above.
    unsafe {
        create!(
            api,
            clLinkProgram(context, 0, null(), options, count, handles, None, null_mut()),
            clReleaseProgram
        )
    }
}

/// Creates a piece's program, with its headers under `directory`, and gives the options that build it.
fn load(device: &Device, tape: &Tape, piece: &Piece, directory: &Path) -> Result<(Owned, String), Halt> {
    let (api, context) = (device.api, device.context.handle);
    let from_source = |source: &[u8]| {
        // A length of 0 would ask for a terminator.
        let source = [source, b"\n"].concat();
        // SAFETY: the string has the length that is passed.
        unsafe {
            create!(
                api,
                clCreateProgramWithSource(context, 1, &mut source.as_ptr().cast(), &source.len()),
                clReleaseProgram
            )
        }
    };
    let Part { form, options } = match piece {
        Piece::Unit(unit) => {
            let (source, options) = unit
                .unpack(directory)
                .map_err(|error| Halt::Unsupported(format!("cannot replay the program: {error}")))?;
            return Ok((from_source(&source)?, options));
        }
        Piece::Bare { source, options, .. } => return Ok((from_source(source)?, options.clone())),
        Piece::Opaque(part) => part,
    };
    // SAFETY: all bytes have the lengths that are passed, and the names are a C string.
    let program = unsafe {
        match form {
            Form::Source { text, .. } => from_source(&tape.read(*text)?)?,
            Form::Binary { code, .. } => {
                let code = tape.read(*code)?;
                let (size, mut bytes) = (code.len(), code.as_ptr());
                create!(
                    api,
                    clCreateProgramWithBinary(context, 1, &device.handle, &size, &mut bytes, null_mut()),
                    clReleaseProgram
                )?
            }
            Form::Intermediate { code, constants } => {
                let code = tape.read(*code)?;
                let program = create!(
                    api,
                    clCreateProgramWithIL(context, code.as_ptr().cast(), code.len()),
                    clReleaseProgram
                )?;
                for (id, value) in constants {
                    call!(
                        api,
                        clSetProgramSpecializationConstant(
                            program.handle,
                            *id,
                            value.len(),
                            value.as_ptr().cast()
                        )
                    )?;
                }
                program
            }
            Form::Cuda(_) => return Err(Halt::Unsupported("cannot run CUDA on an OpenCL device".into())),
            Form::BuiltIn { names } => {
                let names = c_string(names);
                create!(
                    api,
                    clCreateProgramWithBuiltInKernels(context, 1, &device.handle, names.as_ptr()),
                    clReleaseProgram
                )?
            }
        }
    };
    Ok((program, options.clone()))
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}
