//! Recording and replaying CUDA on a real GPU, without one: on a mock of the driver, and from tapes that a GPU
//! has made. `tests/gpu` has the tests that need one.

mod golden;
mod mocked;
