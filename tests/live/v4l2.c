// Preloaded, this imitates two V4L2 devices within one process.
//
// /dev/video70 is a UVC camera on USB 2. It has MJPEG at 320x240 and 30 fps, which is the file
// that CAMERA_JPEG names, and white YUYV at 320x240 and 5 fps or at 160x120 and 30 fps.
// /dev/video71 is v4l2loopback. It says that any picture is sRGB, as version 0.12 does, and writes
// the latest one to the file that LOOPBACK_FILE names.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MAX_DESCRIPTORS = 1024, MAX_BUFFERS = 8, BUFFER_BYTES = 1 << 20 };

typedef struct {
    int is_camera;
    struct v4l2_pix_format format;
    unsigned queued[MAX_BUFFERS], taken, given;
} Device;

static Device *devices[MAX_DESCRIPTORS];

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int is_ours(const char *path) { return path && !strncmp(path, "/dev/video7", 11); }

// Both look like character devices.
static const char *disguised(const char *volatile path) { return is_ours(path) ? "/dev/null" : path; }

int stat(const char *path, struct stat *found) { return fstatat(AT_FDCWD, disguised(path), found, 0); }

int stat64(const char *path, struct stat64 *found) { return fstatat64(AT_FDCWD, disguised(path), found, 0); }

int __xstat(int version, const char *path, struct stat *found) { return stat(path, found); }

int __xstat64(int version, const char *path, struct stat64 *found) { return stat64(path, found); }

int statx(int folder, const char *path, int flags, unsigned mask, struct statx *found) {
    return REAL(statx)(folder, disguised(path), flags, mask, found);
}

static void fit(const Device *device, struct v4l2_pix_format *format) {
    if (device->is_camera) {
        int is_large = format->pixelformat == V4L2_PIX_FMT_MJPEG || format->width > 160;
        format->width = is_large ? 320 : 160;
        format->height = is_large ? 240 : 120;
    } else {
        format->pixelformat = V4L2_PIX_FMT_YUYV;
        format->width = format->width < 48 ? 48 : format->width > 640 ? 640 : format->width;
        format->height = format->height < 32 ? 32 : format->height > 480 ? 480 : format->height;
    }
    format->field = V4L2_FIELD_NONE;
    format->colorspace = V4L2_COLORSPACE_SRGB;
    format->ycbcr_enc = format->quantization = format->xfer_func = 0;
    format->bytesperline = format->pixelformat == V4L2_PIX_FMT_MJPEG ? 0 : 2 * format->width;
    format->sizeimage = 2 * format->width * format->height;
}

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    if (!is_ours(path)) return openat(AT_FDCWD, path, flags, mode);
    // The buffers are mapped from this file.
    int descriptor = memfd_create("v4l2", 0);
    if (ftruncate(descriptor, MAX_BUFFERS * BUFFER_BYTES)) abort();
    Device *device = devices[descriptor] = calloc(1, sizeof *device);
    device->is_camera = path[11] == '0';
    device->format.pixelformat = V4L2_PIX_FMT_YUYV;
    fit(device, &device->format);
    return descriptor;
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));

static Device *device_of(int descriptor) {
    return descriptor >= 0 && descriptor < MAX_DESCRIPTORS ? devices[descriptor] : NULL;
}

int dup(int descriptor) {
    int copy = REAL(dup)(descriptor);
    if (device_of(descriptor)) devices[copy] = devices[descriptor];
    return copy;
}

int close(int descriptor) {
    if (device_of(descriptor)) devices[descriptor] = NULL;
    return REAL(close)(descriptor);
}

static struct v4l2_fract frame_time(unsigned pixel_format, unsigned width) {
    return (struct v4l2_fract){1, pixel_format == V4L2_PIX_FMT_YUYV && width > 160 ? 5 : 30};
}

static unsigned capture(const Device *device, unsigned char *frame) {
    usleep(1000000 / frame_time(device->format.pixelformat, device->format.width).denominator);
    if (device->format.pixelformat == V4L2_PIX_FMT_YUYV) {
        for (unsigned at = 0; at < device->format.sizeimage; at++) frame[at] = at % 2 ? 128 : 235;
        return device->format.sizeimage;
    }
    int file = open(getenv("CAMERA_JPEG"), O_RDONLY);
    unsigned length = read(file, frame, device->format.sizeimage);
    close(file);
    return length;
}

static void show(const Device *device, const unsigned char *frame) {
    int file = open(getenv("LOOPBACK_FILE"), O_WRONLY | O_CREAT, 0600);
    if (write(file, frame, device->format.sizeimage) < 0) abort();
    close(file);
}

