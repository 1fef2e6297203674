#include "profile/profiler.h"

#include "base/pool.h"
#include "base/random.h"
#include "base/util.h"
#include "profile/balance.h"
#include "profile/history.h"
#include "profile/lower.h"
#include "profile/ptxas.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    ESTIMATE_GROUPS = 2 * PROFILE_SLICES, /* beside the traced ones */
    MIN_WATCHED_BLOCKS = 64,
    MAX_WATCHED_BLOCKS = 1 << 15, /* runs of blocks by one warp */
    MAX_IDLE_WORK = 4096,         /* larger traces give their memory back */
};

typedef struct {
    const Profiler *profiler;
    GroupTrace *trace;
    uint32_t *block_runs; /* for each block and warp */
    bool compares_warps;  /* so all are watched equally long */
    uint32_t blocks_seen[TRACE_MAX_WARPS];
} Watch;

struct Profiler {
    const PtxKernel *kernel;
    LoweredKernel lowered;
    bool has_barriers;
    History history;
    VmObserver observer;
    VmBlockCount *counts;
    BlockProfile *blocks;
    BalanceSums *sums[POOL_MAX_THREADS];

    /* The launch in progress. */
    KernelProfile profile;
    const VmMemoryMap *memory;
    uint32_t warps;
    uint64_t group_count;
    LaunchKey key;
    const Recollection *recalled; /* NULL: it is being traced */
    TracePlan plan;
    VECTOR(GroupTrace) traces;
    VECTOR(Watch) watches;
    VECTOR(uint32_t) block_runs;
    uint64_t only_groups[ESTIMATE_GROUPS + TRACE_MAX_GROUPS];
    bool sums_started[POOL_MAX_THREADS];
    atomic_bool out_of_memory;
};

static void *begin_group(void *self, uint64_t group) {
    Profiler *profiler = self;
    for (uint32_t i = 0; !profiler->recalled && i < profiler->plan.count; i++)
        if (profiler->plan.groups[i].group == group)
            return &profiler->watches.items[i];
    return NULL;
}

static bool on_block(void *context, uint32_t warp, uint32_t block, LaneMask lanes) {
    (void)lanes;
    Watch *watch = context;
    watch->block_runs[block * watch->profiler->warps + warp]++;
    uint32_t seen = ++watch->blocks_seen[warp];
    /* The first and the last warp go on, to show the group's range and its later phases. */
    if (seen >= MIN_WATCHED_BLOCKS && warp > 0 && warp + 1 < watch->profiler->warps &&
        !watch->compares_warps &&
        (seen >= 8 * MIN_WATCHED_BLOCKS || !group_trace_wants(watch->trace, warp)))
        return false;
    if (seen == MAX_WATCHED_BLOCKS / 4)
        group_trace_mark(watch->trace);
    if (seen == MAX_WATCHED_BLOCKS)
        group_trace_cut(watch->trace);
    return seen < MAX_WATCHED_BLOCKS;
}

/* A bulk copy comes as one lane, and goes as many requests. */
static void trace_bulk(Watch *watch, const VmAccess *access, uint32_t site, SiteSpace space) {
    enum { LANE_BYTES = 16 };
    uint64_t addresses[VM_LANES], next = access->addresses[__builtin_ctz(access->lanes)];
    for (uint32_t left = access->bytes / LANE_BYTES, lanes; left; left -= lanes) {
        lanes = MIN(left, VM_LANES);
        for (uint32_t i = 0; i < lanes; i++, next += LANE_BYTES)
            addresses[i] = next;
        group_trace_access(watch->trace, access->warp, site, space, LANE_BYTES,
                           UINT32_MAX >> (VM_LANES - lanes), addresses);
    }
}

static void on_access(void *context, const VmAccess *access) {
    Watch *watch = context;
    const LoweredKernel *lowered = &watch->profiler->lowered;
    uint32_t index = lowered->site_of[access->instruction];
    if (index == PROFILE_NONE)
        return;
    const ProfileSite *site = &lowered->code.sites[index];
    bool is_copy =
        watch->profiler->kernel->instructions[access->instruction].form->cost == COST_ASYNC_COPY;
    if (is_copy && access->space == PTX_SPACE_SHARED)
        return; /* its global half stands for it */
    SiteSpace space =
        access->space == PTX_SPACE_CONST ? site->space : lower_site_space(access->space);
    if (access->bytes > PROFILE_SECTOR_BYTES)
        trace_bulk(watch, access, index, space);
    else
        group_trace_access(watch->trace, access->warp, index, space,
                           MAX(access->bytes, site->bytes), access->lanes, access->addresses);
}

