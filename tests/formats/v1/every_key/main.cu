#include "tile.cuh"

float g_gain;

__global__ void kernel() {}
