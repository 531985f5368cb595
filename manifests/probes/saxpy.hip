// hiprtc compiles this in the pod, for the GPU that the pod was given.
extern "C" __global__ void saxpy(unsigned n, float a, float* x, float* y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}
