#pragma once

#include <opcore/base/error.hpp>
#include <protozero/pbf_reader.hpp>
#include <string_view>

namespace opcore::detail::pprof {

/// One field of a protobuf message. protozero only asserts that a field has the type that is asked
/// for, so this checks it.
class field {
 public:
  /// Takes the field that `from` stands at.
  explicit field(protozero::pbf_reader& from) : type_{from.wire_type()} {
    if (is_number()) {
      number_ = from.get_uint64();
    } else if (is_bytes()) {
      const protozero::data_view view = from.get_view();
      bytes_ = {view.data(), view.size()};
    } else {
      from.skip();
    }
  }

  [[nodiscard]] bool is_number() const { return type_ == protozero::pbf_wire_type::varint; }
  [[nodiscard]] bool is_bytes() const {
    return type_ == protozero::pbf_wire_type::length_delimited;
  }

  [[nodiscard]] std::uint64_t number() const {
    if (!is_number()) throw malformed{"a field that must be a number is not one"};
    return number_;
  }

  /// A string or a nested message.
  [[nodiscard]] std::string_view bytes() const {
    if (!is_bytes()) throw malformed{"a field that must be a message or a string is neither"};
    return bytes_;
  }

  /// Writers may pack repeated numbers into one field, or give each its own.
  template <class Visit>
  void for_each_number(Visit visit) const {
    if (is_number()) return visit(number_);
    const char* next = bytes().data();
    for (const char* end = next + bytes_.size(); next != end;)
      visit(protozero::decode_varint(&next, end));
  }

 private:
  protozero::pbf_wire_type type_;
  std::uint64_t number_ = 0;
  std::string_view bytes_;
};

/// Calls `visit(Tag, field)` for each field of a message. Throws `malformed`.
template <class Tag, class Visit>
void for_each_field(std::string_view message, Visit visit) {
  try {
    for (protozero::pbf_reader in{message.data(), message.size()}; in.next();) {
      const auto tag = Tag(in.tag());
      visit(tag, field{in});
    }
  } catch (const protozero::end_of_buffer_exception&) {
    throw malformed{"it ends inside a field"};
  } catch (const protozero::exception&) {
    throw malformed{"it breaks the rules of protobuf"};
  }
}

}  // namespace opcore::detail::pprof
