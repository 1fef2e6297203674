#define UNIT avx2
#define CHUNK 8
#include "vm/simd/handlers.h"
