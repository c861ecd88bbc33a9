// Follows a file that may copy, convert or fill a tensor, and stands in for PyTorch's kernels for that.
__global__ void warpsmith_torch_kernel(const __grid_constant__ warpsmith_torch::Transfer warpsmith_transfer) {
  const int64_t warpsmith_index = blockIdx.x * int64_t{256} + threadIdx.x;
  if (warpsmith_index < warpsmith_transfer.count)
    warpsmith_torch::transfer_element(warpsmith_transfer, warpsmith_index);
}

void warpsmith_torch_transfer(const warpsmith_torch::Transfer& warpsmith_transfer, cudaStream_t warpsmith_in) {
  warpsmith_torch_kernel<<<(warpsmith_transfer.count + 255) / 256, 256, 0, warpsmith_in>>>(warpsmith_transfer);
}
