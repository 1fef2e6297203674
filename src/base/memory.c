#include "base/memory.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { WORTH_HUGE_PAGES = 4 << 20 };

void *memory_prefer_huge_pages(void *memory) {
    /* All of the block: advice on a part would split its mapping, and realloc would then copy. */
    size_t bytes = malloc_usable_size(memory), before = (uintptr_t)memory % sysconf(_SC_PAGESIZE);
    if (bytes >= WORTH_HUGE_PAGES)
        madvise((char *)memory - before, before + bytes, MADV_HUGEPAGE);
    return memory;
}

void *memory_alloc_large(size_t bytes) { return memory_prefer_huge_pages(malloc(bytes + 1)); }
