/* Preloaded, this kills the process at its KILL_AT'th write or rename inside a folder called `out`. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int left;

static void disarm(void)
{
    left = 0;
}

__attribute__((constructor)) static void arm(void)
{
    left = atoi(getenv("KILL_AT"));
    pthread_atfork(NULL, NULL, disarm);
}

static int is_last(const char *path)
{
    return strstr(path, "/out/") && --left == 0;
}

ssize_t write(int file, const void *bytes, size_t count)
{
    char link[32], path[4096] = "";

    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (left > 0 && readlink(link, path, sizeof path - 1) > 0 && is_last(path)) {
        syscall(SYS_write, file, bytes, count / 2);
        raise(SIGKILL);
    }
    return syscall(SYS_write, file, bytes, count);
}

int rename(const char *from, const char *to)
{
    if (left > 0 && is_last(to))
        raise(SIGKILL);
    return syscall(SYS_rename, from, to);
}
