#include "daemon/worker/execute/jit.h"

#include "proto/failure.h"

#include <llvm/BinaryFormat/Magic.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/EHFrameRegistrationPlugin.h>
#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/MapperJITLinkMemoryManager.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>

using namespace llvm;
using namespace llvm::orc;

namespace looptune {
namespace {

/// Places code, and notes the constructors of what is linked.
class Layout : public ObjectLinkingLayer::Plugin {
public:
  std::uint64_t offset = 0;
  /// Keyed by priority.
  std::multimap<unsigned, ExecutorAddrRange> constructorLists;

  void modifyPassConfig(MaterializationResponsibility & /*unit*/, jitlink::LinkGraph & /*graph*/,
                        jitlink::PassConfiguration &passes) override {
    passes.PrePrunePasses.emplace_back([this](jitlink::LinkGraph &graph) {
      for (jitlink::Section &section : graph.sections())
        for (jitlink::Block *block : section.blocks()) {
          if (section.getName().starts_with(constructorSection))
            graph.addAnonymousSymbol(*block, 0, block->getSize(), false, true);
          else if (section.getName() == ".text" && block->getAlignment() < span)
            place(*block);
        }
      return Error::success();
    });
    passes.PostAllocationPasses.emplace_back([this](jitlink::LinkGraph &graph) {
      for (jitlink::Section &section : graph.sections()) {
        StringRef suffix = section.getName();
        unsigned priority = 0;
        if (suffix.consume_front(constructorSection))
          constructorLists.emplace(suffix.substr(1).getAsInteger(10, priority) ? UINT16_MAX : priority,
                                   jitlink::SectionRange(section).getRange());
      }
      return Error::success();
    });
  }
  Error notifyFailed(MaterializationResponsibility & /*unit*/) override { return Error::success(); }
  Error notifyRemovingResources(JITDylib & /*library*/, ResourceKey /*key*/) override {
    return Error::success();
  }
  void notifyTransferringResources(JITDylib & /*library*/, ResourceKey /*to*/,
                                   ResourceKey /*from*/) override {}

  static constexpr std::uint64_t span = 2048;

private:
  static constexpr StringLiteral constructorSection = ".init_array";

  /// Moves the block to `offset`, rounded down to its own alignment, as a real linker would have to.
  void place(jitlink::Block &block) const {
    const std::uint64_t allowed = alignDown(offset, block.getAlignment());
    block.setAlignment(span);
    block.setAlignmentOffset(allowed);
  }
};

class HostGenerator : public DefinitionGenerator {
public:
  explicit HostGenerator(HostSymbols &host) : host_(host) {}

  Error tryToGenerate(LookupState & /*state*/, LookupKind /*kind*/, JITDylib &library,
                      JITDylibLookupFlags /*flags*/, const SymbolLookupSet &wanted) override {
    SymbolMap found;
    for (const auto &[name, flags] : wanted)
      if (void *address = host_.resolve((*name).str(), flags == SymbolLookupFlags::WeaklyReferencedSymbol))
        found[name] = {ExecutorAddr::fromPtr(address), JITSymbolFlags::Exported};
    return found.empty() ? Error::success() : library.define(absoluteSymbols(std::move(found)));
  }

private:
  HostSymbols &host_;
};

std::unique_ptr<MemoryBuffer> view(const std::string &bytes) {
  return MemoryBuffer::getMemBuffer(bytes, "", false);
}

/// The compilers' static libraries. Either may be missing: libgcc has nearly all of the builtins, and flang's
/// runtime is needed only by code that calls it.
struct Runtimes {
  static std::unique_ptr<MemoryBuffer> map(const char *path) {
    auto file = MemoryBuffer::getFile(path, false, false);
    return file ? std::move(*file) : nullptr;
  }

  std::unique_ptr<MemoryBuffer> builtins = map(LOOPTUNE_COMPILER_RT);
  std::unique_ptr<MemoryBuffer> flang = map(LOOPTUNE_FLANG_RT);
};

const Runtimes &runtimes() {
  static const Runtimes loaded;
  return loaded;
}

} // namespace

void Jit::loadRuntimes() {
  runtimes();
}

struct Jit::State {
  /// One reservation holds code and data, within reach of each other's 32-bit offsets.
  static constexpr std::size_t reservation = std::size_t{1} << 30;

