#define UNIT avx512
#define CHUNK 16
#include "vm/simd/handlers.h"
