/* The kernel profile: all that the timing model knows of a launch. It is plain data that depends on
   no GPU and on no PTX, so one profile serves several GPUs, and anything that can count blocks and
   list addresses (profile/trace.h) can make one. */
#ifndef WW_PROFILE_PROFILE_H
#define WW_PROFILE_PROFILE_H

#include "gpu/gpu.h"

#define PROFILE_NONE UINT32_MAX

enum { PROFILE_SECTOR_BYTES = 32, PROFILE_LINE_BYTES = 128, PROFILE_BANKS = 32 };

typedef enum __attribute__((packed)) {
    STEP_FREE, /* takes no time, but passes its sources on to its result */
    STEP_COMPUTE,
    STEP_LOAD,
    STEP_STORE,
    STEP_ATOMIC,
    STEP_BARRIER,
    STEP_FENCE,
    STEP_SLEEP,
} StepKind;

enum { STEP_SOURCES = 4 };

/* What is left of an instruction in machine code. */
typedef struct {
    StepKind kind;
    GpuOperation operation; /* of STEP_COMPUTE */
    bool uniform;           /* computed once for the warp, beside the lanes' pipes */
    bool ordered;           /* a load that cannot start before earlier stores to its space */
    uint8_t flops;          /* per lane */
    uint8_t sleep;          /* of STEP_SLEEP: its nanoseconds are 2 to this power */
    float count;            /* machine instructions per run; below 1 where unrolling shares one */

    uint32_t result, sources[STEP_SOURCES]; /* values; PROFILE_NONE fills the rest */
    uint32_t site;                          /* of a load, store or atomic */
    uint32_t line;                          /* index in the code's lines */
} ProfileStep;

/* Blocks come before their successors, back edges apart, and a loop's blocks are together. */
typedef struct {
    uint32_t first, count; /* steps */
    uint32_t loop_end;     /* in a loop's header: one past its last block; else 0 */
    uint8_t unroll;        /* in a header: turns that the compiler schedules as one; at least 1 */
    bool joined;           /* no branch parts it from the block before: predication, inlining */
} ProfileBlock;

typedef enum __attribute__((packed)) {
    SITE_GLOBAL,
    SITE_LOCAL,
    SITE_SHARED,
    SITE_CONSTANT,
} SiteSpace;

/* A load, store or atomic of the code. */
typedef struct {
    StepKind kind;
    SiteSpace space;
    bool skips_l1;
    bool texel;             /* goes through the texture unit, whose own step has the cost in L1 */
    bool indirect;          /* its address depends on loaded data */
    bool aggregated;        /* an atomic that the compiler does once for the warp */
    bool emulated;          /* an atomic that is a compare-and-swap loop in shared memory */
    bool retries;           /* a compare-and-swap in a loop, which other warps make fail */
    bool floating, returns; /* of an atomic; whether its result is used */
    uint16_t bytes;         /* per lane */
    uint32_t block, line;
    float spills; /* if it stands for its block's spilled registers: how many; else 0 */
} ProfileSite;

typedef struct {
    const char *file; /* NULL: unknown */
    uint32_t line;
} ProfileLine;

typedef struct {
    const ProfileStep *steps;
    const ProfileBlock *blocks;
    const ProfileSite *sites;
    const ProfileLine *lines;
    uint32_t step_count, block_count, site_count, line_count, value_count;
    uint32_t registers, spill_bytes; /* per thread */
} ProfileCode;

typedef struct {
    double warps, lanes; /* over the launch */
    double slowest;      /* runs by the warp that a typical group waits for */
} BlockProfile;

/* What the addresses showed: profile/memory.h. */
typedef struct MemoryProfile MemoryProfile;

enum { PROFILE_SLICES = 64 };

/* How work is spread over groups, in units of the mean group. */
typedef struct {
    double heaviest;  /* the largest group */
    double deviation; /* standard deviation */
    double longest;   /* the longest warp of all, over the mean group's longest warp */
    /* Groups in launch order, cut into equal slices. */
    uint32_t slice_count;
    float slice_mean[PROFILE_SLICES], slice_longest[PROFILE_SLICES];
} GroupBalance;

typedef struct {
    const ProfileCode *code;
    GpuApi api;
    uint32_t grid[3], block[3];
    uint64_t shared_bytes;      /* per group, static and dynamic */
    const BlockProfile *blocks; /* one for each block of the code */
    const MemoryProfile *memory;
    GroupBalance balance; /* all zero: the groups are alike */
} KernelProfile;

#endif