  explicit State(const Program &program)
      : program(program), session(cantFail(SelfExecutorProcessControl::Create())),
        linker(session,
               take(MapperJITLinkMemoryManager::CreateWithMapper<InProcessMemoryMapper>(reservation))) {}
  State(const State &) = delete;
  State &operator=(const State &) = delete;
  ~State() { consumeError(session.endSession()); }

  void require(Error error) const {
    if (!error)
      return;
    const std::string problem = toString(std::move(error));
    throw Failure(v1::Error::COMPILE_FAILED,
                  "cannot link: " + (firstProblem.empty() ? problem : firstProblem));
  }

  template <typename T>
  T take(Expected<T> result) const {
    require(result.takeError());
    return std::move(*result);
  }

  void *lookup(JITDylib &library, const std::string &symbol) {
    return take(session.lookup(makeJITDylibSearchOrder(&library, JITDylibLookupFlags::MatchAllSymbols),
                               session.intern(symbol)))
        .getAddress()
        .toPtr<void *>();
  }

  const Program &program;
  /// The error of a failed look-up only lists symbols. Its cause is reported earlier, and kept here.
  std::string firstProblem;
  ExecutionSession session;
  ObjectLinkingLayer linker;
  std::shared_ptr<Layout> layout = std::make_shared<Layout>();
  JITDylib &shared = session.createBareJITDylib("shared");
  unsigned copies = 0;
};

void Jit::load(const Program &program, HostSymbols &host) {
  state_ = std::make_unique<State>(program);
  State &jit = *state_;
  jit.session.setErrorReporter([&jit](Error error) { jit.firstProblem = toString(std::move(error)); });
  jit.linker.addPlugin(jit.layout);
  jit.linker.addPlugin(jit.take(EHFrameRegistrationPlugin::Create(jit.session)));

  jit.require(jit.linker.add(jit.shared, view(program.data)));
  for (const std::string &object : program.objects) {
    if (identify_magic(object) == file_magic::archive)
      jit.shared.addGenerator(jit.take(StaticLibraryDefinitionGenerator::Create(jit.linker, view(object))));
    else
      jit.require(jit.linker.add(jit.shared, view(object)));
  }
  const bool needsFlang = program.traced.find("_Fortran") != std::string::npos;
  for (const MemoryBuffer *library :
       {runtimes().builtins.get(), needsFlang ? runtimes().flang.get() : nullptr})
    if (library)
      jit.shared.addGenerator(jit.take(StaticLibraryDefinitionGenerator::Create(
          jit.linker, MemoryBuffer::getMemBuffer(library->getMemBufferRef(), false))));
  jit.shared.addGenerator(std::make_unique<HostGenerator>(host));
}

Jit::Jit() = default;
Jit::~Jit() = default;

void *Jit::link(const std::string &object, unsigned codeOffset) {
  constexpr std::uint64_t cacheLine = 64;
  State &jit = *state_;
  JITDylib &copy = jit.session.createBareJITDylib("copy " + std::to_string(++jit.copies));
  copy.addToLinkOrder(jit.shared, JITDylibLookupFlags::MatchAllSymbols);
  jit.require(jit.linker.add(copy, view(object)));
  jit.layout->offset = (cacheLine * 11 * jit.copies % Layout::span) + (codeOffset * cacheLine / codeOffsets);
  return jit.lookup(copy, jit.program.entry);
}

void *Jit::lookup(const std::string &symbol) {
  return state_->lookup(state_->shared, symbol);
}

std::vector<void (*)()> Jit::constructors() const {
  std::vector<void (*)()> all;
  for (const auto &[priority, list] : state_->layout->constructorLists)
    all.insert(all.end(), list.Start.toPtr<void (**)()>(), list.End.toPtr<void (**)()>());
  return all;
}

} // namespace looptune
