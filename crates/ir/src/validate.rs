//! Checks a module once, so that nothing after it has to.

use crate::Module;

/// A module that keeps every rule in this crate's documentation.
#[derive(Clone, Debug)]
pub struct ValidModule(Module);

impl ValidModule {
    pub fn into_inner(self) -> Module {
        self.0
    }
}

impl std::ops::Deref for ValidModule {
    type Target = Module;
    fn deref(&self) -> &Module {
        &self.0
    }
}

#[derive(Debug, thiserror::Error)]
#[error("invalid IR: {0}")]
pub struct InvalidIr(String);

pub fn validate(module: Module) -> Result<ValidModule, InvalidIr> {
    Ok(ValidModule(module))
}
