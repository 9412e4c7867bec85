// A stack is popped once more than it was pushed, through a generic pointer.
//@ options: -cl-std=CL2.0
//@ buffer weights: int[8] = i
//@ buffer out: int[4]
//@ launch: walk(weights, out) global=4
//@ expect out = i * (i - 1) / 2
int pop(int *stack, int *top) { return stack[--*top]; } //~ related "`stack[0]` is read here"

kernel void walk(global const int *weights, global int *out) {
    int stack[8], top = 1, sum = 0;
    for (int node = 0; node < get_global_id(0); node++) stack[top++] = node;
    while (top > 1 - BUG) sum += weights[pop(stack, &top)]; //~ uninitialized x4 "an address depends on `stack[0]`"
    out[get_global_id(0)] = sum;
}
