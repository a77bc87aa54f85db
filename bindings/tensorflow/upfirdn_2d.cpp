// The TensorFlow op UpFirDn2D, over libfirtune. `python -m firtune.build_tensorflow` compiles it.
//
// It needs no header of CUDA, so one build holds the CPU kernel and the GPU kernel.

#include <firtune/firtune.hpp>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <string>
#include <utility>

#include "launch.hpp"
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/framework/shape_inference.h"
#include "tensorflow/core/util/env_var.h"
#include "xla/stream_executor/stream.h"
#include "xla/stream_executor/stream_executor.h"

namespace {

namespace tf = tensorflow;
using firtune::tensorflow::Place;
using tf::shape_inference::InferenceContext;

absl::Status status_of(const firtune::Error& error) {
  const std::string message = std::string{"firtune: "} + error.what();
  switch (error.status()) {
    case FIRTUNE_BAD_INPUT:
      return absl::InvalidArgumentError(message);
    case FIRTUNE_NO_DEVICE:
    case FIRTUNE_NOT_CHECKED:
      return absl::FailedPreconditionError(message);
    case FIRTUNE_OUT_OF_MEMORY:
      return absl::ResourceExhaustedError(message);
    default:
      return absl::InternalError(message);
  }
}

template <class Context>
absl::Status read_attributes(Context* context, firtune::Upfirdn2d& op) {
  absl::Status status;
  const auto read = [&](const char* name) {
    std::int64_t value = 0;
    status.Update(context->GetAttr(name, &value));
    return value;
  };
  op.up = {read("upx"), read("upy")};
  op.down = {read("downx"), read("downy")};
  op.padding = {read("padx0"), read("padx1"), read("pady0"), read("pady1")};
  return status;
}

absl::Status infer_shape(InferenceContext* context) try {
  tf::shape_inference::ShapeHandle x;
  tf::shape_inference::ShapeHandle k;
  firtune::Upfirdn2d op;
  absl::Status status = context->WithRank(context->input(0), 4, &x);
  status.Update(context->WithRank(context->input(1), 2, &k));
  status.Update(read_attributes(context, op));
  if (!status.ok()) return status;

  // firtune computes the lengths. An axis of unknown length is passed as one sample that is not resampled.
  firtune::Shape sizes{1, 1, 1, 1};
  op.filter_shape = {1, 1};
  std::array<bool, 2> known{};
  for (const int hw : {0, 1}) {
    const int xy = 1 - hw;
    const auto length = context->Dim(x, 1 + hw);
    const auto taps = context->Dim(k, hw);
    known[hw] = context->ValueKnown(length) && context->ValueKnown(taps);
    if (known[hw]) {
      sizes[2 + hw] = context->Value(length);
      op.filter_shape.sizes[hw] = context->Value(taps);
    } else {
      op.up[xy] = op.down[xy] = 1;
      op.padding[2 * xy] = op.padding[2 * xy + 1] = 0;
    }
  }
  const auto input = firtune::Tensor::dense(firtune::DType::float32, sizes);
  const firtune::Shape output = firtune::Problem::upfirdn2d(op, input).output().sizes;
  const auto length = [&](int i) {
    return known[i] ? context->MakeDim(output[2 + i]) : context->UnknownDim();
  };
  context->set_output(0, context->MakeShape({context->Dim(x, 0), length(0), length(1), context->Dim(x, 3)}));
  return absl::OkStatus();
} catch (const firtune::Error& error) {
  return status_of(error);
}

// Never destroyed: TensorFlow's threads may run an op while the process exits.
const firtune::Selector& selector() {
  static const auto* const made = new firtune::Selector;
  return *made;
}

struct Failure : std::exception {
  explicit Failure(absl::Status given) : status{std::move(given)} {}
  absl::Status status;
};

void throw_if_failed(absl::Status status) {
  if (!status.ok()) throw Failure{std::move(status)};
}

Place on_cpu(tf::OpKernelContext* context) {
  return {firtune::Device::cpu(), nullptr, {context->device()->tensorflow_cpu_worker_threads()->num_threads}};
}

// The executor's ordinal is CUDA's, which visible_device_list and virtual devices make differ from GPU:N.
Place on_gpu(tf::OpKernelContext* context) {
  const stream_executor::Stream* stream = context->op_device_context()->stream();
  return {firtune::Device::cuda(stream->parent()->device_ordinal()),
          stream->platform_specific_handle().stream,
          {}};
}

template <Place (*kPlaceOf)(tf::OpKernelContext*)>
class UpFirDn2D : public tf::OpKernel {
 public:
  explicit UpFirDn2D(tf::OpKernelConstruction* context) : OpKernel{context} {
    OP_REQUIRES_OK(context, read_attributes(context, op_));
    if (const char* word = std::getenv("FIRTUNE_STRICT"); word != nullptr && *word != '\0') {
      OP_REQUIRES_OK(context, tf::ReadBoolFromEnvVar("FIRTUNE_STRICT", false, &strict_));
    }
  }

  void Compute(tf::OpKernelContext* context) override try {
    const tf::Tensor& x = context->input(0);
    const tf::Tensor& k = context->input(1);
    OP_REQUIRES(
        context, x.dims() == 4 && k.dims() == 2,
        absl::InvalidArgumentError("firtune: x is " + x.shape().DebugString() + " and k is " +
                                   k.shape().DebugString() + "; expected [major, H, W, minor] and [h, w]."));
    firtune::Upfirdn2d op = op_;
    op.filter_shape = {k.dim_size(0), k.dim_size(1)};
    const auto dtype = x.dtype() == tf::DT_HALF ? firtune::DType::float16 : firtune::DType::float32;
    Place place = kPlaceOf(context);
    place.options.strict = strict_;
    tf::Tensor workspace;
    firtune::tensorflow::launch(
        selector(), op, {dtype, {x.dim_size(0), x.dim_size(1), x.dim_size(2), x.dim_size(3)}, x.data()},
        k.data(), place,
        [&](const firtune::tensorflow::Sizes& sizes) {
          tf::Tensor* y = nullptr;
          throw_if_failed(context->allocate_output(0, tf::TensorShape{sizes}, &y));
          return y->data();
        },
        [&](std::int64_t bytes) {
          throw_if_failed(context->allocate_temp(tf::DT_UINT8, {bytes}, &workspace));
          return workspace.data();
        });
  } catch (const Failure& failure) {
    context->SetStatus(failure.status);
  } catch (const firtune::Error& error) {
    context->SetStatus(status_of(error));
  }

 private:
  firtune::Upfirdn2d op_;
  bool strict_ = false;
};

REGISTER_OP("UpFirDn2D")
    .Input("x: T")
    .Input("k: float")
    .Output("y: T")
    .Attr("T: {float, half}")
    .Attr("upx: int = 1")
    .Attr("upy: int = 1")
    .Attr("downx: int = 1")
    .Attr("downy: int = 1")
    .Attr("padx0: int = 0")
    .Attr("padx1: int = 0")
    .Attr("pady0: int = 0")
    .Attr("pady1: int = 0")
    .SetShapeFn(infer_shape);

REGISTER_KERNEL_BUILDER(Name("UpFirDn2D").Device(tf::DEVICE_CPU), UpFirDn2D<on_cpu>);
REGISTER_KERNEL_BUILDER(Name("UpFirDn2D").Device(tf::DEVICE_GPU), UpFirDn2D<on_gpu>);

}  // namespace
