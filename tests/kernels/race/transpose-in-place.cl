// Only one of the two work-items that own a pair may swap it.
//@ buffer m: int[256] = i
//@ launch: transpose(m, 16) global=16,16 local=4,4
//@ expect m = i % 16 * 16 + i / 16
kernel void transpose(global int *m, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (BUG ? x != y : x < y) {
        int2 pair = (int2)(m[y * n + x], m[x * n + y]); //~ related "earlier read"
        m[y * n + x] = pair.y, m[x * n + y] = pair.x; //~ race "while another work-item reads it"
        //~^ race "while another work-item writes it"
    }
}
