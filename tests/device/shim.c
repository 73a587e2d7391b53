// An OpenCL library that passes calls on to the real one, and misbehaves as these variables say:
//
//   SHIM_FAIL_CALL=N      the Nth call fails; releases are not counted
//   SHIM_FAIL_NAME=NAME   every call of this function fails
//   SHIM_FAIL_LAUNCH=N    the Nth kernel launch is accepted, and later reports a failure
//   SHIM_HANG_LAUNCH=N    the Nth kernel launch never ends
//   SHIM_STOP_LAUNCH=N    the wait for the Nth launch stands still for 3 s, as after Ctrl-Z
//   SHIM_FAIL_RELEASES=1  every release does its work, and reports a failure
//   SHIM_SPOIL=TEXT       in kernel source, the last character of TEXT becomes the next one in ASCII
//
// These give it the habits of other drivers:
//
//   SHIM_DISCRETE=1       the device does not share the host's memory
//   SHIM_IMPORT=1         the device can import the memory of `nvdec.c`
//   SHIM_MEMORY=BYTES     the device has this much memory
//   SHIM_TYPE=BITS        the device is of this type
//   SHIM_VENDOR=ID        the device has this vendor ID
//   SHIM_OLD=1            the device has OpenCL 1.1
//   SHIM_GROUP=N          kernels allow N work-items in a group, and a larger launch aborts
//   SHIM_LOCAL=BYTES      the device has this much local memory, and a launch that needs more aborts
//   SHIM_BLOCKING_MAP=1   a map waits for its wait list and its queue, as on Intel's GPUs
//   SHIM_UNCACHED=C       the driver is not PoCL, so is taken to keep no cache, and its version starts
//                         with the character C; kernels from binaries have no argument information
//   SHIM_HIDE_IMAGES=1    a program with images does not compile under -cl-std=CL1.2, as on PoCL 7
//
// At exit it writes four lines to SHIM_LOG: the failed call's name, the objects still alive (two
// lines), and counts of what it was asked to do.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { OUT_OF_RESOURCES = -5, BUILD_FAILURE = -11, NO_ARG_INFO = -19, RUNNING = 1 };
enum { TYPE = 0x1000, VENDOR_ID = 0x1001, GLOBAL_MEM_SIZE = 0x101F, LOCAL_MEM_SIZE = 0x1023 };
enum { DRIVER_VERSION = 0x102D, VERSION = 0x102F, EXTENSIONS = 0x1030, HOST_UNIFIED_MEMORY = 0x1035, UUID = 0x106A };
enum { PLATFORM_NAME = 0x0902, KERNEL_GROUP_SIZE = 0x11B0, KERNEL_LOCAL_SIZE = 0x11B2, STATUS = 0x11D3 };
enum { NONE, CONTEXT, QUEUE, MEMORY, PROGRAM, KERNEL, EVENT, KINDS };

// Every OpenCL parameter is an integer or a pointer, so one signature forwards them all.
typedef intptr_t Word;
#define PARAMETERS Word a0, Word a1, Word a2, Word a3, Word a4, Word a5, Word a6, Word a7, Word a8, \
    Word a9, Word a10, Word a11, Word a12, Word a13
#define ARGUMENTS a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13
#define FUNCTION(name) ((int (*)())dlsym(library, name))
#define REAL(name) ((Word(*)(PARAMETERS))dlsym(library, name))(ARGUMENTS)

static void *library;
static atomic_long calls, launches, polls, alive[KINDS];
static atomic_long sources, binaries, unmaps, blocked_maps, uploads, downloads;
static _Thread_local int has_images;
static _Atomic Word marked_event, kernel_queue;
static const char *failed = "nothing";

static long setting(const char *name) {
    return getenv(name) ? atol(getenv(name)) : 0;
}

static int is_to_fail(const char *name) {
    const int is_named = getenv("SHIM_FAIL_NAME") && !strcmp(getenv("SHIM_FAIL_NAME"), name);
    if (++calls != setting("SHIM_FAIL_CALL") && !is_named) return 0;
    failed = name;
    return 1;
}

__attribute__((constructor)) static void begin(void) {
    library = dlopen("libOpenCL.so.1", RTLD_NOW);
}

__attribute__((destructor)) static void end(void) {
    FILE *log = getenv("SHIM_LOG") ? fopen(getenv("SHIM_LOG"), "w") : NULL;
    if (!log) return;
    fprintf(log, "%s\ncontexts %ld queues %ld programs %ld\nmemory %ld kernels %ld events %ld\n", failed,
            alive[CONTEXT], alive[QUEUE], alive[PROGRAM], alive[MEMORY], alive[KERNEL], alive[EVENT]);
    fprintf(log, "sources %ld binaries %ld unmaps %ld blocked %ld uploads %ld downloads %ld\n", sources, binaries,
            unmaps, blocked_maps, uploads, downloads);
    fclose(log);
}

