// Counts each instruction's active lanes in a callback, which is the work of Oclgrind's --inst-counts.
#include <stdlib.h>

#include "warptape_tool.h"

// Each tile has a row of sums, with a cache line to spare.
#define ROW(kernel) ((kernel)->instruction_count + 8)

struct sums {
    size_t row;
    uint64_t lanes[];
};

static void count(uint32_t tile, uint64_t thread, const wt_instruction *instruction, wt_state *state, void *data) {
    struct sums *sums = data;
    sums->lanes[tile * sums->row + instruction->id] += __builtin_popcount(wt->mask(state));
}

static void complete(const wt_kernel *kernel, wt_state *state, void *data) {
    struct sums *sums = data;
    for (size_t at = 0; at < WT_MAX_TILES * sums->row; at++)
        if (sums->lanes[at]) wt->add(state, &kernel->instructions[at % sums->row], "lanes", sums->lanes[at]);
    free(sums);
}

static void build(const wt_kernel *kernel, wt_state *state, void *data) {
    struct sums *sums = calloc(1, sizeof *sums + WT_MAX_TILES * ROW(kernel) * sizeof(uint64_t));
    sums->row = ROW(kernel);
    for (size_t id = 0; id < kernel->instruction_count; id++) wt->on_before(state, &kernel->instructions[id], count, sums);
    wt->on_kernel_complete(state, complete, sums);
}

static void init(wt_state *state) { wt->on_kernel_build(state, build, NULL); }

WT_TOOL(init)
