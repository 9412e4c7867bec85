// Without the check an overrun is silent, and still changes nothing outside its buffer.
//@ checks: none
//@ buffer whole: int[96] = 7
//@ buffer middle: whole[32..64]
//@ launch: overrun(middle) global=96
//@ expect whole = i / 32 == 1 ? 0 : 7
kernel void overrun(global int *part) { part[(int)get_global_id(0) - 32] = 0; }
