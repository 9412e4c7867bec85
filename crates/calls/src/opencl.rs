//! OpenCL's own names: the functions that the recorder hooks, and the codes of failure.

use crate::{Family, Hooks, Status};

/// Names are separated by spaces.
const FUNCTIONS: [(Family, &str); 8] = [
    (
        Family::Context,
        "clCreateSubDevices clRetainDevice clReleaseDevice clCreateContext clCreateContextFromType \
         clRetainContext clReleaseContext clSetContextDestructorCallback clCreateCommandQueue \
         clCreateCommandQueueWithProperties clRetainCommandQueue clReleaseCommandQueue \
         clSetCommandQueueProperty clSetDefaultDeviceCommandQueue clGetExtensionFunctionAddress \
         clGetExtensionFunctionAddressForPlatform",
    ),
    (
        Family::Sync,
        "clFlush clFinish clWaitForEvents clEnqueueMarker clEnqueueMarkerWithWaitList clEnqueueBarrier \
         clEnqueueBarrierWithWaitList clEnqueueWaitForEvents clCreateUserEvent clSetUserEventStatus \
         clSetEventCallback clRetainEvent clReleaseEvent clGetEventInfo",
    ),
    (
        Family::Query,
        "clGetEventProfilingInfo clGetProgramInfo clGetProgramBuildInfo clGetPlatformIDs \
         clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo clGetDeviceAndHostTimer clGetHostTimer \
         clGetContextInfo clGetSupportedImageFormats clGetCommandQueueInfo clGetMemObjectInfo \
         clGetImageInfo clGetPipeInfo clGetSamplerInfo clGetKernelInfo clGetKernelArgInfo \
         clGetKernelWorkGroupInfo clGetKernelSubGroupInfo",
    ),
    (
        Family::Kernel,
        "clCreateKernel clCreateKernelsInProgram clCloneKernel clRetainKernel clReleaseKernel \
         clSetKernelArg clSetKernelArgSVMPointer clSetKernelExecInfo",
    ),
    (Family::Launch, "clEnqueueNDRangeKernel clEnqueueTask"),
    (
        Family::Buffer,
        "clCreateBuffer clCreateBufferWithProperties clCreateSubBuffer clCreateImage \
         clCreateImageWithProperties clCreateImage2D clCreateImage3D clCreatePipe clCreateFromGLBuffer \
         clCreateFromGLRenderbuffer clCreateFromGLTexture clCreateFromGLTexture2D \
         clCreateFromGLTexture3D clRetainMemObject clReleaseMemObject clSetMemObjectDestructorCallback \
         clSVMAlloc clSVMFree clCreateSampler clCreateSamplerWithProperties clRetainSampler \
         clReleaseSampler",
    ),
    (
        Family::Program,
        "clCreateProgramWithSource clCreateProgramWithBinary clCreateProgramWithIL \
         clCreateProgramWithBuiltInKernels clSetProgramSpecializationConstant clBuildProgram \
         clCompileProgram clLinkProgram clRetainProgram clReleaseProgram clSetProgramReleaseCallback \
         clUnloadCompiler clUnloadPlatformCompiler",
    ),
    (
        Family::Transfer,
        "clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueReadBufferRect \
         clEnqueueWriteBufferRect clEnqueueCopyBufferRect clEnqueueReadImage clEnqueueWriteImage \
         clEnqueueCopyImage clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage clEnqueueSVMMemcpy \
         clEnqueueFillBuffer clEnqueueFillImage clEnqueueSVMMemFill clEnqueueMapBuffer clEnqueueMapImage \
         clEnqueueSVMMap clEnqueueUnmapMemObject clEnqueueSVMUnmap clEnqueueMigrateMemObjects \
         clEnqueueSVMMigrateMem clEnqueueSVMFree clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects \
         clEnqueueNativeKernel",
    ),
];

