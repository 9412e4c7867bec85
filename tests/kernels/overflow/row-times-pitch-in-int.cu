// The product wraps, and happens to land inside the buffer.
//@ checks: default,overflow
//@ buffer table: int[16] = i
//@ buffer out: int[1]
//@ launch: pick(table, out, 65536, 65536, 4294967296) global=1 local=1
//@ expect out = 0
__global__ void pick(const int *table, int *out, int row, int pitch, long long first) {
#if BUG
    int offset = row * pitch; //~ overflow
    *out = table[offset];
#else
    *out = table[(long long)row * pitch - first];
#endif
}
