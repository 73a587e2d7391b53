// Preloaded, this makes x264 fail at the 300th frame that any of its encoders is given.
#define _GNU_SOURCE
#include <dlfcn.h>

int x264_encoder_encode(void *encoder, void *units, int *count, void *frame, void *encoded) {
    static _Atomic int frames;
    __typeof__(x264_encoder_encode) *real = dlsym(RTLD_NEXT, "x264_encoder_encode");
    return frame && ++frames == 300 ? -1 : real(encoder, units, count, frame, encoded);
}
