#include "base/pool.h"

#include "base/thread.h"
#include "base/util.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Jobs often follow each other within microseconds, less than a sleep and wake-up cost. */
enum { SPINS_BEFORE_SLEEP = 2000 };

/* A counter that one thread waits on. */
typedef struct {
    alignas(64) atomic_uint value;
    atomic_bool sleeping;
} Signal;

static struct {
    atomic_bool busy;
    unsigned started; /* threads besides the caller */
    PoolTask *task;
    void *context;
    unsigned workers;
    Signal finished, jobs[POOL_MAX_THREADS];
} pool;

static void signal_raise(Signal *signal) {
    atomic_fetch_add(&signal->value, 1);
    if (atomic_load(&signal->sleeping))
        syscall(SYS_futex, &signal->value, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

static void signal_await(Signal *signal, unsigned wanted) {
    unsigned seen;
    for (unsigned spins = 0; (seen = atomic_load(&signal->value)) != wanted; spins++) {
        if (spins < SPINS_BEFORE_SLEEP) {
#ifdef __x86_64__
            __builtin_ia32_pause();
#endif
            continue;
        }
        atomic_store(&signal->sleeping, true);
        syscall(SYS_futex, &signal->value, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
        atomic_store(&signal->sleeping, false);
    }
}

static void *work(void *argument) {
    unsigned worker = (unsigned)(uintptr_t)argument;
    for (unsigned job = 1;; job++) {
        signal_await(&pool.jobs[worker], job);
        pool.task(pool.context, worker, pool.workers);
        signal_raise(&pool.finished);
    }
    return NULL;
}

static void forget_threads(void) {
    pool.started = 0;
    pool.busy = false;
}

static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_threads); }

static void start_threads(unsigned wanted) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    for (; pool.started < wanted; pool.started++) {
        uintptr_t worker = pool.started + 1;
        pool.jobs[worker].value = 0;
        if (!thread_start(work, (void *)worker))
            break;
    }
}

unsigned pool_default_threads(void) {
    cpu_set_t allowed;
    long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return (unsigned)MIN(MAX(count, 1L), (long)POOL_MAX_THREADS);
}

void pool_run(unsigned threads, PoolTask *task, void *context) {
    threads = threads ? MIN(threads, (unsigned)POOL_MAX_THREADS) : pool_default_threads();
    if (threads == 1 || atomic_exchange(&pool.busy, true)) {
        task(context, 0, 1);
        return;
    }
    if (pool.started < threads - 1)
        start_threads(threads - 1);
    unsigned workers = MIN(threads, pool.started + 1);
    pool.task = task;
    pool.context = context;
    pool.workers = workers;
    pool.finished.value = 0;
    for (unsigned worker = 1; worker < workers; worker++)
        signal_raise(&pool.jobs[worker]);
    task(context, 0, workers);
    signal_await(&pool.finished, workers - 1);
    atomic_store(&pool.busy, false);
}
