// The CUDA driver's functions, and its errors as exceptions.
#pragma once

#include <cuda.h>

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

  // CUDA 13's header maps these two names to versions that the first drivers of CUDA 12 lack.
  using ElapsedTime = CUresult(float*, CUevent, CUevent);
  using CaptureInfo = CUresult(CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*, const CUgraphNode**,
                               size_t*);
  ElapsedTime* const elapsed_time = library.function<ElapsedTime>("cuEventElapsedTime");
  CaptureInfo* const capture_info = library.function<CaptureInfo>("cuStreamGetCaptureInfo_v2");
};

// Null on a machine with no NVIDIA GPU. Throws NoDevice where there is one that cannot be used.
const Driver* find_driver();
// Throws NoDevice in both cases.
const Driver& driver();

[[noreturn]] void throw_cuda_error(CUresult result, const char* what);

inline void check(CUresult result, const char* what) {
  if (result != CUDA_SUCCESS) throw_cuda_error(result, what);
}

// Makes a context current until the end of the scope, unless it is already.
class InContext {
 public:
  explicit InContext(CUcontext context) {
    CUcontext current = nullptr;
    driver().cuCtxGetCurrent(&current);
    pushed_ = current != context && driver().cuCtxPushCurrent(context) == CUDA_SUCCESS;
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    if (CUcontext popped = nullptr; pushed_) driver().cuCtxPopCurrent(&popped);
  }

 private:
  bool pushed_;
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
