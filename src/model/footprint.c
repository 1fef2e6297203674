/* How much memory consecutive groups touch together. */
#include "base/util.h"
#include "model/launch.h"

#include <math.h>

/* Consecutive groups fill a box of the grid: its sides, less one. */
typedef struct {
    double x, y, z;
} Box;

static Box box_of(const Launch *launch, double groups) {
    const uint32_t *grid = launch->profile->grid;
    if (groups <= grid[0])
        return (Box){MAX(groups - 1, 0), 0, 0};
    double rows = groups / grid[0], height = MIN(rows, grid[1]);
    return (Box){grid[0] - 1, height - 1, rows / height - 1};
}

static double box_room(const Launch *launch, const StreamProfile *profile, Box box, double groups) {
    double rest = (double)(profile->end - profile->start) - profile->span;
    double in_order = groups > 1 ? rest * (groups - 1) / MAX(launch->groups - 1, 1) : 0;
    double shifted =
        box.x * profile->shift[0] + box.y * profile->shift[1] + box.z * profile->shift[2];
    return profile->span + MIN(MAX(in_order, shifted), rest);
}

double stream_room(const Launch *launch, const Stream *stream, double groups) {
    return box_room(launch, stream->profile, box_of(launch, groups), groups);
}

/* In units of one group's sectors. A group at a face, an edge or a corner has fewer predecessors.
 */
static double box_factor(const float *fresh, Box box) {
    return fresh[0] + box.x * fresh[1] + box.y * (fresh[2] + box.x * fresh[3]) +
           box.z * (fresh[4] + box.x * fresh[5] + box.y * (fresh[6] + box.x * fresh[7]));
}

static double box_footprint(const Launch *launch, const Stream *stream, Grain grain,
                            double groups) {
    static const double units[GRAIN_COUNT] = {0, PROFILE_SECTOR_BYTES, PROFILE_LINE_BYTES / 2.0,
                                              PROFILE_LINE_BYTES};
    const StreamProfile *profile = stream->profile;
    Box box = box_of(launch, groups);
    /* Whether neighbours share a line depends on where they lie; finer grains give lower bounds. */
    double factor = 0;
    for (Grain finer = GRAIN_WORD; finer <= grain; finer++) {
        double found = box_factor(profile->fresh[finer], box);
        factor = MAX(factor, found);
    }
    double bytes = factor * MIN(groups, 1) * stream->group_bytes;
    double room = box_room(launch, profile, box, groups) + units[grain], packed = MIN(bytes, room);
    /* Scattered touches collide before they have filled their room. */
    double scattered = profile->irregular ? profile->span / room : 0;
    return scattered > 0.01 ? packed + scattered * (-room * expm1(-bytes / room) - packed) : packed;
}

/* A flat index that is split into row and column sweeps its range again and again, and each sweep
   touches nearly the lines of the one before. */
double stream_footprint(const Launch *launch, const Stream *stream, Grain grain, double groups) {
    const StreamProfile *profile = stream->profile;
    double bytes = box_footprint(launch, stream, grain, groups);
    if (profile->irregular || !(profile->shift[0] > 0) || launch->profile->grid[0] < launch->groups)
        return bytes;
    double period =
        1 + ((double)(profile->end - profile->start) - profile->span) / profile->shift[0];
    if (groups <= period || 4 * period > launch->groups)
        return bytes;
    double sweep = box_footprint(launch, stream, grain, period);
    double rest = box_footprint(launch, stream, grain, launch->groups) - sweep;
    return fmin(bytes, sweep + rest * (groups - period) / (launch->groups - period));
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

double launch_local_bytes(const Launch *launch, double groups) {
    double bytes = launch->profile->memory->local_bytes + launch->code->spill_bytes;
    return bytes * GPU_WARP_LANES * launch->warps_per_group * groups;
}
