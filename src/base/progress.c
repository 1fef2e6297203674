#include "base/progress.h"

#include "base/clock.h"

#include <stdio.h>
#include <unistd.h>

static const double QUIET_SECONDS = 2, REDRAW_SECONDS = 0.2;

Progress progress_start(const char *label) {
    return (Progress){.label = label, .next_draw = clock_real_seconds() + QUIET_SECONDS};
}

void progress_update(Progress *progress, double fraction_done) {
    double now = clock_real_seconds();
    if (now < progress->next_draw)
        return;
    progress->next_draw = now + REDRAW_SECONDS;
    if (!isatty(STDERR_FILENO))
        return;
    fprintf(stderr, "\r\033[Kwarpwise: %.50s %3.0f%%", progress->label, 100 * fraction_done);
    progress->drawn = true;
}

void progress_finish(Progress *progress) {
    if (progress->drawn)
        fputs("\r\033[K", stderr);
    progress->drawn = false;
}
