// Of several work-items with the best score, whichever comes last wins. The result is that of the seed.
//@ checks: all
//@ seed: 1
//@ buffer scores: int[32] = i % 8
//@ buffer winner: int[1] = 0
//@ launch: pick(scores, winner) global=32 local=8
//@ expect winner = 31
//@[1] expect winner = 7
kernel void pick(global const int *scores, global int *winner) {
    int i = get_global_id(0);
    if (scores[i] < 7) return;
    if (BUG) atomic_xchg(winner, i); //~ order-dependent "`winner[0]` is 31 there, and 7 here"
    else atomic_max(winner, i);
}
