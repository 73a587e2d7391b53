// Preloaded, this makes each folder named `disk` full while the file that FULL_FLAG names exists.
// As on a real disk, the write that fails is done in part.
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int descriptor, const void *bytes, size_t count) {
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    int is_full = readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/disk/") &&
                  !access(getenv("FULL_FLAG"), F_OK);
    if (is_full && count < 100) return errno = ENOSPC, -1;
    return syscall(SYS_write, descriptor, bytes, is_full ? count / 2 : count);
}
