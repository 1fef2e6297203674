#include "vm/paths.h"

#include "vm/handlers.h"

void paths_park(Warp *warp, Path path) { warp->paths[warp->path_count++] = path; }

static void park_ready(Warp *warp, const Segment *at, LaneMask lanes) {
    paths_park(warp, (Path){.at = at, .site = warp->spinning_in, .lanes = lanes});
}

static bool is_inside(const Warp *warp, const Segment *segment, const Site *wait_loop) {
    size_t index = (size_t)(segment - warp->group->run->kernel->segments);
    return index >= wait_loop->numbers[0] && index < wait_loop->numbers[1];
}

static void count_entry(Warp *warp, const Segment *segment, LaneMask lanes) {
    VmBlockCount *count = &warp->counts[segment->block];
    count->warps++;
    count->lanes += lane_count(lanes);
    warp->fuel -= segment->weight;
    if (warp->spinning_in)
        warp->spun += segment->weight;
    if (warp->watchers && segment->block < warp->group->run->kernel->ptx->block_count)
        watch_block(warp, segment->block, lanes);
}

static const Op *enter(Warp *warp, Path path, const Segment *first_waiting) {
    const Worker *worker = warp->group->worker;
    warp->spinning_in = path.site && is_inside(warp, path.at, path.site) ? path.site : NULL;
    warp->counts = warp->spinning_in ? worker->spinning_counts : worker->counts;
    warp->active = path.lanes;
    warp->tally.lanes = lane_count(path.lanes);
    warp->version = path.lanes == warp->alive ? VERSION_CONVERGED : VERSION_DIVERGED;
    count_entry(warp, path.at, path.lanes);
    /* Watched and spinning warps come back here at every branch. */
    warp->first_waiting = warp->watchers || warp->spinning_in ? NULL : first_waiting;
    return path.at->code[warp->version];
}

/* With no path ready: those that spin will be, when the warp has its next turn. */
static const Op *stop(Warp *warp) {
    Group *group = warp->group;
    bool spins = false;
    for (Path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        if (path->state == PATH_SPINNING) {
            path->state = PATH_READY;
            spins = true;
        }
    }
    if (spins)
        group_note_yield(group, warp->polls.reached_global ? YIELD_WAITING : YIELD_IN_GROUP);
    else
        group->runnable &= ~(1u << warp->index);
    warp->polls.reached_global = false;
    return NULL;
}

const Op *paths_pick(Warp *warp) {
    if (warp_faulted(warp))
        return NULL;
    const VmKernel *kernel = warp->group->run->kernel;
    const Segment *none = kernel->segments + kernel->segment_count, *second = none;
    Path chosen = {.at = none};
    for (const Path *path = warp->paths; path < warp->paths + warp->path_count; path++)
        if (path->state == PATH_READY && path->at < chosen.at)
            chosen.at = path->at;
    if (chosen.at == none)
        return stop(warp);
    unsigned kept = 0;
    for (const Path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        if (path->state == PATH_READY && path->at == chosen.at) {
            chosen.lanes |= path->lanes;
            chosen.site = path->site;
            continue;
        }
        if (path->state == PATH_READY && path->at < second)
            second = path->at;
        warp->paths[kept++] = *path;
    }
    warp->path_count = kept;
    return enter(warp, chosen, second);
}

const Op *paths_yield(Warp *warp, const Segment *resume, Yield reason) {
    park_ready(warp, resume, warp->active);
    group_note_yield(warp->group, reason);
    return NULL;
}

static void start_time_slice(Warp *warp) {
    warp->granted += (uint64_t)(TIME_SLICE - warp->fuel);
    warp->fuel = TIME_SLICE;
    group_note_yield(warp->group, YIELD_IN_GROUP);
}

static const Op *end_time_slice(Warp *warp, const Segment *resume) {
    start_time_slice(warp);
    if (!polls_were_in_vain(warp))
        return paths_yield(warp, resume, YIELD_IN_GROUP);
    paths_park(warp, (Path){resume, warp->spinning_in, warp->active, PATH_SPINNING, 0});
    return paths_pick(warp);
}

const Op *paths_go(Warp *warp, const Segment *target) {
    if (warp->fuel <= 0)
        return end_time_slice(warp, target);
    if (target < warp->first_waiting && !warp_faulted(warp)) {
        count_entry(warp, target, warp->active);
        return target->code[warp->version];
    }
    park_ready(warp, target, warp->active);
    return paths_pick(warp);
}

/* Lanes with nothing left to do go at once, so that the rest run as a converged warp. */
static void send(Warp *warp, const Segment *target, LaneMask lanes) {
    if (target->only_exits) {
        count_entry(warp, target, lanes);
        paths_retire(warp, lanes);
        return;
    }
    for (Path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        if (path->state == PATH_READY && path->at == target) {
            path->lanes |= lanes;
            return;
        }
    }
    park_ready(warp, target, lanes);
}

const Op *paths_pick_or_yield(Warp *warp) {
    if (warp->fuel > 0 || !warp->alive)
        return paths_pick(warp);
    start_time_slice(warp);
    return NULL;
}

const Op *paths_split(Warp *warp, LaneMask taken_lanes, const Segment *taken,
                      const Segment *other) {
    send(warp, taken, taken_lanes);
    send(warp, other, warp->active & ~taken_lanes);
    return paths_pick_or_yield(warp);
}

const Op *paths_scatter(Warp *warp, const Segment *const targets[VM_LANES]) {
    FOR_EACH_LANE (lane, warp->active)
        send(warp, targets[lane], 1u << lane);
    return paths_pick_or_yield(warp);
}

void paths_retire(Warp *warp, LaneMask lanes) {
    Group *group = warp->group;
    warp->alive &= ~lanes;
    if (!warp->alive)
        group->unfinished &= ~(1u << warp->index);
    if (!group->some_exited) {
        group->some_exited = true;
        group->first_exited = warp->index * VM_LANES + first_lane(lanes);
    }
    if (warp->path_count)
        collectives_complete(warp);
    if (group->barriers_in_use)
        barriers_after_exit(warp);
}

const Op *control_exit(Warp *warp, const Site *site) {
    (void)site;
    paths_retire(warp, warp->active);
    return paths_pick(warp);
}

const Op *control_switch(Warp *warp, const Site *site) {
    const Segment *targets[VM_LANES];
    FOR_EACH_LANE (lane, warp->active) {
        uint64_t index = operand_lane(warp, site->sources[0], lane);
        if (index >= site->numbers[0]) {
            warp_fault(warp, site->index, lane, VM_FAULT_OUT_OF_BOUNDS,
                       "branch to target %u of a list of %u", (unsigned)index, site->numbers[0]);
            return NULL;
        }
        targets[lane] = site->targets[index];
    }
    return paths_scatter(warp, targets);
}
