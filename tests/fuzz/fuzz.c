#include "fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

unsigned fuzz_refusals;

const char *fuzz_file(const uint8_t *data, size_t size) {
    static char path[32];
    static int file = -1;
    if (file < 0) {
        file = memfd_create("input", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    REQUIRE(file >= 0 && ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == (ssize_t)size);
    return path;
}

FILE *fuzz_sink(void) {
    static FILE *sink;
    REQUIRE(sink || (sink = fopen("/dev/null", "we")));
    return sink;
}

bool fuzz_accepted(ww_status status, const ww_error *error) {
    REQUIRE(status == WW_OK || (error->status == status && *error->message));
    fuzz_refusals += status != WW_OK;
    return status == WW_OK;
}
