/* libwarpwise-preload.so stands in front of libc in every process of a run. */
#ifndef WW_PRELOAD_INTERCEPT_H
#define WW_PRELOAD_INTERCEPT_H

#include "host/clock.h"
#include "host/log.h"

#include <dlfcn.h>

/* The function that `name` would be without this library. */
#define REAL(name)                                                                                 \
    ({                                                                                             \
        static void *_Atomic next;                                                                 \
        if (!next)                                                                                 \
            next = dlsym(RTLD_NEXT, #name);                                                        \
        (__typeof__(&name))next;                                                                   \
    })

/* Defines `name` under another C name, which spares it from matching libc's parameter names and
   its promises that arguments are not null. */
#define INTERCEPT(type, name, ...)                                                                 \
    WW_API type intercept_##name(__VA_ARGS__) __asm__(#name);                                      \
    type intercept_##name(__VA_ARGS__)

static inline bool is_wall_clock(clockid_t id) {
    return id >= 0 && id < BOARD_CLOCKS && id != CLOCK_PROCESS_CPUTIME_ID &&
           id != CLOCK_THREAD_CPUTIME_ID && ww_clock_origin(id) != 0;
}

#endif
