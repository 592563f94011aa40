// storm COUNT: starts that many short processes, four at a time. Each executes this program anew.
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "work.h"

volatile uint64_t sink;
NOINLINE void brief_work(void) { sink = churn(100000); }

int main(int count, char** words) {
  if (count < 2) {
    brief_work();
    return 0;
  }
  char* child[] = {words[0], NULL};
  for (int i = 0; i < atoi(words[1]); ++i) {
    pid_t pid = 0;
    if (i >= 4) wait(NULL);
    if (posix_spawn(&pid, words[0], NULL, NULL, child, NULL) != 0) return 1;
  }
  while (wait(NULL) > 0) continue;
  return 0;
}
