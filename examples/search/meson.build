# CXX='looptune cc clang++-22' meson setup build --buildtype=release
project('search', 'cpp', default_options: ['cpp_std=c++20'])

catalogue = static_library('catalogue', 'catalogue.cpp', 'projection.cpp')
executable('search', 'main.cpp', link_with: catalogue)
