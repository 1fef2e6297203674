/* Stream-ordered allocation. Commands take effect in the order of the calls, so memory can come and
   go at once; a pool only keeps the counts and settings that programs read back. */
#include "cuda/driver/core.h"

struct Pool {
    Object object;
    uint64_t attributes[CU_MEMPOOL_ATTR_USED_MEM_HIGH + 1];
};

static Pool *default_pool, *chosen_pool;

static int check(const Pool *handle) {
    return object_find(OBJECT_POOL, handle) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static bool is_switch(int attribute) { return attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD; }

static int create(Pool **handle) {
    *handle = object_create((Object){.kind = OBJECT_POOL}, sizeof(Pool));
    if (!*handle)
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (int attribute = 1; is_switch(attribute); attribute++)
        (*handle)->attributes[attribute] = 1;
    return CUDA_SUCCESS;
}

void pool_count(Pool *handle, int64_t bytes) {
    if (check(handle)) /* its memory may outlive it */
        return;
    uint64_t *counts = handle->attributes;
    uint64_t used = counts[CU_MEMPOOL_ATTR_USED_MEM_CURRENT] + bytes;
    counts[CU_MEMPOOL_ATTR_USED_MEM_CURRENT] = counts[CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT] = used;
    counts[CU_MEMPOOL_ATTR_USED_MEM_HIGH] = MAX(counts[CU_MEMPOOL_ATTR_USED_MEM_HIGH], used);
    counts[CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH] =
        MAX(counts[CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH], used);
}

CUDA_API cuDeviceGetDefaultMemPool(Pool **handle, int device) {
    DRIVER_CALL(NEEDS_INIT);
    TRY(device_check(device));
    if (!default_pool)
        TRY(create(&default_pool));
    return ANSWER(handle, default_pool);
}

CUDA_API cuDeviceGetMemPool(Pool **handle, int device) {
    DRIVER_CALL(NEEDS_INIT);
    TRY(cuDeviceGetDefaultMemPool(handle, device));
    return check(chosen_pool) ? CUDA_SUCCESS : ANSWER(handle, chosen_pool);
}

CUDA_API cuDeviceSetMemPool(int device, Pool *handle) {
    DRIVER_CALL(NEEDS_INIT);
    TRY(device_check(device));
    TRY(check(handle));
    chosen_pool = handle;
    return CUDA_SUCCESS;
}

CUDA_API cuMemPoolCreate(Pool **handle, const CUmemPoolProps *properties) {
    DRIVER_CALL(NEEDS_INIT);
    if (!handle || !properties)
        return CUDA_ERROR_INVALID_VALUE;
    if (properties->handleTypes || properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return ww_cuda_refuse("a memory pool on the host or shared between processes");
    TRY(device_check(properties->location.id));
    return create(handle);
}

CUDA_API cuMemPoolDestroy(Pool *handle) {
    DRIVER_CALL(NEEDS_INIT);
    TRY(handle == default_pool ? CUDA_ERROR_INVALID_VALUE : check(handle));
    return object_destroy_handle(OBJECT_POOL, handle);
}

static int check_attribute(const Pool *handle, int attribute, const void *value) {
    if (!value || attribute < 1 || attribute > CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        return CUDA_ERROR_INVALID_VALUE;
    return check(handle);
}

CUDA_API cuMemPoolGetAttribute(Pool *handle, int attribute, void *value) {
    DRIVER_CALL(NEEDS_INIT);
    TRY(check_attribute(handle, attribute, value));
    uint64_t stored = handle->attributes[attribute];
    return is_switch(attribute) ? ANSWER((int *)value, stored) : ANSWER((uint64_t *)value, stored);
}

CUDA_API cuMemPoolSetAttribute(Pool *handle, int attribute, void *value) {
    DRIVER_CALL(NEEDS_INIT);
    TRY(check_attribute(handle, attribute, value));
    if (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT ||
        attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT)
        return CUDA_ERROR_INVALID_VALUE;
    handle->attributes[attribute] = is_switch(attribute) ? *(unsigned *)value : *(uint64_t *)value;
    return CUDA_SUCCESS;
}

/* A pool holds no memory in reserve, so there is nothing to give back. */
CUDA_API cuMemPoolTrimTo(Pool *handle, UNUSED size_t bytes_to_keep) {
    DRIVER_CALL(NEEDS_INIT);
    return check(handle);
}

CUDA_API cuMemAllocFromPoolAsync(void **pointer, size_t bytes, Pool *handle, Stream *stream) {
    DRIVER_CALL(NEEDS_CONTEXT);
    TRY(check(handle));
    TRY(stream_event(stream, &(RtEvent){0}));
    return memory_allocate(RT_MEMORY_DEVICE, bytes, 0, handle, pointer);
}

CUDA_API cuMemAllocAsync(void **pointer, size_t bytes, Stream *stream) {
    DRIVER_CALL(NEEDS_CONTEXT);
    Pool *pool;
    TRY(cuDeviceGetMemPool(&pool, 0));
    return cuMemAllocFromPoolAsync(pointer, bytes, pool, stream);
}

CUDA_API cuMemFreeAsync(void *pointer, Stream *stream) {
    DRIVER_CALL(NEEDS_CONTEXT);
    TRY(stream_event(stream, &(RtEvent){0}));
    if (pointer && object_destroy_handle(OBJECT_ALLOCATION, pointer))
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}
