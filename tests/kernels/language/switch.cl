// Fall-through, a default in the middle, and cases that enter a loop (Duff's device).
//@ buffer out: int[64]
//@ buffer counts: int[64]
//@ launch: cases(out, counts) global=64
//@ expect out = 1000, 11, 10, 1100, 1100, 5, 1100, 5, ...
//@ expect counts = i + 1
kernel void cases(global int *out, global int *counts) {
    int i = get_global_id(0), x = 0;
    switch (i % 8 - 1) {
    case 0: x += 1;
    case 1: x += 10; break;
    default: x += 100;
    case -1: x += 1000; break;
    case 4:
    case 6: x = 5;
    }
    out[i] = x;

    int count = 0, rounds = (i + 4) / 4;
    switch ((i + 1) % 4) {
    case 0: do { count++;
    case 3:      count++;
    case 2:      count++;
    case 1:      count++;
            } while (--rounds > 0);
    }
    counts[i] = count;
}
