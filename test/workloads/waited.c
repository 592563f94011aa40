// usage: waited FILE COMMAND... Runs the command, and adds a line to FILE with the nanoseconds of
// CPU time that wait4 gives for it.
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static long nanoseconds(struct timeval time) {
  return time.tv_sec * 1000000000 + time.tv_usec * 1000;
}

int main(int count, char** words) {
  if (count < 3) return 2;
  const pid_t child = fork();
  if (child == 0) {
    execvp(words[2], words + 2);
    _exit(127);
  }
  int status = 0;
  struct rusage used;
  wait4(child, &status, 0, &used);
  FILE* out = fopen(words[1], "a");
  if (out == NULL) return 2;
  fprintf(out, "%ld\n", nanoseconds(used.ru_utime) + nanoseconds(used.ru_stime));
  return fclose(out) != 0 || status != 0;
}
