/* DRAM traffic by working sets (Denning, 1968): L2 holds the data of the last m groups, so once it
   is full, each group fetches what the footprint of m groups grows by with one more. */
#include "model/launch.h"

#include <math.h>

/* How many groups' data fills L2. */
static double groups_held(const Launch *launch, double capacity) {
    double low = 0x1p-20, high = launch->groups;
    for (int i = 0; i < 10; i++) {
        double middle = sqrt(low * high);
        *(launch_footprint(launch, middle) > capacity ? &high : &low) = middle;
    }
    return sqrt(low * high);
}

static Grain moved_grain(const Launch *launch, const Stream *stream) {
    double fetch = stream->profile->writes ? PROFILE_SECTOR_BYTES : launch->gpu->dram_fetch;
    return fetch >= PROFILE_LINE_BYTES    ? GRAIN_LINE
           : fetch > PROFILE_SECTOR_BYTES ? GRAIN_HALF_LINE
                                          : GRAIN_SECTOR;
}

static double moved_bytes(const Launch *launch, const Stream *stream, double groups) {
    return stream_footprint(launch, stream, moved_grain(launch, stream), groups);
}

/* What the groups' first touches move to or from DRAM, if L2 starts empty. */
static double first_traffic(const Launch *launch, const Stream *stream, double held) {
    const double step = 1.25;
    double all = moved_bytes(launch, stream, launch->groups);
    /* Resident groups go through regular data in step, so they share it however small L2 is. */
    held = stream->profile->irregular ? held : fmax(held, launch->wave);
    if (held >= launch->groups)
        return all;
    double more = fmin(held * step, launch->groups), kept = moved_bytes(launch, stream, held);
    double growth = (moved_bytes(launch, stream, more) - kept) / (more - held);
    return fmax(kept + growth * (launch->groups - held), all);
}

static void count_evictions(Launch *launch) {
    const MemoryProfile *memory = launch->profile->memory;
    double own = launch_footprint(launch, 1), together = launch_footprint(launch, launch->wave);
    double kept = cache_survival(launch->gpu, together);
    for (uint32_t i = 0; kept < 1 && i < launch->code->site_count; i++) {
        const Site *site = &launch->sites[i];
        if (!site->stream || site->stream->profile->irregular)
            continue;
        const Reuse *reuse = &memory->sites[i].sectors;
        double lost = reuse->first * site->stream->repeated * (1 - kept);
        for (int bin = 0; bin < REUSE_BINS; bin++) {
            double share = fmin(memory->reuse_lines[bin] * PROFILE_LINE_BYTES / own, 1);
            lost += reuse->again[bin] * (1 - cache_survival(launch->gpu, share * together));
        }
        site->stream->evicted += site->requests *
                                 fmin(site->shape.sectors * lost, site->l2_sectors) *
                                 model_constants.lost_reuse;
    }
}

/* Bytes, each weighted by the inverse of its efficiency. */
typedef struct {
    double read, written;
} Transfer;

/* Some bytes in some lines. DRAM needs time for each, and less for lines that lie side by side. */
typedef struct {
    double bytes, lines, adjacent;
    bool partial; /* sectors that are partly written are first filled from DRAM */
} Volume;

static void add_volume(Launch *launch, const Stream *stream, Volume volume, Transfer *transfer) {
    const double adjacent_saving = 0.27;
    const GpuDescription *gpu = launch->gpu;
    double per_line = volume.lines * gpu->dram_fetch * (1 - adjacent_saving * volume.adjacent);
    launch->dram_bytes += volume.bytes * (1 + volume.partial);
    if (!stream->profile->writes) {
        transfer->read +=
            fmax(volume.bytes / gpu->dram_read_efficiency, per_line / gpu->dram_random_efficiency);
        return;
    }
    double streaming = volume.bytes * (1 + volume.partial) / gpu->dram_write_efficiency;
    double sparse =
        volume.partial ? gpu->dram_random_write_efficiency : gpu->dram_random_efficiency;
    transfer->written += fmax(streaming, per_line / sparse);
}

static bool is_read_too(const Launch *launch, const StreamProfile *written) {
    for (uint32_t s = 0; s < launch->stream_count; s++) {
        const StreamProfile *other = launch->streams[s].profile;
        if (!other->writes && other->start < written->end && written->start < other->end)
            return true;
    }
    return false;
}

