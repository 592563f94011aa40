#pragma once

#include <opcore/base/ids.hpp>
#include <opcore/base/interner.hpp>
#include <string>

namespace opcore::detail {

enum class text_id : std::uint32_t { empty = 0 };

/// Holds each distinct name and path once. References to them stay valid.
class text_table {
 public:
  text_table() { intern(""); }

  text_id intern(std::string_view text) {
    const auto known = ids_.find(text);
    return known ? *known : ids_.intern(texts_.emplace_back(text));
  }

  const std::string& operator[](text_id id) const { return texts_[index(id)]; }

 private:
  std::deque<std::string> texts_;
  interner<std::string_view, text_id> ids_;
};

}  // namespace opcore::detail
