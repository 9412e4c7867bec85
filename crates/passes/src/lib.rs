//! Transformations of the IR that keep every access the source makes.

use warptape_ir::{SiteId, ValidModule};

/// Why a kernel cannot be prepared. The text completes "cannot emulate ...".
#[derive(Debug)]
pub struct Refusal {
    pub what: String,
    /// A site of the module that was passed in.
    pub site: Option<SiteId>,
}

/// The kernel alone, as one function without calls in which variables are promoted to values and every
/// access names its object. These are the instructions that the user knows.
pub fn flatten(_module: &ValidModule, _kernel: &str) -> Result<ValidModule, Refusal> {
    todo!()
}

/// A flattened kernel that does the same, and makes the same accesses in the same order, in fewer steps.
pub fn optimize(_flat: ValidModule) -> Result<ValidModule, Refusal> {
    todo!()
}
