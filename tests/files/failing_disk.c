// Preloaded, this makes the call that FAILING_CALL names fail for partial files, as on a network
// file system that has run out of space.
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int make_call(const char *name, long number, int descriptor) {
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    int fails = !strcmp(name, getenv("FAILING_CALL")) && readlink(link, path, sizeof path - 1) > 0 &&
                strstr(path, ".partial-");
    int status = syscall(number, descriptor);
    if (fails) errno = EIO;
    return fails ? -1 : status;
}

int close(int descriptor) { return make_call("close", SYS_close, descriptor); }

int fdatasync(int descriptor) { return make_call("fdatasync", SYS_fdatasync, descriptor); }
