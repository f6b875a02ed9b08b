#include "client/rewrite/editor/editor.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/StmtCXX.h>
#include <clang/AST/StmtOpenMP.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Tooling/Tooling.h>
#include <llvm/Support/SaveAndRestore.h>

#include <filesystem>

using namespace clang;

namespace looptune::edit {
namespace {

constexpr const char *lockAdvice =
    "; such a loop can only be hinted through looptune.lock (see `looptune record --help`)";

bool isLoop(const Stmt *statement) {
  return isa_and_nonnull<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(statement);
}

class Finder : public DynamicRecursiveASTVisitor {
public:
  Finder(const SourceManager &sources, const Request &request, std::vector<FoundLoop> &found)
      : sources_(sources), request_(request), found_(found) {}

  bool TraverseDecl(Decl *declaration) override {
    const auto *function = dyn_cast_or_null<FunctionDecl>(declaration);
    const llvm::SaveAndRestore outermost(function_, function_ ? function_ : function);
    return DynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  bool TraverseLambdaExpr(LambdaExpr *lambda) override {
    const llvm::SaveAndRestore generic(inGenericLambda_, inGenericLambda_ || lambda->isGenericLambda());
    return DynamicRecursiveASTVisitor::TraverseLambdaExpr(lambda);
  }

  bool VisitStmt(Stmt *statement) override {
    // Parents come before their children, so a loop's attributes are known by the time that it is visited.
    if (const auto *attributed = dyn_cast<AttributedStmt>(statement))
      noteAttributes(*attributed);
    if (isLoop(statement))
      match(statement->getBeginLoc(), *statement);
    // OpenMP gives a loop the place of its directive.
    if (const auto *directive = dyn_cast<OMPLoopDirective>(statement);
        directive && directive->hasAssociatedStmt()) {
      const Stmt *inner = directive->getRawStmt();
      if (const auto *attributed = dyn_cast<AttributedStmt>(inner))
        inner = noteAttributes(*attributed);
      if (isLoop(inner))
        match(directive->getBeginLoc(), *inner);
    }
    return true;
  }

private:
  const Stmt *noteAttributes(const AttributedStmt &attributed) {
    const Stmt *inner = &attributed;
    std::vector<const Attr *> all;
    for (const auto *each = &attributed; each; each = dyn_cast<AttributedStmt>(inner)) {
      llvm::append_range(all, each->getAttrs());
      inner = each->getSubStmt();
    }
    attributes_.try_emplace(inner, std::move(all));
    return inner;
  }

  void match(SourceLocation place, const Stmt &loop) {
    const PresumedLoc presumed = sources_.getPresumedLoc(sources_.getExpansionLoc(place));
    const auto normal = [](const std::string &path) {
      return std::filesystem::absolute(path).lexically_normal();
    };
    for (const auto &[wish, found] : llvm::zip(request_.wishes, found_))
      if (presumed.isValid() && presumed.getLine() == wish.line && presumed.getColumn() == wish.column &&
          normal(presumed.getFilename()) == normal(wish.file))
        found = describe(place, loop);
  }

  [[nodiscard]] bool isInHeader(SourceLocation place) const {
    const std::string extension = std::filesystem::path(sources_.getFilename(place).str()).extension();
    return !sources_.isWrittenInMainFile(place) || extension.starts_with(".h") ||
           llvm::is_contained({".H", ".inl", ".inc", ".ipp", ".tpp", ".tcc", ".cppm"}, StringRef(extension));
  }

  [[nodiscard]] std::string obstacleTo(SourceLocation place, const Stmt &loop) const {
    if (sources_.isInSystemHeader(sources_.getExpansionLoc(place)))
      return std::string("the loop is in a system header") + lockAdvice;
    if (place.isMacroID() || loop.getBeginLoc().isMacroID())
      return std::string("the loop comes from a macro") + lockAdvice;
    if ((inGenericLambda_ || (function_ && function_->isTemplated())) && isInHeader(place))
      return std::string(
                 "the loop is in a template in a header, where a pragma would reach instantiations that "
                 "cannot be seen from here") +
             lockAdvice;
    return "";
  }

  FoundLoop describe(SourceLocation place, const Stmt &loop) {
    if (std::string obstacle = obstacleTo(place, loop); !obstacle.empty())
      return {.obstacle = std::move(obstacle)};
    const FileID file = sources_.getFileID(loop.getBeginLoc());
    const OptionalFileEntryRef entry = sources_.getFileEntryRefForID(file);
    if (!entry)
      return {.obstacle = "the loop is in no file"};
    FoundLoop found{.file = std::filesystem::absolute(entry->getName().str()),
                    .text = sources_.getBufferData(file).str(),
                    .place = sources_.getFileOffset(place),
                    .start = sources_.getFileOffset(loop.getBeginLoc())};

    for (const Attr *attribute : attributes_[&loop]) {
      const SourceLocation at = attribute->getLocation();
      const bool plain = at.isFileID() && sources_.getFileID(at) == file;
      if (isa<LoopHintAttr>(attribute) && !plain)
        return {.obstacle = "the loop has a hint from a macro or _Pragma, which would have to go first"};
      const std::size_t offset = sources_.getFileOffset(sources_.getExpansionLoc(at));
      if (isa<LoopHintAttr>(attribute))
        found.pragmas.push_back(offset);
      else
        found.start = std::min(
            found.start,
            plain ? found.text.rfind(attribute->isStandardAttributeSyntax() ? "[[" : "__attribute__", offset)
                  : offset);
    }

    const SourceRange range =
        function_ ? SourceRange(function_->getBeginLoc(), function_->getEndLoc()) : loop.getSourceRange();
    const auto offsetOr = [&](SourceLocation location, std::size_t otherwise) -> std::size_t {
      const auto [owner, offset] = sources_.getDecomposedExpansionLoc(location);
      return owner == file ? offset : otherwise;
    };
    found.functionStart = offsetOr(range.getBegin(), 0);
    found.functionEnd =
        range.getEnd().isFileID() ? offsetOr(range.getEnd(), found.text.size() - 1) + 1 : found.text.size();
    return found;
  }

  const SourceManager &sources_;
  const Request &request_;
  std::vector<FoundLoop> &found_;
  const FunctionDecl *function_ = nullptr;
  bool inGenericLambda_ = false;
  std::map<const Stmt *, std::vector<const Attr *>> attributes_;
};

class Consumer : public ASTConsumer {
public:
  Consumer(const Request &request, std::vector<FoundLoop> &found) : request_(request), found_(found) {}

