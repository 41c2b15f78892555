add_executable(pipeline pipeline.cc)
target_link_libraries(pipeline PRIVATE twite::twite)
