#include "tests/support/loop_generator.h"

#include <absl/strings/str_replace.h>
#include <rapidcheck.h>

namespace looptune {

std::string oneOf(const std::vector<std::string> &choices) {
  return *rc::gen::elementOf(choices);
}

std::string anyExpression(int depth, bool real) {
  if (depth == 0)
    return oneOf({"b[i]", "b[i]", "c[i]", "b[i + 1]", "c[2 * i]", "b[n - i]", "c[index[i]]", "a[i]", "last",
                  "(T)i", "(T)3", "gain"});
  const std::string form =
      real ? oneOf({"(X + Y)", "(X - Y)", "(X * Y)", "(X / (Y + 3))", "(X < Y ? X : Y)", "(X > 0 ? Y : 0)",
                    "(X * Y + c[i])", "(X * gain + Y)", "(X * (T)0.3 - Y)"})
           : oneOf({"(0u + X + Y)", "(0u + X - Y)", "(1u * X * Y)", "(X ^ Y)", "(X & Y)", "(X >> 3)",
                    "(X / 7)", "(X < Y ? X : Y)", "(X == Y)"});
  return absl::StrReplaceAll(form, {{"X", anyExpression(depth - 1, real)},
                                    {"Y", anyExpression(*rc::gen::element(0, depth - 1), real)}});
}

std::string anyStatement(bool real) {
  const std::string form =
      oneOf({"a[i] = E;", "a[i] = E;", "a[2 * i] = E;", "a[i + 4] = E;", "a[n - i] = E;", "sum += E;",
             "sum += E;", "sum -= E;", "sum += 3; a[i] = sum;", "if (E > sum) sum = b[i];", "last = E;",
             "*a += E;", "if (E > c[i]) a[i] = b[i];", "if (b[i] > 0) sum += E;", "if (E > 100) found = i;"});
  return absl::StrReplaceAll(form, {{"E", anyExpression(*rc::gen::element(0, 1, 2), real)}});
}

std::string anyType() {
  return oneOf({"float", "float", "double", "unsigned char", "signed char", "short", "unsigned short",
                "unsigned", "unsigned long"});
}

bool isReal(const std::string &type) {
  return type == "float" || type == "double";
}

std::string anyBody(const std::string &type) {
  std::string body;
  for (int count = *rc::gen::element(1, 1, 2, 3); count > 0; --count)
    body += anyStatement(isReal(type));
  return body;
}

std::string functionOf(const std::string &name, const std::string &type, const std::string &body) {
  return absl::StrReplaceAll(
      "TYPE NAME(TYPE *RESTRICT a, const TYPE *b, const TYPE *c, const unsigned char *index, TYPE gain, int "
      "k, int n) {\n"
      "  typedef TYPE T;\n  T sum = 0, last = 0;\n  int found = 0;\n  LOOP {\n    BODY\n  }\n"
      "  a[-1] = last;\n  a[-2] = found;\n  return sum;\n}\n",
      {{"TYPE", type},
       {"NAME", name},
       {"RESTRICT", oneOf({"", "restrict"})},
       {"LOOP", oneOf({"for (int i = 0; i < n; i++)", "for (long i = 1; i <= n; i++)",
                       "for (int i = n - 1; i >= 0; i--)", "n = 40;\n  for (int i = 0; i < 40; i++)"})},
       {"BODY", body}});
}

Settings anyModestSettings() {
  Settings settings = *anySettings();
  // The largest bodies only take long to compile.
  settings.interleave =
      settings.width > 8 ? std::min(settings.interleave, 1U) : std::min(settings.interleave, 4U);
  return settings;
}

} // namespace looptune
