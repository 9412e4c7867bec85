// With -G, local arrays have names and bounds of their own, and structs are elements.
//@ options: -G
//@ buffer cells: int[12] = 0
//@ launch: locals(cells, BUG) global=1
//@ expect cells[0..3] = 4, 6, 1
struct Cell { int a, b, c; };

static __forceinline__ __device__ void put(int *at, int value) {
    *at = value; //~[1] out-of-bounds "`first[4]`"
}

__global__ void locals(Cell *cells, int bug) {
    int first[4], second[4], maybe;
    for (int *at = first; at < first + 4; at++) second[at - first] = *at = at - first;
    put(first + 3 + (bug == 1), 3); //~[1] related "called from"
    if (bug != 2) maybe = 1;
    if (maybe) cells->c = 1; //~[2] uninitialized "`maybe`"
    cells->b = first[3] + second[3];
    cells[bug == 3 ? 4 : 0].a = 4; //~[3] out-of-bounds "`cells[4]`"
}
