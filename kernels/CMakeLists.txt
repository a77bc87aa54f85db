firtune_layer(ft_kernels kernels RECURSE USES ft_operators ft_device hwy::hwy)

# NVRTC compiles the .cuh files. The rest give the CPU families their fingerprints, and tell --kernel-dir
# which .cuh files the host was built with.
firtune_embed(ft_kernels embedded_kernels kernels/*.cuh kernels/*.hpp kernels/*.cpp kernels/*.rule)

# Sample positions are defined operation by operation in float32, so nothing here may be fused.
target_compile_options(ft_kernels PRIVATE -ffp-contract=off)

# The cpu/ folders hold the code that runs on tensors; all else here only plans launches. The tests build
# FIRTUNE_CPU_SOURCES a second time, with sanitizers.
file(GLOB cpu_sources CONFIGURE_DEPENDS cpu/*.cpp */cpu/*.cpp)
set_source_files_properties(${cpu_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
set_target_properties(ft_kernels PROPERTIES FIRTUNE_CPU_SOURCES "${cpu_sources}")
