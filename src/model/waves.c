/* Groups pass through the SMs in waves. A wave takes the time of its busiest resource, blended with
   the time that a group needs even alone; uneven groups then add a tail. */
#include "model/launch.h"

#include <math.h>

static double norm(double a, double b, double exponent) {
    double larger = fmax(a, b), ratio = larger > 0 ? fmin(a, b) / larger : 0;
    return ratio < 0.02 && exponent > 2 ? larger
                                        : larger * pow(1 + pow(ratio, exponent), 1 / exponent);
}

static bool is_per_scheduler(int resource) {
    return resource >= MODEL_ISSUE && resource <= MODEL_TENSOR;
}

/* `resident` groups on the busiest SM, with `load` times the mean work; `groups` on the GPU. */
typedef struct {
    double resident, load, groups;
} Wave;

static void find_busy_cycles(const Launch *launch, const double *speedups, Wave wave,
                             double *busy) {
    double warps = wave.resident * launch->warps_per_group,
           schedulers = launch->gpu->device_schedulers;
    double uneven = ceil(warps / schedulers) * schedulers / warps;
    for (int r = 0; r < MODEL_RESOURCE_COUNT; r++) {
        double on_sm =
            launch->demand.sm[r] * wave.resident * wave.load * (is_per_scheduler(r) ? uneven : 1);
        busy[r] = fmax(on_sm, launch->demand.gpu[r] * wave.groups) / launch->groups / speedups[r];
    }
}

/* Groups with barriers move through their phases as one, so few of them overlap poorly. */
static double overlap(const Launch *launch, double resident, double exponent) {
    double lockstep = model_constants.lockstep * fmin(launch->barriers, 1) / resident;
    return 1 / (1 / exponent + lockstep * (1 - 1 / exponent));
}

static double wave_cycles(const Launch *launch, const double *speedups, Wave wave, double latency,
                          double *busy) {
    find_busy_cycles(launch, speedups, wave, busy);
    /* Arithmetic shares the issue slots, L1 and shared memory share their banks, and what goes to
       DRAM has gone through L2. */
    double pipe = 0;
    for (int r = MODEL_FP32; r <= MODEL_TENSOR; r++)
        pipe = fmax(pipe, busy[r]);
    double compute =
        norm(busy[MODEL_ISSUE], pipe * model_constants.pipe_weight, model_constants.pipe_overlap);
    compute = fmax(compute, pipe);
    double near =
        fmax(busy[MODEL_SHARED] + busy[MODEL_L1], fmax(busy[MODEL_CONSTANT], busy[MODEL_BARRIERS]));
    double far = norm(fmax(busy[MODEL_L2], busy[MODEL_ATOMICS]), busy[MODEL_DRAM],
                      model_constants.far_overlap);
    double exponent = overlap(launch, wave.resident, model_constants.resource_overlap);
    double throughput =
        norm(norm(compute, near, overlap(launch, wave.resident, model_constants.near_overlap)), far,
             exponent);
    /* A warp does not queue behind itself. */
    double own =
        compute / ceil(wave.resident * launch->warps_per_group / launch->gpu->device_schedulers);
    double blended = norm(fmax(latency - own, 0), throughput,
                          overlap(launch, wave.resident, model_constants.latency_overlap));
    return fmax(fmax(blended, latency), busy[MODEL_DISPATCH]);
}

static double add_waves(const Launch *launch, const double *speedups, Wave wave, double count,
                        double latency, Schedule *schedule) {
    double busy[MODEL_RESOURCE_COUNT];
    double cycles = wave_cycles(launch, speedups, wave, latency, busy);
    busy[MODEL_LATENCY] = latency;
    for (int r = 0; r < MODEL_RESOURCE_COUNT; r++)
        schedule->alone[r] += count * busy[r];
    schedule->cycles += count * cycles;
    return cycles;
}

/* The expected most of many sums of `count` groups, over their mean. */
static double busiest_load(const Launch *launch, double count) {
    const GroupBalance *balance = &launch->profile->balance;
    double excess = balance->deviation * sqrt(log(launch->sms) / count);
    return 1 + fmax(fmin(excess, balance->heaviest - 1), 0);
}

/* A long group moves at the pace of the crowd while there is one, and then at its own. */
static double tail_cycles(const Launch *launch, double bulk, double crowded_pace, double own_pace) {
    const GroupBalance *balance = &launch->profile->balance;
    double before = 0, tail = 0;
    for (uint32_t i = 0; i < balance->slice_count; i++) {
        double work = balance->slice_mean[i] / (double)balance->slice_count;
        double start = bulk * fmax(before + work / 2 - launch->wave / launch->groups, 0);
        double done = fmax((bulk - start) / crowded_pace, 1);
        tail = fmax(tail, (balance->slice_longest[i] - done) * own_pace);
        before += work;
    }
    return tail;
}

Schedule model_waves(const Launch *launch, const double *speedups) {
    Schedule schedule = {0};
    double lifetime = launch->lifetime / speedups[MODEL_LATENCY];
    double turnaround = launch->gpu->dispatch_turnaround / speedups[MODEL_DISPATCH];
    double full = ceil(launch->groups_per_sm / launch->resident) - 1, pace = 0;
    if (full > 0)
        pace = add_waves(launch, speedups, (Wave){launch->resident, 1, launch->wave}, full,
                         lifetime + turnaround, &schedule);
    double rest = launch->groups_per_sm - full * launch->resident;
    Wave last = {rest, busiest_load(launch, rest), launch->groups - full * launch->wave};
    pace = fmax(pace, add_waves(launch, speedups, last, 1, lifetime, &schedule));
    schedule.cycles += model_constants.cold_start +
                       model_constants.fetch_cycles * launch->code_size +
                       model_constants.ramp * fmin(lifetime, launch->gpu->dram_latency);

    schedule.even_cycles =
        schedule.cycles * launch->groups / (launch->groups_per_sm * launch->gpu->device_sms);
    double tail = launch->profile->balance.longest > 1.01
                      ? tail_cycles(launch, schedule.cycles, pace, lifetime)
                      : 0;
    schedule.cycles += tail;
    schedule.alone[MODEL_LATENCY] =
        fmax(schedule.alone[MODEL_LATENCY], lifetime * launch->profile->balance.longest);
    return schedule;
}
