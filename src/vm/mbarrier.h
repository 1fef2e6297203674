#ifndef WW_VM_MBARRIER_H
#define WW_VM_MBARRIER_H

#include "vm/warp.h"

/* Tells the mbarrier at that source that the lane's copy has delivered `bytes`. */
void mbarrier_deliver(Warp *warp, const Site *site, unsigned source, unsigned lane, uint32_t bytes);

#endif