// A call that returns a status. On success it has made an object of `kind`, and `then` runs.
#define RETURNS_STATUS(name, kind, then)                \
    int name(PARAMETERS) {                              \
        if (is_to_fail(#name)) return OUT_OF_RESOURCES; \
        const int status = REAL(#name);                 \
        if (status == 0) { alive[kind]++; then; }       \
        return status;                                  \
    }

// A call that returns an object of `kind`, and its status through `status`. `first` runs before it.
#define RETURNS_OBJECT(name, kind, status, first)                           \
    Word name(PARAMETERS) {                                                 \
        if (is_to_fail(#name)) return *(int *)status = OUT_OF_RESOURCES, 0; \
        first;                                                              \
        const Word object = REAL(#name);                                    \
        if (*(int *)status == 0) alive[kind]++;                             \
        return object;                                                      \
    }

#define RELEASES(name, kind)                                              \
    int name(PARAMETERS) {                                                \
        const int status = (alive[kind]--, REAL(#name));                  \
        return setting("SHIM_FAIL_RELEASES") ? OUT_OF_RESOURCES : status; \
    }

static void falsify_platform(int fact, char *value) {
    if (value && fact == PLATFORM_NAME && getenv("SHIM_UNCACHED")) value[0] = 'X';
}

static void falsify_device(int fact, void *value) {
    if (value && fact == HOST_UNIFIED_MEMORY && setting("SHIM_DISCRETE")) *(uint32_t *)value = 0;
    if (value && fact == GLOBAL_MEM_SIZE && setting("SHIM_MEMORY")) *(uint64_t *)value = setting("SHIM_MEMORY");
    if (value && fact == TYPE && setting("SHIM_TYPE")) *(uint64_t *)value = setting("SHIM_TYPE");
    if (value && fact == VENDOR_ID && setting("SHIM_VENDOR")) *(uint32_t *)value = setting("SHIM_VENDOR");
    if (value && fact == LOCAL_MEM_SIZE && setting("SHIM_LOCAL")) *(uint64_t *)value = setting("SHIM_LOCAL");
    if (value && fact == DRIVER_VERSION && getenv("SHIM_UNCACHED")) *(char *)value = *getenv("SHIM_UNCACHED");
    if (value && fact == EXTENSIONS && setting("SHIM_IMPORT")) strcpy(value, "cl_khr_external_memory_opaque_fd");
    if (value && fact == VERSION && setting("SHIM_OLD")) memcpy(value, "OpenCL 1.1", 10);
}

static void limit_group(int fact, size_t *largest) {
    if (largest && fact == KERNEL_GROUP_SIZE && setting("SHIM_GROUP")) *largest = setting("SHIM_GROUP");
}

static void check_launch(Word kernel, const size_t *size) {
    uint64_t local_bytes = 0;
    FUNCTION("clGetKernelWorkGroupInfo")(kernel, NULL, KERNEL_LOCAL_SIZE, sizeof local_bytes, &local_bytes, NULL);
    if (setting("SHIM_LOCAL") && local_bytes > setting("SHIM_LOCAL")) abort();
    if (size && setting("SHIM_GROUP") && size[0] * size[1] > setting("SHIM_GROUP")) abort();
}

static void block_map(Word queue, uint32_t count, const Word *events) {
    if (!setting("SHIM_BLOCKING_MAP")) return;
    blocked_maps += queue == kernel_queue;
    for (uint32_t i = 0; i < count; i++) {
        int status;
        FUNCTION("clGetEventInfo")(events[i], STATUS, sizeof status, &status, NULL);
        blocked_maps += status > 0;
    }
    if (count) FUNCTION("clWaitForEvents")(count, events);
    FUNCTION("clFinish")(queue);
}

static void mark_launch(const Word *event) {
    const long number = ++launches;
    if (!event) return;
    if (number == setting("SHIM_FAIL_LAUNCH") || number == setting("SHIM_HANG_LAUNCH")) marked_event = *event;
    if (number == setting("SHIM_STOP_LAUNCH")) marked_event = *event;
}

static void falsify_status(Word event, int *status) {
    if (event != marked_event || !status) return;
    if (setting("SHIM_HANG_LAUNCH")) *status = RUNNING;
    if (setting("SHIM_FAIL_LAUNCH") && *status == 0) *status = OUT_OF_RESOURCES;
    if (setting("SHIM_STOP_LAUNCH") && ++polls <= 2) *status = RUNNING;
    if (polls == 2) sleep(3);
}

static Word spoiled(const char **texts, const size_t *lengths) {
    static _Thread_local char *source;
    has_images = memmem(texts[0], lengths[0], "image2d_t", 9) != NULL;
    const char *text = getenv("SHIM_SPOIL");
    if (!text) return (Word)texts;
    free(source);
    source = strndup(texts[0], lengths[0]);
    char *found = strstr(source, text);
    if (found) found[strlen(text) - 1]++;
    return (Word)&source;
}

RETURNS_STATUS(clGetPlatformIDs, NONE, )
RETURNS_STATUS(clGetPlatformInfo, NONE, falsify_platform(a1, (char *)a3))
RETURNS_STATUS(clGetDeviceIDs, NONE, )
RETURNS_STATUS(clBuildProgram, NONE,
               if (setting("SHIM_HIDE_IMAGES") && has_images && strstr((char *)a3, "CL1.2")) return BUILD_FAILURE)
RETURNS_STATUS(clGetProgramInfo, NONE, )
RETURNS_STATUS(clGetKernelInfo, NONE, )
RETURNS_STATUS(clGetKernelArgInfo, NONE, if (binaries && !sources) return NO_ARG_INFO)
RETURNS_STATUS(clGetProgramBuildInfo, NONE, )
RETURNS_STATUS(clGetKernelWorkGroupInfo, NONE, limit_group(a2, (size_t *)a4))
RETURNS_STATUS(clSetKernelArg, NONE, )
RETURNS_STATUS(clFlush, NONE, )
RETURNS_STATUS(clGetEventInfo, NONE, falsify_status(a0, (int *)a3))
RETURNS_STATUS(clGetEventProfilingInfo, NONE, )
RETURNS_STATUS(clSetEventCallback, NONE, )
RETURNS_STATUS(clEnqueueWriteBuffer, EVENT, uploads++)
RETURNS_STATUS(clEnqueueReadBuffer, EVENT, downloads++)
RETURNS_STATUS(clEnqueueCopyBuffer, EVENT, )
RETURNS_STATUS(clEnqueueCopyBufferRect, EVENT, )
RETURNS_STATUS(clEnqueueFillBuffer, EVENT, )
RETURNS_STATUS(clEnqueueCopyBufferToImage, EVENT, )
RETURNS_STATUS(clEnqueueCopyImageToBuffer, EVENT, )
RETURNS_STATUS(clEnqueueUnmapMemObject, EVENT, unmaps++)
RETURNS_STATUS(clEnqueueNDRangeKernel, a8 ? EVENT : NONE, kernel_queue = a0;
               check_launch(a1, (size_t *)a5); mark_launch((Word *)a8))

RETURNS_OBJECT(clCreateContext, CONTEXT, a5, )
RETURNS_OBJECT(clCreateCommandQueue, QUEUE, a3, )
RETURNS_OBJECT(clCreateBuffer, MEMORY, a4, )
RETURNS_OBJECT(clCreateProgramWithSource, PROGRAM, a4, sources++; a2 = spoiled((const char **)a2, (size_t *)a3))
RETURNS_OBJECT(clCreateProgramWithBinary, PROGRAM, a6, binaries++)
RETURNS_OBJECT(clCreateImage, MEMORY, a5, )
RETURNS_OBJECT(clCreateKernel, KERNEL, a2, )
RETURNS_OBJECT(clEnqueueMapBuffer, EVENT, a9, block_map(a0, a6, (Word *)a7))

int clGetDeviceInfo(PARAMETERS) {
    if (is_to_fail("clGetDeviceInfo")) return OUT_OF_RESOURCES;
    if (setting("SHIM_IMPORT") && (int)a1 == UUID) return a3 && memset((void *)a3, 7, 16), a4 && (*(size_t *)a4 = 16), 0;
    const int status = REAL("clGetDeviceInfo");
    if (status == 0) falsify_device(a1, (void *)a3);
    return status;
}

Word clCreateBufferWithProperties(Word context, const uint64_t *properties, Word flags, size_t size, Word host, int *status) {
    enum { USE_HOST_PTR = 8 };
    void *memory = mmap(0, size, PROT_READ | PROT_WRITE, MAP_SHARED, properties[1], 0);
    close(properties[1]);
    return clCreateBuffer(context, flags | USE_HOST_PTR, size, (Word)memory, (Word)status, 0, 0, 0, 0, 0, 0, 0, 0, 0);
}

RELEASES(clReleaseContext, CONTEXT)
RELEASES(clReleaseCommandQueue, QUEUE)
RELEASES(clReleaseMemObject, MEMORY)
RELEASES(clReleaseProgram, PROGRAM)
RELEASES(clReleaseKernel, KERNEL)
RELEASES(clReleaseEvent, EVENT)