static void end_group(void *self, void *watch, const VmGroupTotals *totals) {
    (void)watch;
    Profiler *profiler = self;
    BalanceSums **sums = &profiler->sums[totals->worker];
    if (!profiler->sums_started[totals->worker]) {
        if (!*sums && !(*sums = malloc(sizeof **sums))) {
            profiler->out_of_memory = true;
            return;
        }
        balance_start(*sums, profiler->group_count);
        profiler->sums_started[totals->worker] = true;
    }
    balance_add(*sums, totals->group, totals->instructions, totals->longest_warp);
}

/* The back end keeps within the limits that the kernel declares. */
static uint32_t limit_registers(const PtxFunction *entry, uint32_t registers) {
    enum { REGISTER_FILE = 65536, REGISTER_STEP = 8 };
    const uint32_t *bound =
        entry->required_threads[0] ? entry->required_threads : entry->max_threads;
    uint64_t threads =
        round_up((uint64_t)bound[0] * MAX(bound[1], 1) * MAX(bound[2], 1), GPU_WARP_LANES) *
        MAX(entry->min_groups_per_sm, 1);
    if (threads)
        registers =
            MIN(registers, (uint32_t)(REGISTER_FILE / threads / REGISTER_STEP * REGISTER_STEP));
    return MAX(entry->max_registers ? MIN(registers, entry->max_registers) : registers, 1);
}

ww_status profiler_create(const PtxKernel *kernel, const ProfilerOptions *options,
                          Profiler **result, ww_error *error) {
    Profiler *profiler = calloc(1, sizeof *profiler);
    if (!profiler)
        return error_no_memory(error);
    ww_status status = lower_kernel(kernel, options->api, &profiler->lowered, error);
    profiler->counts = calloc(kernel->block_count + 1, sizeof *profiler->counts);
    profiler->blocks = calloc(kernel->block_count + 1, sizeof *profiler->blocks);
    if (status != WW_OK || !profiler->counts || !profiler->blocks) {
        profiler_free(profiler);
        return status != WW_OK ? status : error_no_memory(error);
    }
    ProfileCode *code = &profiler->lowered.code;
    code->registers = limit_registers(
        kernel->entry, ptxas_registers(options, kernel->entry->name, code->registers));
    for (uint32_t i = 0; i < code->step_count; i++)
        profiler->has_barriers |= code->steps[i].kind == STEP_BARRIER;
    profiler->kernel = kernel;
    profiler->profile =
        (KernelProfile){.code = code, .api = options->api, .blocks = profiler->blocks};
    profiler->observer = (VmObserver){
        .self = profiler,
        .begin_group = begin_group,
        .on_block = on_block,
        .on_access = on_access,
        .end_group = end_group,
    };
    *result = profiler;
    return WW_OK;
}

static void free_traces(Profiler *profiler) {
    for (size_t i = 0; i < profiler->traces.count; i++)
        group_trace_free(&profiler->traces.items[i]);
}

void profiler_free(Profiler *profiler) {
    if (!profiler)
        return;
    free_traces(profiler);
    for (size_t i = 0; i < COUNT_OF(profiler->sums); i++)
        free(profiler->sums[i]);
    history_free(&profiler->history);
    lowered_kernel_free(&profiler->lowered);
    free(profiler->traces.items);
    free(profiler->watches.items);
    free(profiler->block_runs.items);
    free(profiler->counts);
    free(profiler->blocks);
    free(profiler);
}

const ProfileCode *profiler_code(const Profiler *profiler) { return &profiler->lowered.code; }

static bool find_allocation(const void *context, uint64_t address, uint64_t *start, uint64_t *end) {
    const VmMemoryMap *map = context;
    VmExtent extent = {0};
    if (address - map->base < map->size)
        extent = map->granules[(address - map->base) >> VM_GRANULE_BITS];
    else if (map->find_outside)
        extent = map->find_outside(address);
    *start = extent.start;
    *end = extent.end;
    return address >= extent.start && address < extent.end;
}

static uint64_t hash_words(uint64_t hash, const uint32_t *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        hash = random_mix(hash + words[i] + 1);
    return hash;
}

