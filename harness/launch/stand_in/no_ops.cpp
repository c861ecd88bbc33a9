// What real launchers call in passing, and has nothing to do here: the profiler, and OpenMP with its one thread.

#include "link.hpp"

extern "C" {

cudaError_t cudaProfilerStart() { return cudaSuccess; }
cudaError_t cudaProfilerStop() { return cudaSuccess; }

// Weak, since a file that also builds without OpenMP may define them.
[[gnu::weak]] int omp_get_thread_num() { return 0; }
[[gnu::weak]] int omp_get_num_threads() { return 1; }
[[gnu::weak]] int omp_get_max_threads() { return 1; }
[[gnu::weak]] int omp_get_num_procs() { return 1; }
[[gnu::weak]] void omp_set_num_threads(int /*threads*/) {}
[[gnu::weak]] double omp_get_wtime() { return 0; }

}  // extern "C"
