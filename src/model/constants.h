/* The model's own constants, the same for every GPU. docs/model.md says how they were found. */
#ifndef WW_MODEL_CONSTANTS_H
#define WW_MODEL_CONSTANTS_H

typedef struct {
    /* Exponents of the norms that join times: 1 adds them, infinity takes the larger. */
    double resource_overlap, latency_overlap;
    double lockstep;     /* how much of that overlap one group alone loses to its barriers */
    double ramp;         /* share of a group's latency that the launch pays to fill and drain */
    double l1_usable;    /* share of L1 that behaves as a perfect cache */
    double l1_softness;  /* hits fade from this share of that size, to its inverse */
    double warp_issue;   /* least cycles between a warp's instructions */
    double pass_latency; /* cycles that each further pass adds to an access */
    double branch_slots, integer_slots, loop_setup, fill_cycles, lost_races, l2_spread, dram_spread,
        shared_wait, pipe_weight, pipe_overlap, far_overlap, near_overlap;
    double l2_decay, l2_full, l2_window, partial_store, atomic_return, helper_slots,
        routine_blocking, cold_start, fetch_cycles;
    double prologue; /* cycles before a warp's first useful instruction */
} ModelConstants;

extern const ModelConstants model_constants;

#endif
