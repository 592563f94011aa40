// lifecycle PROGRAM: works, renames itself, works, forks a child that works, then becomes PROGRAM.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

volatile uint64_t sink;
NOINLINE void at_first(void) { sink = churn(100000001); }
NOINLINE void after_rename(void) { sink = churn(100000002); }
NOINLINE void in_child(void) { sink = churn(100000003); }

int main(int count, char** words) {
  if (count != 2) return 2;
  at_first();
  prctl(PR_SET_NAME, "renamed");
  after_rename();
  if (fork() == 0) {
    in_child();
    return 0;
  }
  wait(NULL);
  return execl(words[1], words[1], "20", "12", "8", NULL);
}
