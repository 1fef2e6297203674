/* The model's own constants, the same for every GPU. docs/model.md says how they were found. */
#ifndef WW_MODEL_CONSTANTS_H
#define WW_MODEL_CONSTANTS_H

typedef struct {
    /* Exponents of the norms that join times: 1 adds them, and infinity takes the larger. */
    double pipe_overlap;     /* issue slots and the busiest pipe */
    double near_overlap;     /* those and the SM's memories */
    double resource_overlap; /* those and L2, DRAM and atomics */
    double latency_overlap;  /* those and latency */
    double atomic_overlap;   /* few atomic units, and all of them */
    double pipe_weight;      /* of the busiest pipe, in the first */
    double lockstep;         /* share of the overlap that a lone group loses to its barriers */
    double drift;            /* out of step, for each warp that an SM starts after its first wave */

    /* Issue slots. */
    double double_slots;
    double special_slots;
    double branch_slots;
    double loop_setup; /* on entry to an unrolled loop */

    /* Cycles. */
    double warp_issue;   /* between the instructions of one warp */
    double float_issue;  /* likewise, after float arithmetic */
    double access_issue; /* and after an access */
    double pass_latency; /* that each further pass adds to an access */
    double fill_cycles;  /* of L1, for a line that missed */
    double cold_start;   /* of any launch that is not empty */
    double fetch_cycles; /* for each instruction that an SM meets for the first time */

    /* Factors. */
    double stalls;        /* on the shorter of a region's issue time and its longest chain */
    double crowding;      /* on the other resident groups' work, for the pace of a long group */
    double ramp;          /* on one trip to memory, to fill and drain the GPU */
    double l2_spread;     /* on L2's latency, for the slowest of e times as many lines */
    double dram_spread;   /* likewise, on what DRAM adds */
    double l1_softness;   /* on L1's size: hits fade from there to its inverse */
    double neighbourhood; /* on the SM count: how far apart an SM's groups lie in the grid */
    double merged_reads;  /* share saved where SMs read the same data at once */
    double l2_full;       /* on l2.full_hits, between launches */
    double l2_window;     /* and within a launch */
    double atomic_return; /* on an atomic whose result is used */
    double lost_races;    /* attempts of a compare-and-swap, for each rival */
} ModelConstants;

extern const ModelConstants model_constants;

#endif
