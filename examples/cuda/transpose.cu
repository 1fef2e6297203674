/* Transposes a matrix in two ways, and times both. No GPU is needed:

       nvcc -cudart shared -lineinfo transpose.cu -o transpose
       warpwise run -- ./transpose */
#include <cstdio>
#include <vector>

constexpr int SIZE = 1024, TILE = 32;

__global__ void direct(const float *in, float *out) {
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    out[x * SIZE + y] = in[y * SIZE + x];
}

/* Through shared memory, so that a warp reads and writes whole rows. */
__global__ void tiled(const float *in, float *out) {
    __shared__ float tile[TILE][TILE + 1];
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    tile[threadIdx.y][threadIdx.x] = in[(top + threadIdx.y) * SIZE + left + threadIdx.x];
    __syncthreads();
    out[(left + threadIdx.y) * SIZE + top + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

static bool run(const char *name, void kernel(const float *, float *)) {
    std::vector<float> matrix(SIZE * SIZE);
    for (int i = 0; i < SIZE * SIZE; i++)
        matrix[i] = i;
    size_t bytes = matrix.size() * sizeof(float);
    float *in, *out, milliseconds = 0;
    cudaEvent_t start, stop;
    cudaMalloc(&in, bytes), cudaMalloc(&out, bytes);
    cudaEventCreate(&start), cudaEventCreate(&stop);
    cudaMemcpy(in, matrix.data(), bytes, cudaMemcpyHostToDevice);
    cudaEventRecord(start);
    kernel<<<dim3(SIZE / TILE, SIZE / TILE), dim3(TILE, TILE)>>>(in, out);
    cudaEventRecord(stop);
    cudaMemcpy(matrix.data(), out, bytes, cudaMemcpyDeviceToHost);
    cudaEventElapsedTime(&milliseconds, start, stop);
    cudaFree(in), cudaFree(out), cudaEventDestroy(start), cudaEventDestroy(stop);
    if (cudaError_t error = cudaGetLastError()) {
        printf("%s: %s\n", name, cudaGetErrorString(error));
        return false;
    }
    int wrong = 0;
    for (int i = 0; i < SIZE * SIZE; i++)
        wrong += matrix[i] != i % SIZE * SIZE + i / SIZE;
    printf("%s: %d wrong, %.1f us\n", name, wrong, milliseconds * 1000);
    return !wrong;
}

int main() { return run("direct", direct) && run("tiled", tiled) ? 0 : 1; }
