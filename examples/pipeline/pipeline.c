/* Counts the bright pixels in frames from files and from two cameras, with a thread and a queue for
   each source. It is slow on purpose: docs/tutorial.md finds out why, and its options cure it. */
#include "sources.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { TERMS = 8, TABLE_BYTES = sizeof(float) * TERMS * PIXELS, CAMERAS = 2, MAX_SOURCES = 16 };

extern const char pipeline_source[];

static bool keeps_table, pins_frames;
static cl_device_id device;
static cl_context context;
static cl_program program;
static float table[TERMS][PIXELS];
static cl_mem kept_table;

typedef struct {
    Source source;
    pthread_t thread;
    cl_uint frames, bright;
} Worker;

static void check(cl_int code, const char *action) {
    if (code != CL_SUCCESS)
        errx(EXIT_FAILURE, "OpenCL error %d while %s", code, action);
}

static cl_mem make_buffer(cl_mem_flags flags, size_t size, void *contents) {
    cl_int code;
    cl_mem buffer = clCreateBuffer(context, flags | (contents ? CL_MEM_COPY_HOST_PTR : 0), size,
                                   contents, &code);
    check(code, "creating a buffer");
    return buffer;
}

static void set_up(void) {
    cl_platform_id platform;
    cl_int code;
    check(clGetPlatformIDs(1, &platform, NULL), "looking for a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "looking for a device");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check(code, "creating a context");
    program = clCreateProgramWithSource(context, 1, &(const char *){pipeline_source}, NULL, &code);
    check(code, "creating the program");
    char options[32];
    snprintf(options, sizeof options, "-DTERMS=%d", TERMS);
    check(clBuildProgram(program, 1, &device, options, NULL, NULL), "building the program");
    /* A stand-in for a sensor's calibration: each pixel has a slightly different gain. */
    for (int pixel = 0; pixel < PIXELS; pixel++)
        table[1][pixel] = 1 + (float)(pixel % 16) / 256;
    if (keeps_table)
        kept_table = make_buffer(CL_MEM_READ_ONLY, TABLE_BYTES, table);
}

static void upload(cl_command_queue queue, cl_mem buffer, const void *bytes, size_t size) {
    check(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, bytes, 0, NULL, NULL), "uploading");
}

static void process_frames(Worker *worker, cl_command_queue queue, uint16_t *frame) {
    cl_int code;
    cl_kernel kernel = clCreateKernel(program, "count_bright", &code);
    check(code, "creating the kernel");
    enum { FRAME, TABLE, COUNT, ARGUMENTS };
    cl_mem buffers[ARGUMENTS] = {
        [FRAME] = make_buffer(CL_MEM_READ_ONLY, FRAME_BYTES, NULL),
        [TABLE] = keeps_table ? kept_table : make_buffer(CL_MEM_READ_ONLY, TABLE_BYTES, NULL),
        [COUNT] = make_buffer(CL_MEM_READ_WRITE, sizeof worker->bright, &worker->bright),
    };
    for (cl_uint i = 0; i < ARGUMENTS; i++)
        check(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]), "setting an argument");

    for (; source_read(&worker->source, frame); worker->frames++) {
        if (!keeps_table)
            upload(queue, buffers[TABLE], table, TABLE_BYTES);
        upload(queue, buffers[FRAME], frame, FRAME_BYTES);
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){PIXELS}, &(size_t){256}, 0,
                                     NULL, NULL),
              "launching the kernel");
    }
    check(clEnqueueReadBuffer(queue, buffers[COUNT], CL_TRUE, 0, sizeof worker->bright,
                              &worker->bright, 0, NULL, NULL),
          "reading the count");
    for (int i = 0; i < ARGUMENTS; i++)
        if (buffers[i] != kept_table)
            clReleaseMemObject(buffers[i]);
    clReleaseKernel(kernel);
}

static void process_pinned_frames(Worker *worker, cl_command_queue queue) {
    cl_int code;
    cl_mem pinned = make_buffer(CL_MEM_ALLOC_HOST_PTR, FRAME_BYTES, NULL);
    void *frame = clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0,
                                     FRAME_BYTES, 0, NULL, NULL, &code);
    check(code, "mapping a frame");
    process_frames(worker, queue, frame);
    check(clEnqueueUnmapMemObject(queue, pinned, frame, 0, NULL, NULL), "unmapping a frame");
    clReleaseMemObject(pinned);
}

static void *work(void *argument) {
    Worker *worker = argument;
    pthread_setname_np(pthread_self(), worker->source.file ? "reader" : "receiver");
    cl_int code;
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &code);
    check(code, "creating a queue");
    uint16_t *frame = pins_frames ? NULL : malloc(FRAME_BYTES);
    if (pins_frames)
        process_pinned_frames(worker, queue);
    else if (frame)
        process_frames(worker, queue, frame);
    else
        err(EXIT_FAILURE, "making a frame");
    free(frame);
    clReleaseCommandQueue(queue);
    return NULL;
}

int main(int argc, char **argv) {
    Worker workers[MAX_SOURCES] = {0};
    int count = 0;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--keep-table") == 0)
            keeps_table = true;
        else if (strcmp(argv[i], "--pinned") == 0)
            pins_frames = true;
        else if (argv[i][0] != '-' && count < MAX_SOURCES - CAMERAS)
            workers[count++].source = source_open_file(argv[i]);
        else
            errx(2, "usage: pipeline [--keep-table] [--pinned] [up to %d files of 1 MiB frames]",
                 MAX_SOURCES - CAMERAS);
    }
    set_up();
    for (int i = 0; i < CAMERAS; i++)
        workers[count++].source = source_open_camera();
    for (int i = 0; i < count; i++)
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
            errx(EXIT_FAILURE, "cannot start a thread");
    unsigned long frames = 0, bright = 0;
    for (int i = 0; i < count; i++) {
        pthread_join(workers[i].thread, NULL);
        frames += workers[i].frames;
        bright += workers[i].bright;
    }
    printf("%lu frames, %lu bright pixels\n", frames, bright);
    return EXIT_SUCCESS;
}
