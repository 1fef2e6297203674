/* Streams, and the calls into the program that they order. */
#include "cuda/driver/core.h"

enum { HIGHEST_PRIORITY = -5 };

struct Stream {
    Object object;
    RtQueue queue;
    unsigned flags;
    int priority;
};

static _Thread_local bool null_is_per_thread;
static _Thread_local struct {
    Stream *handle;
    uint64_t id; /* tells it from a later stream at the same address */
} own;

WW_API bool ww_cuda_default_to_per_thread(bool per_thread) {
    bool before = null_is_per_thread;
    null_is_per_thread = per_thread;
    return before;
}

static void release(void *stream) { ww_rt_queue_free(((Stream *)stream)->queue); }

static int create(RtQueueKind kind, Stream **handle) {
    RtQueue queue;
    TRY(driver_result(ww_rt_queue_create(RT_API_CUDA, kind, &queue, NULL)));
    *handle = object_create(
        (Object){.kind = OBJECT_STREAM, .owner = &context_current()->object, .release = release},
        sizeof(Stream));
    if (!*handle) {
        ww_rt_queue_free(queue);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    (*handle)->queue = queue;
    return CUDA_SUCCESS;
}

static int find_per_thread(Stream **stream) {
    const Object *object = object_find(OBJECT_STREAM, own.handle);
    if (!object || object->id != own.id || object->owner != &context_current()->object) {
        TRY(create(RT_QUEUE_BLOCKING, &own.handle));
        own.id = own.handle->object.id;
    }
    return ANSWER(stream, own.handle);
}

static int find(Stream *handle, Stream **stream) {
    if ((uintptr_t)handle == CU_STREAM_PER_THREAD || (!handle && null_is_per_thread))
        return find_per_thread(stream);
    if ((uintptr_t)handle == CU_STREAM_LEGACY || !handle) {
        Context *context = context_current();
        if (!context->null_stream)
            TRY(create(RT_QUEUE_LEGACY, &context->null_stream));
        return ANSWER(stream, context->null_stream);
    }
    *stream = object_find(OBJECT_STREAM, handle);
    return *stream ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

/* Races and reads of unwritten memory are reported, but stop nothing: nor do they on a GPU. */
static int sticky_error(VmFaultKind fault) {
    switch (fault) {
    case VM_FAULT_NONE:
    case VM_FAULT_RACE:
    case VM_FAULT_UNINITIALISED: return CUDA_SUCCESS;
    case VM_FAULT_OUT_OF_BOUNDS: return CUDA_ERROR_ILLEGAL_ADDRESS;
    case VM_FAULT_MISALIGNED: return CUDA_ERROR_MISALIGNED_ADDRESS;
    case VM_FAULT_TIMEOUT: return CUDA_ERROR_LAUNCH_TIMEOUT;
    case VM_FAULT_UNSUPPORTED: return CUDA_ERROR_ILLEGAL_INSTRUCTION;
    case VM_FAULT_ASSERT: return CUDA_ERROR_ASSERT;
    default: return CUDA_ERROR_LAUNCH_FAILED;
    }
}

int stream_submit(Stream *handle, RtCommand *command, RtEvent *event) {
    Context *context = context_current();
    Stream *stream;
    TRY(find(handle, &stream));
    command->queue = stream->queue;
    RtEvent done = {0};
    if (!context->fault) {
        ww_error error;
        ww_status status = ww_rt_submit(command, &done, &error);
        if (status && command->kind == RT_COMMAND_LAUNCH)
            ww_rt_warn("%s", error.message);
        TRY(driver_result(status));
        context->fault = sticky_error(done.fault);
    }
    if (event)
        *event = done;
    return CUDA_SUCCESS;
}

int stream_event(Stream *handle, RtEvent *event) {
    Stream *stream;
    TRY(find(handle, &stream));
    return ANSWER(event, ww_rt_queue_event(stream->queue));
}

CUDA_API cuStreamCreateWithPriority(Stream **handle, unsigned flags, int priority) {
    DRIVER_CALL(NEEDS_CONTEXT);
    if (!handle || flags & ~CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(create(flags ? RT_QUEUE_IN_ORDER : RT_QUEUE_BLOCKING, handle));
    (*handle)->flags = flags;
    (*handle)->priority = MAX(HIGHEST_PRIORITY, MIN(priority, 0));
    return CUDA_SUCCESS;
}

CUDA_API cuStreamCreate(Stream **handle, unsigned flags) {
    DRIVER_CALL(NEEDS_CONTEXT);
    return cuStreamCreateWithPriority(handle, flags, 0);
}

CUDA_API cuStreamDestroy_v2(Stream *handle) {
    DRIVER_CALL(NEEDS_INIT);
    return object_destroy_handle(OBJECT_STREAM, handle);
}

CUDA_API cuCtxGetStreamPriorityRange(int *lowest, int *highest) {
    DRIVER_CALL(NEEDS_CONTEXT);
    if (lowest)
        *lowest = 0;
    if (highest)
        *highest = HIGHEST_PRIORITY;
    return CUDA_SUCCESS;
}

CUDA_API cuStreamGetFlags(Stream *stream, unsigned *flags) {
    DRIVER_CALL(NEEDS_CONTEXT);
    TRY(find(stream, &stream));
    return ANSWER(flags, stream->flags);
}

CUDA_API cuStreamGetPriority(Stream *stream, int *priority) {
    DRIVER_CALL(NEEDS_CONTEXT);
    TRY(find(stream, &stream));
    return ANSWER(priority, stream->priority);
}

CUDA_API cuStreamGetId(Stream *stream, unsigned long long *id) {
    DRIVER_CALL(NEEDS_CONTEXT);
    TRY(find(stream, &stream));
    return ANSWER(id, stream->object.id);
}

CUDA_API cuStreamGetDevice(Stream *stream, int *device) {
    DRIVER_CALL(NEEDS_CONTEXT);
    TRY(find(stream, &stream));
    return ANSWER(device, 0);
}

CUDA_API cuStreamGetCtx(Stream *stream, Context **context) {
    DRIVER_CALL(NEEDS_CONTEXT);
    TRY(find(stream, &stream));
    return ANSWER(context, (Context *)stream->object.owner);
}

CUDA_API cuStreamGetCtx_v2(Stream *stream, Context **context, void **green_context) {
    if (green_context)
        *green_context = NULL;
    return cuStreamGetCtx(stream, context);
}

/* Graphs are refused, so no stream ever captures. */
CUDA_API cuStreamIsCapturing(Stream *stream, int *status) {
    DRIVER_CALL(NEEDS_CONTEXT);
    TRY(find(stream, &stream));
    return ANSWER(status, CU_STREAM_CAPTURE_STATUS_NONE);
}

CUDA_API cuThreadExchangeStreamCaptureMode(int *mode) {
    static _Thread_local int current;
    if (!mode)
        return CUDA_ERROR_INVALID_VALUE;
    int before = current;
    current = *mode;
    return ANSWER(mode, before);
}

CUDA_API cuStreamSynchronize(Stream *stream) {
    DRIVER_CALL(NEEDS_CONTEXT);
    RtEvent work;
    TRY(stream_event(stream, &work));
    return context_wait(work);
}

CUDA_API cuStreamQuery(Stream *stream) {
    DRIVER_CALL(NEEDS_CONTEXT);
    RtEvent work;
    TRY(stream_event(stream, &work));
    return context_poll(work);
}

/* Commands take effect when they are submitted, so a callback's turn has come at once. */
static int call_back(Stream *stream, CUstreamCallback callback, CUhostFn function, void *data) {
    RtEvent work;
    TRY(stream_event(stream, &work));
    int fault = context_current()->fault;
    ww_rt_wait(&work);
    int depth = driver_suspend();
    if (callback)
        callback(stream, fault, data);
    else if (!fault)
        function(data);
    driver_resume(depth);
    return CUDA_SUCCESS;
}

CUDA_API cuLaunchHostFunc(Stream *stream, CUhostFn function, void *data) {
    DRIVER_CALL(NEEDS_CONTEXT);
    return function ? call_back(stream, NULL, function, data) : CUDA_ERROR_INVALID_VALUE;
}

CUDA_API cuStreamAddCallback(Stream *stream, CUstreamCallback callback, void *data,
                             unsigned flags) {
    DRIVER_CALL(NEEDS_CONTEXT);
    return callback && !flags ? call_back(stream, callback, NULL, data) : CUDA_ERROR_INVALID_VALUE;
}
