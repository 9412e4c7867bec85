//! Runs kernels, many lanes at a time.
