/* Times kernels.cl in real time on whatever OpenCL platform comes first.
   Usage: bench_speed WORK [KERNEL...], where WORK scales the usual amount. Prints, for each kernel,
   its name, the seconds of its fastest launch, a checksum, and the bytes in its buffers. */
#include "base/clock.h"
#include "base/random.h"
#include "base/util.h"

#include <CL/cl.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const char speed_kernels[];

typedef struct {
    const char *name;
    int n, growth; /* the work is n to the power of `growth` */
    size_t group[2];
    size_t inputs_per_item;
} Case;

static const Case cases[] = {
    {"saxpy", 1 << 22, 1, {256, 1}, 1},         {"stencil", 2048, 2, {32, 8}, 1},
    {"transpose", 2048, 2, {16, 16}, 1},        {"product", 400, 3, {16, 16}, 1},
    {"tiled_product", 400, 3, {16, 16}, 1},     {"reduction", 1 << 21, 1, {256, 1}, 1},
    {"histogram", 1 << 19, 1, {256, 1}, 8},     {"sparse_rows", 1 << 19, 1, {128, 1}, 12},
    {"mandelbrot", 768, 2, {16, 16}, 1},        {"bodies", 4096, 2, {128, 1}, 4},
    {"option_prices", 1 << 20, 1, {256, 1}, 1}, {"newton_double", 1 << 20, 1, {256, 1}, 1},
    {"hashes", 1 << 20, 1, {256, 1}, 1},        {"byte_blur", 1536, 2, {32, 8}, 1},
    {"private_sort", 1 << 19, 1, {64, 1}, 1},
};

enum { INPUT_SLACK = 1024, MAX_LAUNCHES = 5 };
static const double ENOUGH_SECONDS = 0.4;

static cl_context context;
static cl_command_queue queue;
static cl_program program;

static void check(cl_int status, const char *what) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "speed: %s failed with %d\n", what, status);
        exit(1);
    }
}

static void open_device(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "making a context");
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "making a queue");
    program = clCreateProgramWithSource(context, 1, (const char *[]){speed_kernels}, NULL, &status);
    check(status, "making the program");
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "building the program");
}

static void *map(cl_mem buffer, size_t words) {
    cl_int status;
    void *host = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                    4 * words, 0, NULL, NULL, &status);
    check(status, "mapping a buffer");
    return host;
}

typedef enum { FILL_FRACTIONS, FILL_KEYS, FILL_ZEROS } Fill;

static cl_mem make_buffer(size_t words, Fill fill, uint64_t seed) {
    cl_int status;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4 * words, NULL, &status);
    check(status, "making a buffer");
    void *host = map(buffer, words);
    for (size_t i = 0; i < words; i++) {
        if (fill == FILL_FRACTIONS)
            ((float *)host)[i] = (float)random_unit(&seed);
        else
            ((uint32_t *)host)[i] = fill == FILL_KEYS ? (uint32_t)random_next(&seed) : 0;
    }
    check(clEnqueueUnmapMemObject(queue, buffer, host, 0, NULL, NULL), "unmapping");
    return buffer;
}

static double time_launches(cl_kernel kernel, const size_t *global, const size_t *group) {
    double best = INFINITY, spent = 0;
    check(clFinish(queue), "waiting");
    for (int launch = 0; launch < MAX_LAUNCHES && spent < ENOUGH_SECONDS; launch++) {
        double start = clock_real_seconds();
        check(clEnqueueNDRangeKernel(queue, kernel, group[1] > 1 ? 2 : 1, NULL, global, group, 0,
                                     NULL, NULL),
              "launching");
        check(clFinish(queue), "waiting");
        double seconds = clock_real_seconds() - start;
        best = fmin(best, seconds);
        /* The first launch of a fast platform may compile the kernel, and says little. */
        spent += launch > 0 || getenv("SPEED_ONE_LAUNCH") ? seconds : 0;
    }
    return best;
}

static void run_case(const Case *c, double work) {
    int n = (int)round_up((uint64_t)ceil(c->n * pow(work, 1.0 / c->growth)), c->group[0]);
    size_t global[2] = {(size_t)n, c->group[1] > 1 ? (size_t)n : 1}, items = global[0] * global[1];
    size_t inputs = items * c->inputs_per_item + INPUT_SLACK;
    cl_mem buffers[] = {make_buffer(inputs, FILL_FRACTIONS, 1),
                        make_buffer(inputs, FILL_FRACTIONS, 2), make_buffer(inputs, FILL_KEYS, 3),
                        make_buffer(items, FILL_ZEROS, 0)};
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, c->name, &status);
    check(status, c->name);
    for (cl_uint i = 0; i < COUNT_OF(buffers); i++)
        check(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]), "setting a buffer");
    check(clSetKernelArg(kernel, COUNT_OF(buffers), sizeof n, &n), "setting n");

    double seconds = time_launches(kernel, global, c->group), checksum = 0;
    float *out = map(buffers[3], items);
    for (size_t i = 0; i < items; i++)
        checksum += out[i] * (double)(1 + i % 7);
    check(clEnqueueUnmapMemObject(queue, buffers[3], out, 0, NULL, NULL), "unmapping");
    printf("%s %.6g %.9g %zu\n", c->name, seconds, checksum, 4 * (3 * inputs + items));
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        clReleaseMemObject(buffers[i]);
    clReleaseKernel(kernel);
}

int main(int argc, char **argv) {
    double work = argc > 1 ? strtod(argv[1], NULL) : 0;
    if (!(work > 0)) {
        fputs("Usage: bench_speed WORK [KERNEL...]\n", stderr);
        return 2;
    }
    open_device();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bool chosen = argc == 2;
        for (int a = 2; a < argc; a++)
            chosen |= strcmp(argv[a], cases[i].name) == 0;
        if (chosen)
            run_case(&cases[i], work);
    }
    return 0;
}
