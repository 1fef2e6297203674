/* The memset calls. */
#include "cuda/driver/core.h"

#include <string.h>

/* Sets `height` rows of `width` values. */
static int fill(void *to, size_t pitch, const void *value, size_t value_bytes, size_t width,
                size_t height, Stream *stream, bool is_async) {
    if (!width || !height)
        return CUDA_SUCCESS;
    RtAllocation allocation;
    size_t row_bytes;
    if (!ww_rt_lookup(to, &allocation) || (uintptr_t)to % value_bytes ||
        __builtin_mul_overflow(width, value_bytes, &row_bytes) ||
        (height > 1 && (pitch < row_bytes || pitch % value_bytes)))
        return CUDA_ERROR_INVALID_VALUE;
    RtCommand command = {.kind = RT_COMMAND_FILL,
                         .fill = {.to = {to, pitch, 0},
                                  .extent = {row_bytes, height, 1},
                                  .pattern_bytes = value_bytes}};
    memcpy(command.fill.pattern, value, value_bytes);
    RtEvent done;
    TRY(stream_submit(stream, &command, &done));
    /* Even the plain calls wait only if the host can see the memory. */
    return is_async || allocation.kind == RT_MEMORY_DEVICE ? CUDA_SUCCESS : context_wait(done);
}

#define MEMSET_CALLS(bits)                                                                         \
    CUDA_API cuMemsetD##bits##_v2(void *to, uint##bits##_t value, size_t count) {                  \
        DRIVER_CALL(NEEDS_CONTEXT);                                                                \
        return fill(to, 0, &value, sizeof value, count, 1, NULL, false);                           \
    }                                                                                              \
    CUDA_API cuMemsetD##bits##Async(void *to, uint##bits##_t value, size_t count,                  \
                                    Stream *stream) {                                              \
        DRIVER_CALL(NEEDS_CONTEXT);                                                                \
        return fill(to, 0, &value, sizeof value, count, 1, stream, true);                          \
    }                                                                                              \
    CUDA_API cuMemsetD2D##bits##_v2(void *to, size_t pitch, uint##bits##_t value, size_t width,    \
                                    size_t height) {                                               \
        DRIVER_CALL(NEEDS_CONTEXT);                                                                \
        return fill(to, pitch, &value, sizeof value, width, height, NULL, false);                  \
    }                                                                                              \
    CUDA_API cuMemsetD2D##bits##Async(void *to, size_t pitch, uint##bits##_t value, size_t width,  \
                                      size_t height, Stream *stream) {                             \
        DRIVER_CALL(NEEDS_CONTEXT);                                                                \
        return fill(to, pitch, &value, sizeof value, width, height, stream, true);                 \
    }

MEMSET_CALLS(8)
MEMSET_CALLS(16)
MEMSET_CALLS(32)
