/* Compiles a function for several x86-64 targets, of which the loader takes the best. */
#ifndef WW_BASE_CLONES_H
#define WW_BASE_CLONES_H

/* The loader would run the instrumented chooser before ThreadSanitizer has started. */
#if defined(__x86_64__) && !__has_feature(thread_sanitizer)
#define CLONED_FOR(...) __attribute__((target_clones(__VA_ARGS__, "default")))
#else
#define CLONED_FOR(...)
#endif

#endif