static LaunchKey launch_key(const Profiler *profiler, const VmLaunch *launch) {
    LaunchKey key = {.similar = hash_words(profiler->profile.shared_bytes, launch->block, 3)};
    key.exact = hash_words(key.similar, launch->grid, 3);
    key.exact = hash_words(key.exact, launch->envregs, COUNT_OF(launch->envregs));
    const VmMemoryMap *map = launch->memory;
    for (uint32_t at = 0, size = profiler->kernel->entry->parameter_bytes; at < size; at += 8) {
        uint64_t word = 0, start, end;
        memcpy(&word, (const char *)launch->parameters + at, MIN(size - at, sizeof word));
        key.exact = random_mix(key.exact + word + 1);
        if (word - map->base < map->size && find_allocation(map, word, &start, &end))
            key.similar = random_mix(key.similar + start);
    }
    return key;
}

static bool start_traces(Profiler *profiler) {
    const ProfileCode *code = &profiler->lowered.code;
    size_t count = profiler->plan.count;
    size_t runs = (size_t)code->block_count * profiler->warps;
    if (!vector_reserve(&profiler->traces, count) || !vector_reserve(&profiler->watches, count) ||
        !vector_reserve(&profiler->block_runs, count * runs + 1))
        return false;
    while (profiler->traces.count < count)
        profiler->traces.items[profiler->traces.count++] = (GroupTrace){0};
    memset(profiler->block_runs.items, 0, count * runs * sizeof(uint32_t));
    for (size_t i = 0; i < count; i++) {
        profiler->watches.items[i] = (Watch){
            .profiler = profiler,
            .trace = &profiler->traces.items[i],
            .block_runs = profiler->block_runs.items + i * runs,
            .compares_warps = profiler->has_barriers && profiler->plan.groups[i].weight == 1,
        };
        if (!group_trace_reset(&profiler->traces.items[i], code, profiler->warps))
            return false;
    }
    return true;
}

