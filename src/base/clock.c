#include "base/clock.h"

#include <dlfcn.h>
#include <pthread.h>
#include <time.h>

static int (*libc_clock_gettime)(clockid_t, struct timespec *);

/* Asking libc by handle passes over any preloaded replacement. */
static void find_libc_clock(void) {
    void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    *(void **)&libc_clock_gettime = dlsym(libc, "clock_gettime");
}

double clock_real_seconds(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_libc_clock);
    struct timespec now;
    libc_clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
