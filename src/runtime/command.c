#include "runtime/host_functions.h"
#include "runtime/work.h"

/* Each poll of a loop skips this share of the time that the loop has taken so far. */
enum { MIN_POLL_NS = 1000, POLL_GROWTH = 16 };
/* Below this, the time between two events with no work between them is only that of the calls. */
enum { MIN_HOST_WORK_NS = 20 * 1000 };

static _Thread_local RtTime polled;

static Work marker_work(const RtCommand *command, RtApi api) {
    const GpuHostCosts *costs = rt_costs(api);
    bool is_stamped = command->kind == RT_COMMAND_MARKER && command->wait_count == 0;
    return (Work){
        .engine = ENGINE_NONE,
        .call_seconds = costs->event_call,
        .start_seconds = costs->launch_latency,
        .seconds = is_stamped ? costs->event : 0,
    };
}

static ww_status carry_out(const RtCommand *command, Work *work, ww_error *error) {
    RtApi api;
    if (!schedule_queue_api(command->queue, &api))
        return error_set(error, WW_ERROR_ARGUMENT, "there is no queue %u", command->queue);
    switch (command->kind) {
    case RT_COMMAND_LAUNCH: return work_launch(&command->launch, api, work, error);
    case RT_COMMAND_COPY: return work_copy(&command->copy, api, work, error);
    case RT_COMMAND_FILL: return work_fill(&command->fill, api, work, error);
    case RT_COMMAND_MARKER:
    case RT_COMMAND_BARRIER: *work = marker_work(command, api); return WW_OK;
    }
    return error_set(error, WW_ERROR_ARGUMENT, "unknown kind of command");
}

ww_status ww_rt_submit(const RtCommand *command, RtEvent *event, ww_error *error) {
    ww_clock_enter();
    pthread_mutex_lock(&runtime.device_lock);
    Work work;
    ww_status status = carry_out(command, &work, error);
    if (status == WW_OK) {
        RtEvent scheduled = schedule_work(command, &work);
        if (event)
            *event = scheduled;
    }
    pthread_mutex_unlock(&runtime.device_lock);
    ww_clock_leave();
    return status;
}

/* Each scale is judged by itself, or measured time would decide the timer's costs. */
void ww_rt_wait(const RtEvent *event) {
    ww_clock_enter();
    RtTime wake_up = rt_time(rt_costs(rt_current_api())->wait);
    ww_clock_advance_to((Moment){event->host_end + wake_up, event->end + wake_up});
    kernel_output_flush();
    ww_clock_leave();
}

bool ww_rt_poll(const RtEvent *event) {
    ww_clock_enter();
    RtTime left = event->host_end - ww_clock_now().host;
    if (left > 0) {
        RtTime step = MIN(MAX(polled / POLL_GROWTH, MIN_POLL_NS), left);
        ww_clock_spend((Moment){.host = step});
        polled += step;
    } else {
        ww_clock_advance_to((Moment){.timer = event->end});
        kernel_output_flush();
        polled = 0;
    }
    ww_clock_leave();
    return left <= 0;
}

RtTime ww_rt_elapsed(const RtEvent *first, const RtEvent *second) {
    RtTime by_timer = second->end - first->end, by_host = second->host_end - first->host_end;
    bool times_host = first->work == second->work && by_host - by_timer >= MIN_HOST_WORK_NS;
    return times_host ? by_host : by_timer;
}
