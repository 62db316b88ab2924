cmake_minimum_required(VERSION 3.21)
project(rocprim_example LANGUAGES CXX)

find_package(hip REQUIRED CONFIG)
find_package(rocprim REQUIRED CONFIG)

add_executable(reduce reduce.cpp)
target_compile_features(reduce PRIVATE cxx_std_17)
target_link_libraries(reduce PRIVATE roc::rocprim hip::device)

enable_testing()
foreach(dtype fp32 int32)
  add_test(NAME reduce_${dtype} COMMAND reduce ${dtype})
  set_tests_properties(reduce_${dtype} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 60)
endforeach()
