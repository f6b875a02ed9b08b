#include "client/cc/arguments.h"

#include "client/cli/compilation.h"

#include <llvm/Option/Arg.h>
#include <llvm/Option/ArgList.h>

#include <algorithm>

namespace looptune {
namespace {

/// As clang-22, x86_64-linux-gnu-g++-12 and mpicc are.
bool isNamedLikeCompiler(const std::string &word) {
  std::string name = std::filesystem::path(word).filename();
  name.erase(name.find_last_not_of("-.0123456789") + 1);
  name.erase(0, name.rfind('-') + 1);
  return word.find('=') == std::string::npos && !word.starts_with('-') &&
         isAny(name, {"clang", "clang++", "flang", "gcc", "g++", "gfortran", "cc", "c++", "mpicc", "mpicxx",
                      "mpic++", "mpifort"});
}

} // namespace

bool Argument::is(std::initializer_list<option::ID> ids) const {
  const llvm::opt::Option own = clang::getDriverOptTable().getOption(id);
  return std::ranges::any_of(ids, [&](option::ID each) { return own.matches(each); });
}

std::vector<Argument> parseArguments(const Words &words, std::size_t first) {
  std::vector<const char *> texts;
  for (const std::string &word : words)
    texts.push_back(word.c_str());
  const llvm::opt::InputArgList list(texts.data(), texts.data() + texts.size());
  const llvm::opt::Visibility drivers(option::ClangOption | option::FlangOption);
  std::vector<Argument> arguments;
  bool onlyInputs = false;
  for (std::size_t at = first; at < words.size(); at += arguments.back().count) {
    Argument &argument = arguments.emplace_back(Argument{.at = at});
    auto next = static_cast<unsigned>(at);
    if (words[at].empty())
      continue;
    if (onlyInputs) {
      argument = {at, 1, option::OPT_INPUT, {words[at]}};
    } else if (words[at] == "--") {
      argument.id = option::OPT__DASH_DASH;
      onlyInputs = true;
    } else if (const auto parsed = clang::getDriverOptTable().ParseOneArg(list, next, drivers)) {
      argument = {at, next - at, static_cast<option::ID>(parsed->getOption().getID()),
                  Words(parsed->getValues().begin(), parsed->getValues().end())};
    }
  }
  return arguments;
}

std::size_t findCompiler(const Words &words) {
  for (const Argument &argument : parseArguments(words, 0))
    if (argument.is({option::OPT_INPUT}) && isNamedLikeCompiler(argument.value()))
      return argument.at;
  return std::ranges::find_if(words,
                              [](const std::filesystem::path &word) {
                                return !isAny(word.filename(),
                                              {"ccache", "sccache", "distcc", "icecc", "env"}) &&
                                       word.native().find('=') == std::string::npos;
                              }) -
         words.begin();
}

} // namespace looptune
