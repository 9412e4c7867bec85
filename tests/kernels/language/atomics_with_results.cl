// Tickets drawn across groups are all different, and who draws which does not depend on the thread count.
//@ buffer next: int[1] = 0
//@ buffer tickets: int[4096]
//@ buffer drawn: int[4096] = 0
//@ buffer total: float[1] = 0
//@ launch: draw(next, tickets, drawn, total) global=4096 local=32
//@ expect next = 4096
//@ expect drawn = 1
//@ expect total = 2048
kernel void draw(global int *next, global int *tickets, global int *drawn, global int *total) {
    int ticket = atomic_inc(next);
    tickets[get_global_id(0)] = ticket;
    atomic_inc(&drawn[ticket]);
    int seen = 0, expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg(total, expected, as_int(as_float(expected) + 0.5f));
    } while (seen != expected);
}
