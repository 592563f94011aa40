// Takes exactly COUNT page faults in touch, two a millisecond at most. Usage: paced_faults COUNT
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((noinline)) void touch(volatile char* page) { *page = 1; }

int main(int count, char** words) {
  const long size = sysconf(_SC_PAGESIZE);
  char warm = 0;
  touch(&warm);
  for (long left = count > 1 ? atol(words[1]) : 0; left > 0; left--) {
    char* page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    touch(page);
    munmap(page, size);
    usleep(500);
  }
  return 0;
}
