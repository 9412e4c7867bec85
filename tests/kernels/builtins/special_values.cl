// The edge cases that the specification prescribes, signs of zero included.
//@ buffer x: float[8] = -2.5, 2.5, -0.0, 0.0, -1e-30, inf, -inf, nan
//@ buffer a: float[8]
//@ buffer b: float[8]
//@ buffer n: int[8]

//@ launch: fractions(x, a, b) global=8
//@ expect a = 0.5, 0.5, -0.0, 0.0, 1 - 1.0 / (1 << 24), 0.0, -0.0, nan
//@ expect b = -3, 2, -0.0, 0.0, -1, inf, -inf, nan
kernel void fractions(global float *x, global float *a, global float *b) {
    int i = get_global_id(0);
    a[i] = fract(x[i], b + i);
}

//@ launch: parts(x, a, b) global=2
//@ expect a = -0.5, 0.5, -0.0, 0.0, -1e-30, 0.0, -0.0, nan
//@ expect b = -2, 2, -0.0, 0.0, -0.0, inf, -inf, nan
kernel void parts(global float4 *x, global float4 *a, global float4 *b) {
    int i = get_global_id(0);
    float4 whole;
    a[i] = modf(x[i], &whole);
    b[i] = whole;
}

//@ launch: exponents(x, a, n) global=1 local=1
//@ expect a[0..4] = -0.625, 0.625, -0.0, 0.0
//@ expect a[5..8] = inf, -inf, nan
//@ expect n = 2, 2, 0, 0, -99, 0, 0, 0
kernel void exponents(global float8 *x, global float8 *a, global int8 *n) {
    local int8 exponent;
    *a = frexp(*x, &exponent);
    *n = exponent;
}

//@ launch: signs(x, a, b) global=8
//@ expect a = -1, 1, -0.0, 0.0, -1, 1, -1, 0.0
//@ expect b = -3, 3, -0.0, 0.0, -0.0, inf, -inf, nan
kernel void signs(global float *x, global float *a, global float *b) {
    int i = get_global_id(0);
    a[i] = sign(x[i]);
    b[i] = round(x[i]);
}

//@ launch: magnitudes(x, a, b) global=8
//@ expect a = 2.5, 2.5, 2.5, 2.5, 2.5, inf, -inf, 2.5
//@ expect b = -2.5, 2.5, -0.0, 0.0, -1e-30, 2.5, 2.5, 2.5
kernel void magnitudes(global float *x, global float *a, global float *b) {
    int i = get_global_id(0);
    a[i] = maxmag(x[i], 2.5f);
    b[i] = minmag(2.5f, x[i]);
}

//@ launch: others(a, b, n, 2.5) global=1
//@ expect a = 2, -2, -2, -3, -0.5, 1, 2.5 + 1.0 / (1 << 22), nan
//@ expect b = 2, 0, 1, 15, 0.15625, 0, 1, 1.2655121 within 2e-7
//@ expect n[0..2] = -2, -1
kernel void others(global float8 *a, global float8 *b, global int *n, float x) {
    *a = (float8)(rint(x), trunc(-x), ceil(-x), floor(-x), remquo(x, -1.5f, n), fmin(NAN, x - 1.5f),
                  nextafter(x, 9), nan((uint)x));
    float cosine, sine = sincos(x - 2.5f, &cosine);
    *b = (float8)(clamp(x, 0.f, 2.f), step(3.f, x), step(x, x), mix(10.f, 12.f, x), smoothstep(2.f, 4.f, x),
                  sine, cosine, lgamma_r(2 - x, n + 1));
}

// Splitting the exponent into its whole part and its fraction errs by over 3 ulp here.
//@ buffer power: double[1] = -1.80859375
//@ launch: power_of_ten(power) global=1
//@ expect power = 0.01553839831274974
kernel void power_of_ten(global double *x) { *x = exp10(*x); }
