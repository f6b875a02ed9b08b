looptune_room(support/target)
looptune_room(support ROOMS support/target USES absl::cleanup absl::strings absl::str_format Boost::headers OpenSSL::Crypto)
looptune_room(support/race ROOMS support)
set_property(SOURCE installation.cpp PROPERTY COMPILE_DEFINITIONS LOOPTUNE_LLVM_TOOLS="${LLVM_TOOLS_BINARY_DIR}")
