/* Other libraries' y = A x on the CPU, in double precision. */
#ifndef WW_BENCH_SPMV_PEERS_H
#define WW_BENCH_SPMV_PEERS_H

#include <warpwise/csr.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    PEER_EIGEN,
    PEER_GRAPHBLAS,
    PEER_GRAPHBLAS_IN_PLACE, /* y += A x from y = 0, which spares it making a new y */
} PeerKind;

typedef struct Peer Peer;

Peer *peer_create(PeerKind kind, const ww_csr *matrix, const double *x, unsigned threads);
void peer_multiply(Peer *peer);
void peer_copy_result(Peer *peer, double *y);
void peer_destroy(Peer *peer);
const char *peer_versions(void);

#ifdef __cplusplus
}
#endif

#endif
