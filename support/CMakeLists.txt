looptune_room(support USES absl::cleanup absl::strings absl::str_format Boost::headers OpenSSL::Crypto)
set_property(SOURCE installation.cpp PROPERTY COMPILE_DEFINITIONS LOOPTUNE_LLVM_TOOLS="${LLVM_TOOLS_BINARY_DIR}")
