#include "run/run.h"

#include "cli/cli.h"

int command_run(int argc, char **argv) {
    RunOptions options = {0};
    CliList settings = {0};
    const CliSyntax syntax = {
        .usage = "[OPTIONS] -- PROGRAM ARGS...",
        .description =
            "Runs an OpenCL or CUDA program on a virtual GPU, and tells how long it would take\n"
            "and why. The program's own timers show predicted time too.",
        .example = "warpwise run --gpu h100 --html report.html -- ./app input.dat",
        .options =
            (const CliOption[]){
                {"gpu", 0, "GPU[,GPU...]",
                 "a name from 'warpwise gpus' or a file (default h100); several are compared",
                 .text = &options.gpus},
                {"set", 0, "KEY=VALUE", "change a field of the GPU's description",
                 .list = &settings},
                {"json", 0, "FILE", "write the result as JSON", .text = &options.json},
                {"trace", 0, "FILE", "write a trace that Perfetto opens", .text = &options.trace},
                {"html", 0, "FILE", "write the report as one page", .text = &options.html},
                {"estimate", 0, NULL, "run only a sample of the groups; outputs are not valid",
                 .flag = &options.estimate},
                {"races", 0, NULL, "look for data races", .flag = &options.races},
                {"timeout", 0, "SECONDS",
                 "end a kernel when no group finishes for this long (default 30)",
                 .number = &options.timeout_seconds},
                {"threads", 0, "N", "host threads that run kernels (default: all)",
                 .count = &options.threads, .min_count = 1},
                {0},
            },
        .takes_program = true,
    };
    int first = cli_parse(&syntax, argc, argv);
    if (first == argc)
        return cli_usage_error("no program to run; see 'warpwise run --help'");
    options.command = argv + first;
    options.settings = settings.items;
    options.setting_count = settings.count;
    int status;
    ww_error error;
    return run_program(&options, &status, &error) == WW_OK ? status : cli_report(&error);
}
