// Stands in for a kernel, or with -DMODULE for a module. It is never run.
#define IN(name) __attribute__((section(name), noinline, used))

#ifndef SEED  // Another seed makes another build.
#define SEED 1
#define RELEASE "unknown"
#endif

#ifdef MODULE
__attribute__((section(".modinfo"), used)) static const char info[] =
    "vermagic=" RELEASE " SMP" UNLOAD " ";
extern unsigned long imported_table[1024];
unsigned long imported_call(unsigned long);
#else
const char linux_banner[] = "Linux version " RELEASE " (builder)";
unsigned long imported_table[1024];
IN(".text") unsigned long imported_call(unsigned long x) { return x * imported_table[x]; }
#endif

static volatile unsigned long counter;

static inline __attribute__((always_inline)) void mix(unsigned long x) {
  counter = counter * x + SEED;  // the inlined line
}

unsigned long rare(unsigned long x);

IN(".text") unsigned long first(unsigned long x) { return x + SEED; }

IN(".text") unsigned long hot(unsigned long x) {
  for (unsigned long i = 0; i < x; ++i) mix(i);
  return imported_call(x) + rare(x) + imported_table[1000];
}

IN(".init.text") unsigned long starting(unsigned long x) { return hot(x) + 1; }

IN(".exit.text") unsigned long leaving(unsigned long x) { return x * x * x + hot(x); }

IN(".text.unlikely") __attribute__((aligned(64))) unsigned long rare(unsigned long x) {
  return starting(x) * 3;  // the rare line
}

IN(".noinstr.text") unsigned long last(unsigned long x) { return x ^ 5; }
