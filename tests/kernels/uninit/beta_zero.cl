// With beta = 0 the output need not be initialised, so it must not be multiplied by beta.
//@ buffer x: float[64] = i
//@ buffer y: float[64]
//@ launch: axpby(2, x, 0, y) global=64 local=16
//@ expect y = 2 * i
kernel void axpby(float alpha, global const float *x, float beta, global float *y) {
    int i = get_global_id(0);
    float old = y[i]; //~ related "`y[0]` is read here"
    float scaled = BUG || beta != 0 ? beta * old : 0;
    y[i] = alpha * x[i] + scaled; //~ uninitialized x64 "computed from `y[0]`" "buffer 2"
}
