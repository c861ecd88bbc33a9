#include <cusparse.h>

#include <stdexcept>

static void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw std::runtime_error(cusparseGetErrorString(status));
}

// The matrix may change from call to call, so nothing is kept but the handle and the work space.
void residual(const int* row_start, const int* column, const double* value, const double* x, const double* b, double* r,
              int rows, int cols, int nnz, cudaStream_t stream) {
  static cusparseHandle_t handle = nullptr;
  static void* space = nullptr;
  static size_t space_bytes = 0;
  if (handle == nullptr) check(cusparseCreate(&handle));
  check(cusparseSetStream(handle, stream));

  cusparseConstSpMatDescr_t a;
  cusparseConstDnVecDescr_t from;
  cusparseDnVecDescr_t to;
  check(cusparseCreateConstCsr(&a, rows, cols, nnz, row_start, column, value, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                               CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  check(cusparseCreateConstDnVec(&from, cols, x, CUDA_R_64F));
  check(cusparseCreateDnVec(&to, rows, r, CUDA_R_64F));

  const double minus_one = -1, one = 1;
  const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  const cusparseSpMVAlg_t method = CUSPARSE_SPMV_ALG_DEFAULT;
  size_t bytes = 0;
  check(cusparseSpMV_bufferSize(handle, plain, &minus_one, a, from, &one, to, CUDA_R_64F, method, &bytes));
  if (bytes > space_bytes) {
    cudaFree(space);
    if (cudaMalloc(&space, bytes) != cudaSuccess) throw std::runtime_error("no memory for cuSPARSE's work space");
    space_bytes = bytes;
  }
  cudaMemcpyAsync(r, b, rows * sizeof(double), cudaMemcpyDeviceToDevice, stream);
  check(cusparseSpMV(handle, plain, &minus_one, a, from, &one, to, CUDA_R_64F, method, space));
  check(cusparseDestroySpMat(a));
  check(cusparseDestroyDnVec(from));
  check(cusparseDestroyDnVec(to));
}
