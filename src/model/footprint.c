/* How much memory consecutive groups touch together. */
#include "model/launch.h"

#include <math.h>

/* Groups fill a box of the grid. One at a face, an edge or a corner has fewer predecessors. */
static double box_factor(const Launch *launch, const float *fresh, double groups) {
    const uint32_t *grid = launch->profile->grid;
    if (groups <= 1)
        return groups * fresh[0];
    double width = fmin(groups, grid[0]), height = fmin(groups / width, grid[1]);
    double x = width - 1, y = height - 1, z = groups / (width * height) - 1;
    return fresh[0] + x * fresh[1] + y * (fresh[2] + x * fresh[3]) +
           z * (fresh[4] + x * fresh[5] + y * (fresh[6] + x * fresh[7]));
}

double stream_footprint(const Launch *launch, const Stream *stream, Grain grain, double groups) {
    const StreamProfile *profile = stream->profile;
    double factor = 0;
    for (Grain finer = GRAIN_WORD; finer <= grain; finer++)
        factor = fmax(factor, box_factor(launch, profile->fresh[finer], groups));
    double bytes = factor * stream->group_bytes;

    double range = (double)(profile->end - profile->start);
    double progress = groups > 1 ? fmin((groups - 1) / fmax(launch->groups - 1, 1), 1) : 0;
    double room = profile->span + progress * (range - profile->span) +
                  (grain == GRAIN_LINE ? PROFILE_LINE_BYTES : PROFILE_SECTOR_BYTES);
    /* Scattered touches collide before they have filled their room. */
    double scattered = profile->indirect ? profile->span / room : 0;
    double packed = fmin(bytes, room);
    return scattered > 0.01 ? packed + scattered * (-room * expm1(-bytes / room) - packed) : packed;
}

double launch_footprint(const Launch *launch, double groups) {
    double total = 0;
    for (const Stream *stream = launch->streams; stream < launch->streams + launch->stream_count;
         stream++) {
        double bytes = stream_footprint(launch, stream, GRAIN_LINE, groups), counted = 0;
        for (const Stream *other = launch->streams; other < stream; other++)
            if (other->profile->allocation == stream->profile->allocation &&
                other->profile->start < stream->profile->end &&
                stream->profile->start < other->profile->end)
                counted = stream_footprint(launch, other, GRAIN_LINE, groups);
        total += fmax(bytes - counted, 0);
    }
    return total;
}
