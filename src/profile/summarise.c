/* Puts the traced groups together: the mean requests, the streams, and the hot lines of atomics. */
#include "base/util.h"
#include "profile/line_table.h"
#include "profile/replay.h"

#include <math.h>

typedef struct {
    const ProfileCode *code;
    const TracePlan *plan;
    const GroupTrace *traces;
    MemoryProfile *profile;
    uint64_t allocation_ends[MAX_STREAMS];
} Summary;

/* A neighbour is as good a sample of requests as any. */
static double request_weight(const PlannedGroup *group) {
    return group->weight > 0 ? group->weight : 1;
}

static void average_requests(Summary *summary, uint32_t index) {
    enum { FIELDS = sizeof(RequestShape) / sizeof(float) };
    double requests = 0, sums[FIELDS] = {0};
    float fields[FIELDS];
    for (uint32_t g = 0; g < summary->plan->count; g++) {
        const SiteTrace *seen = &summary->traces[g].sites.items[index];
        double weight = request_weight(&summary->plan->groups[g]);
        memcpy(fields, &seen->sum, sizeof fields);
        requests += weight * seen->requests;
        for (int i = 0; i < FIELDS; i++)
            sums[i] += weight * fields[i];
    }
    SiteProfile *site = &summary->profile->sites[index];
    site->traced = requests > 0;
    for (int i = 0; i < FIELDS; i++)
        fields[i] = site->traced ? (float)(sums[i] / requests) : 0;
    memcpy(&site->shape, fields, sizeof fields);
}

/* Past MAX_STREAMS, the last one takes the rest. */
static uint32_t find_stream(Summary *summary, const ProfileSite *site, uint64_t start,
                            uint64_t end) {
    MemoryProfile *profile = summary->profile;
    bool writes = site->kind != STEP_LOAD;
    uint32_t s = 0;
    while (s < profile->stream_count &&
           (profile->streams[s].allocation != start || profile->streams[s].writes != writes))
        s++;
    if (s == MAX_STREAMS)
        return s - 1;
    if (s == profile->stream_count) {
        profile->streams[profile->stream_count++] =
            (StreamProfile){.allocation = start, .start = UINT64_MAX, .writes = writes};
        summary->allocation_ends[s] = end;
    }
    profile->streams[s].indirect |= site->indirect;
    return s;
}

static void assign_stream(Summary *summary, uint32_t index, AllocationFinder allocations) {
    SiteProfile *site = &summary->profile->sites[index];
    site->stream = PROFILE_NONE;
    for (uint32_t g = 0; g < summary->plan->count && site->stream == PROFILE_NONE; g++) {
        const SiteTrace *seen = &summary->traces[g].sites.items[index];
        uint64_t start, end;
        if (!seen->highest)
            continue;
        if (!allocations.find(allocations.context, seen->lowest, &start, &end))
            start = 0, end = UINT64_MAX;
        site->stream = find_stream(summary, &summary->code->sites[index], start, end);
    }
}

typedef struct {
    uint64_t first_group, last_group, groups;
    bool cut_short;
} Coverage;

static void add_group_ranges(Summary *summary, uint32_t g, Coverage *coverages) {
    MemoryProfile *profile = summary->profile;
    const GroupTrace *trace = &summary->traces[g];
    uint64_t lowest[MAX_STREAMS], highest[MAX_STREAMS] = {0},
                                  group = summary->plan->groups[g].group;
    memset(lowest, 0xff, sizeof lowest);
    for (uint32_t i = 0; i < summary->code->site_count; i++) {
        uint32_t s = profile->sites[i].stream;
        if (s != PROFILE_NONE && trace->sites.items[i].highest) {
            lowest[s] =
                MIN(lowest[s], MAX(trace->sites.items[i].lowest, profile->streams[s].allocation));
            highest[s] =
                MAX(highest[s], MIN(trace->sites.items[i].highest, summary->allocation_ends[s]));
        }
    }
    for (uint32_t s = 0; s < profile->stream_count; s++) {
        if (highest[s] <= lowest[s])
            continue;
        StreamProfile *stream = &profile->streams[s];
        Coverage *coverage = &coverages[s];
        stream->start = MIN(stream->start, lowest[s]);
        stream->end = MAX(stream->end, highest[s]);
        stream->span += (double)(highest[s] - lowest[s]);
        coverage->first_group = coverage->groups++ ? MIN(coverage->first_group, group) : group;
        coverage->last_group = MAX(coverage->last_group, group);
        coverage->cut_short |= trace->cut_short;
    }
}

