#ifndef WW_BASE_MEMORY_H
#define WW_BASE_MEMORY_H

#include <stddef.h>

/* Asks for huge pages behind a large array from malloc, which makes first touching it several
   times faster. Accepts NULL, and returns `memory`. */
void *memory_prefer_huge_pages(void *memory);

/* malloc and the above. Zero bytes are fine. */
void *memory_alloc_large(size_t bytes);

#endif
