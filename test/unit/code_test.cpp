#include <fmt/format.h>

#include <opcore/base/byte_writer.hpp>
#include <opcore/runtimes/v8/code_names.hpp>
#include <opcore/symbols/demangle.hpp>
#include <opcore/symbols/jit_dump.hpp>
#include <opcore/symbols/kallsyms.hpp>
#include <opcore/symbols/perf_map.hpp>
#include <opcore/symbols/smart_name.hpp>
#include <opcore/unwind/expression.hpp>

#include "support.hpp"

namespace code_test {

using namespace opcore;
using namespace opcore::detail;
using namespace std::string_view_literals;

TEST_CASE("C++ and both kinds of Rust name are demangled") {
  CHECK(demangled("_ZN3geo4areaEim") == "geo::area(int, unsigned long)");
  CHECK(demangled("_ZN3geo4areaEim@plt") == "geo::area(int, unsigned long)@plt");
  CHECK(demangled("_ZN11collections4work17h0123456789abcdefE") == "collections::work");
  CHECK(demangled("_RNvCs1234_7mycrate3foo") == "mycrate::foo");
  CHECK(demangled("_Znonsense") == "_Znonsense");
}

TEST_CASE("D and OCaml names are demangled") {
  CHECK(demangled("_D4shop4cart__T6BasketTlZQk5totalMFNaNbNiNfiZl.part.0") ==
        "shop.cart.Basket!(long).Basket.total(int) [clone .part.0]");
  for (const char* name :
       {"camlStdlib__List__add_12", "camlStdlib__List.add_12", "camlStdlib__List$add_12"})
    CHECK(demangled(name) == "Stdlib.List.add");
  for (const char* name : {"camlCart__$2b$21_81", "camlCart.$2b$21_81", "camlCart$$$2b$$21_81"})
    CHECK(demangled(name) == "Cart.+!");
  CHECK(demangled("camlCart__fun_90") == "Cart.fun_90");
  CHECK(demangled("camlCart__entry") == "Cart.entry");
  for (const char* name : {"caml_alloc", "camlCase", "caml", "_DYNAMIC"})
    CHECK(demangled(name) == name);
}

TEST_CASE("A short name that stands for a huge one stays mangled") {
  std::string cpp = "_Z1fITnDaLi1EEv1AIiiE";
  for (const char earlier : "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"sv)
    cpp += fmt::format("S0_IS{0}_S{0}_E", earlier);
  std::string doubling = "_D1fFHiiHQeQg";
  std::string nested = "_D1fF";
  for (int i = 0; i < 60; ++i) {
    doubling += "HQgQi";
    nested += "S1aF";
  }
  for (const std::string& name : {cpp, doubling + "Zv", nested}) CHECK(demangled(name) == name);
}

TEST_CASE("Smart names lose only what the standard library supplies by default") {
  const std::string text =
      "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
  CHECK(smart_name::of("f(std::vector<" + text + ", std::allocator<" + text + " > > const&)") ==
        "f(vector<string> const&)");
  CHECK(smart_name::of("std::set<int, std::greater<int>, std::allocator<int> >::find") ==
        "set<int, greater<int> >::find");
  CHECK(smart_name::of("mystd::box<int, std::allocator<int> >") ==
        "mystd::box<int, allocator<int> >");
}

TEST_CASE("The kernel's list names no address past the end of its code") {
  const kallsyms list{
      "1000 T _stext\n1000 T first\n1100 t second\n1200 T _etext\n2000 D data\n9000 t "
      "in_module\t[m]\n"};
  const auto name = [&](const image& owner, std::uint64_t base, std::uint64_t offset) {
    return list.find(owner, base, {offset}).value_or(symbol{}).name;
  };
  const image core{.kind = image_kind::kernel};
  CHECK(name(core, 0x1000, 0xff) == "first");
  CHECK(name(core, 0x1000, 0x1ff) == "second");
  CHECK(name(core, 0x1000, 0x200).empty());
  CHECK(name(core, 0x1000, 0x1001).empty());
  CHECK(name({.kind = image_kind::module, .path = "[m]"}, 0x9000, 4) == "in_module");
  CHECK(name({.kind = image_kind::module, .path = "[other]"}, 0x9000, 4).empty());
  CHECK(kallsyms{"0000000000000000 T _stext\n"}.empty());
  CHECK(kallsyms{"fedcba9876543210 T f\n"}.address_of("f") == 0xfedcba9876543210U);
  CHECK(kallsyms{"FEDCBA9876543210 T f\n"}.address_of("f") == 0xfedcba9876543210U);
  CHECK(kallsyms{"fedcba987654321g T f\nfedcba98765432:0 T f\n`edcba9876543210 T f\n"}.empty());
}

TEST_CASE("The running kernel's list is not read once it is unwanted") {
  if (kallsyms::of_running_kernel()->empty()) {
    WARN("Skipped: the kernel hides its addresses");
    return;
  }
  CHECK(kallsyms::of_running_kernel(true)->empty());
}

TEST_CASE("A JavaScript function has its file and line, with or without a column") {
  for (const char* text : {"JS:*get size /a b/c.js:12:7", "JS:o+'get size /a b/c.js:12:7",
                           "LazyCompile:~get size /a b/c.js:12"}) {
    const source_function found = v8::function_called(text);
    CHECK(found.name == "get size");
    CHECK(found.file == "/a b/c.js");
    CHECK(found.first_line == 12);
  }
  for (const std::string script :
       {"[worker eval]", "[worker eval]-wrapper", "webpack://a/b c.js"}) {
    const source_function found = v8::function_called("JS:~get size " + script + ":1:2");
    CHECK(found.name == "get size");
    CHECK(found.file == script);
  }
  CHECK(v8::function_called("JS:js-to-wasm:ii:i").file == "[node]");
}

TEST_CASE("In a perf map only the overlap of two names is ambiguous") {
  perf_map map;
  CHECK(map.add_lines("\xef\xbb\xbf"
                      "100 20 one two\r\n\n0x110 0x20 other\n100 20 one two\nbad line") == 1);
  const auto name = [&](std::uint64_t at) { return map.find({at}).value_or(symbol{}).name; };
  CHECK(name(0x10f) == "one two");
  CHECK(name(0x110) == "[ambiguous: one two | other]");
  CHECK(name(0x12f) == "other");
  CHECK((name(0xff).empty() && name(0x130).empty()));
}

TEST_CASE("A jitdump's function is followed through a move, however the file arrives") {
  using words = std::array<std::uint64_t, 6>;
  byte_writer dump;
  dump.write(std::array<std::uint32_t, 10>{0x4a695444, 1, 40});
  dump.write(std::array{0, 58}).write(words{10, 0, 0, 0x100, 16, 1}).append("f\0"sv);
  dump.write(std::array{1, 64}).write(words{20, 0, 0, 0x100, 0x200, 16}).write(std::uint64_t{1});
  catalog names;
  const image_id owner = names.add(image{.kind = image_kind::anonymous});
  jit_dump parser{owner};
  std::vector<code_load> loads;
  for (std::size_t used = 0, size = 0; size <= dump.size(); ++size)
    used += parser.add(bytes{dump.data()}.substr(used, size - used), loads);
  load_history history;
  for (const code_load& each : loads) history.add(each);
  const auto name = [&](std::uint64_t at, std::uint64_t time) {
    std::array taken{sample{.stack = names.add(stack_id::empty, {owner, {at}}), .time = time}};
    history.settle(names, taken);
    const frame place = names[names.leaf(taken[0].stack)];
    return names[place.image].symbol_at(place.offset) != nullptr
               ? names[place.image].symbol_at(place.offset)->name
               : "";
  };
  CHECK(name(0x105, 5).empty());
  CHECK(name(0x105, 15) == "f");
  CHECK(name(0x105, 25).empty());
  CHECK(name(0x205, 25) == "f");
}

TEST_CASE("Files of one process agree on its generated code, whatever loads each has seen") {
  catalog names;
  const image_id owner = names.add(image{.kind = image_kind::anonymous});
  const auto place_in_a_file = [&](const std::vector<code_load>& loads) {
    load_history history;
    for (const code_load& each : loads) history.add(each);
    std::array taken{sample{.stack = names.add(stack_id::empty, {owner, {0x105}}), .time = 9}};
    history.settle(names, taken);
    return names[names.leaf(taken[0].stack)];
  };
  const frame first = place_in_a_file({{owner, 1, 0x100, 16, "f"}});
  const frame second = place_in_a_file({{owner, 1, 0x100, 16, "g"}});
  CHECK(names[first.image].symbol_at(first.offset)->name == "f");
  CHECK(names[second.image].symbol_at(second.offset)->name == "g");
  CHECK(place_in_a_file({{owner, 1, 0x200, 16, "h"}, {owner, 2, 0x100, 16, "f"}}) == first);
}

TEST_CASE("DWARF expressions") {
  register_set registers;
  registers.set(7, 1000);
  const std::string stack = byte_writer{}.write(std::array<std::uint64_t, 2>{11, 22}).data();
  const auto value = [&](bytes code) {
    return expression::evaluate(code, registers, {{1000, stack}});
  };
  // GNU ld's rule for PLT stubs: 8 more once the stub has pushed its number.
  const auto plt = "\x77\x08\x80\0\x3f\x1a\x3b\x2a\x33\x24\x22"sv;
  CHECK_FALSE(value(plt));
  registers.set(16, 0x1026);
  CHECK(value(plt) == 1008);
  registers.set(16, 0x102b);
  CHECK(value(plt) == 1016);
  CHECK(value("\x77\x08\x06") == 22);
  CHECK_FALSE(value("\x77\x09\x06"));  // Past the copy.
  CHECK_FALSE(value("\x2f\xfd\xff"));  // An endless loop.
  CHECK_FALSE(value("\x31\x30\x1b"));  // 1 / 0
  CHECK_FALSE(value("\x22"));          // Nothing to add.
}

}  // namespace code_test
