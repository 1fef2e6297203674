#ifndef WW_RUNTIME_CALLS_H
#define WW_RUNTIME_CALLS_H

#include "runtime/module.h"

/* Of this thread's latest call. */
RtApi rt_current_api(void);

#endif
