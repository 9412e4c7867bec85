//@[0] buffer length: int[1] = 0
//@[1] buffer length: int[1]
//@ buffer queue: int[32] = 0
//@ launch: push(length, queue) global=32 local=32
//@ expect length = 32
__global__ void push(int *length, int *queue) {
    int slot = atomicAdd(length, 1); //~ uninitialized x32
    queue[slot & 31] = 1;
}