/* `share` of the first touches go to DRAM. */
static Transfer stream_transfer(Launch *launch, Stream *stream, double held, double share) {
    const StreamProfile *profile = stream->profile;
    double window = profile->irregular ? fmin(held, launch->groups) : launch->wave;
    double lines = stream_footprint(launch, stream, GRAIN_LINE, window),
           moved = moved_bytes(launch, stream, window);
    double sectors = stream_footprint(launch, stream, GRAIN_SECTOR, window);
    /* One request's sectors of one line, as they are moved. */
    double least = profile->writes ? PROFILE_SECTOR_BYTES : launch->gpu->dram_fetch;
    double piece = fmax(stream->l2_sectors / stream->l2_lines * PROFILE_SECTOR_BYTES *
                            profile->fresh[moved_grain(launch, stream)][0],
                        least);
    bool is_scattered =
        profile->irregular && profile->span > stream_room(launch, stream, launch->wave) / 2;
    double bytes = fmin(first_traffic(launch, stream, held), stream->l2_lines * piece) * share;
    Volume first = {
        .bytes = bytes,
        .lines = is_scattered ? bytes / piece : bytes / moved * lines / PROFILE_LINE_BYTES,
        .adjacent = is_scattered ? 0 : fmin(lines / stream_room(launch, stream, window), 1),
        .partial = profile->writes &&
                   stream_footprint(launch, stream, GRAIN_WORD, window) < 0.75 * sectors,
    };
    double evicted_lines = stream->evicted / stream->l2_sectors * stream->l2_lines;
    Volume again = {evicted_lines * piece, evicted_lines, .partial = profile->writes};
    Transfer transfer = {0};
    add_volume(launch, stream, first, &transfer);
    add_volume(launch, stream, again, &transfer);
    double fetched = is_scattered
                         ? first.lines / stream->l2_lines
                         : bytes / moved * sectors / PROFILE_SECTOR_BYTES / stream->l2_sectors;
    /* A group that finds its data on the way from DRAM waits for it too. */
    double shared = is_scattered ? 0 : share * (1 - fetched);
    stream->dram_share = fmin(fetched + stream->evicted / stream->l2_sectors, 1);
    stream->dram_waits = fmin(stream->dram_share + shared, 1);
    stream->awaits_fills = first.partial && share > 0.5 && !is_read_too(launch, profile);
    return transfer;
}

/* Turning the bus around costs most where reads and writes are balanced. */
static void charge_dram(Launch *launch, const Transfer *transfers) {
    const GpuDescription *gpu = launch->gpu;
    Transfer all = {0};
    for (uint32_t s = 0; s < launch->stream_count; s++) {
        all.read += transfers[s].read;
        all.written += transfers[s].written;
    }
    double apart = (1 / gpu->dram_read_efficiency + 1 / gpu->dram_write_efficiency) / 2;
    double balance = 2 * fmin(all.read, all.written) / fmax(all.read + all.written, 1);
    launch->dram_balance = balance;
    double turning = 1 + balance * (1 / gpu->dram_copy_efficiency / apart - 1);
    for (uint32_t s = 0; s < launch->stream_count; s++)
        launch->streams[s].dram_cycles = (transfers[s].read + transfers[s].written) * turning *
                                         gpu->device_clock / gpu->dram_bandwidth;
}

static void find_in_cache(const Launch *launch, ModelCache *cache, double *found) {
    CachedRange ranges[MAX_STREAMS];
    for (uint32_t s = 0; s < launch->stream_count; s++) {
        const Stream *stream = &launch->streams[s];
        ranges[s] = (CachedRange){stream->profile->start, stream->profile->end,
                                  stream_footprint(launch, stream, GRAIN_LINE, launch->groups), 0};
    }
    ModelCache warmed;
    warmed.count = 0;
    if (!cache)
        cache_use(cache = &warmed, launch->gpu, ranges, launch->stream_count, found);
    cache_use(cache, launch->gpu, ranges, launch->stream_count, found);
}

void model_l2(Launch *launch, ModelCache *cache) {
    const GpuDescription *gpu = launch->gpu;
    double capacity = gpu->l2_size * gpu->l2_full_hits * model_constants.l2_window;
    double footprint = launch_footprint(launch, launch->groups);
    double held = footprint > capacity ? groups_held(launch, capacity) : launch->groups;
    double found[MAX_STREAMS];
    find_in_cache(launch, cache, found);
    count_evictions(launch);
    Transfer transfers[MAX_STREAMS] = {0};
    for (uint32_t s = 0; s < launch->stream_count; s++) {
        Stream *stream = &launch->streams[s];
        if (stream->group_bytes > 0 && stream->l2_sectors > 0)
            transfers[s] = stream_transfer(
                launch, stream, held,
                1 - (stream->profile->writes ? cache_survival(gpu, footprint) : found[s]));
    }
    charge_dram(launch, transfers);
}
