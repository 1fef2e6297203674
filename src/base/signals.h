/* Putting off signals while a step must not be left half done. */
#ifndef WW_BASE_SIGNALS_H
#define WW_BASE_SIGNALS_H

#include <signal.h>
#include <stddef.h>

/* For this thread. Returns what signals_release needs. */
static inline sigset_t signals_hold(void) {
    sigset_t all, previous;
    sigfillset(&all);
    sigdelset(&all, SIGTSTP); /* a pause leaves nothing undone */
    pthread_sigmask(SIG_BLOCK, &all, &previous);
    return previous;
}

static inline void signals_release(const sigset_t *previous) {
    pthread_sigmask(SIG_SETMASK, previous, NULL);
}

#endif
