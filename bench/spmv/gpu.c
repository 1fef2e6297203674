/* spmv-gpu [--float] [--held-out | FAMILY | FILE.mtx]...: every method beside cuSPARSE, as a table
   of tab-separated microseconds. Every result is checked. */
#include "base/clock.h"
#include "base/median.h"
#include "base/util.h"
#include "matrices.h"

#include <warpwise/spmv.h>

#include <cuda_runtime_api.h>
#include <cusparse.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        int code = (int)(call);                                                                    \
        if (code)                                                                                  \
            fail("%s: error %d", #call, code);                                                     \
    } while (0)

enum { SAMPLES = 7, BATCH = 10, SCRUB_BYTES = 256 << 20 };

typedef struct {
    Problem problem;
    ww_csr matrix;
    void *x, *y;
    size_t y_bytes;
} DeviceProblem;

/* Either a plan of ours, or one of cuSPARSE's algorithms. */
typedef struct {
    const DeviceProblem *on;
    const char *name;
    ww_spmv_plan *plan;
    cusparseSpMVAlg_t algorithm;
    cusparseSpMatDescr_t matrix;
    cusparseDnVecDescr_t x, y;
    void *buffer;
} Contender;

static cusparseHandle_t handle;
static cudaEvent_t start, stop;
static void *scrubbed;

static void *upload(const void *host, size_t bytes) {
    void *device;
    CHECK(cudaMalloc(&device, bytes + 1));
    CHECK(host ? cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice) : cudaSuccess);
    return device;
}

static DeviceProblem device_problem(const char *name, ww_precision precision) {
    DeviceProblem on = {.problem = problem_load(name, precision)};
    const ww_csr *host = &on.problem.matrix;
    size_t real = ww_precision_bytes(precision);
    on.matrix = *host;
    on.matrix.memory = WW_GPU_MEMORY;
    on.matrix.row_offsets = upload(host->row_offsets, (host->rows + 1) * sizeof(int32_t));
    on.matrix.columns = upload(host->columns, host->nnz * sizeof(int32_t));
    on.matrix.values = upload(host->values, host->nnz * real);
    on.x = upload(on.problem.x, host->cols * real);
    on.y_bytes = host->rows * real;
    on.y = upload(NULL, on.y_bytes);
    CHECK(cudaDeviceSynchronize());
    return on;
}

static void device_problem_free(DeviceProblem *on) {
    const void *arrays[] = {on->matrix.row_offsets, on->matrix.columns, on->matrix.values, on->x,
                            on->y};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        CHECK(cudaFree((void *)arrays[i]));
    problem_free(&on->problem);
}

static cudaDataType data_type(const Contender *contender) {
    return contender->on->matrix.precision == WW_FLOAT ? CUDA_R_32F : CUDA_R_64F;
}

/* cuSPARSE's three calls take the same arguments but the last. */
#define CUSPARSE_SPMV(function, contender, last)                                                   \
    CHECK(function(handle, CUSPARSE_OPERATION_NON_TRANSPOSE,                                       \
                   data_type(contender) == CUDA_R_32F ? (void *)&(float){1} : &(double){1},        \
                   (contender)->matrix, (contender)->x, &(double){0}, (contender)->y,              \
                   data_type(contender), (contender)->algorithm, last))

static Contender theirs(const DeviceProblem *on, cusparseSpMVAlg_t algorithm) {
    Contender made = {.on = on, .name = "cuSPARSE", .algorithm = algorithm};
    const ww_csr *a = &on->matrix;
    CHECK(cusparseCreateCsr(&made.matrix, a->rows, a->cols, a->nnz, (void *)a->row_offsets,
                            (void *)a->columns, (void *)a->values, CUSPARSE_INDEX_32I,
                            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, data_type(&made)));
    CHECK(cusparseCreateDnVec(&made.x, a->cols, on->x, data_type(&made)));
    CHECK(cusparseCreateDnVec(&made.y, a->rows, on->y, data_type(&made)));
    size_t bytes;
    CUSPARSE_SPMV(cusparseSpMV_bufferSize, &made, &bytes);
    made.buffer = upload(NULL, bytes);
    CUSPARSE_SPMV(cusparseSpMV_preprocess, &made, made.buffer);
    return made;
}

