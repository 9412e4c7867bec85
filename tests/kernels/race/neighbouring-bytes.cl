// Bytes of one word are separate, even between groups. A wider store over them is not.
//@ buffer bytes: uchar[64] = 0
//@ launch: fill(bytes) global=63 local=3
//@ expect bytes = i < 63 ? i + 1 : 0
kernel void fill(global uchar *bytes) {
    int g = get_global_id(0);
    if (BUG && g == 62)
        ((global ushort *)bytes)[30] = 0; //~ related "work-item 62"
    else
        bytes[g] = g + 1; //~ race x2 "`bytes[60]`"
}
