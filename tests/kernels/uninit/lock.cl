// Nobody opens the lock before the first launch, which then waits for ever.
//@ checks: memory,uninit
//@[0] buffer lock: int[1] = 0
//@[1] buffer lock: int[1]
//@ buffer total: int[1] = 0
//@ launch: add(lock, total) global=4 local=1
//@ expect total = 4
kernel void add(global int *lock, global int *total) {
    while (atomic_cmpxchg(lock, 0, 1) != 0) {} //~ uninitialized "`lock[0]`"
    //~^ deadlock
    ++*total;
    atomic_xchg(lock, 0);
}
