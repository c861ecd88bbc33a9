// An insertion sort that drops whatever falls past place k.
__global__ void one_row_each(const double* x, double* values, int* columns, int rows, int cols, int k) {
  const size_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  x += row * cols;
  values += row * k;
  columns += row * k;
  for (int column = 0; column < cols; ++column) {
    const double value = x[column];
    if (column >= k && value <= values[k - 1]) continue;
    int place = min(column, k - 1);
    for (; place > 0 && values[place - 1] < value; --place) {
      values[place] = values[place - 1];
      columns[place] = columns[place - 1];
    }
    values[place] = value;
    columns[place] = column;
  }
}

void top_k(const double* x, double* values, int* columns, int rows, int cols, int k, cudaStream_t stream) {
  one_row_each<<<(rows + 31) / 32, 32, 0, stream>>>(x, values, columns, rows, cols, k);
}
