#include "model/constants.h"

const ModelConstants model_constants = {
    .resource_overlap = 5,
    .latency_overlap = 3,
    .lockstep = 0.7,
    .ramp = 0.5,
    .l1_usable = 0.85,
    .l1_softness = 0.7,
    .warp_issue = 1.5,
    .pass_latency = 2,
    .prologue = 60,
};
