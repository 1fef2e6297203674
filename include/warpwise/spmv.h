/* The sparse matrix-vector product y = alpha A x + beta y, on a GPU or the CPU. */
#ifndef WARPWISE_SPMV_H
#define WARPWISE_SPMV_H

#include <warpwise/csr.h>
#include <warpwise/device.h>

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A plan does one product at a time. For streams or threads that overlap, make one each. */
typedef struct ww_spmv_plan ww_spmv_plan;

/* Start from {0}, which gives the defaults. A stream is a CUstream or cudaStream_t. */
typedef struct ww_spmv_options {
    ww_device device;
    const char *method;     /* see ww_spmv_method_name; NULL is "auto" */
    void *stream;           /* GPU: planning comes after the work already in this stream */
    unsigned threads;       /* CPU: at most this many; 0 is one for each processor */
    unsigned lanes_per_row; /* GPU, named methods: 1, 2, 4, 8, 16 or 32; 0 goes by the mean row */
    uint64_t reserved[8];
} ww_spmv_options;

typedef struct ww_spmv_info {
    ww_device device;
    const char *device_name; /* lives as long as the plan */
    const char *method;
    size_t extra_bytes; /* what the plan holds beyond one copy of the CSR arrays */
    uint64_t reserved[8];
} ww_spmv_info;

/* The methods of a device, from index 0 ("auto") until NULL. */
WW_API const char *ww_spmv_method_name(ww_device device, size_t index);

/* Checks the matrix and prepares its products. `options` may be NULL.
   A GPU plan copies arrays that are in host memory. Otherwise the plan reads the caller's arrays,
   which must outlive it; their offsets and columns must not change. */
WW_API ww_status ww_spmv_create(const ww_csr *matrix, const ww_spmv_options *options,
                                ww_spmv_plan **plan, ww_error *error);

/* x and y have the matrix's precision, lie in the memory of the plan's device, and do not overlap.
   With beta = 0, y is not read. A GPU plan queues the product on `stream` and returns; a CPU plan
   ignores `stream`. */
WW_API ww_status ww_spmv_apply(ww_spmv_plan *plan, double alpha, const void *x, double beta,
                               void *y, void *stream, ww_error *error);

/* The same for x and y in host memory, on any device. Returns when y is complete. */
WW_API ww_status ww_spmv_apply_host(ww_spmv_plan *plan, double alpha, const void *x, double beta,
                                    void *y, ww_error *error);

/* Gives later products new values, which lie in the same kind of memory as the first ones and are
   copied or kept as those were. Call it also after changing the values in place. */
WW_API ww_status ww_spmv_update_values(ww_spmv_plan *plan, const void *values, void *stream,
                                       ww_error *error);

WW_API void ww_spmv_describe(const ww_spmv_plan *plan, ww_spmv_info *info);

/* Accepts NULL. Queued products must have finished. */
WW_API void ww_spmv_destroy(ww_spmv_plan *plan);

#ifdef __cplusplus
}
#endif

#endif
