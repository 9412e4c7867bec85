// A neighbour's position may be read while its force is written. Copying the whole particle reads both.
//@ buffer particles: int[256] = i / 4
//@ launch: pull(particles) global=64 local=64
//@ expect particles = i % 4 == 3 ? i / 4 ^ 1 : i / 4
typedef struct { int position[3], force; } Particle;

kernel void pull(global Particle *particles) {
    int g = get_global_id(0);
#if BUG
    Particle other = particles[g ^ 1]; //~ related "earlier read"
    int x = other.position[g % 3];
#else
    int x = particles[g ^ 1].position[g % 3];
#endif
    particles[g].force = x; //~ race x64 "`particles[0]`"
}
