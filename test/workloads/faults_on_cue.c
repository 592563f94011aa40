// faults_on_cue PAGES: prints the ids of two threads and waits for a byte of input. Then they take
// PAGES and twice PAGES page faults, and a child that starts only then takes four times PAGES.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t meeting;
static long pages;
static pid_t second_id;

static void fault(long count) {
  const long page = sysconf(_SC_PAGESIZE);
  char* memory = mmap(NULL, count * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, count * page, MADV_NOHUGEPAGE);
  for (long i = 0; i < count; ++i) ((volatile char*)memory)[i * page] = 1;
  munmap(memory, count * page);
}

static void* second(void* unused) {
  second_id = (pid_t)syscall(SYS_gettid);
  pthread_barrier_wait(&meeting);
  pthread_barrier_wait(&meeting);
  fault(2 * pages);
  return unused;
}

int main(int count, char** words) {
  if (count != 2) return 2;
  pages = atol(words[1]);
  pthread_t thread;
  pthread_barrier_init(&meeting, NULL, 2);
  pthread_create(&thread, NULL, second, NULL);
  pthread_barrier_wait(&meeting);
  printf("%d %d\n", getpid(), second_id);
  fflush(stdout);
  getchar();
  pthread_barrier_wait(&meeting);
  fault(pages);
  pthread_join(thread, NULL);
  if (fork() == 0) fault(4 * pages);
  wait(NULL);
  return 0;
}