  void HandleTranslationUnit(ASTContext &context) override {
    Finder(context.getSourceManager(), request_, found_).TraverseAST(context);
  }

private:
  const Request &request_;
  std::vector<FoundLoop> &found_;
};

class Action : public ASTFrontendAction {
public:
  explicit Action(std::unique_ptr<ASTConsumer> consumer) : consumer_(std::move(consumer)) {}

protected:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance & /*compiler*/,
                                                 StringRef /*file*/) override {
    return std::move(consumer_);
  }

private:
  std::unique_ptr<ASTConsumer> consumer_;
};

} // namespace

std::optional<std::vector<FoundLoop>> findLoops(const Request &request) {
  std::vector<FoundLoop> found(
      request.wishes.size(),
      {.obstacle =
           std::string(
               "the loop is made by the compiler or of goto, so there is no statement to put a pragma on") +
           lockAdvice});
  std::vector<std::string> command = request.command;
  command.emplace_back("-w");
  const auto files = llvm::makeIntrusiveRefCnt<FileManager>(FileSystemOptions());
  tooling::ToolInvocation invocation(
      command, std::make_unique<Action>(std::make_unique<Consumer>(request, found)), files.get());
  return invocation.run() ? std::optional(found) : std::nullopt;
}

} // namespace looptune::edit
