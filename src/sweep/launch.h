#ifndef WW_SWEEP_LAUNCH_H
#define WW_SWEEP_LAUNCH_H

#include "sweep/plan.h"

/* Has GNU parallel run the `pending` jobs that have not succeeded, and stores their results. */
ww_status launch_jobs(const Plan *plan, size_t pending, ww_error *error);

#endif
