// A member that was never set is copied to global memory with the rest, and found by the launch that uses it.
//@ buffer bodies: int[64]
//@ buffer out: float[16]
//@ launch: create(bodies) global=16
//@ launch: energy(bodies, out) global=16
//@ expect out = 2 * i
typedef struct {
    char kind;
    float speed, mass;
    short age;
} Body;

kernel void create(global Body *bodies) {
    Body body;
    body.kind = 1;
    body.speed = get_global_id(0);
    body.age = 0;
    if (!BUG) body.mass = 2;
    bodies[get_global_id(0)] = body;
}

kernel void energy(global const Body *bodies, global float *out) {
    Body body = bodies[get_global_id(0)]; //~ related "`bodies[0]` is read here"
    out[get_global_id(0)] = body.mass * body.speed + body.age; //~ uninitialized x16 "`bodies[0]`"
}
