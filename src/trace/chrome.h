#ifndef WW_TRACE_CHROME_H
#define WW_TRACE_CHROME_H

#include "trace/reader.h"

/* Streams the trace into a Chrome trace-event file, as Perfetto and chrome://tracing read. */
ww_status chrome_write(const Trace *trace, const char *path, ww_error *error);

#endif
