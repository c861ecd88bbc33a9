// A worker and nothing else, so that the pool's tests do not wait for the whole program to build.

#include "harness/worker/worker_main.hpp"

int main() { return warpsmith::worker_main(); }