static int exchange(Device *device, int descriptor, unsigned request, struct v4l2_buffer *buffer) {
    if (request == VIDIOC_DQBUF) {
        if (device->taken == device->given) return EINVAL;
        buffer->index = device->queued[device->given % MAX_BUFFERS];
        buffer->sequence = device->given++;
    }
    buffer->m.offset = buffer->index * BUFFER_BYTES;
    buffer->length = device->format.sizeimage;
    unsigned char *frame = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, buffer->m.offset);
    if (request == VIDIOC_QBUF) {
        device->queued[device->taken++ % MAX_BUFFERS] = buffer->index;
        buffer->flags |= V4L2_BUF_FLAG_QUEUED;
        if (!device->is_camera) show(device, frame);
    } else if (request == VIDIOC_DQBUF) {
        buffer->bytesused = device->is_camera ? capture(device, frame) : buffer->length;
        buffer->field = V4L2_FIELD_NONE;
        buffer->flags = V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC;
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        buffer->timestamp = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    }
    munmap(frame, BUFFER_BYTES);
    return 0;
}

static int list_sizes(const Device *device, struct v4l2_frmsizeenum *size) {
    if (size->index > (device->is_camera && size->pixel_format == V4L2_PIX_FMT_YUYV)) return EINVAL;
    size->type = device->is_camera ? V4L2_FRMSIZE_TYPE_DISCRETE : V4L2_FRMSIZE_TYPE_CONTINUOUS;
    if (device->is_camera) size->discrete = (struct v4l2_frmsize_discrete){320 >> size->index, 240 >> size->index};
    else size->stepwise = (struct v4l2_frmsize_stepwise){48, 640, 1, 32, 480, 1};
    return 0;
}

static int list_rates(const Device *device, struct v4l2_frmivalenum *rate) {
    rate->type = device->is_camera ? V4L2_FRMIVAL_TYPE_DISCRETE : V4L2_FRMIVAL_TYPE_CONTINUOUS;
    if (device->is_camera) rate->discrete = frame_time(rate->pixel_format, rate->width);
    else rate->stepwise = (struct v4l2_frmival_stepwise){{1, 1000}, {1, 1}, {1, 1}};
    return rate->index ? EINVAL : 0;
}

// Returns 0 or an error number.
static int answer(Device *device, int descriptor, unsigned request, void *argument) {
    struct v4l2_capability *capability = argument;
    struct v4l2_fmtdesc *listed = argument;
    struct v4l2_format *format = argument;
    struct v4l2_requestbuffers *buffers = argument;
    struct v4l2_streamparm *timing = argument;
    switch (request) {
    case VIDIOC_QUERYCAP:
        *capability = (struct v4l2_capability){.card = "Stand-in"};
        strcpy((char *)capability->driver, device->is_camera ? "uvcvideo" : "v4l2 loopback");
        capability->capabilities =
            V4L2_CAP_STREAMING | (device->is_camera ? V4L2_CAP_VIDEO_CAPTURE : V4L2_CAP_VIDEO_OUTPUT);
        return 0;
    case VIDIOC_ENUM_FMT:
        listed->pixelformat = listed->index ? V4L2_PIX_FMT_MJPEG : V4L2_PIX_FMT_YUYV;
        listed->flags = listed->index ? V4L2_FMT_FLAG_COMPRESSED : 0;
        return listed->index > (unsigned)device->is_camera ? EINVAL : 0;
    case VIDIOC_ENUM_FRAMESIZES: return list_sizes(device, argument);
    case VIDIOC_ENUM_FRAMEINTERVALS: return list_rates(device, argument);
    case VIDIOC_G_FMT: format->fmt.pix = device->format; return 0;
    case VIDIOC_TRY_FMT: fit(device, &format->fmt.pix); return 0;
    case VIDIOC_S_FMT: fit(device, &format->fmt.pix); device->format = format->fmt.pix; return 0;
    case VIDIOC_G_PARM:
    case VIDIOC_S_PARM:
        timing->parm.capture.timeperframe = frame_time(device->format.pixelformat, device->format.width);
        return 0;
    case VIDIOC_REQBUFS:
        buffers->count = buffers->count > MAX_BUFFERS ? MAX_BUFFERS : buffers->count;
        return buffers->memory == V4L2_MEMORY_MMAP ? 0 : EINVAL;
    case VIDIOC_QUERYBUF:
    case VIDIOC_QBUF:
    case VIDIOC_DQBUF: return exchange(device, descriptor, request, argument);
    case VIDIOC_STREAMOFF: device->given = device->taken; return 0;
    case VIDIOC_STREAMON: return 0;
    case VIDIOC_ENUMINPUT: return ((struct v4l2_input *)argument)->index ? EINVAL : 0;
    case VIDIOC_G_INPUT:
    case VIDIOC_G_OUTPUT: *(int *)argument = 0; return 0;
    case VIDIOC_QUERYCTRL: return EINVAL;
    default: return ENOTTY;
    }
}

int ioctl(int descriptor, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    Device *device = device_of(descriptor);
    if (!device) return REAL(ioctl)(descriptor, request, argument);
    int error = answer(device, descriptor, request, argument);
    if (error) errno = error;
    return error ? -1 : 0;
}
