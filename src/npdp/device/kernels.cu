// The kernels for one rule. Each rule is a module of its own, so only those in use are loaded.
#include "npdp/device/adaptive.cuh"
#include "npdp/device/dataflow.cuh"
#include "npdp/device/tiled.cuh"
#include "npdp/device/traceback.cuh"
