// Each key moves to its rank while others are still counting.
//@ buffer keys: int[128] = i * 37 % 64
//@ launch: sort(keys) global=128 local=64
//@ expect keys = i % 64
kernel void sort(global int *keys) {
    global int *row = keys + get_group_id(0) * 64;
    int key = row[get_local_id(0)], rank = 0; //~ related "earlier read"
    for (int k = 0; k < 64; k++)
        rank += row[k] < key; //~ related "earlier read"
    if (!BUG)
        barrier(CLK_GLOBAL_MEM_FENCE);
    row[rank] = key; //~ race "no barrier(CLK_GLOBAL_MEM_FENCE) lies between"
    //~^ race
}
