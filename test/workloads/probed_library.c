// With -DLIBRARY a library that has functions and markers; without, a program that calls it 40
// times. Given a path, the program loads the library from there itself.
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#ifdef LIBRARY
#define _SDT_HAS_SEMAPHORES 1  // NOLINT(bugprone-reserved-identifier)
#include <sys/sdt.h>

#define SEMAPHORE __attribute__((section(".probes"), visibility("hidden"))) volatile unsigned short
SEMAPHORE shelf_opened_semaphore;
SEMAPHORE shelf_guarded_semaphore;

static int plain_variant(void) { return 1; }
__attribute__((used)) static int (*choose_variant(void))(void) { return plain_variant; }
int shelf_indirect(void) __attribute__((ifunc("choose_variant")));

void shelf_rest(void) { usleep(2000); }

// Gives 1 if somebody is watching the guarded marker.
int shelf_fetch(int i) {
  STAP_PROBE1(shelf, opened, i);
  if (shelf_guarded_semaphore == 0) return 0;
  if (i % 2 == 0) STAP_PROBE(shelf, guarded);
  return 1;
}
int shelf_fetch_alias(int i) __attribute__((alias("shelf_fetch")));
#else
__attribute__((weak)) int shelf_fetch(int i);
__attribute__((weak)) void shelf_rest(void);

int main(int argc, char** argv) {
  int (*fetch)(int) = argc > 1 ? dlsym(dlopen(argv[1], RTLD_NOW), "shelf_fetch") : NULL;
  int watched = 0;
  for (int i = 0; i < 40; ++i) watched += argc > 1 ? fetch(i) : shelf_fetch(i);
  if (argc == 1) shelf_rest();
  printf("%d\n", watched);
  return 0;
}
#endif
