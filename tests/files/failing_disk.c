// Preloaded, this makes the call that FAILING_CALL names fail for partial files. A network file
// system that has run out of space may report that only at a sync or a close.
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int fails(const char *name, int descriptor) {
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return !strcmp(name, getenv("FAILING_CALL")) && readlink(link, path, sizeof path - 1) > 0 &&
           strstr(path, ".partial-");
}

static int make_call(const char *name, long number, int descriptor) {
    int is_failing = fails(name, descriptor), status = syscall(number, descriptor);
    if (is_failing) errno = EIO;
    return is_failing ? -1 : status;
}

int close(int descriptor) { return make_call("close", SYS_close, descriptor); }

int fdatasync(int descriptor) { return make_call("fdatasync", SYS_fdatasync, descriptor); }

ssize_t write(int descriptor, const void *bytes, size_t count) {
    return fails("write", descriptor) ? (errno = ENOSPC, -1) : syscall(SYS_write, descriptor, bytes, count);
}
