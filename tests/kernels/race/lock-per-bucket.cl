// The lock is chosen by the key, and not by the bucket that it guards.
//@ buffer locks: int[8] = 0
//@ buffer buckets: int[4] = 0
//@ launch: insert(locks, buckets) global=64 local=16
//@ expect buckets = 16
kernel void insert(global int *locks, global int *buckets) {
    int key = get_global_id(0) % 8, bucket = key % 4;
    global int *lock = &locks[BUG ? key : bucket];
    while (atom_cmpxchg(lock, 0, 1)) {}
    read_mem_fence(CLK_GLOBAL_MEM_FENCE);
    buckets[bucket]++; //~ race "`buckets[0]`"
    write_mem_fence(CLK_GLOBAL_MEM_FENCE);
    atom_xchg(lock, 0);
}