static Contender ours(const DeviceProblem *on, const char *method, unsigned lanes_per_row) {
    Contender made = {.on = on, .name = method};
    ww_spmv_options options = {.method = method, .lanes_per_row = lanes_per_row};
    ww_error error;
    if (ww_spmv_create(&on->matrix, &options, &made.plan, &error))
        fail("%s", error.message);
    return made;
}

static void dismiss(Contender *contender) {
    if (contender->plan) {
        ww_spmv_destroy(contender->plan);
        return;
    }
    CHECK(cusparseDestroySpMat(contender->matrix));
    CHECK(cusparseDestroyDnVec(contender->x));
    CHECK(cusparseDestroyDnVec(contender->y));
    CHECK(cudaFree(contender->buffer));
}

static void multiply(const Contender *contender) {
    ww_error error;
    if (!contender->plan)
        CUSPARSE_SPMV(cusparseSpMV, contender, contender->buffer);
    else if (ww_spmv_apply(contender->plan, 1, contender->on->x, 0, contender->on->y, NULL, &error))
        fail("%s", error.message);
}

static double time_batch(const Contender *contender, int count) {
    float milliseconds;
    CHECK(cudaEventRecord(start, NULL));
    for (int i = 0; i < count; i++)
        multiply(contender);
    CHECK(cudaEventRecord(stop, NULL));
    CHECK(cudaEventSynchronize(stop));
    CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
    return 1e3 * milliseconds / count;
}

/* Products one after the other, as in a solver. */
static double time_repeated(const Contender *contender) {
    double samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        samples[i] = time_batch(contender, BATCH);
    return median_of(samples, SAMPLES);
}

/* One product alone, after other work has taken over the cache. */
static double time_cold(const Contender *contender) {
    double samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        CHECK(cudaMemsetAsync(scrubbed, i, SCRUB_BYTES, NULL));
        samples[i] = time_batch(contender, 1);
    }
    return median_of(samples, SAMPLES);
}

/* The caller frees the result. */
static void *checked_result(const Contender *contender) {
    const DeviceProblem *on = contender->on;
    void *y = allocate(on->y_bytes, 1);
    CHECK(cudaMemset(on->y, 0xff, on->y_bytes));
    multiply(contender);
    CHECK(cudaMemcpy(y, on->y, on->y_bytes, cudaMemcpyDeviceToHost));
    problem_check(&on->problem, contender->name, y);
    return y;
}

typedef struct {
    double repeated, cold;
} Times;

static Times time_cusparse(const DeviceProblem *on) {
    const cusparseSpMVAlg_t algorithms[] = {CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2};
    Times best = {INFINITY, INFINITY};
    for (size_t i = 0; i < COUNT_OF(algorithms); i++) {
        Contender contender = theirs(on, algorithms[i]);
        free(checked_result(&contender));
        best.repeated = fmin(best.repeated, time_repeated(&contender));
        best.cold = fmin(best.cold, time_cold(&contender));
        dismiss(&contender);
    }
    return best;
}

static Times time_auto(const DeviceProblem *on, size_t *extra_bytes) {
    Contender contender = ours(on, "auto", 0);
    void *first = checked_result(&contender);
    Times times = {time_repeated(&contender), time_cold(&contender)};
    ww_spmv_info info;
    ww_spmv_describe(contender.plan, &info);
    *extra_bytes = info.extra_bytes;
    free(checked_result(&contender));
    dismiss(&contender);

    contender = ours(on, "auto", 0);
    void *again = checked_result(&contender);
    if (memcmp(first, again, on->y_bytes) != 0)
        fail("%s: a second plan gave other bits", on->problem.name);
    free(first);
    free(again);
    dismiss(&contender);
    return times;
}

