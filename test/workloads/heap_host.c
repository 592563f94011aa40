// usage: heap_host clean|leaky|hidden|deep|named|namespace. It has no C++ library, which would
// leak.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void* volatile block;

int main(int count, char** words) {
  const char* scene = words[count - 1];
  block = malloc(1000000);
  if (strcmp(scene, "clean") == 0) free(block);
  if (strcmp(scene, "hidden") == 0) {  // A small leak after much else.
    for (int i = 0; i < 2000000; ++i) free(block = malloc(1000));
    for (int i = 0; i < 300; ++i) block = malloc(1000);
  }
  if (strcmp(scene, "deep") == 0) {  // It is found only through this program's own search path.
    void* library = dlopen("heap_plugin", RTLD_NOW | RTLD_DEEPBIND);
    if (library == NULL) return 1;
    void (*release)(void*) = NULL;
    *(void**)&release = dlsym(library, "plugin_free");
    release(block);
  }
  if (strcmp(scene, "named") == 0) {  // As Python's ctypes finds the C library's functions.
    void* library = dlopen("libc.so.6", RTLD_NOW);
    void (*release)(void*) = NULL;
    void* (*allocate)(size_t) = NULL;
    *(void**)&release = dlsym(library, "free");
    *(void**)&allocate = dlsym(library, "malloc");
    release(block);
    block = allocate(4321);
  }
  if (strcmp(scene, "namespace") == 0) {
    if (unshare(CLONE_NEWPID) != 0) return 77;
    if (fork() == 0) _exit((block = malloc(1000)) == NULL);
    wait(NULL);
  }
}
