/* Stands in for libFuzzer: gives the target each file named. A seed must be accepted, or it would
   not lead the fuzzer far; those named bad-* must be refused. */
#include "base/file.h"
#include "fuzz.h"

int main(int argc, char **argv) {
    enum { MAX_SEED_BYTES = 1 << 20 };
    REQUIRE(argc > 1);
    for (int i = 1; i < argc; i++) {
        char *bytes;
        size_t size;
        fprintf(stderr, "%s\n", argv[i]);
        REQUIRE(file_read(argv[i], MAX_SEED_BYTES, &bytes, &size, NULL) == WW_OK);
        fuzz_refusals = 0;
        LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
        REQUIRE((fuzz_refusals > 0) == (strncmp(basename(argv[i]), "bad-", 4) == 0));
        free(bytes);
    }
    return 0;
}
