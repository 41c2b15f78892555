# A project that uses an installed Twite. See docs/install.md.
cmake_minimum_required(VERSION 3.20)
project(best_class LANGUAGES CXX)

find_package(twite 0.1 REQUIRED)

add_executable(best_class best_class.cc)
target_link_libraries(best_class PRIVATE twite::twite)
