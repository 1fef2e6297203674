/* The options that `run` and `system` share, as rows of a table. */
#ifndef WW_CLI_RUN_OPTIONS_H
#define WW_CLI_RUN_OPTIONS_H

#include "cli/cli.h"
#include "run/run.h"

// clang-format off
#define RUN_OPTIONS(options, settings)                                                             \
    {"gpu", 0, "GPU[,GPU...]", "names from 'warpwise gpus', or files (default h100)",              \
     .text = &(options).gpus},                                                                     \
    {"set", 0, "KEY=VALUE", "change a field of the GPU's description", .list = &(settings)},       \
    {"json", 0, "FILE", "write the result as JSON", .text = &(options).json},                      \
    {"trace", 0, "FILE", "write a trace that Perfetto opens", .text = &(options).trace},           \
    {"html", 0, "FILE", "write the report as one page", .text = &(options).html},                  \
    {"baseline", 0, "RUN.json", "fail if a kernel has become slower than in this saved run",       \
     .text = &(options).baseline},                                                                 \
    {"max-slowdown", 0, "PERCENT", "what --baseline allows (default 5)",                           \
     .text = &(options).max_slowdown},                                                             \
    {"estimate", 0, NULL, "run only a sample of the groups; outputs are not valid",                \
     .flag = &(options).estimate},                                                                 \
    {"races", 0, NULL, "look for data races", .flag = &(options).races},                           \
    {"timeout", 0, "SECONDS", "end a kernel when no group finishes for this long (default 30)",    \
     .number = &(options).timeout_seconds},                                                        \
    {"threads", 0, "N", "host threads that run kernels (default: all)",                            \
     .count = &(options).threads, .min_count = 1}
// clang-format on

#endif
