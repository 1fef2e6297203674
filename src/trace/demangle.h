#ifndef WW_TRACE_DEMANGLE_H
#define WW_TRACE_DEMANGLE_H

/* A kernel's name as its source has it: "ns::scan<256>" for "_ZN2ns4scanILi256EEEvPf". The caller
   frees it. NULL when memory runs out. */
char *demangle_kernel(const char *symbol);

#endif
