// A stand-in for NVIDIA's libcuda and libnvcuvid, with three engines. Its "device memory" is the
// host's. It decodes nothing: a frame is flat, in a shade that follows from its packet's length.
//
//   NVDEC_FAIL=N    the Nth picture, and all after it, fail
//
// At exit it says how many sessions were made.
#define _GNU_SOURCE
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ENGINES = 3, PITCH = 512, ROWS = 512, HOST_MEMORY = 1, LAUNCH_FAILED = 719 };
static atomic_long sessions, pictures;

__attribute__((destructor)) static void end(void) {
    fprintf(stderr, "sessions %ld\n", sessions);
}

typedef struct { uint8_t shades[64]; } Session;
typedef struct { int width, height, index, fields[3]; unsigned length; } Picture;
typedef struct { size_t x, y; int kind; uint8_t *host, *device; void *array; size_t pitch; } Rows;
typedef struct { Rows from, to; size_t bytes, rows; } Copy;
typedef struct {
    unsigned question[6];
    uint8_t is_supported, engines;
    uint16_t formats;
    unsigned max_width, max_height, max_macroblocks;
} Caps;

int cuvidGetDecoderCaps(Caps *caps) {
    *caps = (Caps){{0}, 1, ENGINES, 0xf, PITCH / 2, ROWS / 2, 1 << 20};
    return 0;
}
int cuvidCreateDecoder(Session **session) { return sessions++, !(*session = calloc(1, sizeof **session)); }
int cuvidDestroyDecoder(Session *session) { return free(session), 0; }
int cuvidDecodePicture(Session *session, Picture *picture) {
    session->shades[picture->index] = picture->length;
    return getenv("NVDEC_FAIL") && ++pictures >= atol(getenv("NVDEC_FAIL")) ? LAUNCH_FAILED : 0;
}
int cuvidMapVideoFrame64(Session *session, int index, void **frame, unsigned *pitch) {
    *frame = memset(malloc(PITCH * ROWS), session->shades[index], PITCH * ROWS);
    return *pitch = PITCH, 0;
}
int cuvidUnmapVideoFrame64(Session *session, void *frame) { return free(frame), 0; }

static uint8_t *row(const Rows *rows, size_t y) {
    return (rows->kind == HOST_MEMORY ? rows->host : rows->device) + y * rows->pitch;
}
int cuMemcpy2DAsync_v2(const Copy *copy) {
    for (size_t y = 0; y < copy->rows; y++) memcpy(row(&copy->to, y), row(&copy->from, y), copy->bytes);
    return 0;
}
int cuMemAlloc_v2(void **memory, size_t size) { return !(*memory = malloc(size)); }
int cuMemFree_v2(void *memory) { return free(memory), 0; }

// Memory that can be exported is a file in memory, which `shim.c` maps again.
int cuMemCreate(uint64_t *file, size_t size) { return ftruncate(*file = memfd_create("frames", 0), size); }
int cuMemRelease(uint64_t file) { return close(file); }
int cuMemExportToShareableHandle(int *copy, uint64_t file) { return (*copy = dup(file)) < 0; }
int cuMemAddressReserve(void **start, size_t size) {
    return (*start = mmap(0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) == MAP_FAILED;
}
int cuMemMap(void *start, size_t size, size_t offset, uint64_t file) {
    return mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, offset) == MAP_FAILED;
}
int cuMemAddressFree(void *start, size_t size) { return munmap(start, size); }

int cuDeviceGetCount(int *count) { return *count = 1, 0; }
int cuDeviceGetAttribute(int *alignment) { return *alignment = PITCH, 0; }
int cuGetErrorName(int status, const char **text) { return *text = "failed", 0; }
int cuGetErrorString(int status, const char **text) { return *text = "the stand-in has failed", 0; }
int cuDeviceGetUuid(char *uuid) { return memset(uuid, 7, 16), 0; }
int cuCtxCreate_v2(void **context) { return *context = &sessions, 0; }

// FFmpeg loads no driver that lacks one of these, whether it calls them or not.
#define N(name) int name(void) { return 0; }
N(cuArray3DCreate_v2) N(cuArrayCreate_v2) N(cuArrayDestroy) N(cuCtxDestroy_v2) N(cuCtxGetCurrent) N(cuCtxGetDevice)
N(cuCtxPopCurrent_v2) N(cuCtxPushCurrent_v2) N(cuCtxSetCurrent) N(cuCtxSetLimit) N(cuDestroyExternalMemory)
N(cuDestroyExternalSemaphore) N(cuDeviceComputeCapability) N(cuDeviceGet) N(cuDeviceGetByPCIBusId) N(cuDeviceGetName)
N(cuDeviceGetPCIBusId) N(cuDevicePrimaryCtxGetState) N(cuDevicePrimaryCtxRelease) N(cuDevicePrimaryCtxReset)
N(cuDevicePrimaryCtxRetain) N(cuDevicePrimaryCtxSetFlags) N(cuDriverGetVersion) N(cuEventCreate) N(cuEventDestroy_v2)
N(cuEventQuery) N(cuEventRecord) N(cuEventSynchronize) N(cuExternalMemoryGetMappedBuffer)
N(cuExternalMemoryGetMappedMipmappedArray) N(cuGLGetDevices_v2) N(cuGraphicsGLRegisterImage) N(cuGraphicsMapResources)
N(cuGraphicsResourceGetMappedPointer_v2) N(cuGraphicsSubResourceGetMappedArray) N(cuGraphicsUnmapResources)
N(cuGraphicsUnregisterResource) N(cuImportExternalMemory) N(cuImportExternalSemaphore) N(cuInit) N(cuLaunchKernel)
N(cuLinkAddData) N(cuLinkComplete) N(cuLinkCreate) N(cuLinkDestroy) N(cuMemAllocManaged) N(cuMemAllocPitch_v2)
N(cuMemSetAccess) N(cuMemUnmap) N(cuMemcpy) N(cuMemcpy2D_v2) N(cuMemcpyAsync) N(cuMemcpyDtoDAsync_v2) N(cuMemcpyDtoD_v2)
N(cuMemcpyDtoHAsync_v2) N(cuMemcpyDtoH_v2) N(cuMemcpyHtoDAsync_v2) N(cuMemcpyHtoD_v2) N(cuMemsetD8Async)
N(cuMipmappedArrayDestroy) N(cuMipmappedArrayGetLevel) N(cuModuleGetFunction) N(cuModuleGetGlobal) N(cuModuleLoadData)
N(cuModuleUnload) N(cuSignalExternalSemaphoresAsync) N(cuStreamAddCallback) N(cuStreamCreate) N(cuStreamDestroy_v2)
N(cuStreamQuery) N(cuStreamSynchronize) N(cuStreamWaitEvent) N(cuTexObjectCreate) N(cuTexObjectDestroy)
N(cuWaitExternalSemaphoresAsync) N(cuvidCreateVideoParser) N(cuvidCreateVideoSource) N(cuvidCreateVideoSourceW)
N(cuvidCtxLock) N(cuvidCtxLockCreate) N(cuvidCtxLockDestroy) N(cuvidCtxUnlock) N(cuvidDestroyVideoParser)
N(cuvidDestroyVideoSource) N(cuvidGetDecodeStatus) N(cuvidGetSourceAudioFormat) N(cuvidGetSourceVideoFormat)
N(cuvidGetVideoSourceState) N(cuvidParseVideoData) N(cuvidReconfigureDecoder) N(cuvidSetVideoSourceState)
