#pragma once

#include <utf8.h>

#include <boost/unordered/unordered_flat_set.hpp>
#include <memory>
#include <opcore/runtimes/python/build.hpp>

namespace opcore::detail::python {

/// What is kept of a code object. None of its constants is read.
struct code {
  source_function function;
  std::string line_table;
  std::uint64_t bytecode = 0;
  std::uint64_t bytecode_size = 0;
};

/// Reads the code objects of one process, each once. An address is soon reused, as by the next
/// module that is imported, so each use checks that the object is still the same.
class code_objects {
 public:
  explicit code_objects(const layout& offsets) : at_{offsets} {}

  /// The objects at `addresses`, which are a stack's, innermost first. Null for an object of
  /// another type. All but the first `changed` are where they were in the last stack. `time` is in
  /// nanoseconds.
  std::vector<std::shared_ptr<const code>> find(process_memory& memory,
                                                const std::vector<std::uint64_t>& addresses,
                                                std::size_t changed, std::uint64_t time) {
    if (known_.size() > most_known) known_.clear();
    if (reused_.size() > most_known) reused_.clear();
    check(memory, addresses, changed, time);
    std::vector<std::shared_ptr<const code>> found;
    found.reserve(addresses.size());
    for (const std::uint64_t each : addresses)
      found.push_back(memoized(known_, each, [&] { return read(memory, each, time); }).content);
    return found;
  }

 private:
  using piece = process_memory::piece;
  using fingerprint = std::array<std::uint64_t, 6>;

  static constexpr std::size_t most_known = 100'000;
  static constexpr std::size_t longest_text = 4096;

  struct entry {
    std::shared_ptr<const code> content{};
    fingerprint fields{};
    std::array<piece, 2> texts{};  ///< Of its name and file, with their ends.
    std::string text_bytes{};
    std::uint64_t read_at = 0;
    std::uint64_t texts_checked = 0;
    std::uint64_t pass = 0;
  };

  [[nodiscard]] std::size_t header_size() const {
    return std::max({at_.code_file, at_.code_name, at_.code_lines, at_.code_first_line}) + 8;
  }

  [[nodiscard]] fingerprint fields_of(const char* header) const {
    const auto word = [&](std::uint64_t offset) { return load<std::uint64_t>(header + offset); };
    return {word(at_.object_type),
            word(at_.code_name),
            word(at_.code_file),
            word(at_.code_lines),
            load<std::uint32_t>(header + at_.code_first_line),
            word(at_.has_inlined_calls() ? at_.object_size : at_.code_bytecode)};
  }

  /// Forgets the objects that have changed. A name can change with all addresses the same, as in a
  /// loop around `exec`. So names are checked too: always in a new object, and now and then in one
  /// that has lasted.
  void check(process_memory& memory, const std::vector<std::uint64_t>& addresses,
             std::size_t changed, std::uint64_t time) try {
    constexpr std::uint64_t check_interval = 10'000'000;
    constexpr std::uint64_t new_for = 100'000'000;
    constexpr std::size_t innermost = 4;
    std::vector<piece> pieces;
    std::vector<std::pair<std::uint64_t, bool>> checked;
    ++pass_;
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      entry* known = find_value(known_, addresses[i]);
      if (known == nullptr || std::exchange(known->pass, pass_) == pass_) continue;
      const bool is_new = time - known->read_at < new_for || reused_.contains(addresses[i]);
      const bool with_texts =
          (is_new && i < changed + innermost) || time - known->texts_checked > check_interval;
      if (!with_texts && i >= changed) continue;
      checked.emplace_back(addresses[i], with_texts);
      pieces.push_back({addresses[i], known->content ? header_size() : at_.object_type + 8});
      if (!with_texts || !known->content) continue;
      pieces.insert(pieces.end(), known->texts.begin(), known->texts.end());
      known->texts_checked = time;
    }
    const std::string content = memory.read(pieces);
    byte_cursor in{content};
    for (const auto& [address, with_texts] : checked) {
      if (is_unchanged(known_.at(address), in, with_texts)) continue;
      known_.erase(address);
      reused_.insert(address);
    }
  } catch (const malformed&) {
    for (const std::uint64_t each : addresses) known_.erase(each);
  }

