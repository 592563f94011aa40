// usage: libc_work ROUNDS. Spends its time in the C library: it prints numbers, sorts the texts,
// matches them and reads them back.
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { count = 10000, longest = 32 };

static int compare(const void* left, const void* right) {
  return strcmp(*(char* const*)left, *(char* const*)right);
}

__attribute__((noinline)) static double one_round(const regex_t* pattern, int round) {
  static char* texts[count];
  for (int i = 0; i < count; ++i) {
    char text[longest];
    snprintf(text, sizeof text, "%.9g", (i * 7919 % count) / (round + 3.0));
    texts[i] = strdup(text);
  }
  qsort((void*)texts, count, sizeof *texts, compare);
  double sum = 0;
  for (int i = 0; i < count; ++i) {
    if (regexec(pattern, texts[i], 0, NULL, 0) == 0) sum += strtod(texts[i], NULL);
    free(texts[i]);
  }
  return sum;
}

int main(int words, char** word) {
  regex_t pattern;
  if (words != 2 || regcomp(&pattern, "^[0-9]+\\.[0-9]*[1-5]$", REG_EXTENDED) != 0) return 2;
  const long rounds = strtol(word[1], NULL, 10);
  for (int round = 0; round < rounds; ++round) printf("%f\n", one_round(&pattern, round));
  regfree(&pattern);
  return 0;
}
