// The CUDA driver's functions, and its errors as exceptions.
#pragma once

#include <cuda.h>

#include <optional>

#include "device/cuda/library.hpp"

namespace ft {

struct Driver {
  const Library library;

  FT_IMPORT(cuInit);
  FT_IMPORT(cuDriverGetVersion);
  FT_IMPORT(cuGetErrorName);
  FT_IMPORT(cuGetErrorString);
  FT_IMPORT(cuDeviceGet);
  FT_IMPORT(cuDeviceGetCount);
  FT_IMPORT(cuDeviceGetName);
  FT_IMPORT(cuDeviceGetAttribute);
  FT_IMPORT(cuDeviceGetPCIBusId);
  FT_IMPORT(cuDevicePrimaryCtxRetain);
  FT_IMPORT(cuCtxGetCurrent);
  FT_IMPORT(cuCtxGetDevice);
  FT_IMPORT(cuCtxGetId);
  FT_IMPORT(cuCtxPushCurrent);
  FT_IMPORT(cuCtxPopCurrent);
  FT_IMPORT(cuModuleLoadData);
  FT_IMPORT(cuModuleGetFunction);
  FT_IMPORT(cuFuncGetAttribute);
  FT_IMPORT(cuFuncSetAttribute);
  FT_IMPORT(cuLaunchKernel);
  FT_IMPORT(cuMemGetInfo);
  FT_IMPORT(cuMemAlloc);
  FT_IMPORT(cuMemFree);
  FT_IMPORT(cuMemcpyHtoDAsync);
  FT_IMPORT(cuMemcpyDtoHAsync);
  FT_IMPORT(cuMemcpyDtoDAsync);
  FT_IMPORT(cuMemsetD16Async);
  FT_IMPORT(cuStreamCreate);
  FT_IMPORT(cuStreamGetId);
  FT_IMPORT(cuStreamSynchronize);
  FT_IMPORT(cuStreamBeginCapture);
  FT_IMPORT(cuStreamEndCapture);
  FT_IMPORT(cuThreadExchangeStreamCaptureMode);
  FT_IMPORT(cuGraphInstantiateWithFlags);
  FT_IMPORT(cuGraphLaunch);
  FT_IMPORT(cuGraphDestroy);
  FT_IMPORT(cuGraphExecDestroy);
  FT_IMPORT(cuGraphRetainUserObject);
  FT_IMPORT(cuUserObjectCreate);
  FT_IMPORT(cuEventCreate);
  FT_IMPORT(cuEventDestroy);
  FT_IMPORT(cuEventRecord);
  FT_IMPORT(cuEventQuery);

  // CUDA 13's header maps these two names to versions that the first drivers of CUDA 12 lack.
  using ElapsedTime = CUresult(float*, CUevent, CUevent);
  using CaptureInfo = CUresult(CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*, const CUgraphNode**,
                               size_t*);
  ElapsedTime* const elapsed_time = library.function<ElapsedTime>("cuEventElapsedTime");
  CaptureInfo* const capture_info = library.function<CaptureInfo>("cuStreamGetCaptureInfo_v2");

  // CUDA 12's header maps this name to a version that gives the whole card's UUID for a MIG instance.
  using GetUuid = CUresult(CUuuid*, CUdevice);
  GetUuid* const uuid = library.function<GetUuid>("cuDeviceGetUuid_v2");

  // Null before CUDA 12.4, which has no green contexts.
  using GreenContextOf = CUresult(CUstream, void**);
  GreenContextOf* const green_context_of = library.function_if_any<GreenContextOf>("cuStreamGetGreenCtx");
};

// Null on a machine with no NVIDIA GPU. Throws NoDevice where there is one that cannot be used, as in a child
// that was forked after CUDA had started.
const Driver* find_driver();
// Throws NoDevice in both cases.
const Driver& driver();

[[noreturn]] void throw_cuda_error(CUresult result, const char* what);

inline void check(CUresult result, const char* what) {
  if (result != CUDA_SUCCESS) throw_cuda_error(result, what);
}

int attribute(CUdevice device, CUdevice_attribute which);

// Whether the thread's current context is a green one, a share of this device's multiprocessors.
bool in_green_context(CUdevice device);

// Makes a context current until the end of the scope, unless it is already. A green context shares the
// primary one's kernels and memory, but has its own default stream, so a launch must stay in it.
class InContext {
 public:
  explicit InContext(CUcontext context, std::optional<CUdevice> or_green_one_of = {}) {
    CUcontext current = nullptr;
    driver().cuCtxGetCurrent(&current);
    if (current == context || (current != nullptr && or_green_one_of && in_green_context(*or_green_one_of)))
      return;
    pushed_ = driver().cuCtxPushCurrent(context) == CUDA_SUCCESS;
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    if (CUcontext popped = nullptr; pushed_) driver().cuCtxPopCurrent(&popped);
  }

 private:
  bool pushed_ = false;
};

// Lets this thread allocate, free and load until the end of the scope, although a capture is under way.
class BesideCapture {
 public:
  BesideCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }
  BesideCapture(const BesideCapture&) = delete;
  BesideCapture& operator=(const BesideCapture&) = delete;
  ~BesideCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace ft
