/* One pool of worker threads for the process. It starts lazily and survives fork. */
#ifndef WW_BASE_POOL_H
#define WW_BASE_POOL_H

#include <stdbool.h>

enum { POOL_MAX_THREADS = 256 };

typedef void PoolTask(void *context, unsigned worker, unsigned workers);

/* The number of processors that this process may use, at most POOL_MAX_THREADS. */
unsigned pool_default_threads(void);

/* Runs `task` on up to `threads` threads at once (0: the default) and waits for all of them. The
   caller is worker 0. There are fewer workers when the pool is busy or threads cannot start. */
void pool_run(unsigned threads, PoolTask *task, void *context);

#endif
