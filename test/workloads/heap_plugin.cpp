// For a C program to load, which brings in the C++ library only then.
#include <cstdint>
#include <cstdlib>
#include <new>

char* volatile block;
std::size_t too_much = SIZE_MAX / 4;

extern "C" int plugin_work() {
  block = new char[4321];
  try {
    block = new char[too_much];
  } catch (const std::bad_alloc&) {
    return 7;
  }
  return 0;
}

extern "C" void plugin_free(void* given) { std::free(given); }
extern "C" void plugin_delete(void* given) { ::operator delete(given); }

extern "C" void plugin_keep() {
  block = static_cast<char*>(std::calloc(10, 500));
  std::free(block);
  block = static_cast<char*>(std::malloc(70));
  block = static_cast<char*>(std::realloc(block, 700));
}
