#include "run/cuda_environment.h"

#include <stdlib.h>

ww_status cuda_environment_set(const char *private_lib_dir, const char *program, ww_error *error) {
    (void)private_lib_dir, (void)program;
    return setenv("NVCC_APPEND_FLAGS", "-cudart shared", 0) == 0 ? WW_OK : error_no_memory(error);
}
