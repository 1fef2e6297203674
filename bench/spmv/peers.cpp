#include "peers.h"

#include "matrices.h"

#include <Eigen/SparseCore>
#include <cmath>
#include <complex>
#include <cstdio>
#include <numeric>
#include <vector>

extern "C" {
#include <GraphBLAS.h>
}

struct Peer {
    virtual ~Peer() = default;
    virtual void multiply() = 0;
    virtual void copy_result(double *y) = 0;
};

namespace {

struct EigenPeer : Peer {
    Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>> a;
    Eigen::Map<const Eigen::VectorXd> x;
    Eigen::VectorXd y;

    EigenPeer(const ww_csr &m, const double *given, unsigned threads)
        : a(m.rows, m.cols, m.nnz, m.row_offsets, m.columns, (const double *)m.values),
          x(given, m.cols), y(m.rows) {
        Eigen::setNbThreads(threads);
    }
    void multiply() override { y.noalias() = a * x; }
    void copy_result(double *to) override { std::copy(y.begin(), y.end(), to); }
};

void check(GrB_Info info) {
    if (info != GrB_SUCCESS)
        fail("GraphBLAS: error %d", info);
}

struct GraphBlasPeer : Peer {
    GrB_Matrix a;
    GrB_Vector x, y;
    GrB_Index rows;
    bool in_place;

    GraphBlasPeer(const ww_csr &m, const double *given, unsigned threads, bool accumulates)
        : rows(m.rows), in_place(accumulates) {
        static GrB_Info started = GrB_init(GrB_BLOCKING);
        check(started);
        check(GxB_Global_Option_set(GxB_GLOBAL_NTHREADS, (int)threads));
        std::vector<GrB_Index> offsets(m.row_offsets, m.row_offsets + m.rows + 1);
        std::vector<GrB_Index> columns(m.columns, m.columns + m.nnz);
        check(GrB_Matrix_import_FP64(&a, GrB_FP64, m.rows, m.cols, offsets.data(), columns.data(),
                                     (const double *)m.values, m.rows + 1, m.nnz, m.nnz,
                                     GrB_CSR_FORMAT));
        check(GrB_Matrix_wait(a, GrB_MATERIALIZE));
        std::vector<GrB_Index> all(m.cols);
        std::iota(all.begin(), all.end(), 0);
        check(GrB_Vector_new(&x, GrB_FP64, m.cols));
        check(GrB_Vector_build_FP64(x, all.data(), given, m.cols, GrB_PLUS_FP64));
        check(GrB_Vector_new(&y, GrB_FP64, m.rows));
        check(GrB_Vector_assign_FP64(y, nullptr, nullptr, 0, GrB_ALL, m.rows, nullptr));
    }
    ~GraphBlasPeer() override {
        GrB_Matrix_free(&a);
        GrB_Vector_free(&x);
        GrB_Vector_free(&y);
    }
    void multiply() override {
        check(GrB_mxv(y, nullptr, in_place ? GrB_PLUS_FP64 : nullptr, GrB_PLUS_TIMES_SEMIRING_FP64,
                      a, x, nullptr));
    }
    void copy_result(double *to) override {
        for (GrB_Index row = 0; row < rows; row++)
            if (GrB_Vector_extractElement_FP64(to + row, y, row) == GrB_NO_VALUE)
                to[row] = 0;
    }
};

} // namespace

Peer *peer_create(PeerKind kind, const ww_csr *matrix, const double *x, unsigned threads) {
    if (kind == PEER_EIGEN)
        return new EigenPeer(*matrix, x, threads);
    return new GraphBlasPeer(*matrix, x, threads, kind == PEER_GRAPHBLAS_IN_PLACE);
}

void peer_multiply(Peer *peer) { peer->multiply(); }
void peer_copy_result(Peer *peer, double *y) { peer->copy_result(y); }
void peer_destroy(Peer *peer) { delete peer; }

const char *peer_versions() {
    static char text[64];
    snprintf(text, sizeof text, "Eigen %d.%d.%d, GraphBLAS %d.%d.%d", EIGEN_WORLD_VERSION,
             EIGEN_MAJOR_VERSION, EIGEN_MINOR_VERSION, GxB_IMPLEMENTATION_MAJOR,
             GxB_IMPLEMENTATION_MINOR, GxB_IMPLEMENTATION_SUB);
    return text;
}
