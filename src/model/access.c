/* What one request costs each part of the memory system, and how long its warp waits for it. */
#include "model/launch.h"

#include <math.h>

static void cost_on_chip(const GpuDescription *gpu, const ProfileSite *source, Site *site) {
    double passes = site->shape.passes, further = model_constants.pass_latency * (passes - 1);
    if (source->space == SITE_CONSTANT) {
        site->sm_cycles[MODEL_CONSTANT] = passes * gpu->constant_pass;
        site->latency = gpu->constant_latency + 4 * further;
    } else if (source->kind != STEP_ATOMIC) {
        site->sm_cycles[MODEL_SHARED] = passes * gpu->shared_pass;
        site->latency = gpu->shared_latency + further;
    } else if (source->emulated) {
        /* Each turn of the loop loads, and lets one lane of each address through. */
        double turns = site->shape.repeats;
        site->sm_cycles[MODEL_SHARED] =
            (turns + passes) * (gpu->shared_pass + gpu->shared_atomic_pass);
        site->sm_cycles[MODEL_ISSUE] = 4 * turns / gpu->device_schedulers;
        site->latency = turns * (gpu->shared_latency + gpu->shared_atomic_latency);
    } else {
        site->sm_cycles[MODEL_SHARED] = passes * gpu->shared_atomic_pass;
        site->latency = gpu->shared_atomic_latency + further;
    }
}

static double l1_cycles(const GpuDescription *gpu, const RequestShape *shape) {
    const double tags_per_pass = 4;
    double by_banks = shape->ideal_passes * PROFILE_LINE_BYTES / gpu->l1_bandwidth +
                      (shape->passes - shape->ideal_passes) * gpu->l1_line;
    return fmax(fmax(by_banks, gpu->l1_request), shape->lines / tags_per_pass * gpu->l1_line);
}

static void cost_l2(const GpuDescription *gpu, bool writes, Site *site) {
    double bytes = site->l2_sectors * PROFILE_SECTOR_BYTES;
    double bandwidth = writes ? gpu->l2_write_bandwidth : gpu->l2_read_bandwidth;
    double lone_sector = 1 / (writes ? gpu->l2_random_writes : gpu->l2_random_reads);
    site->gpu_cycles[MODEL_L2] = fmax(bytes / bandwidth, site->l2_lines * lone_sector);
    site->sm_cycles[MODEL_L2] = fmax(
        bytes / (writes ? gpu->l2_sm_write_bandwidth : gpu->l2_sm_read_bandwidth), site->l2_lines);
}

/* L2 does a line's atomics one after another. */
static void cost_atomic(const GpuDescription *gpu, Site *site) {
    const RequestShape *shape = &site->shape;
    double spread =
        fmax(shape->sectors * shape->repeats / gpu->atomic_random / 4,
             fmax(shape->lines / gpu->atomic_random, shape->words / gpu->atomic_coalesced));
    double hot = 0;
    if (site->stream) {
        const StreamProfile *stream = site->stream->profile;
        double per_repeat =
            shape->repeats > 1.5 ? gpu->atomic_same_address_lane : gpu->atomic_same_address;
        hot = fmax(stream->hottest_repeats * per_repeat,
                   stream->hottest_sectors * gpu->atomic_same_line / 4);
    }
    site->gpu_cycles[MODEL_ATOMICS] = fmax(spread, hot);
}

static void cost_global(const Launch *launch, const ProfileSite *source, Site *site) {
    const GpuDescription *gpu = launch->gpu;
    const Stream *stream = site->stream;
    site->sm_cycles[MODEL_L1] = l1_cycles(gpu, &site->shape);
    cost_l2(gpu, source->kind != STEP_LOAD, site);
    if (source->kind == STEP_ATOMIC)
        cost_atomic(gpu, site);
    double dram_chance = 0;
    if (stream && stream->l2_sectors > 0) {
        site->gpu_cycles[MODEL_DRAM] = stream->dram_cycles * site->l2_sectors / stream->l2_sectors;
        dram_chance = stream->dram_share;
        if (stream->profile->indirect)
            dram_chance = 1 - pow(1 - dram_chance, fmax(site->l2_lines, 1));
    }
    double l2_latency = source->kind == STEP_ATOMIC ? gpu->atomic_latency : gpu->l2_latency;
    double beyond =
        l2_latency - gpu->l1_latency + dram_chance * (gpu->dram_latency - gpu->l2_latency);
    site->latency = gpu->l1_latency + fmin(site->l1_miss_chance, 1) * beyond +
                    model_constants.pass_latency * fmax(site->sm_cycles[MODEL_L1] - 1, 0);
}

void model_accesses(Launch *launch) {
    for (uint32_t i = 0; i < launch->code->site_count; i++) {
        const ProfileSite *source = &launch->code->sites[i];
        Site *site = &launch->sites[i];
        if (!(site->requests > 0))
            continue;
        if (source->space == SITE_SHARED || source->space == SITE_CONSTANT)
            cost_on_chip(launch->gpu, source, site);
        else
            cost_global(launch, source, site);
    }
}
