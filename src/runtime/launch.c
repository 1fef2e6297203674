#include "runtime/buffers.h"
#include "runtime/checks.h"
#include "runtime/faults.h"
#include "runtime/host_functions.h"
#include "runtime/inspector.h"
#include "runtime/totals.h"
#include "runtime/work.h"

#include <string.h>

static struct {
    LaunchInspector *function;
    void *context;
} inspector;

void ww_rt_inspect_launches(LaunchInspector *function, void *context) {
    RT_LOCK(device_lock);
    inspector.function = function;
    inspector.context = context;
}

static double product(const uint32_t sizes[3]) { return (double)sizes[0] * sizes[1] * sizes[2]; }

static ww_status count_resident(const RtLaunch *request, uint32_t *resident, ww_error *error) {
    const RtKernel *kernel = request->kernel;
    const GpuDescription *gpu = &runtime.gpus[0];
    double threads = product(request->block), groups = product(request->grid);
    if (threads < 1 || groups < 1 || threads > gpu->limits_threads_per_group || groups >= 0x1p63)
        return error_set(error, WW_ERROR_ARGUMENT, "cannot launch %.0f groups of %.0f threads",
                         groups, threads);
    uint64_t shared_bytes = request->dynamic_shared_bytes;
    for (uint32_t i = 0; i < request->shared_argument_count; i++)
        shared_bytes += request->shared_arguments[i].bytes;
    *resident = ww_rt_groups_per_sm(kernel, threads, shared_bytes) * gpu->device_sms;
    if (*resident == 0)
        return error_set(error, WW_ERROR_LIMIT,
                         "%s: a group of %.0f threads with %u registers each and %lu bytes of "
                         "shared memory does not fit on the %s",
                         kernel->title, threads, kernel->info.registers,
                         kernel->info.shared_bytes + shared_bytes, gpu->name);
    if (request->cooperative && groups > *resident)
        return error_set(error, WW_ERROR_LIMIT, "%s: %.0f cooperating groups, but room for %u",
                         kernel->title, groups, *resident);
    return WW_OK;
}

static VmLaunch translate(const RtLaunch *request, RtApi api, const VmMemoryMap *memory) {
    VmLaunch launch = {
        .kernel = request->kernel->vm,
        .parameters = request->parameters,
        .dynamic_shared_bytes = request->dynamic_shared_bytes,
        .shared_arguments = request->shared_arguments,
        .shared_argument_count = request->shared_argument_count,
        .memory = memory,
        .host_context = (void *)request,
        .strict_barriers = api == RT_API_OPENCL,
        .sm_count = runtime.gpus[0].device_sms,
        .threads = runtime.threads,
        .timeout_seconds = runtime.timeout_seconds,
        .progress_label = request->kernel->title,
    };
    memcpy(launch.grid, request->grid, sizeof launch.grid);
    memcpy(launch.block, request->block, sizeof launch.block);
    memcpy(launch.envregs, request->envregs, sizeof request->envregs);
    return launch;
}

static void inspect(const RtLaunch *request, RtApi api, const VmLaunch *launch,
                    const VmOutcome *outcome) {
    if (!inspector.function)
        return;
    const RtKernel *kernel = request->kernel;
    inspector.function(inspector.context,
                       &(InspectedLaunch){request, api, kernel->ptx,
                                          profiler_code(kernel->profiler), launch, &runtime.gpus[0],
                                          outcome, vm_run});
    host_functions_end_trials();
}

static ww_status execute(const RtLaunch *request, VmLaunch *launch, VmOutcome *outcome,
                         ww_error *error) {
    kernel_output_flush();
    ww_status status = checks_begin(request, launch, error);
    if (status != WW_OK)
        return status;
    buffer_narrow(request->parts, request->part_count);
    status = vm_run(launch, outcome, error);
    buffer_widen(request->parts, request->part_count);
    kernel_output_gather();
    checks_end(request);
    if (status == WW_OK && outcome->fault.kind != VM_FAULT_NONE) {
        kernel_output_flush();
        /* The groups that ran may have needed the ones that were left out. */
        if (launch->only_groups)
            ww_rt_warn("a fault under --estimate may come from skipped groups; run without it");
        fault_report(request, &outcome->fault, NULL);
    }
    return status;
}

static Work describe_work(const RtLaunch *request, RtApi api, const Prediction *prediction) {
    const GpuHostCosts *costs = rt_costs(api);
    Work work = {
        .engine = ENGINE_SMS,
        .share = MIN(prediction->gpu_share, 1),
        .call_seconds = costs->launch_call,
        .start_seconds = costs->launch_latency,
        .seconds = prediction->seconds,
        .gap_seconds = costs->kernel_gap,
        .is_traced = true,
        .record = {.span = {.name = request->kernel->record->name, .activity = ACTIVITY_KERNEL}},
    };
    work.record.launch.flops = prediction->flops;
    work.record.launch.dram_bytes = prediction->dram_bytes;
    work.record.launch.limiter = prediction->limiter;
    memcpy(work.record.launch.grid, request->grid, sizeof request->grid);
    memcpy(work.record.launch.block, request->block, sizeof request->block);
    return work;
}

ww_status work_launch(const RtLaunch *request, RtApi api, Work *work, ww_error *error) {
    RtKernel *kernel = request->kernel;
    VmMemoryMap memory = buffer_map();
    VmLaunch launch = translate(request, api, &memory);
    ww_status status = count_resident(request, &launch.resident_groups, error);
    if (status != WW_OK)
        return status;
    if (!totals_prepare(kernel))
        return error_no_memory(error);
    inspect(request, api, &launch, NULL);

    VmOutcome outcome = {0};
    KernelProfile profile;
    Prediction prediction;
    /* Cooperating groups wait for each other, so none can be left out. */
    bool samples = runtime.estimate && !request->cooperative;
    status = profiler_begin(kernel->profiler, &launch, &outcome, samples, error);
    if (status == WW_OK)
        status = execute(request, &launch, &outcome, error);
    if (status == WW_OK)
        status = profiler_finish(kernel->profiler, &profile, error);
    if (status == WW_OK)
        status = totals_add_launch(kernel, &profile, &prediction, error);
    if (status == WW_OK) {
        inspect(request, api, &launch, &outcome);
        *work = describe_work(request, api, &prediction);
        work->record.launch.atomics = totals_count_atomics(&profile);
        work->fault = outcome.fault.kind;
    }
    return status;
}
