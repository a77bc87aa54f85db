// Range, where the build has NVTX's headers.

#include <nvtx3/nvToolsExt.h>

#include "device/range.hpp"

namespace ft {
namespace {

nvtxDomainHandle_t domain() {
  static auto* const handle = nvtxDomainCreateA(kRangeDomain);
  return handle;
}

}  // namespace

Range::Range(const std::string& name) {
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = sizeof event;
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = name.c_str();
  nvtxDomainRangePushEx(domain(), &event);
}

Range::~Range() { nvtxDomainRangePop(domain()); }

}  // namespace ft
