// python_host LIBPYTHON PYTHON ARGUMENT...: loads Python with dlopen, as PyInstaller's programs do.
#include <dlfcn.h>
#include <stddef.h>

int main(int count, char** words) {
  void* library = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
  if (library == NULL) return 2;
  int (*run)(int, char**) = NULL;
  *(void**)&run = dlsym(library, "Py_BytesMain");
  return run(count - 2, words + 2);
}
