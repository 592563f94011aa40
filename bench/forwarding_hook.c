// The least that any preloaded hook costs: it only passes calls on.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier): for RTLD_NEXT.
#include <dlfcn.h>
#include <stddef.h>

static void* (*next_malloc)(size_t);
static void (*next_free)(void*);

void* malloc(size_t size) {
  if (!next_malloc) *(void**)&next_malloc = dlsym(RTLD_NEXT, "malloc");
  return next_malloc(size);
}

void free(void* block) {
  if (!next_free) *(void**)&next_free = dlsym(RTLD_NEXT, "free");
  next_free(block);
}
