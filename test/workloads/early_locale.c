// As a library, it makes a program's first allocation while the C library holds a lock.
#include <libintl.h>

__attribute__((constructor)) static void bind(void) { bindtextdomain("early", "/nowhere"); }
