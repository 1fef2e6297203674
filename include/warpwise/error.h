/* How every warpwise function reports failure. */
#ifndef WARPWISE_ERROR_H
#define WARPWISE_ERROR_H

#define WW_API __attribute__((visibility("default")))

typedef enum ww_status {
    WW_OK = 0,
    WW_ERROR_ARGUMENT,    /* the caller broke the function's contract */
    WW_ERROR_INPUT,       /* a file or text is malformed */
    WW_ERROR_UNSUPPORTED, /* valid, but not implemented; the message names what */
    WW_ERROR_LIMIT,       /* past a stated limit of size, range or nesting */
    WW_ERROR_MEMORY,      /* host or device memory ran out */
    WW_ERROR_SYSTEM,      /* the operating system or a helper program failed */
    WW_ERROR_DEVICE,      /* no usable GPU, or its driver failed */
} ww_status;

/* Functions fill this in only when they fail, and accept NULL in its place. */
typedef struct ww_error {
    ww_status status;
    char message[512]; /* one line; starts with "FILE:LINE: " where the cause has a position */
} ww_error;

#endif
