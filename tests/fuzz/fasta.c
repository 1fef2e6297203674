#include <warpwise/fasta.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ww_fasta *fasta;
    ww_error error = {0};
    if (!fuzz_accepted(ww_fasta_read(fuzz_file(data, size), &fasta, &error), &error))
        return 0;
    REQUIRE(ww_fasta_count(fasta) > 0);
    for (size_t i = 0; i < ww_fasta_count(fasta); i++) {
        const ww_fasta_record *record = ww_fasta_get(fasta, i);
        REQUIRE(strlen(record->letters) == record->length && !strchr(record->id, '\n'));
    }
    ww_fasta_free(fasta);
    return 0;
}
