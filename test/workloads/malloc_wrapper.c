// To be preloaded. It binds to the C library's functions only when it first calls them.
#include <stddef.h>

void* real_malloc(size_t size) __asm__("__libc_malloc");
void real_free(void* block) __asm__("__libc_free");

void* malloc(size_t size) { return real_malloc(size); }
void free(void* block) { real_free(block); }
