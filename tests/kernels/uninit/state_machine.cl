// The first launch sets the state of only the particles that it made.
//@ buffer state: int[32]
//@ buffer out: int[32] = 0
//@ launch: spawn(state, 32 - 8 * BUG) global=32
//@ launch: advance(state, out) global=32
//@ expect out = 10 + i % 2
kernel void spawn(global int *state, int n) {
    if (get_global_id(0) < n) state[get_global_id(0)] = get_global_id(0) % 2;
}

kernel void advance(global const int *state, global int *out) {
    switch (state[get_global_id(0)]) { //~ uninitialized x8 "a `switch` depends on `state[24]`"
    case 0: out[get_global_id(0)] = 10; break;
    case 1: out[get_global_id(0)] = 11; break;
    }
}
