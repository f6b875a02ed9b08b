#include "client/toolchain/flags.h"

#include <llvm/Option/Arg.h>
#include <llvm/Option/ArgList.h>

#include <algorithm>
#include <array>
#include <filesystem>

namespace looptune {
namespace {

using namespace option;

struct Flag {
  /// An option, or a group of them.
  ID id;
  unsigned traits;
  /// If not empty, the row holds only for this value. A star at its end stands for any text.
  std::string_view value;
};

// clang-format off
constexpr auto flags = std::to_array<Flag>({
  {OPT_o, WritesFile}, {OPT__serialize_diags, WritesFile}, {OPT_save_temps_EQ, WritesFile},
  {OPT_gsplit_dwarf, WritesFile}, {OPT_gsplit_dwarf_EQ, WritesFile}, {OPT_fstack_usage, WritesFile},
  {OPT_ftime_trace, WritesFile}, {OPT_ftime_trace_EQ, WritesFile},
  {OPT_fsave_optimization_record, WritesFile}, {OPT_fsave_optimization_record_EQ, WritesFile},
  {OPT_fmodule_output, WritesFile}, {OPT_fmodule_output_EQ, WritesFile},
  {OPT_M_Group, WritesFile | NotInCopy}, {OPT_Wp_COMMA, WritesFile, "-M*"},
  {OPT_MD, WritesDepfile}, {OPT_MMD, WritesDepfile},
  {OPT_Wp_COMMA, WritesDepfile, "-MD"}, {OPT_Wp_COMMA, WritesDepfile, "-MMD"},

  {OPT_c, ChoosesOutput | SkipsLink}, {OPT_S, ChoosesOutput | SkipsLink}, {OPT_emit_llvm, ChoosesOutput},
  {OPT_E, ChoosesOutput | MakesNoCode}, {OPT_fsyntax_only, ChoosesOutput | MakesNoCode},
  {OPT_M, MakesNoCode}, {OPT_MM, MakesNoCode}, {OPT__version, MakesNoCode}, {OPT__precompile, MakesNoCode},
  {OPT__HASH_HASH_HASH, MakesNoCode}, {OPT_Xclang, MakesNoCode, "-emit-pch"},

  {OPT_ffile_prefix_map_EQ, HidesPaths}, {OPT_ffile_compilation_dir_EQ, HidesPaths},
  {OPT_fdebug_prefix_map_EQ, HidesPaths}, {OPT_fdebug_compilation_dir_EQ, HidesPaths},

  {OPT_s, NotInCopy}, {OPT_x, NotInCopy}, {OPT_Xlinker, NotInCopy, "-s"}, {OPT_Xlinker, NotInCopy, "-S"},
  {OPT_Xlinker, NotInCopy, "--strip-all"}, {OPT_Xlinker, NotInCopy, "--strip-debug"},
  {OPT_Xlinker, NotInCopy, "-Map=*"}, {OPT_Xlinker, NotInCopy | TakesLinkerWord, "-Map"},
  {OPT_Xlinker, NotInCopy, "--Map=*"}, {OPT_Xlinker, NotInCopy | TakesLinkerWord, "--Map"},
  {OPT_Xlinker, NotInCopy, "--dependency-file=*"},
  {OPT_Xlinker, NotInCopy | TakesLinkerWord, "--dependency-file"},
  {OPT_Xlinker, NotInCopy | TakesLinkerWord, "--out-implib"},

  {OPT_march_EQ, NamesCpu}, {OPT_mcpu_EQ, NamesCpu}, {OPT_target, NamesCpu},

  {OPT_fsanitize_EQ, Unmodelled}, {OPT_flto_EQ, Unmodelled}, {OPT_mcmodel_EQ, Unmodelled},
  {OPT_fprofile_instrument_EQ, Unmodelled}, {OPT_fprofile_instrument_use_path_EQ, Unmodelled},
  {OPT_fprofile_sample_use_EQ, Unmodelled}, {OPT_pg, Unmodelled},
  {OPT_fpass_plugin_EQ, Unmodelled}, {OPT_fexperimental_loop_fusion, Unmodelled},
  {OPT_fmerge_functions, Unmodelled}, {OPT_fsplit_machine_functions, Unmodelled},
  {OPT_fbasic_block_sections_EQ, Unmodelled}, {OPT_fxray_instrument, Unmodelled},
  {OPT_finstrument_functions, Unmodelled}, {OPT_finstrument_functions_after_inlining, Unmodelled},
  {OPT_finstrument_function_entry_bare, Unmodelled},

  {OPT_W_Group, NotForClang}, {OPT_w, NotForClang}, {OPT_pedantic_Group, NotForClang}, {OPT_R_Group, NotForClang},
  {OPT_clang_ignored_gcc_optimization_f_Group, NotForClang}, {OPT__param, NotForClang}, {OPT_specs_EQ, NotForClang},
  {OPT_floop_interchange, NotForClang}, {OPT_fdiagnostics_color_EQ, NotForClang},
  {OPT_UNKNOWN, NotForClang, "-fipa-*"}, {OPT_UNKNOWN, NotForClang, "-fno-ipa-*"},
  {OPT_UNKNOWN, NotForClang, "-ftree-*"}, {OPT_UNKNOWN, NotForClang, "-fno-tree-*"},
  {OPT_UNKNOWN, NotForClang, "-fgraphite*"}, {OPT_UNKNOWN, NotForClang, "-floop-*"},
  {OPT_UNKNOWN, NotForClang, "-fsched*"}, {OPT_UNKNOWN, NotForClang, "-fno-sched*"},
  {OPT_UNKNOWN, NotForClang, "-fgcse*"}, {OPT_UNKNOWN, NotForClang, "-fno-gcse*"},
  {OPT_UNKNOWN, NotForClang, "-fsplit-*"}, {OPT_UNKNOWN, NotForClang, "-fno-split-*"},
  {OPT_UNKNOWN, NotForClang, "-fvect-cost-model*"}, {OPT_UNKNOWN, NotForClang, "-fsimd-cost-model*"},
  {OPT_UNKNOWN, NotForClang, "-fpredictive-commoning"}, {OPT_UNKNOWN, NotForClang, "-fconserve-stack"},
  {OPT_UNKNOWN, NotForClang, "-fdevirtualize*"}, {OPT_UNKNOWN, NotForClang, "-falign-*"},
  {OPT_UNKNOWN, NotForClang, "-fno-align-*"}, {OPT_UNKNOWN, NotForClang, "-freorder-*"},
  {OPT_UNKNOWN, NotForClang, "-fno-reorder-*"}, {OPT_UNKNOWN, NotForClang, "-fdiagnostics-*"},
  {OPT_UNKNOWN, NotForClang, "-fopt-info*"}, {OPT_UNKNOWN, NotForClang, "-fdump-*"},
  {OPT_UNKNOWN, NotForClang, "-fanalyzer*"}, {OPT_UNKNOWN, NotForClang, "-fconcepts-diagnostics*"},
  {OPT_UNKNOWN, NotForClang, "-fvar-tracking*"}, {OPT_UNKNOWN, NotForClang, "-fno-var-tracking*"},
  {OPT_UNKNOWN, NotForClang, "-g*"},

  {OPT_fsanitize_EQ, KeepsCompiler}, {OPT_coverage, KeepsCompiler}, {OPT_fprofile_arcs, KeepsCompiler},
  {OPT_fprofile_generate, KeepsCompiler}, {OPT_fprofile_generate_EQ, KeepsCompiler},
  {OPT_fprofile_use_EQ, KeepsCompiler}, {OPT_fprofile_instr_generate, KeepsCompiler},
  {OPT_fprofile_instr_use, KeepsCompiler}, {OPT_fprofile_instr_use_EQ, KeepsCompiler},
  {OPT_fplugin_EQ, KeepsCompiler}, {OPT_fpass_plugin_EQ, KeepsCompiler}, {OPT_fopenacc, KeepsCompiler},
  {OPT_fmodules, KeepsCompiler}, {OPT_fmodule_file, KeepsCompiler}, {OPT_fnon_call_exceptions, KeepsCompiler},
  {OPT_fsingle_precision_constant, KeepsCompiler}, {OPT_ffloat_store, KeepsCompiler},
  {OPT_fexec_charset_EQ, KeepsCompiler}, {OPT_mms_bitfields, KeepsCompiler}, {OPT_fpack_struct, KeepsCompiler},
  {OPT_fpack_struct_EQ, KeepsCompiler}, {OPT_fsplit_stack, KeepsCompiler}, {OPT_emit_llvm, KeepsCompiler},
});
// clang-format on

/// Recognises names such as clang-22, x86_64-linux-gnu-g++-12 and mpicc.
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

bool Argument::has(unsigned traits) const {
  return std::ranges::any_of(flags, [&](const Flag &flag) {
    return (flag.traits & traits) != 0 && is({flag.id}) &&
           (flag.value.ends_with('*') ? value().starts_with(flag.value.substr(0, flag.value.size() - 1))
                                      : flag.value.empty() || flag.value == value());
  });
}

std::vector<Argument> parseArguments(const Words &words, std::size_t first, bool frontend) {
  std::vector<const char *> texts;
  for (const std::string &word : words)
    texts.push_back(word.c_str());
  const llvm::opt::InputArgList list(texts.data(), texts.data() + texts.size());
  const llvm::opt::Visibility visible(frontend ? CC1Option | FC1Option : ClangOption | FlangOption);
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
    } else if (const auto parsed = clang::getDriverOptTable().ParseOneArg(list, next, visible)) {
      argument = {at, next - at, static_cast<option::ID>(parsed->getOption().getID()),
                  Words(parsed->getValues().begin(), parsed->getValues().end())};
    }
  }
  return arguments;
}

Argument lastOf(const Words &words, std::initializer_list<ID> ids) {
  Argument last;
  for (const Argument &argument : parseArguments(words, 0))
    last = argument.is(ids) ? argument : last;
  return last;
}

std::string levelOf(const Argument &argument) {
  if (argument.is({OPT_O}))
    return argument.value();
  return argument.is({OPT_Ofast, OPT_O4}) ? "3" : "0";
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
