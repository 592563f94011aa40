#pragma once

#include <zlib.h>

#include <opcore/base/byte_writer.hpp>
#include <opcore/formats/detail/html/page_text.hpp>  // CMake makes it from html/.
#include <opcore/formats/detail/text_sink.hpp>

namespace opcore::detail {

/// The data of an HTML report: varints, counted UTF-8 and counted lists. html/js/profile.js reads
/// it. It travels as base64, so nothing in it can be taken for markup.
class html_data : public byte_writer {
 public:
  template <class... Numbers>
  html_data& numbers(Numbers... values) {
    (varint(static_cast<std::uint64_t>(values)), ...);
    return *this;
  }

  template <class... Texts>
  html_data& texts(const Texts&... values) {
    (counted(printable(values)), ...);
    return *this;
  }

  /// The short name is empty if it is the whole one.
  html_data& names(std::string_view whole, std::string_view shortened) {
    return texts(whole, shortened == whole ? "" : shortened);
  }

  template <class Items, class Write>
  void list(const Items& items, Write write_item) {
    varint(items.size());
    for (const auto& each : items) write_item(each);
  }
};

inline std::string to_base64(bytes data) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t at = 0; at < data.size(); at += 3) {
    const bytes group = data.substr(at, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < 3; ++i)
      bits = bits << 8U | (i < group.size() ? static_cast<unsigned char>(group[i]) : 0U);
    for (std::size_t i = 0; i < 4; ++i)
      text += i <= group.size() ? digits[bits >> (18 - 6 * i) & 63U] : '=';
  }
  return text;
}

/// zlib is the compression that every browser can undo.
inline void write_html_page(text_sink& out, bytes data) {
  constexpr int level = 5;  // Higher ones take twice the time to save 2%.
  uLongf size = compressBound(data.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
                reinterpret_cast<const Bytef*>(data.data()), data.size(), level) != Z_OK)
    throw error{"there is too little memory to compress the report", "",
                "Export fewer samples, with --where."};
  out.write(html_before_data);
  out.write(to_base64({packed.data(), size}));
  out.write(html_after_data);
}

}  // namespace opcore::detail
