/* Databases, graphs, text and hashing. For the blind set only. */

#define TURN(x, bits) rotate(x, 32u - (bits))
__kernel void sha256_chain(__global const uint *messages, __global const uint *keys,
                           __global uint *digests, int blocks) {
    size_t id = get_global_id(0);
    uint h[8] = {1, 2, 3, 4, 5, 6, 7, 8}, w[64];
    for (int block = 0; block < blocks; block++) {
        for (int i = 0; i < 16; i++)
            w[i] = messages[(id * blocks + block) * 16 + i];
#pragma unroll
        for (int i = 16; i < 64; i++)
            w[i] = w[i - 16] + (TURN(w[i - 15], 7) ^ TURN(w[i - 15], 18) ^ w[i - 15] >> 3) +
                   w[i - 7] + (TURN(w[i - 2], 17) ^ TURN(w[i - 2], 19) ^ w[i - 2] >> 10);
        uint a = h[0], b = h[1], c = h[2], d = h[3], e = h[4], f = h[5], g = h[6], k = h[7];
#pragma unroll
        for (int i = 0; i < 64; i++) {
            uint one = k + (TURN(e, 6) ^ TURN(e, 11) ^ TURN(e, 25)) + ((e & f) ^ (~e & g)) +
                       keys[i] + w[i];
            uint two = (TURN(a, 2) ^ TURN(a, 13) ^ TURN(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
            k = g, g = f, f = e, e = d + one, d = c, c = b, b = a, a = one + two;
        }
        h[0] += a, h[1] += b, h[2] += c, h[3] += d, h[4] += e, h[5] += f, h[6] += g, h[7] += k;
    }
    for (int i = 0; i < 8; i++)
        digests[id * 8 + i] = h[i];
}

__kernel void page_rank(__global const int *starts, __global const int *sources,
                        __global const float *ranks, __global float *next, int nodes) {
    int v = get_global_id(0);
    if (v >= nodes)
        return;
    float sum = 0;
    for (int e = starts[v]; e < starts[v + 1]; e++) {
        int u = sources[e];
        sum += ranks[u] / (starts[u + 1] - starts[u] + 1);
    }
    next[v] = 0.15f / nodes + 0.85f * sum;
}

__kernel void align_reads(__global const uchar *reads, __global const uchar *target,
                          __global int *scores, int length, int count) {
    int id = get_global_id(0), row[129], best = 0;
    if (id >= count)
        return;
    for (int j = 0; j <= length; j++)
        row[j] = 0;
    for (int i = 0; i < length; i++) {
        int letter = reads[id * length + i] & 3, diagonal = 0, left = 0;
        for (int j = 1; j <= length; j++) {
            int match = diagonal + (letter == (target[j - 1] & 3) ? 2 : -1);
            diagonal = row[j];
            row[j] = left = max(max(match, 0), max(diagonal, left) - 1);
            best = max(best, left);
        }
    }
    scores[id] = best;
}

__kernel void radix_scatter(__global const uint *keys, __global uint *sorted, int shift) {
    __local int counts[16];
    int t = get_local_id(0), groups = get_global_size(0) / get_local_size(0);
    if (t < 16)
        counts[t] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < 8; i++) {
        uint key = keys[(get_group_id(0) * 8 + i) * get_local_size(0) + t],
             digit = key >> shift & 15;
        int rank = atomic_inc(&counts[digit]);
        sorted[(digit * groups + get_group_id(0)) * (get_local_size(0) / 2) + rank] = key;
    }
}

__kernel void probe_join(__global const uint *keys, __global const uint2 *table,
                         __global uint *matches, int mask, int count) {
    int i = get_global_id(0);
    if (i >= count)
        return;
    uint key = keys[i], hash = (key ^ key >> 16) * 0x85ebca6b, found = ~0u;
    for (uint slot = (hash ^ hash >> 13) & mask;; slot = (slot + 1) & mask) {
        uint2 entry = table[slot];
        if (entry.x == (key & 7))
            found = entry.y;
        if (entry.x == (key & 7) || entry.x < 3)
            break;
    }
    matches[i] = found;
}

__kernel void find_pattern(__global const uchar *text, __global const uchar *pattern,
                           __global int *count, int length, int size) {
    for (int i = get_global_id(0); i <= size - length; i += get_global_size(0)) {
        int k = 0;
        while (k < length && (text[i + k] & 3) == (pattern[k] & 3))
            k++;
        if (k == length)
            atomic_inc(count);
    }
}

__kernel void merge_lists(__global const int *a, __global const int *b, __global int *out, int each,
                          int n) {
    int diagonal = get_global_id(0) * each;
    if (diagonal >= 2 * n)
        return;
    int i = max(diagonal - n, 0), high = min(diagonal, n);
    while (i < high) {
        int middle = (i + high) / 2;
        if (a[middle] <= b[diagonal - 1 - middle])
            i = middle + 1;
        else
            high = middle;
    }
    for (int k = 0, j = diagonal - i; k < each; k++)
        out[diagonal + k] = j >= n || (i < n && a[i] <= b[j]) ? a[i++] : b[j++];
}

__kernel void forest_votes(__global const float *samples, __global const int *features,
                           __global const float *thresholds, __global float *votes, int trees,
                           int count) {
    int s = get_global_id(0);
    if (s >= count)
        return;
    float sum = 0;
    for (int tree = 0; tree < trees; tree++) {
        int node = 1;
        while (node < 256)
            node = 2 * node +
                   (samples[s * 28 + features[tree * 512 + node]] > thresholds[tree * 512 + node]);
        sum += thresholds[tree * 512 + node];
    }
    votes[s] = sum / trees;
}

__kernel void common_neighbours(__global const int *starts, __global const int *lists,
                                __global const int2 *edges, __global int *common, int count) {
    int e = get_global_id(0), found = 0;
    if (e >= count)
        return;
    int2 edge = edges[e];
    int i = starts[edge.x], i_end = starts[edge.x + 1], j = starts[edge.y],
        j_end = starts[edge.y + 1];
    while (i < i_end && j < j_end) {
        int u = lists[i], v = lists[j];
        found += u == v;
        i += u <= v;
        j += v <= u;
    }
    common[e] = found;
}

__kernel void sum_revenue(__global const int *dates, __global const float *discounts,
                          __global const float *quantities, __global const float *prices,
                          __global float *sums, int rows) {
    __local float scratch[1024];
    float sum = 0;
    for (int i = get_global_id(0); i < rows; i += get_global_size(0))
        if (dates[i] >= 730 && dates[i] < 1095 && discounts[i] > 0.4f && discounts[i] < 0.7f &&
            quantities[i] < 0.48f)
            sum += prices[i] * discounts[i];
    sum = block_sum(sum, scratch);
    if (get_local_id(0) == 0)
        sums[get_group_id(0)] = sum;
}
