/* A progress line on standard error, shown only on a terminal and after two seconds. */
#ifndef WW_BASE_PROGRESS_H
#define WW_BASE_PROGRESS_H

#include <stdbool.h>

typedef struct {
    const char *label;
    double next_draw;
    bool drawn;
} Progress;

/* `label` must outlive the progress line. One thread updates it. */
Progress progress_start(const char *label);
void progress_update(Progress *progress, double fraction_done);
void progress_finish(Progress *progress);

#endif
