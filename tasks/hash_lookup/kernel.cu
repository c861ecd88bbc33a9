#include <cuda_runtime.h>

constexpr int BLOCK_SIZE = 256;

// Open addressing with linear probing, in a table that is half full. All the slots' keys come first, and then their
// values. An empty slot has a negative key.
__device__ unsigned first_slot(int key, unsigned slots) {
  unsigned hash = key * 0x9e3779b1u;
  hash ^= hash >> 15;
  return hash * 0x9e3779b1u % slots;
}

__global__ void insert_kernel(const int* keys, const int* values, int* table, int entries, unsigned slots) {
  const int i = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  if (i >= entries) return;
  const int key = keys[i];
  for (unsigned slot = first_slot(key, slots);; slot = (slot + 1) % slots) {
    const int held = atomicCAS(&table[slot], -1, key);
    if (held < 0) table[slots + slot] = values[i];
    if (held < 0 || held == key) return;
  }
}

__global__ void lookup_kernel(const int* table, const int* query, int* found, int queries, unsigned slots) {
  const int i = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  if (i >= queries) return;
  const int key = query[i];
  unsigned slot = first_slot(key, slots);
  while (table[slot] != key && table[slot] >= 0) slot = (slot + 1) % slots;
  found[i] = table[slot] == key ? table[slots + slot] : -1;
}

void build_table(const int* keys, const int* values, int* table, int entries, cudaStream_t stream) {
  const unsigned slots = 2 * entries;
  cudaMemsetAsync(table, 0xff, slots * sizeof(int), stream);
  insert_kernel<<<(entries + BLOCK_SIZE - 1) / BLOCK_SIZE, BLOCK_SIZE, 0, stream>>>(keys, values, table, entries,
                                                                                    slots);
}

void hash_lookup(const int* table, const int* query, int* found, int entries, int queries, cudaStream_t stream) {
  lookup_kernel<<<(queries + BLOCK_SIZE - 1) / BLOCK_SIZE, BLOCK_SIZE, 0, stream>>>(table, query, found, queries,
                                                                                    2 * entries);
}