/// The names of the codes from -1 and from -30, counting down.
const RUN_TIME_ERRORS: &str = "CL_DEVICE_NOT_FOUND CL_DEVICE_NOT_AVAILABLE CL_COMPILER_NOT_AVAILABLE \
         CL_MEM_OBJECT_ALLOCATION_FAILURE CL_OUT_OF_RESOURCES CL_OUT_OF_HOST_MEMORY \
         CL_PROFILING_INFO_NOT_AVAILABLE CL_MEM_COPY_OVERLAP CL_IMAGE_FORMAT_MISMATCH \
         CL_IMAGE_FORMAT_NOT_SUPPORTED CL_BUILD_PROGRAM_FAILURE CL_MAP_FAILURE \
         CL_MISALIGNED_SUB_BUFFER_OFFSET CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST \
         CL_COMPILE_PROGRAM_FAILURE CL_LINKER_NOT_AVAILABLE CL_LINK_PROGRAM_FAILURE \
         CL_DEVICE_PARTITION_FAILED CL_KERNEL_ARG_INFO_NOT_AVAILABLE";
const INVALID_USES: &str = "CL_INVALID_VALUE CL_INVALID_DEVICE_TYPE CL_INVALID_PLATFORM CL_INVALID_DEVICE \
         CL_INVALID_CONTEXT CL_INVALID_QUEUE_PROPERTIES CL_INVALID_COMMAND_QUEUE CL_INVALID_HOST_PTR \
         CL_INVALID_MEM_OBJECT CL_INVALID_IMAGE_FORMAT_DESCRIPTOR CL_INVALID_IMAGE_SIZE \
         CL_INVALID_SAMPLER CL_INVALID_BINARY CL_INVALID_BUILD_OPTIONS CL_INVALID_PROGRAM \
         CL_INVALID_PROGRAM_EXECUTABLE CL_INVALID_KERNEL_NAME CL_INVALID_KERNEL_DEFINITION \
         CL_INVALID_KERNEL CL_INVALID_ARG_INDEX CL_INVALID_ARG_VALUE CL_INVALID_ARG_SIZE \
         CL_INVALID_KERNEL_ARGS CL_INVALID_WORK_DIMENSION CL_INVALID_WORK_GROUP_SIZE \
         CL_INVALID_WORK_ITEM_SIZE CL_INVALID_GLOBAL_OFFSET CL_INVALID_EVENT_WAIT_LIST CL_INVALID_EVENT \
         CL_INVALID_OPERATION CL_INVALID_GL_OBJECT CL_INVALID_BUFFER_SIZE CL_INVALID_MIP_LEVEL \
         CL_INVALID_GLOBAL_WORK_SIZE CL_INVALID_PROPERTY CL_INVALID_IMAGE_DESCRIPTOR \
         CL_INVALID_COMPILER_OPTIONS CL_INVALID_LINKER_OPTIONS CL_INVALID_DEVICE_PARTITION_COUNT \
         CL_INVALID_PIPE_SIZE CL_INVALID_DEVICE_QUEUE CL_INVALID_SPEC_ID \
         CL_MAX_SIZE_RESTRICTION_EXCEEDED";

pub fn functions() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().flat_map(|(_, names)| names.split(' '))
}

pub fn is_listed(hooks: &Hooks, function: &str) -> bool {
    let holds = |(_, names): &&(Family, &str)| names.split(' ').any(|name| name == function);
    hooks.lists_all()
        || FUNCTIONS.iter().find(holds).is_some_and(|&(family, _)| hooks.lists(function, family))
}

/// `CL_OUT_OF_RESOURCES`, or `error -9999` for a vendor's own code.
pub fn error_name(code: i32) -> std::borrow::Cow<'static, str> {
    let name = match code {
        -29..=-1 => RUN_TIME_ERRORS.split(' ').nth((-1 - code) as usize),
        -999..=-30 => INVALID_USES.split(' ').nth((-30 - code) as usize),
        -1001 => Some("CL_PLATFORM_NOT_FOUND_KHR"),
        _ => None,
    };
    name.map_or_else(|| format!("error {code}").into(), Into::into)
}

pub fn status(code: i32) -> Status {
    if code == 0 { Status::Ok } else { Status::Failed { code, name: error_name(code) } }
}

#[test]
fn codes_have_their_names() {
    let names = [-1, -19, -20, -30, -52, -72, 7].map(error_name);
    let wanted = "CL_DEVICE_NOT_FOUND,CL_KERNEL_ARG_INFO_NOT_AVAILABLE,error -20,CL_INVALID_VALUE,\
                  CL_INVALID_KERNEL_ARGS,CL_MAX_SIZE_RESTRICTION_EXCEEDED,error 7";
    assert_eq!(names.join(","), wanted);
}
