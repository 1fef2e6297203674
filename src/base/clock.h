#ifndef WW_BASE_CLOCK_H
#define WW_BASE_CLOCK_H

/* Monotonic real seconds, also in a process whose libc clocks show predicted time. */
double clock_real_seconds(void);

#endif
