// A ticket lock whose turn has only a group's scope.
//@ options: -cl-std=CL3.0
//@ buffer lock: uint[2] = 0
//@ buffer log: int[49] = 0
//@ launch: append(lock, log) global=48 local=16
//@ expect log = i == 0 ? 48 : i - 1
#define SCOPE (BUG ? memory_scope_work_group : memory_scope_device)
uint turn(global atomic_uint *lock, bool pass) {
    return atomic_fetch_add_explicit(&lock[1], pass, memory_order_acq_rel, SCOPE); //~ race "`lock[1]`" "memory_scope_device"
}

kernel void append(global atomic_uint *lock, global int *log) {
    uint ticket = atomic_fetch_add_explicit(&lock[0], 1, memory_order_relaxed);
    while (turn(lock, false) != ticket) {}
    log[++log[0]] = ticket; //~ race "`log[0]`"
    turn(lock, true);
}
