// Runs generated functions called first and second, at one address, and names them in jitdumps.
// Usage: jit_kinds SCENE
//   fork    a child writes a load of its own into its parent's dump
//   two     each function is in a dump of its own
//   memfd   the code is in a memory file
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// 1: dec %rdi; jnz 1b; ret
static const unsigned char loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};

static void put(int to, const void* data, size_t size) {
  if (write(to, data, size) != (ssize_t)size) exit(1);
}

static int open_dump(const char* tag) {
  char* path = NULL;
  if (asprintf(&path, "jit-%s%d.dump", tag, getpid()) < 0) exit(1);
  const int dump = open(path, O_RDWR | O_CREAT | O_APPEND, 0600);
  const uint32_t header[10] = {0x4a695444, 1, 40, 62, 0, getpid()};
  put(dump, header, sizeof header);
  if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED) exit(1);
  free(path);
  return dump;
}

static void load(int dump, const char name[8], const void* code) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  const uint64_t record[] = {72UL << 32U,    now.tv_sec * 1000000000UL + now.tv_nsec,
                             getpid(),       (uint64_t)code,
                             (uint64_t)code, 8,
                             name[0]};
  put(dump, record, sizeof record);
  put(dump, name, 8);
  put(dump, code, 8);
}

int main(int count, char** words) {
  if (count < 2) return 2;
  const int backing = strcmp(words[1], "memfd") == 0 ? memfd_create("code", 0) : -1;
  if (backing >= 0 && ftruncate(backing, 4096) != 0) return 1;
  unsigned char* code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                             backing >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, backing, 0);
  for (size_t i = 0; i < sizeof loop; i++) code[i] = loop[i];
  int dump = open_dump("");
  load(dump, "first\0\0", code);
  if (strcmp(words[1], "fork") == 0 && fork() == 0) {
    load(dump, "child\0\0", code);
    return 0;
  }
  wait(NULL);
  ((void (*)(long))code)(200000000);
  if (strcmp(words[1], "two") == 0) dump = open_dump("0");
  load(dump, "second\0", code);
  ((void (*)(long))code)(200000000);
  return 0;
}
