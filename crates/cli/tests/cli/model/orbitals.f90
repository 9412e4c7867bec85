program orbitals
  implicit none
  type pointers
    integer(8) :: context, queue, psi_c, work(2), pinned, scratch
  end type
  type(pointers) :: GPU
  real(8) :: values(8)
  integer :: size = 64

  call ocl_create_context(GPU%context)
  call ocl_create_read_buffer(GPU%context, size, GPU%psi_c)
  CALL OCL_CREATE_READ_WRITE_BUFFER(GPU%context, &  ! a comment, with (brackets
       & max(size, 8) * 2, &
       GPU%work(2))
  if (size > 0) call ocl_pin_write_buffer_async(GPU%context, GPU%queue, size, &
                                                values, GPU%pinned)
  call scratch_space(GPU%scratch, GPU%context)
end program
