/* An ordinary OpenCL program, which knows nothing of warpwise. It runs the kernels of demo.cl,
   checks their results, and prints the times that OpenCL's profiling events give. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 4096, HEIGHT = 2048, COUNT = WIDTH * HEIGHT, TILE = 32, ROWS_AT_ONCE = 8 };
enum { SERIES_COUNT = 1 << 19, TERMS = 1024 };

extern const char demo_source[];

typedef struct {
    cl_command_queue queue;
    cl_program program;
    cl_mem in, out;
    float *input, *output;
} Demo;

static void check(cl_int code, const char *action) {
    if (code != CL_SUCCESS) {
        fprintf(stderr, "demo: OpenCL error %d while %s\n", code, action);
        exit(EXIT_FAILURE);
    }
}

static cl_program build_program(cl_context context, cl_device_id device) {
    cl_int code;
    cl_program program =
        clCreateProgramWithSource(context, 1, &(const char *){demo_source}, NULL, &code);
    check(code, "creating the program");
    char options[128], log[4096] = "";
    snprintf(options, sizeof options, "-DTILE=%d -DROWS_AT_ONCE=%d -DTERMS=%d", TILE, ROWS_AT_ONCE,
             TERMS);
    code = clBuildProgram(program, 1, &device, options, NULL, NULL);
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    fputs(log, stderr);
    check(code, "building the program");
    return program;
}

static Demo set_up(void) {
    cl_platform_id platform;
    cl_device_id device;
    char name[256];
    check(clGetPlatformIDs(1, &platform, NULL), "looking for a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "looking for a device");
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), "naming the device");
    printf("Device: %s\n", name);

    cl_int code;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check(code, "creating a context");
    static float input[COUNT], output[COUNT];
    for (int i = 0; i < COUNT; i++)
        input[i] = 0.5f * (float)i / COUNT;
    Demo demo = {.program = build_program(context, device), .input = input, .output = output};
    demo.queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &code);
    check(code, "creating a queue");
    demo.in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof input, input, &code);
    check(code, "creating the input buffer");
    demo.out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof output, NULL, &code);
    check(code, "creating the output buffer");
    clReleaseContext(context);
    return demo;
}

static cl_kernel make_kernel(const Demo *demo, const char *name) {
    cl_int code;
    cl_kernel kernel = clCreateKernel(demo->program, name, &code);
    check(code, "creating a kernel");
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &demo->in), "setting an argument");
    check(clSetKernelArg(kernel, 1, sizeof(cl_mem), &demo->out), "setting an argument");
    return kernel;
}

/* Runs and releases the kernel, and reads `count` results. Returns microseconds. */
static double run(const Demo *demo, cl_kernel kernel, const size_t global[2], const size_t local[2],
                  size_t count) {
    size_t bytes = count * sizeof(float);
    cl_event event;
    cl_ulong start, end;
    memset(demo->output, 0, bytes);
    check(clEnqueueFillBuffer(demo->queue, demo->out, &(float){-1}, sizeof(float), 0, bytes, 0,
                              NULL, NULL),
          "clearing the output");
    check(clEnqueueNDRangeKernel(demo->queue, kernel, 2, NULL, global, local, 0, NULL, &event),
          "launching a kernel");
    check(
        clEnqueueReadBuffer(demo->queue, demo->out, CL_TRUE, 0, bytes, demo->output, 0, NULL, NULL),
        "reading the output");
    check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL),
          "timing a kernel");
    check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL),
          "timing a kernel");
    clReleaseEvent(event);
    clReleaseKernel(kernel);
    return (double)(end - start) / 1e3;
}

static bool report(const char *name, double microseconds, int wrong) {
    printf("%-17s %8.1f us  %s\n", name, microseconds, wrong ? "WRONG" : "correct");
    return !wrong;
}

static bool try_transpose(const Demo *demo, const char *name) {
    cl_kernel kernel = make_kernel(demo, name);
    check(clSetKernelArg(kernel, 2, sizeof(cl_int), &(cl_int){WIDTH}), "setting an argument");
    check(clSetKernelArg(kernel, 3, sizeof(cl_int), &(cl_int){HEIGHT}), "setting an argument");
    double time = run(demo, kernel, (size_t[]){WIDTH, HEIGHT / TILE * ROWS_AT_ONCE},
                      (size_t[]){TILE, ROWS_AT_ONCE}, COUNT);
    int wrong = 0;
    for (int top = 0; top < HEIGHT; top += ROWS_AT_ONCE) /* in strips, for the CPU's cache */
        for (int x = 0; x < WIDTH; x++)
            for (int y = top; y < top + ROWS_AT_ONCE; y++)
                wrong += demo->output[x * HEIGHT + y] != demo->input[y * WIDTH + x];
    return report(name, time, wrong);
}

static bool try_series(const Demo *demo, const char *name) {
    double time = run(demo, make_kernel(demo, name), (size_t[]){SERIES_COUNT, 1},
                      (size_t[]){256, 1}, SERIES_COUNT);
    int wrong = 0;
    for (int i = 0; i < SERIES_COUNT; i++)
        wrong += !(fabs(demo->output[i] - 1 / (1.0 - demo->input[i])) < 1e-6);
    return report(name, time, wrong);
}

int main(void) {
    Demo demo = set_up();
    bool correct = try_transpose(&demo, "transpose_naive");
    correct &= try_transpose(&demo, "transpose_tiled");
    correct &= try_transpose(&demo, "transpose_padded");
    correct &= try_series(&demo, "series_float");
    correct &= try_series(&demo, "series_double");
    clReleaseMemObject(demo.in);
    clReleaseMemObject(demo.out);
    clReleaseProgram(demo.program);
    clReleaseCommandQueue(demo.queue);
    puts(correct ? "All results are correct." : "Some results are WRONG.");
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
