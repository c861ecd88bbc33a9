#include <cusparse.h>

#include <stdexcept>

static void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw std::runtime_error(cusparseGetErrorString(status));
}

// The matrix may change from call to call, so nothing is kept but the handle and the work space.
void spmm(const int* row_start, const int* column, const float* value, const float* x, float* y, int rows, int cols,
          int nnz, int features, cudaStream_t stream) {
  static cusparseHandle_t handle = nullptr;
  static void* space = nullptr;
  static size_t space_bytes = 0;
  if (handle == nullptr) check(cusparseCreate(&handle));
  check(cusparseSetStream(handle, stream));

  cusparseConstSpMatDescr_t a;
  cusparseConstDnMatDescr_t from;
  cusparseDnMatDescr_t to;
  check(cusparseCreateConstCsr(&a, rows, cols, nnz, row_start, column, value, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                               CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
  check(cusparseCreateConstDnMat(&from, cols, features, features, x, CUDA_R_32F, CUSPARSE_ORDER_ROW));
  check(cusparseCreateDnMat(&to, rows, features, features, y, CUDA_R_32F, CUSPARSE_ORDER_ROW));

  const float one = 1, zero = 0;
  const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  const cusparseSpMMAlg_t method = CUSPARSE_SPMM_CSR_ALG2;  // The one for row-major matrices.
  size_t bytes = 0;
  check(cusparseSpMM_bufferSize(handle, plain, plain, &one, a, from, &zero, to, CUDA_R_32F, method, &bytes));
  if (bytes > space_bytes) {
    cudaFree(space);
    if (cudaMalloc(&space, bytes) != cudaSuccess) throw std::runtime_error("no memory for cuSPARSE's work space");
    space_bytes = bytes;
  }
  check(cusparseSpMM(handle, plain, plain, &one, a, from, &zero, to, CUDA_R_32F, method, space));
  check(cusparseDestroySpMat(a));
  check(cusparseDestroyDnMat(from));
  check(cusparseDestroyDnMat(to));
}
