// To be preloaded: glibc before 2.35 cannot say which file holds an address without a lock.
int find_nothing(void) __asm__("_dl_find_object");
int find_nothing(void) { return -1; }
