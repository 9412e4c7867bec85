// A tool that notes each callback with its own data, or makes the mistake that its option `mistake` names.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "warptape_tool.h"

static char story[4096];
static const char *mistake;
static wt_state *kept;

#define SAY(...) snprintf(story + strlen(story), sizeof story - strlen(story), __VA_ARGS__)
#define MAKES(name) (strcmp(mistake, name) == 0)

static void at_launch(const wt_launch *launch, wt_state *state, void *data) {
    float first = -1;
    wt->read(state, 0, launch->arguments[0].address, &first, sizeof first);
    uint64_t lanes = wt->instruction_count(state, launch->kernel->instructions).lanes;
    SAY("%s %s=%g %d; ", (char *)data, launch->arguments[0].name, first, (int)lanes);
    if (MAKES("stage")) wt->mask(state);
}

static void at_thread(uint32_t tile, uint64_t thread, wt_state *state, void *data) {
    const char *before = wt->thread_data(state);
    SAY("%s %x after %s; ", (char *)data, wt->mask(state), before ? before : "nothing");
    wt->set_thread_data(state, data);
    kept = state;
}

static void *stray(void *state) { return wt->mask(state), NULL; }

static void at_store(uint32_t tile, uint64_t thread, const wt_instruction *store, wt_state *state, void *data) {
    uint64_t values[WT_LANES], addresses[WT_LANES], id[3];
    float held;
    wt->operand(state, MAKES("index") ? 2 : 1, values);
    wt->addresses(state, 0, addresses);
    wt->global_id(state, 1, id);
    wt->read(state, 1, addresses[1], &held, sizeof held);
    SAY("%s %s:%u by %d of %x over %g; ", (char *)data, store->opcode, store->line, (int)id[0], (unsigned)values[1], held);
    if (MAKES("kept")) wt->mask(kept);
    if (MAKES("fail")) wt->fail(state, "it has seen enough");
    pthread_t other;
    if (MAKES("stray") && pthread_create(&other, NULL, stray, state) == 0) pthread_join(other, NULL);
}

static void complete(const wt_kernel *kernel, wt_state *state, void *data) {
    SAY("%s", (char *)data);
    wt->note(state, story);
}

static void build(const wt_kernel *kernel, wt_state *state, void *data) {
    SAY("%s %s %d; ", (char *)data, kernel->name, (int)kernel->blocks[0].instruction_count);
    wt_instruction copy = kernel->instructions[0];
    wt->count_instructions(state);
    wt->on_execution_end(state, at_launch, "execution end");
    wt->on_kernel_end(state, at_launch, "kernel end");
    wt->on_thread_end(state, at_thread, "thread end");
    wt->on_after(state, kernel->instructions, at_store, "after");
    wt->on_before(state, MAKES("copy") ? &copy : kernel->instructions, at_store, "before");
    wt->on_before(state, kernel->instructions, MAKES("null") ? NULL : at_store, "again");
    wt->on_thread_begin(state, at_thread, "thread begin");
    wt->on_kernel_begin(state, at_launch, "kernel begin");
    wt->on_execution_begin(state, at_launch, "execution begin");
}

static void init(wt_state *state) {
    story[0] = 0;
    mistake = wt->option_text(state, "mistake", "", "What to do wrong");
    SAY("%d ", (int)wt->option_int(state, "count", 7, "A whole number"));
    SAY("%g ", wt->option_float(state, "scale", 0.5, "A number"));
    SAY("%d; ", wt->option_bool(state, "loud", false, "A switch"));
    wt->on_kernel_complete(state, complete, "complete");
    wt->on_kernel_build(state, build, "build");
}

WT_TOOL(init)
