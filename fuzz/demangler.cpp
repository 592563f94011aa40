// Symbol names on their way to the screen.
#include <opcore/analysis/detail/names/system_code.hpp>
#include <opcore/analysis/detail/short_names.hpp>
#include <opcore/formats/detail/text/fitting.hpp>
#include <opcore/symbols/demangle.hpp>
#include <opcore/symbols/smart_name.hpp>

#include "target.hpp"

namespace opcore::fuzz::demangler_target {
namespace {

/// Each line is a name.
void shorten(bytes input) {
  constexpr std::size_t width = 30;
  const auto lines = detail::split(input, '\n');
  const std::vector<std::string> shortened = detail::shorten_names(lines);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    std::ignore = detail::is_system_name(lines[i]);
    std::ignore = detail::name_details{shortened[i]}.abbreviates(detail::name_details{lines[i]});
    expect(detail::text_width(detail::elided_name(detail::printable(shortened[i]), width)) <= width,
           "a name fits its column");
  }
}

void run(bytes input) {
  shorten(input);
  const std::string shown = detail::printable(detail::smart_name::of(detail::demangled(input)));
  expect(std::ranges::none_of(shown, [](unsigned char c) { return c < ' ' || c == 0x7f; }),
         "a name has no control character");
  expect(detail::printable(shown) == shown, "a name that is safe stays as it is");
}

strings seeds() {
  return {
      "_ZNSt6vectorIiSaIiEE9push_backERKi@@V1",
      "_RNvCs1234_7mycrate3foo",
      "_ZN4core3fmt5write17h0123456789abcdefE",
      "_ZN3app11constrainedITkSt8integraliEEvT_.isra.0",
      "_ZN3app8requiredIiQgtstT_Li1EEEvS1_",
      "_ZN1AcvT_IiTnDaLi1EEEv",
      "_Z1fITnDaLi1EJilEEvDpT0_",
      "_D4shop4cart__T6BasketTlZQk5totalMFNaNbNiNfiZl",
      "camlCart__$2b$21_81",
      "void a::f<b::c<int>, g::{lambda(int)#1}>(d&) const\nvoid a::f<b::c<T> >(d*) [clone .cold]",
      "<a::T<u8> as b::Run>::go::{{closure}} at a.rs:3\na::<impl b::Run for [T]>::go::<(u8, u16)>",
      "net/http.(*conn[int]).serve.func1\nint java.util.HashMap.hash(java.lang.Object[])",
      "[folded: a::operator<< <int>(b) | c]\nJS:*run /srv/a.js:1:2",
      "std::map<int, std::basic_string<char>, std::less<int> >::at\xc3\xa9"};
}

const target registered{"demangler", run, seeds};

}  // namespace
}  // namespace opcore::fuzz::demangler_target
