#pragma once

#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace opcore {

/// The one exception that opcore throws, when no answer is possible.
/// `what()` reads "where: cause"; the remedy is for a line of its own.
class error : public std::runtime_error {
 public:
  explicit error(const std::string& cause, std::string where = {}, std::string remedy = {})
      : std::runtime_error{where.empty() ? cause : where + ": " + cause},
        cause_{cause},
        where_{std::move(where)},
        remedy_{std::move(remedy)} {}

  [[nodiscard]] const std::string& cause() const { return cause_; }
  [[nodiscard]] const std::string& where() const { return where_; }
  [[nodiscard]] const std::string& remedy() const { return remedy_; }

 private:
  std::string cause_;
  std::string where_;
  std::string remedy_;
};

namespace detail {

/// Bytes that break their format. Readers catch it to keep what came before the damage.
struct malformed : error {
  using error::error;
};

/// Nobody reads our output any more, which is no cause for a message.
struct closed_pipe : error {
  using error::error;
};

inline std::string errno_text(int number) { return std::generic_category().message(number); }

}  // namespace detail
}  // namespace opcore