  bool is_unchanged(const entry& known, byte_cursor& in, bool with_texts) const {
    if (!known.content)
      return load<std::uint64_t>(&in.take(at_.object_type + 8)[at_.object_type]) != code_type_;
    const bool has_fields = fields_of(in.take(header_size()).data()) == known.fields;
    return (!with_texts || in.take(known.text_bytes.size()) == known.text_bytes) && has_fields;
  }

  entry read(process_memory& memory, std::uint64_t address, std::uint64_t time) {
    if (!is_code_type(memory, memory.word(address + at_.object_type))) return {};
    entry made{.fields = fields_of(memory.read(address, header_size()).data()),
               .read_at = time,
               .texts_checked = time};
    const auto [type, name, file, lines, first_line, bytecode] = made.fields;
    std::string name_text = read_text(memory, name, made.texts[0], made.text_bytes);
    std::string file_text = read_text(memory, file, made.texts[1], made.text_bytes);
    const bool is_inline = at_.has_inlined_calls();
    made.content = std::make_shared<code>(
        code{{std::move(name_text), std::move(file_text), static_cast<std::uint32_t>(first_line)},
             memory.read(lines + at_.bytes_content, memory.word(lines + at_.object_size)),
             is_inline ? address + at_.code_bytecode : bytecode + at_.bytes_content,
             is_inline ? 2 * bytecode : memory.word(bytecode + at_.object_size)});
    return made;
  }

  /// By its name: a program that links to the interpreter may have its own copy of `PyCode_Type`.
  bool is_code_type(process_memory& memory, std::uint64_t type) {
    if (code_type_ == 0 && memory.c_string(memory.word(type + at_.type_name), 5) == "code")
      code_type_ = type;
    return type == code_type_ && type != 0;
  }

  /// A string as UTF-8. Its place goes into `where`, and its bytes are added to `raw`.
  std::string read_text(process_memory& memory, std::uint64_t object, piece& where,
                        std::string& raw) const {
    const unsigned kind_shift = at_.is_free_threaded && at_.minor >= 14 ? 8 : 2;
    const std::uint32_t state = memory.get<std::uint32_t>(object + at_.text_state) >> kind_shift;
    const std::size_t width = state & 7U;
    const bool is_ascii = (state & 16U) != 0;
    if (!std::has_single_bit(width)) throw malformed{"a name is no string"};
    const std::size_t length = std::min(memory.word(object + at_.object_size), longest_text);
    // An instance of a subclass of str has a pointer to its content.
    const std::uint64_t start = (state & 8U) == 0
                                    ? memory.word(object + at_.wide_content)
                                    : object + (is_ascii ? at_.ascii_content : at_.wide_content);
    where = {start, (length + 1) * width};
    const std::string content = memory.read(where.address, where.size);
    raw += content;
    std::string text;
    for (std::size_t i = 0; i < length; ++i) {
      char32_t point = 0;
      std::memcpy(&point, &content[i * width], width);
      // So Python keeps the bytes of a file name that are not UTF-8.
      const bool is_byte = point < 0x80 || (point >= 0xdc80 && point <= 0xdcff);
      if (is_byte) text += static_cast<char>(point);
      const bool is_valid = point < 0xd800 || (point > 0xdfff && point <= 0x10ffff);
      if (!is_byte) utf8::unchecked::append(is_valid ? point : 0xfffd, std::back_inserter(text));
    }
    return text;
  }

  layout at_;
  boost::unordered_flat_map<std::uint64_t, entry> known_;
  boost::unordered_flat_set<std::uint64_t> reused_;
  std::uint64_t code_type_ = 0;
  std::uint64_t pass_ = 0;
};

}  // namespace opcore::detail::python