static int compare_groups(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* The plan's groups, and one from each of `parts` equal parts of the grid. */
static void sample_groups(Profiler *profiler, size_t parts, VmLaunch *launch) {
    uint64_t *groups = profiler->only_groups, seed = 1;
    size_t count = 0, distinct = 1;
    for (; count < parts; count++) {
        double position = ((double)count + random_unit(&seed)) / (double)parts;
        groups[count] = (uint64_t)(position * (double)profiler->group_count);
    }
    for (uint32_t i = 0; i < profiler->plan.count; i++)
        groups[count++] = profiler->plan.groups[i].group;
    qsort(groups, count, sizeof *groups, compare_groups);
    for (size_t i = 1; i < count; i++)
        if (groups[i] != groups[distinct - 1])
            groups[distinct++] = groups[i];
    launch->only_groups = groups;
    launch->only_group_count = distinct;
}

static ww_status attach(Profiler *profiler, VmLaunch *launch, VmOutcome *outcome, ww_error *error) {
    size_t slot = 0;
    while (slot < VM_MAX_OBSERVERS && launch->observers[slot])
        slot++;
    uint64_t threads = (uint64_t)launch->block[0] * launch->block[1] * launch->block[2];
    if (slot == VM_MAX_OBSERVERS || threads == 0 || threads > VM_MAX_GROUP_THREADS)
        return error_set(error, WW_ERROR_ARGUMENT, "this launch cannot be profiled");
    KernelProfile *profile = &profiler->profile;
    memcpy(profile->grid, launch->grid, sizeof profile->grid);
    memcpy(profile->block, launch->block, sizeof profile->block);
    profile->shared_bytes = profiler->kernel->shared_bytes + launch->dynamic_shared_bytes;
    for (uint32_t i = 0; i < launch->shared_argument_count; i++)
        profile->shared_bytes += launch->shared_arguments[i].bytes;

    profiler->memory = launch->memory;
    profiler->warps = (uint32_t)ceil_div(threads, GPU_WARP_LANES);
    profiler->group_count = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    profiler->key = launch_key(profiler, launch);

    profiler->out_of_memory = false;
    memset(profiler->sums_started, 0, sizeof profiler->sums_started);
    memset(profiler->counts, 0, profiler->kernel->block_count * sizeof *profiler->counts);
    launch->observers[slot] = &profiler->observer;
    outcome->block_counts = profiler->counts;
    return WW_OK;
}

ww_status profiler_begin(Profiler *profiler, VmLaunch *launch, VmOutcome *outcome, bool estimate,
                         ww_error *error) {
    ww_status status = attach(profiler, launch, outcome, error);
    if (status != WW_OK)
        return status;
    profiler->recalled =
        history_recall(&profiler->history, profiler->key, profiler->lowered.follows_data);
    if (!profiler->recalled || estimate)
        trace_plan(launch->grid, profiler->warps, &profiler->plan);
    if (estimate && profiler->group_count > ESTIMATE_GROUPS)
        sample_groups(profiler, ESTIMATE_GROUPS, launch);
    return profiler->recalled || start_traces(profiler) ? WW_OK : error_no_memory(error);
}

ww_status profiler_begin_planned(Profiler *profiler, VmLaunch *launch, VmOutcome *outcome,
                                 const TracePlan *plan, ww_error *error) {
    ww_status status = attach(profiler, launch, outcome, error);
    if (status != WW_OK)
        return status;
    profiler->recalled = NULL;
    profiler->plan = *plan;
    sample_groups(profiler, 0, launch);
    return start_traces(profiler) ? WW_OK : error_no_memory(error);
}

/* Between barriers, a group moves at the pace of its busiest warp. */
static float block_skew(const Profiler *profiler, uint32_t block) {
    double most = 0, all = 0;
    for (uint32_t g = 0; g < profiler->plan.count; g++) {
        const uint32_t *runs = profiler->watches.items[g].block_runs + block * profiler->warps;
        uint32_t busiest = 0;
        for (uint32_t warp = 0; profiler->watches.items[g].compares_warps && warp < profiler->warps;
             warp++) {
            busiest = MAX(busiest, runs[warp]);
            all += runs[warp];
        }
        most += busiest;
    }
    return all > 0 ? (float)(most * profiler->warps / all) : 1;
}

/* Below 1 for a guarded access, and above for one that moves a whole tile. */
static float requests_per_run(const Profiler *profiler, uint32_t site) {
    const ProfileCode *code = &profiler->lowered.code;
    double requests = 0, runs = 0;
    for (const Watch *watch = profiler->watches.items;
         watch < profiler->watches.items + profiler->plan.count; watch++)
        for (uint32_t warp = 0; warp < profiler->warps; warp++) {
            requests += watch->trace->runs.items[warp * code->site_count + site];
            runs += watch->block_runs[code->sites[site].block * profiler->warps + warp];
        }
    return runs > 0 && requests > 0 ? (float)(requests / runs) : 1;
}

static const Recollection *summarise_traces(Profiler *profiler) {
    const ProfileCode *code = &profiler->lowered.code;
    Recollection found = {
        .key = profiler->key,
        .memory = trace_summarise(code, &profiler->plan, profiler->traces.items,
                                  (AllocationFinder){profiler->memory, find_allocation}),
        .skews = calloc(code->block_count + 1, sizeof *found.skews),
    };
    uint64_t work = 0;
    for (uint32_t g = 0; g < profiler->plan.count; g++)
        work += profiler->traces.items[g].work;
    for (uint32_t i = 0; found.memory && i < code->site_count; i++)
        found.memory->sites[i].per_run = requests_per_run(profiler, i);
    if (work > MAX_IDLE_WORK)
        free_traces(profiler);
    if (!found.memory || !found.skews) {
        free(found.memory);
        free(found.skews);
        return NULL;
    }
    for (uint32_t b = 0; profiler->has_barriers && b < code->block_count; b++)
        found.skews[b] = block_skew(profiler, b);
    return history_remember(&profiler->history, found, work);
}

static BalanceTotals total_groups(Profiler *profiler) {
    BalanceSums all;
    balance_start(&all, profiler->group_count);
    for (size_t i = 0; i < POOL_MAX_THREADS; i++)
        if (profiler->sums_started[i])
            balance_merge(&all, profiler->sums[i]);
    return balance_finish(&all, &profiler->profile.balance);
}

ww_status profiler_finish(Profiler *profiler, KernelProfile *profile, ww_error *error) {
    const Recollection *seen = profiler->recalled ? profiler->recalled : summarise_traces(profiler);
    if (!seen || profiler->out_of_memory)
        return error_no_memory(error);
    BalanceTotals totals = total_groups(profiler);
    history_credit(&profiler->history, totals.instructions);

    double groups_run = (double)MAX(totals.groups, 1), warps_run = groups_run * profiler->warps;
    double scale = (double)profiler->group_count / groups_run;
    double skew =
        (double)totals.longest_sum * profiler->warps / (double)MAX(totals.instructions, 1);
    for (uint32_t b = 0; b < profiler->kernel->block_count; b++) {
        double warps = (double)profiler->counts[b].warps;
        profiler->blocks[b] = (BlockProfile){
            .warps = warps * scale,
            .lanes = (double)profiler->counts[b].lanes * scale,
            .slowest = warps / warps_run * (profiler->has_barriers ? seen->skews[b] : skew),
        };
    }
    profiler->profile.memory = seen->memory;
    *profile = profiler->profile;
    return WW_OK;
}