/* Groups beyond the traced ones that showed a stream are taken to carry on in the same way. */
static void extend_range(const Summary *summary, uint32_t s, const Coverage *coverage) {
    StreamProfile *stream = &summary->profile->streams[s];
    uint64_t start = stream->allocation, end = summary->allocation_ends[s];
    if (!coverage->groups) {
        stream->start = start;
        stream->end = start + 1;
    }
    stream->span /= (double)MAX(coverage->groups, 1);
    double size = (double)(stream->end - stream->start);
    if (coverage->cut_short && start) {
        stream->span = (double)(end - start) - (size - stream->span);
        stream->start = start;
        stream->end = end;
        return;
    }
    double pace =
        (size - stream->span) / (double)MAX(coverage->last_group - coverage->first_group, 1);
    double after = (double)(summary->plan->group_count - 1 - coverage->last_group);
    stream->start -=
        (uint64_t)fmin(pace * (double)coverage->first_group, (double)(stream->start - start));
    stream->end += (uint64_t)fmin(pace * after, (double)((end - stream->end) & INT64_MAX));
}

static void find_ranges(Summary *summary) {
    Coverage coverages[MAX_STREAMS] = {0};
    for (uint32_t g = 0; g < summary->plan->count; g++)
        add_group_ranges(summary, g, coverages);
    for (uint32_t s = 0; s < summary->profile->stream_count; s++)
        extend_range(summary, s, &coverages[s]);
}

typedef struct {
    uint32_t repeats, sectors, groups, last_group, stream;
} AtomicLine;

static void count_atomics(const Summary *summary, uint32_t g, LineTable *table, AtomicLine *lines,
                          double *requests) {
    const GroupTrace *trace = &summary->traces[g];
    for (const WarpTrace *warp = trace->warps; warp < trace->warps + trace->warp_count; warp++)
        for (size_t i = 0; i < warp->touches.count; i++) {
            const Touch *touch = &warp->touches.items[i];
            if (summary->code->sites[touch->site].kind != STEP_ATOMIC)
                continue;
            bool is_new;
            AtomicLine *line = &lines[line_table_add(table, touch->line, &is_new)];
            unsigned words = (unsigned)__builtin_popcount(touch->words);
            line->stream = summary->profile->sites[touch->site].stream;
            /* Of a request's many lines, few are the one with its repeats. */
            bool is_alone =
                touch->starts_request && (i + 1 == warp->touches.count || touch[1].starts_request);
            line->repeats += is_alone || touch->repeats > 4 * words ? touch->repeats : 1;
            line->sectors += trace_count_sectors(trace_sectors(touch->words));
            line->groups += is_new || line->last_group != g;
            line->last_group = g;
            requests[line->stream] += touch->starts_request;
        }
}

static bool find_hot_lines(Summary *summary) {
    const TracePlan *plan = summary->plan;
    size_t most = 0;
    bool has_atomics = false;
    for (uint32_t i = 0; i < summary->code->site_count; i++)
        has_atomics |= summary->code->sites[i].kind == STEP_ATOMIC;
    for (uint32_t g = 0; has_atomics && g < plan->count; g++)
        most += summary->traces[g].work;
    if (!most)
        return true;
    LineTable table = {0};
    AtomicLine *lines = calloc(most, sizeof *lines);
    bool done = lines && line_table_reset(&table, most);
    double requests[MAX_STREAMS] = {0};
    for (uint32_t g = 0; done && g < plan->count; g++)
        count_atomics(summary, g, &table, lines, requests);
    for (size_t i = 0; done && i < table.lines.count; i++) {
        StreamProfile *stream = &summary->profile->streams[lines[i].stream];
        /* A line that only a few groups hit is not hit by the groups that were not traced. */
        bool is_common = 2 * lines[i].groups > plan->count;
        double share = (is_common ? 1 : (double)plan->count / (double)plan->group_count) /
                       requests[lines[i].stream];
        stream->hottest_repeats = fmaxf(stream->hottest_repeats, (float)(share * lines[i].repeats));
        stream->hottest_sectors = fmaxf(stream->hottest_sectors, (float)(share * lines[i].sectors));
    }
    line_table_free(&table);
    free(lines);
    return done;
}

MemoryProfile *trace_summarise(const ProfileCode *code, const TracePlan *plan,
                               const GroupTrace *traces, AllocationFinder allocations) {
    MemoryProfile *profile = calloc(1, sizeof *profile + code->site_count * sizeof(SiteProfile));
    if (!profile)
        return NULL;
    Summary summary = {.code = code, .plan = plan, .traces = traces, .profile = profile};
    bool is_whole = true;
    for (uint32_t g = 0; g < plan->count; g++) {
        profile->local_bytes = MAX(profile->local_bytes, traces[g].local_bytes);
        is_whole &= !traces[g].out_of_memory;
    }
    for (uint32_t i = 0; i < code->site_count; i++) {
        average_requests(&summary, i);
        assign_stream(&summary, i, allocations);
    }
    find_ranges(&summary);
    if (is_whole && replay_groups(code, plan, traces, profile) && find_hot_lines(&summary))
        return profile;
    free(profile);
    return NULL;
}
