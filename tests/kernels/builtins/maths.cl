// Each name reaches its own function, in both precisions.
//@ buffer single: float[48]
//@ buffer wide: double[48]
//@ launch: singles(single, 0.5, 2.5, 2) global=1
//@ launch: doubles(wide, 0.5, 2.5, 2) global=1
//@ expect single[0..4] = 1.0471976, 0.96242365, 0.33333333, 0.52359878 within 5e-7
//@ expect single[4..8] = 0.48121183, 0.16666667, 0.46364761, 0.54930614 within 5e-7
//@ expect single[8..12] = 0.14758362, 0.79370053, 0.87758256, 1.127626 within 5e-7
//@ expect single[12..16] = 0.92387953, 0.52049988, 0.47950012, 1.6487213 within 5e-7
//@ expect single[16..20] = 1.4142136, 3.1622777, 0.64872127, 0.57236494 within 5e-7
//@ expect single[20..24] = -0.69314718, 1.3219281, -0.30103, 0.40546511 within 5e-7
//@ expect single[24..28] = 0.63245553, 0.47942554, 0.52109531, 0.38268343 within 5e-7
//@ expect single[28..32] = 0.54630249, 0.46211716, 0.41421356, 1.7724539 within 5e-7
//@ expect single[32..36] = 1.3734008, 0.43716704, 2, 1 within 5e-7
//@ expect single[36..40] = -0.5, 2.5495098, 1.5811388, 0.1767767 within 5e-7
//@ expect single[40..44] = 6.25, 0.63245553, 10, 28.64789 within 5e-7
//@ expect single[44..48] = 0.043633231, 1, -1, 0.70710678 within 5e-7
//@ expect wide[0..4] = 1.047197551196598, 0.9624236501192069, 0.3333333333333333, 0.5235987755982989 within 1e-15
//@ expect wide[4..8] = 0.4812118250596035, 0.1666666666666667, 0.4636476090008061, 0.5493061443340548 within 1e-15
//@ expect wide[8..12] = 0.1475836176504333, 0.7937005259840998, 0.8775825618903728, 1.127625965206381 within 1e-15
//@ expect wide[12..16] = 0.9238795325112867, 0.5204998778130465, 0.4795001221869535, 1.648721270700128 within 1e-15
//@ expect wide[16..20] = 1.414213562373095, 3.16227766016838, 0.6487212707001282, 0.5723649429247004 within 1e-15
//@ expect wide[20..24] = -0.6931471805599453, 1.321928094887362, -0.3010299956639812, 0.4054651081081644 within 1e-15
//@ expect wide[24..28] = 0.6324555320336759, 0.479425538604203, 0.5210953054937474, 0.3826834323650898 within 1e-15
//@ expect wide[28..32] = 0.5463024898437905, 0.4621171572600097, 0.414213562373095, 1.772453850905516 within 1e-15
//@ expect wide[32..36] = 1.373400766945016, 0.4371670418109989, 2, 1 within 1e-15
//@ expect wide[36..40] = -0.5, 2.549509756796392, 1.58113883008419, 0.1767766952966369 within 1e-15
//@ expect wide[40..44] = 6.25, 0.6324555320336759, 10, 28.64788975654116 within 1e-15
//@ expect wide[44..48] = 0.04363323129985824, 1, -1, 0.7071067811865476 within 1e-15
#define TABLE(name, T)                                                                      \
    kernel void name(global T##4 *out, T h, T x, int n) {                                   \
        out[0] = (T##4)(acos(h), acosh(h + 1), acospi(h), asin(h));                         \
        out[1] = (T##4)(asinh(h), asinpi(h), atan(h), atanh(h));                            \
        out[2] = (T##4)(atanpi(h), cbrt(h), cos(h), cosh(h));                               \
        out[3] = (T##4)(cospi(h / 4), erf(h), erfc(h), exp(h));                             \
        out[4] = (T##4)(exp2(h), exp10(h), expm1(h), lgamma(h));                            \
        out[5] = (T##4)(log(h), log2(x), log10(h), log1p(h));                               \
        out[6] = (T##4)(rsqrt(x), sin(h), sinh(h), sinpi(h / 4));                           \
        out[7] = (T##4)(tan(h), tanh(h), tanpi(h / 4), tgamma(h));                          \
        out[8] = (T##4)(atan2(x, h), atan2pi(x, h), fdim(x, h), fmod(x, h + 1));            \
        out[9] = (T##4)(remainder(x, h + 1), hypot(x, h), pow(x, h), powr(h, x));           \
        out[10] = (T##4)(pown(x, n), rootn(x, -n), ldexp(x, n), degrees(h));                \
        out[11] = (T##4)(radians(x), logb(x), ilogb(h), sqrt(h));                           \
    }
TABLE(singles, float)
TABLE(doubles, double)

//@ buffer fast: float[8]
//@ launch: relaxed(fast, 4) global=1
//@ expect fast = 0.25, 0.5, 1.5, 16, 2, 16, 2, 0.25
kernel void relaxed(global float8 *out, float x) {
    *out = (float8)(native_recip(x), native_rsqrt(x), native_divide(6, x), native_exp2(x),
                    half_sqrt(x), half_powr(x, 2), half_log2(x), half_recip(x));
}
