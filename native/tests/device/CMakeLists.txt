# What the tests over adb need beside adb and adbd.
cmake_minimum_required(VERSION 3.28)
project(layerscope_test_device CXX)

find_package(executorch CONFIG REQUIRED)

add_executable(novsock novsock.cpp)
add_executable(runner runner.cpp)
target_link_libraries(
  runner PRIVATE executorch::runtime executorch::backend_qnn executorch::etdump
                 executorch::kernels_optimized executorch::kernels_quantized)
