// Only the first half of a buffer is written, through a sub-buffer.
//@ buffer all: int[64]
//@ buffer low: all[0..32]
//@ buffer high: all[32..64]
//@ launch: set(low) global=32
//@[0] launch: bump(low) global=32
//@[1] launch: bump(high) global=32
//@ expect low = 2 + BUG
kernel void set(global int *part) { part[get_global_id(0)] = 1; }
kernel void bump(global int *part) { part[get_global_id(0)]++; } //~ uninitialized x32 "`part[0]`" "buffer 3"
