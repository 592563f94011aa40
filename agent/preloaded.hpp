#pragma once

// For the one source file of each library that `operf` preloads.

/// AddressSanitizer otherwise ends a program in which it is not the first library.
// NOLINTNEXTLINE(bugprone-reserved-identifier,misc-definitions-in-headers)
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}
