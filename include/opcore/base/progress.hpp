#pragma once

#include <cstdint>
#include <string_view>

namespace opcore::detail {

/// Hears from this thread's long loops what they are doing. There is none but in the tools.
class progress_listener {
 public:
  /// `all` is 0 if it is not known.
  virtual void hear(std::string_view work, std::uint64_t done, std::uint64_t all) = 0;
  /// Something else is about to be written where the user looks.
  virtual void make_way() = 0;

  static inline thread_local progress_listener* current = nullptr;

 protected:
  ~progress_listener() = default;
};

inline void note_progress(std::string_view work, std::uint64_t done = 0, std::uint64_t all = 0) {
  if (progress_listener::current != nullptr) progress_listener::current->hear(work, done, all);
}

inline void end_progress() {
  if (progress_listener::current != nullptr) progress_listener::current->make_way();
}

}  // namespace opcore::detail
