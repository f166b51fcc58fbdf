# The ExecuTorch wheel defines its targets only from CMake 3.28.
cmake_minimum_required(VERSION 3.28)
project(layerscope_bridge CXX)

find_package(executorch CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

# Readers of the .pte and of QNN's compile spec, generated from the schemas in the wheel.
find_path(FLATBUFFERS_HEADERS flatbuffers/flatbuffers.h REQUIRED)
find_program(FLATC flatc PATH_SUFFIXES data/bin REQUIRED)
find_file(PROGRAM_SCHEMA program.fbs PATH_SUFFIXES exir/_serialize REQUIRED)
find_file(SCALAR_SCHEMA scalar_type.fbs PATH_SUFFIXES exir/_serialize REQUIRED)
find_file(SPEC_SCHEMA qc_compiler_spec.fbs PATH_SUFFIXES backends/qualcomm/serialization REQUIRED)
set(GENERATED ${CMAKE_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${GENERATED}/program_generated.h
  COMMAND ${FLATC} --cpp --scoped-enums --no-warnings -o ${GENERATED}
          ${PROGRAM_SCHEMA} ${SCALAR_SCHEMA} ${SPEC_SCHEMA}
  VERBATIM)

add_executable(layerscope-bridge src/main.cpp src/program_check.cpp src/runner.cpp
                                 src/streaming_tracer.cpp ${GENERATED}/program_generated.h)
# Hidden, so that the generated readers cannot stand in for the runtime's own.
set_target_properties(layerscope-bridge PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_compile_options(layerscope-bridge PRIVATE -Wall -Wextra -Wno-unused-parameter)
target_include_directories(layerscope-bridge SYSTEM PRIVATE ${GENERATED} ${FLATBUFFERS_HEADERS})
# ExecuTorch's targets link with --no-as-needed, without which the QNN backend never registers.
target_link_libraries(
  layerscope-bridge
  PRIVATE executorch::runtime executorch::backend_qnn executorch::kernels_optimized
          executorch::kernels_quantized nlohmann_json::nlohmann_json OpenSSL::Crypto)
