/* Carries out each kind of command, and says how long it takes. The caller holds the device lock.
 */
#ifndef WW_RUNTIME_WORK_H
#define WW_RUNTIME_WORK_H

#include "runtime/schedule.h"

ww_status work_launch(const RtLaunch *request, RtApi api, Work *work, ww_error *error);
ww_status work_copy(const RtCopy *copy, RtApi api, Work *work, ww_error *error);
ww_status work_fill(const RtFill *fill, RtApi api, Work *work, ww_error *error);

#endif
