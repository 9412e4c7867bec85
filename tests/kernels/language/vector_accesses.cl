// Vectors of each length are loaded and stored in every pattern that has a loop of its own: side by side, a stride apart,
// backwards, scattered, from one place for each row, by some lanes only, and in groups that end within a chunk of lanes.
//@ buffer in: int[3072] read_only = 7 * i
//@ buffer out: int[3072]

#define COPY(N)                                                                                  \
    kernel void copy##N(global const int *in, global int *out, int factor, int every) {          \
        int g = get_global_id(0) + get_global_size(0) * get_global_id(1);                        \
        int at = factor < 0 ? 95 - g : factor < 3 ? g * factor : g * factor % 96;                \
        if (g % every == 0) vstore##N(vload##N(at, in) + 1, at, out);                            \
    }                                                                                            \
    kernel void turn##N(global const int##N *in, global int##N *out) {                           \
        int g = get_global_id(0), at = g * 37 % 96;                                              \
        int##N turned = in[at];                                                                  \
        turned.s01 = turned.s10;                                                                 \
        out[at] = turned;                                                                        \
    }                                                                                            \
    kernel void spread##N(global const int##N *in, global int##N *out) {                         \
        out[get_global_id(0) + 16 * get_global_id(1)] = in[get_global_id(1)];                    \
    }
COPY(2) COPY(3) COPY(4) COPY(8) COPY(16)
kernel void clear(global int *out) { out[get_global_id(0)] = -1; }

//@ launch: clear(out) global=3072
//@ launch: copy2(in, out, 1, 1) global=96 local=48
//@ expect out = i < 192 ? 7 * i + 1 : -1
//@ launch: copy3(in, out, 1, 1) global=96 local=24
//@ expect out = i < 288 ? 7 * i + 1 : -1
//@ launch: copy4(in, out, -1, 1) global=96 local=96
//@ expect out = i < 384 ? 7 * i + 1 : -1
//@ launch: copy8(in, out, 37, 1) global=96 local=32
//@ expect out = i < 768 ? 7 * i + 1 : -1
//@ launch: copy16(in, out, 1, 1) global=8,12 local=8,4
//@ expect out = i < 1536 ? 7 * i + 1 : -1

//@ launch: clear(out) global=3072
//@ launch: copy4(in, out, 2, 1) global=96 local=48
//@ expect out = i < 768 && i / 4 % 2 == 0 ? 7 * i + 1 : -1
//@ launch: clear(out) global=3072
//@ launch: copy3(in, out, 1, 5) global=96 local=48
//@ expect out = i < 288 && i / 3 % 5 == 0 ? 7 * i + 1 : -1
//@ launch: clear(out) global=3072
//@ launch: copy16(in, out, 2, 3) global=95 local=19
//@ expect out = i < 3040 && i / 16 % 6 == 0 ? 7 * i + 1 : -1

//@ launch: turn2(in, out) global=96 local=48
//@ expect out[0..192] = 7 * (i ^ 1)
//@ launch: turn4(in, out) global=96 local=24
//@ expect out[0..384] = 7 * (i % 4 < 2 ? i ^ 1 : i)
//@ launch: turn16(in, out) global=96 local=96
//@ expect out[0..1536] = 7 * (i % 16 < 2 ? i ^ 1 : i)
//@ launch: spread4(in, out) global=16,6 local=16,3
//@ expect out[0..384] = 7 * (i / 64 * 4 + i % 4)
