// A struct with a computed member goes to global memory as a whole. Its padding is not the fault.
//@ buffer hits: int[24]
//@ launch: shade(hits) global=8
//@ expect hits[1] = 0
typedef struct { bool found; float light; short bounces; } Hit;

kernel void shade(global Hit *hits) {
    Hit hit;
    hit.found = true;
    hit.bounces = 0;
    if (!BUG) hit.light = 0;
    hit.light *= 0.5f;
    hits[get_global_id(0)] = hit; //~ uninitialized x8 "`hits[0]` is computed from `hit`"
}
