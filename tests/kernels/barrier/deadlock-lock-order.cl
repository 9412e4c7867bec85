// Each transfer locks its own account first.
//@ options: -cl-std=CL3.0
//@ buffer locks: int[4] = 0
//@ buffer accounts: int[4] = 100
//@ launch: transfer(locks, accounts) global=4 local=4
//@ expect accounts = i == 0 ? 103 : 99
kernel void transfer(global atomic_flag *locks, global int *accounts) {
    int from = get_global_id(0), to = (from + 1) % 4;
    while (atomic_flag_test_and_set(&locks[BUG ? from : min(from, to)])) {}
    while (atomic_flag_test_and_set(&locks[BUG ? to : max(from, to)])) {} //~ deadlock "work-item 0 and 3 others"
    accounts[from] -= from + 1;
    accounts[to] += from + 1;
    atomic_flag_clear(&locks[from]);
    atomic_flag_clear(&locks[to]);
}
