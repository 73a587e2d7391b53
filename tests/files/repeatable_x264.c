// Preloaded, this keeps x264 from AVX-512, with which about one run in sixty gives other bytes for the
// same frames.
#define _GNU_SOURCE
#include <dlfcn.h>

// x264's parameters start with its flags for the CPU.
int x264_param_default_preset(unsigned *cpu, const char *preset, const char *tune) {
    __typeof__(x264_param_default_preset) *real = dlsym(RTLD_NEXT, "x264_param_default_preset");
    const int status = real(cpu, preset, tune);
#ifdef __x86_64__
    const unsigned avx512 = 1u << 16;
    *cpu &= ~avx512;
#endif
    return status;
}
