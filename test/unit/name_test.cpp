#include <opcore/model/source_code.hpp>
#include <set>
// Short names, and how they are made to fit.
#include <opcore/analysis/detail/short_names.hpp>
#include <opcore/formats/detail/text/fitting.hpp>
#include <opcore/formats/detail/text/markdown.hpp>

#include "support.hpp"

namespace name_test {

using namespace opcore::detail;
using strings = std::vector<std::string>;

namespace {

strings shortened(const std::vector<std::string_view>& wholes) { return shorten_names(wholes); }

}  // namespace

TEST_CASE("A name by itself keeps the function and its type") {
  const auto [whole, expected] = GENERATE(table<std::string_view, std::string_view>({
      {"main", "main"},
      {"unlink_chunk.constprop.0", "unlink_chunk"},
      {"memmove@plt", "memmove@plt"},
      {"build[abi:cxx11](std::vector<int, std::allocator<int> > const&) [clone .cold]", "build"},
      {"void std::vector<int, std::allocator<int> >::_M_insert<int>(int&&)", "vector::_M_insert"},
      {"(anonymous namespace)::Parser::run(char const*) const", "Parser::run"},
      {"a::Basket::~Basket()", "Basket::~Basket"},
      {"bool std::operator< <char>(a<char> const&, a<char> const&)", "std::operator<"},
      {"std::ostream& a::operator<< <int>(std::ostream&, b<int>)", "a::operator<<"},
      {"a::ptr<int>::operator->() const", "ptr::operator->"},
      {"a::less<void>::operator()(int, int) const", "less::operator()"},
      {"a::json::operator std::vector<int, std::allocator<int> >() const", "json::operator vector"},
      {"operator new[](unsigned long)", "operator new[]"},
      {"decltype (({parm#1})<(3)) a::f<int>(int)", "a::f"},
      {"non-virtual thunk to a::B::run()", "B::run [thunk]"},
      {"a::B::run(int) const::{lambda(int)#2}::operator()(int) const", "B::run::{lambda#2}"},
      {"main::$_0::operator()() const at main.cpp:16", "main::$_0"},
      {"<app::engine::Tiered as app::engine::Compactor>::run", "Tiered::run"},
      {"alloc::slice::<impl [T]>::sort", "[T]::sort"},
      {"a::<impl core::fmt::Debug for a::Node<T>>::fmt", "Node::fmt"},
      {"core::ptr::copy::<u8>", "ptr::copy"},
      {"app::server::decode::{{closure}}", "server::decode::{{closure}}"},
      {"int java.util.HashMap.hash(java.lang.Object)", "HashMap.hash"},
      {"java.util.HashMap$Node java.util.HashMap.getNode(java.lang.Object)", "HashMap.getNode"},
      {"void java.lang.String.<init>(byte[])", "String.<init>"},
      {"Ljava/util/HashMap;::resize", "HashMap::resize"},
      {"java/util/HashMap.putVal", "HashMap.putVal"},
      {"net/http.(*conn).serve", "(*conn).serve"},
      {"example.org/shop/cart.Total.func1", "cart.Total.func1"},
      {"runtime.goexit.abi0", "runtime.goexit"},
      {"int H$$Lambda$2/0x00007fc9b0000c38.compare(int, int)", "H$$Lambda$2.compare"},
      {"slices.Sort[go.shape.[]int,go.shape.int]", "slices.Sort"},
      {"shop.cart.Basket!(long).Basket.total(int)", "Basket.total"},
      {"JS:*render /srv/app/views.js:10:3", "JS:*render views.js:10:3"},
      {"[folded: a::B<int>::f(int) | a::B<long>::f(long) | g]", "[folded: B::f | g]"},
      // These are no functions' names, and lose nothing.
      {"libz.so.1.2.13+0x4a10", "libz.so.1.2.13+0x4a10"},
      {"[blocked in futex]", "[blocked in futex]"},
      {"<module>", "<module>"},
      {"Parser.feed.<locals>.step", "feed.<locals>.step"},
      {"StubRoutines (1)", "StubRoutines (1)"},
      {"feed (parser.py:12)", "feed (parser.py:12)"},
      {"broken<name(", "broken<name("},
      {"a<b>c]d", "a<b>c]d"},
      {"two\nlines(int)", "two\nlines(int)"},
      {"", ""},
  }));
  CHECK(shortened({whole}) == strings{std::string{expected}});
}

TEST_CASE("Names with one stem keep just what tells them apart") {
  CHECK(shortened({"long a::f<std::vector<b::Order, std::allocator<b::Order> > >(int)",
                   "long a::f<std::vector<b::User, std::allocator<b::User> > >(int)",
                   "long a::f<std::map<int, int> >(int)"}) ==
        strings{"a::f<vector<Order>>", "a::f<vector<User>>", "a::f<map>"});
  CHECK(shortened({"f(int)", "f(int, std::map<int, int> const&)", "f()"}) ==
        strings{"f(int)", "f(int, map)", "f()"});
  CHECK(shortened({"f(a const&)", "f(a&&)"}) == strings{"f(a const&)", "f(a&&)"});
  CHECK(shortened({"f(a::T)", "f(b::T)"}) == strings{"f(a::T)", "f(b::T)"});
  CHECK(shortened({"x::a::T::run()", "x::b::T::run()"}) == strings{"a::T::run", "b::T::run"});
  CHECK(shortened({"T::get() const", "T::get()"}) == strings{"T::get const", "T::get"});
  CHECK(shortened({"f", "f.cold"}) == strings{"f", "f.cold"});
  CHECK(shortened({"<a::T as a::Read>::go", "<a::T as a::Write>::go"}) ==
        strings{"<T as Read>::go", "<T as Write>::go"});
  CHECK(shortened({"main.(*S[int]).Add", "main.(*S[string]).Add"}) ==
        strings{"(*S[int]).Add", "(*S[string]).Add"});
  CHECK(shortened({"<a::T>::go", "<b::T>::go"}) == strings{"a::T::go", "b::T::go"});
  CHECK(shortened({"a::f::{{closure}} at a.rs:3", "a::f::{{closure}} at a.rs:9"}) ==
        strings{"a::f::{{closure}} at a.rs:3", "a::f::{{closure}} at a.rs:9"});
  CHECK(shortened({"void a.B.put(int)", "void a.B.put(java.lang.String)"}) ==
        strings{"B.put(int)", "B.put(String)"});
  CHECK(shortened({"a/x.(*T).Run", "a/y.(*T).Run"}) == strings{"x.(*T).Run", "y.(*T).Run"});
  CHECK(shortened({"long f<int>()", "int f<int>()", "int f<int>()"}) == strings{"f'2", "f", "f"});
}

TEST_CASE(
    "A short name from another report stands for its function, and a whole one for no other") {
  const auto abbreviates = [](std::string_view typed, std::string_view whole) {
    return name_details{typed}.abbreviates(name_details{whole});
  };
  CHECK(abbreviates("a::f<Order>", "void a::f<std::vector<b::Order> >(int)"));
  CHECK(abbreviates("f(int, map)", "f(int, std::map<int, int> const&)"));
  CHECK_FALSE(abbreviates("a::f<map>", "void a::f<std::unordered_map<int> >(int)"));
  CHECK_FALSE(abbreviates("f(int)", "f(int, long)"));
  CHECK_FALSE(abbreviates("f(int)", "f(int*)"));
  CHECK_FALSE(abbreviates("a::drop<x::Vec>", "a::drop<x::Option<x::Vec>>"));
  CHECK_FALSE(abbreviates("x::a::f<int>", "void y::a::f<int>()"));
}

TEST_CASE("A name that is cut to size keeps its stem, and differs from the others") {
  name_fitter fitter;
  CHECK(fitter.fit("Tree<Leaf, First>::insert", 25) == "Tree<Leaf, First>::insert");
  CHECK(fitter.fit("Tree<Leaf, First>::insert", 21) == "Tree<..First>::insert");
  CHECK(fitter.fit("Tree<Node, First>::insert", 21) == "Tree<..rst>::insert~2");
  CHECK(fitter.fit("Tree<Leaf, First>::insert", 21) == "Tree<..First>::insert");
  CHECK(fitter.fit("main::{lambda} at long_name.cpp:44", 21) == "main::{lambda}..:44");
  CHECK(text_width("名前é") == 5);
  CHECK(text_width(fitter.fit("名前名前名前名前名前", 11)) <= 11);
}

TEST_CASE("Text is wrapped between words") {
  CHECK(wrapped("one two three\nfour\n", 8) == "one two\n  three\nfour\n");
  CHECK(wrapped("unbreakable word", 5) == "unbreakable\n  word");
  CHECK(wrapped("one two three", 0) == "one two three");
}

TEST_CASE("Names stay text in Markdown") {
  CHECK(markdown_code("a`b") == "`` a`b ``");
  CHECK(markdown_text("<b>*x* @me") == R"(\<b\>\*x\* @<!-- -->me)");
  const grid data{{{"symbol", grid::kind::symbol}}, {{std::string{"operator||"}}}};
  CHECK_THAT(markdown_table(data), Contains(R"(| `operator\|\|` |)"));
}

TEST_CASE("Functions with like names and lines have blocks of their own") {
  std::set<opcore::file_offset> blocks;
  std::size_t count = 0;
  for (std::uint32_t line = 0; line < 300; ++line)
    for (char letter = 'a'; letter <= 'z'; ++letter)
      for (const std::string& name :
           {letter + std::string{"et_value"}, std::string{"step_"} + letter, std::string{letter}}) {
        blocks.insert(opcore::detail::source_code::block_for(name, line));
        ++count;
      }
  CHECK(blocks.size() == count);
}

}  // namespace name_test
