use crate::*;
pub fn kernel(_: &Ptx, _: &KernelInfo, _: usize, _: &Sources) -> Result<ValidModule, Error> {
    Err(START.error("PTX kernels cannot be lowered yet"))
}
