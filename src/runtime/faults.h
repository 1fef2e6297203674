#ifndef WW_RUNTIME_FAULTS_H
#define WW_RUNTIME_FAULTS_H

#include "runtime/loaded.h"

/* Prints and records a fault, or counts it if that line of that kernel has had it before. The
   caller holds the device lock, and the kernel has its record. */
void fault_report(const RtLaunch *launch, const VmFault *fault);

#endif
