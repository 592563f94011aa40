// Symbol names on their way to the screen.
#include <opcore/formats/detail/printable.hpp>
#include <opcore/symbols/demangle.hpp>
#include <opcore/symbols/smart_name.hpp>

#include "target.hpp"

namespace opcore::fuzz::demangler_target {
namespace {

void run(bytes input) {
  const std::string shown = detail::printable(detail::smart_name::of(detail::demangled(input)));
  expect(std::ranges::none_of(shown, [](unsigned char c) { return c < ' ' || c == 0x7f; }),
         "a name has no control character");
  expect(detail::printable(shown) == shown, "a name that is safe stays as it is");
}

strings seeds() {
  return {"_ZNSt6vectorIiSaIiEE9push_backERKi@@V1",
          "_RNvCs1234_7mycrate3foo",
          "_ZN4core3fmt5write17h0123456789abcdefE",
          "_ZN3app11constrainedITkSt8integraliEEvT_.isra.0",
          "_ZN3app8requiredIiQgtstT_Li1EEEvS1_",
          "_ZN1AcvT_IiTnDaLi1EEEv",
          "_Z1fITnDaLi1EJilEEvDpT0_",
          "_D4shop4cart__T6BasketTlZQk5totalMFNaNbNiNfiZl",
          "camlCart__$2b$21_81",
          "std::map<int, std::basic_string<char>, std::less<int> >::at\xc3\xa9"};
}

const target registered{"demangler", run, seeds};

}  // namespace
}  // namespace opcore::fuzz::demangler_target
