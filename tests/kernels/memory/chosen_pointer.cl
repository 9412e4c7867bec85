// A pointer that went through a choice and through memory is still judged against its own buffer.
//@ buffer large: int[16] = 0
//@ buffer small: int[BUG ? 8 : 16] = 0
//@ launch: either(large, small) global=16
//@[*] expect large = 1, 0, ...
kernel void either(global int *large, global int *small) {
    int i = get_global_id(0);
    global int *both[2] = {large, small};
    both[i % 2][i] = 1; //~ out-of-bounds x4 "small[9]"
}
