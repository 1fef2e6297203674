#define UNIT portable
#define CHUNK 16
#include "vm/simd/handlers.h"
