// usage: unloads LIBRARY COPIES keep|unload. Runs copies of a build of plugin.c, named LIBRARY.0
// and so on. It loads all first, unloads them at the end if told to, and then waits for its input.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char** words) {
  if (count != 4) return 2;
  static void* loaded[4096];
  const int copies = atoi(words[2]);
  for (int i = 0; i < copies; i++) {
    char path[4096];
    snprintf(path, sizeof path, "%s.%d", words[1], i);
    if (!(loaded[i] = dlopen(path, RTLD_NOW))) return 1;
  }
  puts("loaded");
  fflush(stdout);
  getchar();
  for (int i = 0; i < copies; i++) {
    unsigned long (*work)(unsigned long) = NULL;
    *(void**)&work = dlsym(loaded[i], "one");
    work(1000000UL + 300000000UL / (unsigned long)copies);
  }
  for (int i = 0; i < copies && strcmp(words[3], "unload") == 0; i++) dlclose(loaded[i]);
  puts("ran");
  fflush(stdout);
  getchar();
}
