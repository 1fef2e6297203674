#include "base/util.h"
#include "model/cpu.h"
#include "model/launch.h"

#include <math.h>
#include <stdlib.h>

static void place_groups(Launch *launch, const GpuOccupancy *occupancy, uint32_t threads) {
    const uint32_t *grid = launch->profile->grid;
    launch->groups = fmax((double)grid[0] * grid[1] * grid[2], 1);
    launch->warps_per_group = (double)MAX(ceil_div(threads, GPU_WARP_LANES), 1);
    launch->sms = fmin(launch->gpu->device_sms, launch->groups);
    launch->groups_per_sm = ceil(launch->groups / launch->sms);
    /* A group that does not fit is timed as if one just did: registers may be overestimated. */
    launch->resident = fmin(MAX(occupancy->groups, 1), launch->groups_per_sm);
    launch->wave = fmin(launch->resident * launch->sms, launch->groups);
}

static double launch_seconds(const Launch *launch, ModelResource doubled, Schedule *schedule) {
    double speedups[MODEL_RESOURCE_COUNT];
    for (int r = 0; r < MODEL_RESOURCE_COUNT; r++)
        speedups[r] = r == (int)doubled ? 2 : 1;
    *schedule = model_waves(launch, speedups);
    return launch->gpu->host[launch->profile->api].kernel / speedups[MODEL_LAUNCH] +
           schedule->cycles / launch->gpu->device_clock;
}

static void find_band(const GpuDescription *gpu, Prediction *prediction) {
    prediction->low = prediction->seconds / (1 + gpu->accuracy_p90_error);
    prediction->high = prediction->seconds /
                       fmax(1 - gpu->accuracy_p90_error, 1 / (1 + 2 * gpu->accuracy_p90_error));
    prediction->validated = gpu->accuracy_validated != 0;
}

static void find_times(const Launch *launch, Prediction *prediction) {
    const GpuDescription *gpu = launch->gpu;
    Schedule schedule;
    prediction->seconds = launch_seconds(launch, MODEL_RESOURCE_COUNT, &schedule);
    find_band(gpu, prediction);
    prediction->imbalance = schedule.cycles / schedule.even_cycles;
    double *seconds = prediction->resource_seconds;
    for (int r = 0; r < MODEL_RESOURCE_COUNT; r++) {
        seconds[r] = r == MODEL_LAUNCH ? gpu->host[launch->profile->api].kernel
                                       : schedule.alone[r] / gpu->device_clock;
        if (seconds[r] > seconds[prediction->limiter])
            prediction->limiter = (ModelResource)r;
    }
    prediction->upgraded_seconds = INFINITY;
    for (ModelResource r = 0; r < MODEL_RESOURCE_COUNT; r++) {
        double upgraded = seconds[r] * 2 >= seconds[prediction->limiter]
                              ? launch_seconds(launch, r, &schedule)
                              : INFINITY;
        if (upgraded < prediction->upgraded_seconds) {
            prediction->upgraded_seconds = upgraded;
            prediction->best_upgrade = r;
        }
    }
}

static void find_figures(const Launch *launch, Prediction *prediction) {
    const GpuDescription *gpu = launch->gpu;
    double room = MAX(prediction->occupancy.groups, 1) * gpu->device_sms;
    prediction->waves = launch->groups / room;
    prediction->gpu_share = fmin(prediction->waves, 1);
    prediction->achieved_occupancy = fmin(
        launch->wave * launch->warps_per_group / (gpu->limits_warps_per_sm * gpu->device_sms), 1);
    prediction->instructions = launch->instructions;
    prediction->active_lanes =
        launch->instructions > 0 ? launch->lanes / launch->instructions / GPU_WARP_LANES : 1;
    prediction->flops = launch->flops;
    prediction->dram_bytes = launch->dram_bytes;
    double loaded = 0, l1_missed = 0, l2_missed = 0;
    for (uint32_t i = 0; i < launch->code->site_count; i++) {
        const Site *site = &launch->sites[i];
        prediction->l2_bytes += site->requests * site->l2_sectors * PROFILE_SECTOR_BYTES;
        if (launch->code->sites[i].kind == STEP_LOAD && site->stream) {
            loaded += site->requests * site->shape.sectors;
            l1_missed += site->requests * site->l2_sectors;
            l2_missed += site->requests * site->l2_sectors * site->stream->dram_share;
        }
    }
    prediction->l1_hit_rate = loaded > 0 ? fmax(1 - l1_missed / loaded, 0) : 0;
    prediction->l2_hit_rate = l1_missed > 0 ? 1 - l2_missed / l1_missed : 0;
}

ww_status model_predict(const KernelProfile *profile, const GpuDescription *gpu, ModelCache *cache,
                        Prediction *prediction, LineCost *lines, ww_error *error) {
    if (gpu->cpu_lanes) {
        model_cpu(profile, gpu, prediction, lines);
        find_band(gpu, prediction);
        return WW_OK;
    }
    const ProfileCode *code = profile->code;
    uint32_t threads = profile->block[0] * profile->block[1] * profile->block[2];
    uint32_t registers = MIN(code->registers, (uint32_t)gpu->limits_registers_per_thread);
    *prediction =
        (Prediction){.occupancy = gpu_occupancy(gpu, threads, registers, profile->shared_bytes)};
    Launch launch = {.profile = profile, .code = code, .gpu = gpu};
    if (!(launch.sites = calloc(code->site_count + 1, sizeof *launch.sites)))
        return error_no_memory(error);
    place_groups(&launch, &prediction->occupancy, threads);
    model_l1(&launch);
    model_l2(&launch, cache);
    model_accesses(&launch);
    model_atomics(&launch);
    model_demand(&launch);
    bool done = model_latency(&launch);
    if (done) {
        find_times(&launch, prediction);
        find_figures(&launch, prediction);
        if (lines)
            model_lines(&launch, prediction, lines);
    }
    free(launch.sites);
    return done ? WW_OK : error_no_memory(error);
}
