#ifndef WW_RUN_CUDA_ENVIRONMENT_H
#define WW_RUN_CUDA_ENVIRONMENT_H

#include "base/error.h"

/* Sets this process's environment so that `program`, and what it starts, finds the CUDA front end
   in `private_lib_dir`. */
ww_status cuda_environment_set(const char *private_lib_dir, const char *program, ww_error *error);

#endif
