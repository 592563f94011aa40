#pragma once

#include <rapidjson/writer.h>

#include <opcore/formats/detail/text_sink.hpp>

namespace opcore::detail {

/// A number that is already spelled as JSON spells one.
struct numeral {
  std::string text;
};

/// Streams JSON through RapidJSON. Text goes through `printable`, since JSON has no escape for
/// bytes that are not UTF-8.
class json_writer {
 public:
  /// Whether each member or item of an object or an array gets a line of its own.
  enum class layout : std::uint8_t { compact, lines };

  /// Without a sink the text is kept for `take`. Control characters other than `allowed` are
  /// written as `\xNN`.
  explicit json_writer(text_sink* out = nullptr, std::string_view allowed = {})
      : out_{out}, allowed_{allowed} {}

  json_writer& value(std::string_view text) {
    const std::string safe = printable(text, allowed_);
    return after(next().String(safe.data(), static_cast<unsigned>(safe.size())));
  }
  json_writer& value(const char* text) { return value(std::string_view{text}); }
  json_writer& value(std::nullptr_t) { return after(next().Null()); }
  json_writer& value(bool truth) { return after(next().Bool(truth)); }
  json_writer& value(std::signed_integral auto number) { return after(next().Int64(number)); }
  json_writer& value(std::unsigned_integral auto number) { return after(next().Uint64(number)); }
  json_writer& value(const numeral& number) {
    return after(next().RawValue(number.text.data(), number.text.size(), rapidjson::kNumberType));
  }
  /// In the fewest digits that give the same number back, and never as a whole number.
  json_writer& value(double number) {
    const std::string text = fmt::format("{}", number);
    return value(numeral{text.find_first_of(".e") == std::string::npos ? text + ".0" : text});
  }
  template <class Value>
  json_writer& value(const std::optional<Value>& maybe) {
    return maybe ? value(*maybe) : value(nullptr);
  }

  json_writer& key(std::string_view name) {
    value(name);
    if (open_.back() == layout::lines) stream_.blanks = " ";
    has_key_ = true;
    return *this;
  }

  /// Names and values in turns.
  template <class Value, class... More>
  json_writer& members(std::string_view name, const Value& content, const More&... more) {
    key(name).value(content);
    if constexpr (sizeof...(more) != 0) members(more...);
    return *this;
  }

  /// An object, whose members `fill()` writes.
  template <class Fill>
  json_writer& object(Fill fill, layout spread = layout::compact) {
    next().StartObject();
    open_.push_back(is_all_lines ? layout::lines : spread);
    fill();
    return close(&writer::EndObject);
  }

  /// An object of just these `members`.
  template <class... Members>
  json_writer& object_of(const Members&... all) {
    return object([&] { members(all...); });
  }

  /// An array, for which `write(item)` is called with each of `items`.
  template <class Items, class Write>
  json_writer& array(const Items& items, Write write, layout spread = layout::compact) {
    next().StartArray();
    open_.push_back(is_all_lines && !std::empty(items) ? layout::lines : spread);
    for (const auto& each : items) write(each);
    return close(&writer::EndArray);
  }

  /// An array of what `value_of` gives for each of `items`.
  template <class Items, class ValueOf = std::identity>
  json_writer& values(const Items& items, ValueOf value_of = {}) {
    return array(items, [&](const auto& each) { value(value_of(each)); });
  }

  /// Starts a line with what comes next, so that a large file is not one line.
  json_writer& line() {
    stream_.blanks = "\n";
    return *this;
  }

  /// Ends the document with a newline, and gives what no sink has taken. Another may follow.
  std::string take() {
    writer_.Reset(stream_);
    stream_.text.push_back('\n');
    if (out_ != nullptr) out_->write(stream_.take());
    return stream_.take();
  }

  bool is_all_lines = false;  ///< Gives all that is not empty the layout `lines`.

 private:
  /// RapidJSON's output stream. It puts `blanks` in front of the next token.
  struct stream {
    using Ch = char;
    fmt::memory_buffer text;
    std::string blanks;

    void Put(char c) {
      if (!blanks.empty() && c != ',' && c != ':') text.append(std::exchange(blanks, {}));
      text.push_back(c);
    }
    void Flush() {}

    std::string take() {
      std::string taken = fmt::to_string(text);
      text.clear();
      return taken;
    }
  };
  using writer = rapidjson::Writer<stream>;

  void indent() { stream_.blanks = "\n" + std::string(2 * open_.size(), ' '); }

  writer& next() {
    if (!std::exchange(has_key_, false) && !open_.empty() && open_.back() == layout::lines)
      indent();
    return writer_;
  }

  template <class End>
  json_writer& close(End end) {
    const layout spread = open_.back();
    open_.pop_back();
    if (spread == layout::lines) indent();
    return after((writer_.*end)(0));
  }

  json_writer& after(bool /*written*/) {
    if (out_ != nullptr && stream_.text.size() > 4096) out_->write(stream_.take());
    return *this;
  }

  text_sink* out_;
  std::string_view allowed_;
  stream stream_;
  writer writer_{stream_};
  std::vector<layout> open_;
  bool has_key_ = false;
};

}  // namespace opcore::detail
