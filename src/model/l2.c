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

/* Sectors and lines that go to or come from DRAM, in bytes. */
typedef struct {
    double sectors, lines;
} Volume;

static double grain_traffic(const Launch *launch, const Stream *stream, Grain grain, double held) {
    const double step = 1.5;
    double all = stream_footprint(launch, stream, grain, launch->groups);
    /* Resident groups go through regular data in step, so they share it however small L2 is. */
    held = stream->profile->indirect ? held : fmax(held, launch->wave);
    if (held >= launch->groups)
        return all;
    double more = fmin(held * step, launch->groups);
    double kept = stream_footprint(launch, stream, grain, held);
    double growth = (stream_footprint(launch, stream, grain, more) - kept) / (more - held);
    return fmax(kept + growth * (launch->groups - held), all);
}

static void count_evictions(Launch *launch, double capacity) {
    const MemoryProfile *memory = launch->profile->memory;
    double own = launch_footprint(launch, 1), together = launch_footprint(launch, launch->wave);
    if (together <= capacity)
        return;
    for (uint32_t i = 0; i < launch->code->site_count; i++) {
        const Site *site = &launch->sites[i];
        if (!site->stream)
            continue;
        const Reuse *reuse = &memory->sites[i].sectors;
        double lost = reuse->first * site->stream->repeated;
        for (int bin = 0; bin < REUSE_BINS; bin++)
            if (memory->reuse_lines[bin] * PROFILE_LINE_BYTES / own * together > capacity)
                lost += reuse->again[bin];
        site->stream->evicted += site->requests * site->shape.sectors * lost;
    }
}

static Volume stream_volume(const Launch *launch, const Stream *stream, double held) {
    double again =
        1 + stream->evicted * PROFILE_SECTOR_BYTES / (stream->group_bytes * launch->groups);
    double sectors = fmin(grain_traffic(launch, stream, GRAIN_SECTOR, held) * again,
                          stream->l2_sectors * PROFILE_SECTOR_BYTES);
    double lines = grain_traffic(launch, stream, GRAIN_LINE, held) * again;
    return (Volume){sectors, fmin(fmax(lines, sectors), 4 * sectors)};
}

/* 0 for streaming, 1 for one sector of each line at a time. */
static double sparseness(const Launch *launch, const Stream *stream) {
    double window = fmin(launch->wave, launch->groups);
    double density = stream->profile->indirect
                         ? stream->l2_sectors / stream->l2_lines / 4
                         : stream_footprint(launch, stream, GRAIN_SECTOR, window) /
                               stream_footprint(launch, stream, GRAIN_LINE, window);
    return fmin(fmax((1 / density - 1) / 3, 0), 1);
}

typedef struct {
    double read, written; /* bytes, weighted by the inverse of their efficiency */
} Transfer;

static Transfer stream_transfer(Launch *launch, Stream *stream, Volume volume, double absent,
                                double spilled) {
    const GpuDescription *gpu = launch->gpu;
    double sparse = sparseness(launch, stream), read, written = 0;
    if (stream->profile->writes) {
        /* Sectors that leave L2 partly written are first filled from DRAM. */
        double window = fmin(launch->wave, launch->groups);
        double filled = stream_footprint(launch, stream, GRAIN_WORD,
                                         stream->profile->indirect ? window : launch->groups) /
                        stream_footprint(launch, stream, GRAIN_SECTOR,
                                         stream->profile->indirect ? window : launch->groups);
        written = volume.sectors * spilled;
        read = filled < 0.75 ? written : 0;
    } else {
        read = fmin(volume.sectors * gpu->dram_fetch / PROFILE_SECTOR_BYTES, volume.lines) * absent;
    }
    launch->dram_bytes += read + written;
    stream->dram_share =
        fmin(volume.sectors * absent / PROFILE_SECTOR_BYTES / stream->l2_sectors, 1);
    double random_efficiency =
        stream->profile->writes ? gpu->dram_random_write_efficiency : gpu->dram_random_efficiency;
    return (Transfer){
        read * ((1 - sparse) / gpu->dram_read_efficiency + sparse / random_efficiency),
        written * ((1 - sparse) / gpu->dram_write_efficiency + sparse / random_efficiency),
    };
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
    double capacity = gpu->l2_size * gpu->l2_full_hits;
    double footprint = launch_footprint(launch, launch->groups);
    double held = footprint > capacity ? groups_held(launch, capacity) : launch->groups;
    double found[MAX_STREAMS];
    find_in_cache(launch, cache, found);
    count_evictions(launch, capacity);
    Transfer transfers[MAX_STREAMS] = {0};
    for (uint32_t s = 0; s < launch->stream_count; s++) {
        Stream *stream = &launch->streams[s];
        if (stream->group_bytes > 0 && stream->l2_sectors > 0)
            transfers[s] = stream_transfer(launch, stream, stream_volume(launch, stream, held),
                                           1 - found[s], 1 - cache_survival(gpu, footprint));
    }
    charge_dram(launch, transfers);
}
