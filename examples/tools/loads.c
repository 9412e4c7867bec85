// Counts the lanes that load from memory, by source line.
#include <stdlib.h>

#include "warptape_tool.h"

static void count(uint32_t tile, uint64_t thread, const wt_instruction *load, wt_state *state, void *data) {
    uint64_t *by_tile = data;
    by_tile[tile] += __builtin_popcount(wt->enabled(state));
}

static void complete(const wt_kernel *kernel, wt_state *state, void *data) {
    uint64_t (*sums)[WT_MAX_TILES] = data;
    for (size_t id = 0; id < kernel->instruction_count + kernel->part_count; id++)
        for (int tile = 0; tile < WT_MAX_TILES; tile++)
            if (sums[id][tile]) wt->add(state, &kernel->instructions[id], "loads", sums[id][tile]);
    free(sums);
}

static void build(const wt_kernel *kernel, wt_state *state, void *data) {
    uint64_t (*sums)[WT_MAX_TILES] = calloc(kernel->instruction_count + kernel->part_count, sizeof *sums);
    for (size_t id = 0; id < kernel->instruction_count + kernel->part_count; id++) {
        const wt_instruction *instruction = &kernel->instructions[id];
        if (instruction->access_count > 0 && instruction->accesses[0].kind == WT_LOAD)
            wt->on_before(state, instruction, count, sums[id]);
    }
    wt->on_kernel_complete(state, complete, sums);
}

static void init(wt_state *state) {
    wt->describe(state, "loads", "Lanes that load from memory");
    wt->on_kernel_build(state, build, NULL);
}

WT_TOOL(init)
