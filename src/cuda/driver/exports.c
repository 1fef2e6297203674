#define REFUSE ww_cuda_refuse
#include "cuda/exports.h"

#include "cuda/driver/exports.def"
