#include "cuda/cudart/call.h"

#define REFUSE(name) call_end(ww_cuda_refuse(name))
#include "cuda/exports.h"

#include "cuda/cudart/exports.def"
