#include "cuda/driver/core.h"

struct Event {
    Object object;
    unsigned flags;
    bool recorded;
    RtEvent moment;
};

static int check(const Event *handle) {
    return object_find(OBJECT_EVENT, handle) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUDA_API cuEventCreate(Event **handle, unsigned flags) {
    DRIVER_CALL(NEEDS_CONTEXT);
    if (!handle ||
        flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS))
        return CUDA_ERROR_INVALID_VALUE;
    *handle = object_create((Object){.kind = OBJECT_EVENT, .owner = &context_current()->object},
                            sizeof(Event));
    if (!*handle)
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*handle)->flags = flags;
    return CUDA_SUCCESS;
}

CUDA_API cuEventDestroy_v2(Event *handle) {
    DRIVER_CALL(NEEDS_INIT);
    return object_destroy_handle(OBJECT_EVENT, handle);
}

CUDA_API cuEventRecord(Event *handle, Stream *stream) {
    DRIVER_CALL(NEEDS_CONTEXT);
    TRY(check(handle));
    TRY(stream_submit(stream, &(RtCommand){.kind = RT_COMMAND_MARKER}, &handle->moment));
    handle->recorded = true;
    return CUDA_SUCCESS;
}

CUDA_API cuStreamWaitEvent(Stream *stream, Event *handle, unsigned flags) {
    DRIVER_CALL(NEEDS_CONTEXT);
    TRY(check(handle));
    RtCommand wait = {.kind = RT_COMMAND_BARRIER, .waits = &handle->moment, .wait_count = 1};
    return flags > 1 ? CUDA_ERROR_INVALID_VALUE : stream_submit(stream, &wait, NULL);
}

CUDA_API cuEventSynchronize(Event *handle) {
    DRIVER_CALL(NEEDS_CONTEXT);
    TRY(check(handle));
    return context_wait(handle->moment);
}

CUDA_API cuEventQuery(Event *handle) {
    DRIVER_CALL(NEEDS_CONTEXT);
    TRY(check(handle));
    return context_poll(handle->moment);
}

static int check_timed(const Event *handle) {
    TRY(check(handle));
    if (!handle->recorded || handle->flags & CU_EVENT_DISABLE_TIMING)
        return CUDA_ERROR_INVALID_HANDLE;
    return context_poll(handle->moment);
}

CUDA_API cuEventElapsedTime_v2(float *milliseconds, Event *start, Event *stop) {
    DRIVER_CALL(NEEDS_CONTEXT);
    TRY(check_timed(start));
    TRY(check_timed(stop));
    return ANSWER(milliseconds, ww_rt_elapsed(&start->moment, &stop->moment) * 1e-6);
}