/* By the host's clock, with the allocations. */
static double time_planning(const DeviceProblem *on) {
    double samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        double began = clock_real_seconds();
        Contender contender = ours(on, "auto", 0);
        CHECK(cudaDeviceSynchronize());
        samples[i] = 1e6 * (clock_real_seconds() - began);
        dismiss(&contender);
    }
    return median_of(samples, SAMPLES);
}

/* At its best number of lanes for a row, which one product of each decides. */
static double time_schedule(const DeviceProblem *on, const char *method) {
    unsigned best_lanes = 0;
    double best = INFINITY;
    for (unsigned lanes = 1; lanes <= 32; lanes *= 2) {
        Contender contender = ours(on, method, lanes);
        double time = time_batch(&contender, 1);
        if (time < 1000)
            time = time_batch(&contender, BATCH);
        if (time < best)
            best = time, best_lanes = lanes;
        dismiss(&contender);
    }
    Contender contender = ours(on, method, best_lanes);
    free(checked_result(&contender));
    if (best < 1000)
        best = time_repeated(&contender);
    dismiss(&contender);
    return best;
}

typedef struct {
    Speedups all, large, all_cold, large_cold;
} Summary;

static void run_problem(const char *name, ww_precision precision, Summary *summary) {
    DeviceProblem on = device_problem(name, precision);
    size_t extra_bytes;
    Times peer = time_cusparse(&on), own = time_auto(&on, &extra_bytes);
    printf("%s\t%lld\t%.1f\t%.1f\t%.2f\t%.1f\t%.1f\t%.1f\t%.2f", on.problem.name,
           (long long)on.matrix.nnz, peer.repeated, own.repeated, peer.repeated / own.repeated,
           peer.cold, own.cold, time_planning(&on) / own.repeated,
           (double)extra_bytes / MAX(on.matrix.nnz, 1));
    for (size_t i = 1; ww_spmv_method_name(WW_DEVICE_GPU, i); i++)
        printf("\t%.1f", time_schedule(&on, ww_spmv_method_name(WW_DEVICE_GPU, i)));
    printf("\n");
    fflush(stdout);
    speedups_add(&summary->all, peer.repeated / own.repeated);
    speedups_add(&summary->all_cold, peer.cold / own.cold);
    if (on.problem.large) {
        speedups_add(&summary->large, peer.repeated / own.repeated);
        speedups_add(&summary->large_cold, peer.cold / own.cold);
    }
    device_problem_free(&on);
}

int main(int argc, char **argv) {
    bool single = argc > 1 && strcmp(argv[1], "--float") == 0;
    char **names = argv + 1 + single;
    struct cudaDeviceProp device;
    int version;
    CHECK(cudaGetDeviceProperties(&device, 0));
    CHECK(cusparseCreate(&handle));
    CHECK(cusparseGetVersion(handle, &version));
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    scrubbed = upload(NULL, SCRUB_BYTES);

    printf("# %s, cuSPARSE %d, %s, microseconds\n", device.name, version,
           single ? "float" : "double");
    printf("matrix\tnnz\tcusparse\tauto\tspeedup\tcusparse-cold\tauto-cold\tplanning-in-products"
           "\textra-bytes-per-nnz");
    for (size_t i = 1; ww_spmv_method_name(WW_DEVICE_GPU, i); i++)
        printf("\t%s", ww_spmv_method_name(WW_DEVICE_GPU, i));
    printf("\n");
    Summary summary = {0};
    const char *name;
    for (size_t i = 0; (name = problem_name(names, i)); i++)
        run_problem(name, single ? WW_FLOAT : WW_DOUBLE, &summary);
    speedups_print(&summary.all, "all");
    speedups_print(&summary.large, "large");
    speedups_print(&summary.all_cold, "all, cold");
    speedups_print(&summary.large_cold, "large, cold");
    return 0;
}
