// Without the check, nothing is reported.
//@ checks: memory,race
//@ buffer data: uint[8]
//@ launch: bump(data) global=8
//@ expect data = 0xcdcdcdce
kernel void bump(global uint *data) { data[get_global_id(0)]++; }
