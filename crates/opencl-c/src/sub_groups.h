// The sub-group functions, which clang declares only from OpenCL C 2.0 on.
#if __OPENCL_C_VERSION__ < 200 && defined cl_khr_subgroups

#define __WARPTAPE_FUNCTION __attribute__((overloadable, convergent))

uint __WARPTAPE_FUNCTION get_sub_group_size(void);
uint __WARPTAPE_FUNCTION get_max_sub_group_size(void);
uint __WARPTAPE_FUNCTION get_num_sub_groups(void);
uint __WARPTAPE_FUNCTION get_enqueued_num_sub_groups(void);
uint __WARPTAPE_FUNCTION get_sub_group_id(void);
uint __WARPTAPE_FUNCTION get_sub_group_local_id(void);
int __WARPTAPE_FUNCTION sub_group_all(int);
int __WARPTAPE_FUNCTION sub_group_any(int);

// Under its own name, clang 14 would also declare the form with a scope, whose type does not exist here.
void __WARPTAPE_FUNCTION __sub_group_barrier(cl_mem_fence_flags) __asm__("_Z17sub_group_barrierj");
#define sub_group_barrier __sub_group_barrier

#define __WARPTAPE_COMBINE(T, form)                    \
    T __WARPTAPE_FUNCTION sub_group_##form##_add(T);   \
    T __WARPTAPE_FUNCTION sub_group_##form##_min(T);   \
    T __WARPTAPE_FUNCTION sub_group_##form##_max(T);

#define __WARPTAPE_DECLARE(T)                                     \
    __WARPTAPE_COMBINE(T, reduce)                                 \
    __WARPTAPE_COMBINE(T, scan_inclusive)                         \
    __WARPTAPE_COMBINE(T, scan_exclusive)                         \
    T __WARPTAPE_FUNCTION sub_group_broadcast(T, uint);           \
    T##2 __WARPTAPE_FUNCTION sub_group_broadcast(T##2, uint);     \
    T##3 __WARPTAPE_FUNCTION sub_group_broadcast(T##3, uint);     \
    T##4 __WARPTAPE_FUNCTION sub_group_broadcast(T##4, uint);     \
    T##8 __WARPTAPE_FUNCTION sub_group_broadcast(T##8, uint);     \
    T##16 __WARPTAPE_FUNCTION sub_group_broadcast(T##16, uint);   \
    T __WARPTAPE_FUNCTION sub_group_shuffle(T, uint);             \
    T __WARPTAPE_FUNCTION sub_group_shuffle_xor(T, uint);         \
    T __WARPTAPE_FUNCTION sub_group_shuffle_up(T, uint);          \
    T __WARPTAPE_FUNCTION sub_group_shuffle_down(T, uint);

__WARPTAPE_DECLARE(char)
__WARPTAPE_DECLARE(uchar)
__WARPTAPE_DECLARE(short)
__WARPTAPE_DECLARE(ushort)
__WARPTAPE_DECLARE(int)
__WARPTAPE_DECLARE(uint)
__WARPTAPE_DECLARE(long)
__WARPTAPE_DECLARE(ulong)
__WARPTAPE_DECLARE(float)
#if __OPENCL_C_VERSION__ >= 120 && defined cl_khr_fp64
__WARPTAPE_DECLARE(double)
#endif

#endif
