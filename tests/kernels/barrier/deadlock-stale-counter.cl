// The counter of a barrier over all groups still holds the last launch's count.
//@ options: -cl-std=CL3.0
//@ buffer arrived: int[1] = 0
//@ launch: meet(arrived, 4) global=4 local=1
//@ launch: meet(arrived, BUG ? 4 : 8) global=4 local=1
//@ expect arrived = 8
kernel void meet(global atomic_int *arrived, int goal) {
    atomic_fetch_add(arrived, 1);
    while (atomic_load(arrived) != goal) {} //~ deadlock "work-item 0 and 3 others"
}
