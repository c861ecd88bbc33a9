// Chained buckets. The table starts with the head of each chain, and then has a node for each entry.
struct Node {
  int key;
  int value;
  int next;
};

__global__ void one_entry_each(const int* keys, const int* values, int* heads, Node* nodes, int entries) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < entries) nodes[i] = {keys[i], values[i], atomicExch(&heads[keys[i] % entries], i)};
}

__global__ void one_query_each(const int* heads, const Node* nodes, const int* query, int* found, int entries,
                               int queries) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= queries) return;
  int node = heads[query[i] % entries];
  while (node >= 0 && nodes[node].key != query[i]) node = nodes[node].next;
  found[i] = node >= 0 ? nodes[node].value : -1;
}

void build_table(const int* keys, const int* values, int* table, int entries, cudaStream_t stream) {
  cudaMemsetAsync(table, 0xff, entries * sizeof(int), stream);
  one_entry_each<<<(entries + 255) / 256, 256, 0, stream>>>(keys, values, table, (Node*)(table + entries), entries);
}

void hash_lookup(const int* table, const int* query, int* found, int entries, int queries, cudaStream_t stream) {
  one_query_each<<<(queries + 255) / 256, 256, 0, stream>>>(table, (const Node*)(table + entries), query, found,
                                                            entries, queries);
}
