// Every pair of 16 chars, signed and unsigned, against the definitions in wider arithmetic.
//@ buffer a: char[256] = i / 16 * 17 - 128
//@ buffer b: char[256] = i % 16 * 17 - 128
//@ buffer wrong: int[256]
//@ launch: with_sign(a, b, wrong) global=256
//@ expect wrong = 0
//@ launch: without_sign(a, b, wrong) global=256
//@ expect wrong = 0
#define LIMIT(v, low, high) ((v) < (low) ? (low) : (v) > (high) ? (high) : (v))
#define PAIRS(name, T, low, high)                                                     \
    kernel void name(global const T *a, global const T *b, global int *wrong) {       \
        int i = get_global_id(0), x = a[i], y = b[i], z = a[255 - i], n = y & 7;      \
        T p = x, q = y, r = z;                                                        \
        wrong[i] = (abs(p) != (x < 0 ? -x : x))                                       \
            | (abs_diff(p, q) != (x < y ? y - x : x - y)) << 1                        \
            | (add_sat(p, q) != LIMIT(x + y, low, high)) << 2                         \
            | (sub_sat(p, q) != LIMIT(x - y, low, high)) << 3                         \
            | (hadd(p, q) != (x + y) >> 1) << 4                                       \
            | (rhadd(p, q) != (x + y + 1) >> 1) << 5                                  \
            | (mul_hi(p, q) != (x * y) >> 8) << 6                                     \
            | (mad_hi(p, q, r) != (T)((x * y >> 8) + z)) << 7                         \
            | (mad_sat(p, q, r) != LIMIT(x * y + z, low, high)) << 8                  \
            | (min(p, q) != (x < y ? x : y) || max(p, q) != (x < y ? y : x)) << 9     \
            | (clamp(p, (T)3, (T)90) != LIMIT(x, 3, 90)) << 10                        \
            | (rotate(p, q) != (T)((x & 255) << n | (x & 255) >> (8 - n))) << 11      \
            | (upsample(p, (uchar)q) != x * 256 + (y & 255)) << 12;                   \
    }
PAIRS(with_sign, char, -128, 127)
PAIRS(without_sign, uchar, 0, 255)
