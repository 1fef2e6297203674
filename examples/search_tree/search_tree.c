/* An optimal binary search tree, from a table of weights.

       search_tree [KEY=SEARCHES...]

   takes keys in their sorted order, with how often each is searched for, and prints the tree that
   needs the fewest comparisons.

   The items are the n + 1 gaps around the n keys, so that splitting after gap k makes key k the
   root. Every search for a key between gaps i and j passes the root of that subtree, so w(i,j) is
   the sum of their counts. */
#include <warpwise/npdp.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *EXAMPLE[] = {"break=22", "case=18", "char=20", "do=5", "else=25", "for=2", "if=8"};

static int fill_weights(char **keys, size_t gaps, int64_t *weights) {
    for (size_t j = 1; j < gaps; j++) {
        char *equals = strrchr(keys[j - 1], '='), *end = NULL;
        long long searches = equals ? strtoll(equals + 1, &end, 10) : -1;
        if (searches < 0 || searches > INT32_MAX || end == equals + 1 || *end) {
            fprintf(stderr, "search_tree: '%s' is not KEY=SEARCHES\n", keys[j - 1]);
            return 2;
        }
        for (size_t i = 0; i < j; i++)
            weights[i * gaps + j] = weights[i * gaps + j - 1] + searches;
    }
    return 0;
}

/* A step comes right after those of its left part and then its right part. */
static void print_tree(char **keys, const ww_npdp_step *step, int depth) {
    printf("%*s%s\n", 2 * depth, "", keys[step->split]);
    if (step->first < step->split)
        print_tree(keys, step - (step->last - step->split), depth + 1);
    if (step->split + 1 < step->last)
        print_tree(keys, step - 1, depth + 1);
}

static int solve(char **keys, size_t gaps, const int64_t *weights, ww_npdp_step *steps) {
    ww_npdp *solver;
    ww_error error;
    int64_t comparisons;
    int failed =
        ww_npdp_create(WW_DEVICE_DEFAULT, WW_NPDP_AUTO, &solver, &error) ||
        ww_npdp_weights(solver, WW_NPDP_MIN, weights, gaps, gaps, &comparisons, steps, &error);
    ww_npdp_destroy(solver);
    if (failed) {
        fprintf(stderr, "search_tree: %s\n", error.message);
        return 1;
    }
    printf("%" PRId64 " comparisons\n", comparisons);
    print_tree(keys, &steps[gaps - 2], 0);
    return 0;
}

int main(int argc, char **argv) {
    char **keys = argc > 1 ? argv + 1 : EXAMPLE;
    size_t gaps = argc > 1 ? (size_t)argc : sizeof EXAMPLE / sizeof *EXAMPLE + 1;
    int64_t *weights = calloc(gaps * gaps, sizeof *weights);
    ww_npdp_step *steps = calloc(gaps - 1, sizeof *steps);
    int status = 1;
    if (!weights || !steps)
        fputs("search_tree: out of memory\n", stderr);
    else if (!(status = fill_weights(keys, gaps, weights)))
        status = solve(keys, gaps, weights, steps);
    free(weights);
    free(steps);
    return status;
}
