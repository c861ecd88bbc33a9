#include <cusparse.h>

#include <stdexcept>

static void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw std::runtime_error(cusparseGetErrorString(status));
}

// The matrix may change from call to call, so nothing is kept but the handle and the work space.
void spmv(const int* row_start, const int* column, const float* value, const float* x, float* y, int rows, int cols,
          int nnz, cudaStream_t stream) {
  static cusparseHandle_t handle = nullptr;
  static void* space = nullptr;
  static size_t space_bytes = 0;
  if (handle == nullptr) check(cusparseCreate(&handle));
  check(cusparseSetStream(handle, stream));

  cusparseConstSpMatDescr_t a;
  cusparseConstDnVecDescr_t from;
  cusparseDnVecDescr_t to;
  check(cusparseCreateConstCsr(&a, rows, cols, nnz, row_start, column, value, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                               CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
  check(cusparseCreateConstDnVec(&from, cols, x, CUDA_R_32F));
  check(cusparseCreateDnVec(&to, rows, y, CUDA_R_32F));

  const float one = 1, zero = 0;
  const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  size_t bytes = 0;
  check(
      cusparseSpMV_bufferSize(handle, plain, &one, a, from, &zero, to, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, &bytes));
  if (bytes > space_bytes) {
    cudaFree(space);
    if (cudaMalloc(&space, bytes) != cudaSuccess) throw std::runtime_error("no memory for cuSPARSE's work space");
    space_bytes = bytes;
  }
  check(cusparseSpMV(handle, plain, &one, a, from, &zero, to, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, space));
  check(cusparseDestroySpMat(a));
  check(cusparseDestroyDnVec(from));
  check(cusparseDestroyDnVec(to));
}
