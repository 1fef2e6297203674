/* All that the expressions of ptx/forms/lanes.def use. Compile its users with -ffp-contract=off
   -fno-math-errno, and link them with libm. */
#ifndef WW_VM_LANES_LANES_H
#define WW_VM_LANES_LANES_H

#include "vm/lanes/approximate.h"
#include "vm/lanes/bits.h"
#include "vm/lanes/convert.h"
#include "vm/lanes/float.h"
#include "vm/lanes/half.h"
#include "vm/lanes/integer.h"
#include "vm/lanes/math.h"
#include "vm/lanes/video.h"

#endif
