/* Runs the launches of a plan (see plan.py) and prints "NAME<tab>SECONDS" for each. It is an
   ordinary OpenCL or CUDA program: the same on hardware and under `warpwise run`. */
#include "inputs.h"

#include "base/median.h"
#include "base/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_REPEATS = 63 };

typedef struct {
    Target *target;
    const json_t *plan;
    TargetBuffer *buffers; /* made at first use */
    TargetProgram *program;
    const char *program_name;
} Runner;

typedef union {
    int32_t integer;
    float real;
} Scalar;

static json_int_t integer(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static const char *text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static const json_t *buffer_record(const Runner *runner, size_t index) {
    return json_array_get(json_object_get(runner->plan, "buffers"), index);
}

static TargetKernel *find_kernel(Runner *runner, const json_t *launch) {
    const char *name = text(launch, "program");
    if (!runner->program_name || strcmp(name, runner->program_name) != 0) {
        target_unload(runner->target, runner->program);
        const char *source = text(json_object_get(runner->plan, "programs"), name);
        runner->program = target_load(runner->target, source, "");
        runner->program_name = runner->target->status ? NULL : name;
    }
    return target_kernel(runner->target, runner->program, text(launch, "kernel"));
}

static TargetArgument make_argument(Runner *runner, const json_t *argument, Scalar *scalar) {
    if (json_is_number(argument)) {
        *scalar = json_is_real(argument) ? (Scalar){.real = (float)json_real_value(argument)}
                                         : (Scalar){.integer = json_integer_value(argument)};
        return TARGET_VALUE(*scalar);
    }
    if (json_object_get(argument, "local"))
        return (TargetArgument){NULL, integer(argument, "local")};
    size_t index = integer(argument, "buffer");
    if (!runner->buffers[index]) {
        const json_t *record = buffer_record(runner, index);
        runner->buffers[index] = target_allocate(runner->target, integer(record, "bytes"));
        inputs_fill(runner->target, runner->buffers[index], record);
    }
    return TARGET_VALUE(runner->buffers[index]);
}

static double time_once(Runner *runner, const json_t *record, const TargetLaunch *launch) {
    size_t i;
    const json_t *index;
    json_array_foreach(json_object_get(record, "refill"), i, index) {
        size_t buffer = json_integer_value(index);
        inputs_fill(runner->target, runner->buffers[buffer], buffer_record(runner, buffer));
    }
    return target_time(runner->target, launch);
}

/* The median of the launches after a first one, which warms the caches; without repeats, that
   one. */
static double time_warm(Runner *runner, const json_t *record, const TargetLaunch *launch) {
    size_t repeats = MIN(integer(runner->plan, "repeats"), MAX_REPEATS), count = 0;
    double left = json_number_value(json_object_get(runner->plan, "seconds_per_launch"));
    double samples[MAX_REPEATS];
    if (repeats)
        time_once(runner, record, launch);
    do {
        samples[count] = time_once(runner, record, launch);
        left -= samples[count++];
    } while (count < repeats && left > 0);
    return median_of(samples, count);
}

static void print_result(Runner *runner, const json_t *record, double seconds) {
    int32_t words[3] = {0};
    const json_t *shown = json_object_get(record, "show");
    if (shown) {
        target_download(runner->target, words, runner->buffers[json_integer_value(shown)],
                        sizeof words);
        target_wait(runner->target);
    }
    ww_error error;
    if (target_take_error(runner->target, &error))
        fprintf(stderr, "%s: %s\n", text(record, "name"), error.message);
    else if (shown)
        printf("%s\t%dx%dx%d\n", text(record, "name"), words[0], words[1], words[2]);
    else
        printf("%s\t%.4g\n", text(record, "name"), seconds);
    fflush(stdout);
}

static void run_launch(Runner *runner, const json_t *record) {
    const json_t *global = json_object_get(record, "global"), *item;
    TargetLaunch launch = {find_kernel(runner, record), json_array_size(global), {0}, {0}, {{0}}};
    for (unsigned axis = 0; axis < launch.dimensions; axis++) {
        launch.global[axis] = json_integer_value(json_array_get(global, axis));
        launch.local[axis] =
            json_integer_value(json_array_get(json_object_get(record, "local"), axis));
    }
    Scalar scalars[TARGET_MAX_ARGUMENTS];
    size_t i;
    json_array_foreach(json_object_get(record, "arguments"), i, item) {
        launch.arguments[i] = make_argument(runner, item, &scalars[i]);
    }
    print_result(runner, record, time_warm(runner, record, &launch));
    json_array_foreach(json_object_get(record, "release"), i, item) {
        target_release(runner->target, runner->buffers[json_integer_value(item)]);
    }
}

static ww_status run_plan(const json_t *plan, ww_error *error) {
    Runner runner = {.plan = plan};
    ww_status status = strcmp(text(plan, "api"), "cuda")
                           ? target_open_opencl(integer(plan, "device"), &runner.target, error)
                           : target_open_cuda(&runner.target, error);
    if (status)
        return status;
    runner.buffers =
        calloc(json_array_size(json_object_get(plan, "buffers")) + 1, sizeof *runner.buffers);
    const json_t *launches = json_object_get(plan, "launches");
    for (size_t i = 0; runner.buffers && i < json_array_size(launches); i++)
        run_launch(&runner, json_array_get(launches, i));
    status = runner.buffers ? WW_OK : error_no_memory(error);
    target_unload(runner.target, runner.program);
    target_close(runner.target);
    free(runner.buffers);
    return status;
}

int main(int argc, char **argv) {
    json_error_t syntax;
    json_t *plan = argc == 2 ? json_load_file(argv[1], 0, &syntax) : NULL;
    if (!text(plan, "api")) {
        fprintf(stderr, "usage: run_plan PLAN.json, which validate.py writes\n");
        return 2;
    }
    ww_error error;
    ww_status status = run_plan(plan, &error);
    if (status)
        fprintf(stderr, "run_plan: %s\n", error.message);
    json_decref(plan);
    return status ? 1 : 0;
}
