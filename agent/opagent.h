/* Lets a JIT compiler name its code for operf. The interface is that of OProfile's libopagent.
 * Functions that return int give 0, or -1 with errno set. They may be called from any thread. */
#ifndef OPCORE_OPAGENT_H
#define OPCORE_OPAGENT_H

/* NOLINTBEGIN(modernize-*): this header is for C too. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void* op_agent_t;

struct debug_line_info {
  unsigned long vma;
  unsigned int lineno;
  const char* filename;
};

/* Starts this process's log, /tmp/.oprofile/jitdump/PID.dump. Null on failure. */
op_agent_t op_open_agent(void);
int op_close_agent(op_agent_t agent);

/* From now on the `size` bytes at `vma` are this function. `code` may be null, or a copy. */
int op_write_native_code(op_agent_t agent, const char* symbol_name, uint64_t vma, const void* code,
                         unsigned int size);

/* The line table of the function that was last written with this `code`. It is not stored. */
int op_write_debug_line_info(op_agent_t agent, const void* code, size_t nr_entry,
                             const struct debug_line_info* compile_map);

/* The function at `vma` is gone. */
int op_unload_native_code(op_agent_t agent, uint64_t vma);

int op_major_version(void);
int op_minor_version(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
