/* Threads of our own, inside somebody else's program. */
#ifndef WW_BASE_THREAD_H
#define WW_BASE_THREAD_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* It is detached, and blocks every signal: those belong to the program's own threads. */
static inline bool thread_start(void *(*run)(void *), void *argument) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    bool has_started = pthread_create(&thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (has_started)
        pthread_detach(thread);
    return has_started;
}

#endif
