#include "client/toolchain/flags.h"

#include "support/target/target.h"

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
  {OPT_clang_ignored_gcc_optimization_f_Group, NotForClang}, {OPT__param, NotForClang},
  {OPT_specs_EQ, NotForClang, "/usr/lib/rpm/redhat/*"},
  {OPT_grecord_command_line, NotForClang}, {OPT_gno_record_command_line, NotForClang},
  {OPT_ftrapping_math, NotForClang}, {OPT_fexcess_precision_EQ, NotForClang}, {OPT_fpermissive, NotForClang},
  {OPT_frandom_seed_EQ, NotForClang}, {OPT_finline, NotForClang}, {OPT_fno_var_tracking, NotForClang},
  {OPT_fmessage_length_EQ, NotForClang}, {OPT_fmax_errors_EQ, NotForClang},
  {OPT_fcolor_diagnostics, NotForClang}, {OPT_fno_color_diagnostics, NotForClang},
  {OPT_fdiagnostics_show_option, NotForClang}, {OPT_ftemplate_backtrace_limit_EQ, NotForClang},
  {OPT_Qunused_arguments, NotForClang}, {OPT_v, NotForClang},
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

  {OPT_I_Group, MeansTheSame}, {OPT_clang_i_Group, MeansTheSame}, {OPT_D, MeansTheSame}, {OPT_U, MeansTheSame},
  {OPT_x, MeansTheSame}, {OPT_std_EQ, MeansTheSame}, {OPT_ansi, MeansTheSame}, {OPT_trigraphs, MeansTheSame},
  {OPT_nostdinc, MeansTheSame}, {OPT_nostdincxx, MeansTheSame}, {OPT__sysroot_EQ, MeansTheSame},
  {OPT_stdlib_EQ, MeansTheSame}, {OPT_O_Group, MeansTheSame}, {OPT_g_Group, MeansTheSame},
  {OPT_gz, MeansTheSame}, {OPT_gz_EQ, MeansTheSame}, {OPT_gcolumn_info, MeansTheSame},
  {OPT_gno_column_info, MeansTheSame}, {OPT_gstrict_dwarf, MeansTheSame},
  {OPT_Link_Group, MeansTheSame}, {OPT_fuse_ld_EQ, MeansTheSame}, {OPT_static_libgcc, MeansTheSame},
  {OPT_static_libstdcxx, MeansTheSame}, {OPT_pthread, MeansTheSame}, {OPT_pipe, MeansTheSame},
  {OPT_fno_lto, MeansTheSame},
  {OPT_march_EQ, MeansTheSame}, {OPT_mtune_EQ, MeansTheSame}, {OPT_m64, MeansTheSame},
  {OPT_m_x86_Features_Group, MeansTheSame}, {OPT_mprefer_vector_width_EQ, MeansTheSame},
  {OPT_momit_leaf_frame_pointer, MeansTheSame}, {OPT_mno_omit_leaf_frame_pointer, MeansTheSame},
  {OPT_fPIC, MeansTheSame}, {OPT_fpic, MeansTheSame}, {OPT_fPIE, MeansTheSame}, {OPT_fpie, MeansTheSame},
  {OPT_fno_PIC, MeansTheSame}, {OPT_fno_pic, MeansTheSame}, {OPT_fno_PIE, MeansTheSame},
  {OPT_fno_pie, MeansTheSame}, {OPT_fplt, MeansTheSame}, {OPT_fno_plt, MeansTheSame},
  {OPT_fcommon, MeansTheSame}, {OPT_fno_common, MeansTheSame}, {OPT_fsemantic_interposition, MeansTheSame},
  {OPT_fno_semantic_interposition, MeansTheSame}, {OPT_fvisibility_EQ, MeansTheSame},
  {OPT_fvisibility_inlines_hidden, MeansTheSame}, {OPT_ftlsmodel_EQ, MeansTheSame},
  {OPT_ffunction_sections, MeansTheSame}, {OPT_fno_function_sections, MeansTheSame},
  {OPT_fdata_sections, MeansTheSame}, {OPT_fno_data_sections, MeansTheSame},
  {OPT_fomit_frame_pointer, MeansTheSame}, {OPT_fno_omit_frame_pointer, MeansTheSame},
  {OPT_fasynchronous_unwind_tables, MeansTheSame}, {OPT_fno_asynchronous_unwind_tables, MeansTheSame},
  {OPT_funwind_tables, MeansTheSame}, {OPT_fno_unwind_tables, MeansTheSame},
  {OPT_fstack_protector, MeansTheSame}, {OPT_fstack_protector_strong, MeansTheSame},
  {OPT_fstack_protector_all, MeansTheSame}, {OPT_fno_stack_protector, MeansTheSame},
  {OPT_fstack_clash_protection, MeansTheSame}, {OPT_fno_stack_clash_protection, MeansTheSame},
  {OPT_fcf_protection_EQ, MeansTheSame}, {OPT_ftrivial_auto_var_init, MeansTheSame},
  {OPT_fstrict_aliasing, MeansTheSame}, {OPT_fno_strict_aliasing, MeansTheSame}, {OPT_fwrapv, MeansTheSame},
  {OPT_fno_wrapv, MeansTheSame}, {OPT_fstrict_overflow, MeansTheSame}, {OPT_fno_strict_overflow, MeansTheSame},
  {OPT_fdelete_null_pointer_checks, MeansTheSame}, {OPT_fno_delete_null_pointer_checks, MeansTheSame},
  {OPT_fsigned_char, MeansTheSame}, {OPT_fno_signed_char, MeansTheSame}, {OPT_funsigned_char, MeansTheSame},
  {OPT_fshort_enums, MeansTheSame}, {OPT_fno_short_enums, MeansTheSame}, {OPT_fbuiltin, MeansTheSame},
  {OPT_fno_builtin, MeansTheSame}, {OPT_fno_builtin_, MeansTheSame}, {OPT_fgnu89_inline, MeansTheSame},
  {OPT_fexceptions, MeansTheSame}, {OPT_fno_exceptions, MeansTheSame}, {OPT_frtti, MeansTheSame},
  {OPT_fno_rtti, MeansTheSame}, {OPT_fno_threadsafe_statics, MeansTheSame},
  {OPT_fsized_deallocation, MeansTheSame}, {OPT_fno_sized_deallocation, MeansTheSame},
  {OPT_fchar8__t, MeansTheSame}, {OPT_fno_char8__t, MeansTheSame}, {OPT_ftemplate_depth_EQ, MeansTheSame},
  {OPT_fconstexpr_depth_EQ, MeansTheSame}, {OPT_fopenmp, MeansTheSame}, {OPT_fopenmp_simd, MeansTheSame},
  {OPT_fno_openmp, MeansTheSame},
  {OPT_ffast_math, MeansTheSame}, {OPT_fno_fast_math, MeansTheSame}, {OPT_fmath_errno, MeansTheSame},
  {OPT_fno_math_errno, MeansTheSame}, {OPT_ffinite_math_only, MeansTheSame},
  {OPT_fno_finite_math_only, MeansTheSame}, {OPT_funsafe_math_optimizations, MeansTheSame},
  {OPT_fno_unsafe_math_optimizations, MeansTheSame}, {OPT_fassociative_math, MeansTheSame},
  {OPT_fno_associative_math, MeansTheSame}, {OPT_freciprocal_math, MeansTheSame},
  {OPT_fno_reciprocal_math, MeansTheSame}, {OPT_fsigned_zeros, MeansTheSame},
  {OPT_fno_signed_zeros, MeansTheSame}, {OPT_fno_trapping_math, MeansTheSame},
  {OPT_fno_rounding_math, MeansTheSame}, {OPT_ffp_contract, MeansTheSame},
  {OPT_fcx_limited_range, MeansTheSame},
  {OPT_funroll_loops, MeansTheSame}, {OPT_fno_unroll_loops, MeansTheSame}, {OPT_fvectorize, MeansTheSame},
  {OPT_fno_vectorize, MeansTheSame}, {OPT_fslp_vectorize, MeansTheSame}, {OPT_fno_slp_vectorize, MeansTheSame},
  {OPT_finline_functions, MeansTheSame}, {OPT_fno_inline_functions, MeansTheSame},
  {OPT_fno_inline, MeansTheSame}, {OPT_foptimize_sibling_calls, MeansTheSame},
  {OPT_fno_optimize_sibling_calls, MeansTheSame}, {OPT_fjump_tables, MeansTheSame},
  {OPT_fno_jump_tables, MeansTheSame}, {OPT_falign_functions, MeansTheSame},
  {OPT_falign_functions_EQ, MeansTheSame}, {OPT_falign_loops_EQ, MeansTheSame},
  {OPT_fmacro_prefix_map_EQ, MeansTheSame},
  {OPT_mfpmath_EQ, MeansTheSame, hostTarget.floatUnit}, {OPT_Wp_COMMA, MeansTheSame, "-D*"},
  {OPT_Wp_COMMA, MeansTheSame, "-U*"}, {OPT_Wa_COMMA, MeansTheSame, "--noexecstack"},

  {OPT_coverage, KeepsCompiler}, {OPT_fprofile_values, KeepsCompiler}, {OPT_ffloat_store, KeepsCompiler},
  {OPT_fsingle_precision_constant, KeepsCompiler}, {OPT_fsignaling_nans, KeepsCompiler},
  {OPT_fwhole_program, KeepsCompiler}, {OPT_mno_sse, KeepsCompiler}, {OPT_mno_sse2, KeepsCompiler},
  {OPT_mno_x87, KeepsCompiler},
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
