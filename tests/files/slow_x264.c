// Preloaded, this makes x264 take two seconds over the first frame that any of its encoders is given.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <unistd.h>

int x264_encoder_encode(void *encoder, void *units, int *count, void *frame, void *encoded) {
    static _Atomic int frames;
    __typeof__(x264_encoder_encode) *real = dlsym(RTLD_NEXT, "x264_encoder_encode");
    if (frame && ++frames == 1) sleep(2);
    return real(encoder, units, count, frame, encoded);
}
