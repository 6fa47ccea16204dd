// Two ranks swap halos out of one pinned block, while its interior is being downloaded.
#include <cstdio>

// Open MPI's binary interface, so that the test needs only its library.
extern "C" {
extern char ompi_mpi_comm_world[], ompi_mpi_int[];
int MPI_Init(int *, char ***), MPI_Finalize(), MPI_Comm_rank(void *, int *);
int MPI_Sendrecv(const void *, int, void *, int, int, void *, int, void *, int, int, void *,
                 void *);
}

__global__ void step(int *cells, int value) {
    cells[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

int main() {
    const int halo = 30000, interior = 1024;
    int rank, *host, *device;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(ompi_mpi_comm_world, &rank);
    cudaMallocHost(&host, (2 * halo + interior) * sizeof(int));
    cudaMalloc(&device, interior * sizeof(int));
    int *sent = host, *received = host + halo + interior;
    bool is_right = true;
    for (int turn = 0; turn < 20; turn++) {
        for (int i = 0; i < halo; i++)
            sent[i] = turn + rank;
        step<<<4, 256>>>(device, turn);
        cudaMemcpyAsync(host + halo, device, interior * sizeof(int), cudaMemcpyDeviceToHost);
        MPI_Sendrecv(sent, halo, ompi_mpi_int, !rank, 0, received, halo, ompi_mpi_int, !rank, 0,
                     ompi_mpi_comm_world, nullptr);
        cudaDeviceSynchronize();
        is_right &=
            received[0] == turn + !rank && received[halo - 1] == turn + !rank && host[halo] == turn;
    }
    cudaFree(device);
    cudaFreeHost(host);
    MPI_Finalize();
    puts(is_right ? "ok" : "wrong");
    return !is_right;
}
