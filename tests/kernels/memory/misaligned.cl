// Casts to a wider type, in global and local memory. vloadn needs only its element's alignment.
//@ buffer data: int[12] = i
//@ buffer out: int[3]
//@ launch: casts(data, out, 1) global=1
//@ expect out = 4, 1, 9
kernel void casts(global int *data, global int *out, int one) {
    local int words[2];
#if BUG == 1
    int4 v = *(global int4 *)(data + one); //~[1] misaligned x1 "data"
#else
    int4 v = vload4(0, data + one);
#endif
    out[0] = v.w;
    out[1] = *(global int *)((global char *)data + (BUG == 2 ? 2 : 4) * one); //~[2] misaligned x1 "data"
    words[0] = words[1] = 9;
    *(local short *)((local char *)words + (BUG == 3 ? 5 : 4) * one) = 0; //~[3] misaligned x1 "words"
    out[2] = words[one - 1];
}
