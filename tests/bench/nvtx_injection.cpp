// The least of an NVTX tool: NVTX_INJECTION64_PATH loads it, and it prints each range as it opens, with
// those around it on its thread: "nvtx DOMAIN@OUTER > DOMAIN@INNER".

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

namespace {

struct Stack {
  std::vector<std::string> paths;

  ~Stack() {
    if (!paths.empty()) std::fputs("nvtx UNBALANCED\n", stderr);
  }
};

thread_local Stack stack;

nvtxDomainHandle_t create_domain(const char* name) {
  return reinterpret_cast<nvtxDomainHandle_t>(strdup(name));
}

int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  const std::string outer = stack.paths.empty() ? "" : stack.paths.back() + " > ";
  stack.paths.push_back(outer + reinterpret_cast<const char*>(domain) + "@" + event->message.ascii);
  std::fprintf(stderr, "nvtx %s\n", stack.paths.back().c_str());
  return static_cast<int>(stack.paths.size()) - 1;
}

int pop(nvtxDomainHandle_t /*domain*/) {
  if (stack.paths.empty()) return std::fputs("nvtx UNBALANCED\n", stderr);
  stack.paths.pop_back();
  return static_cast<int>(stack.paths.size());
}

}  // namespace

extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size);
  *table[NVTX_CBID_CORE2_DomainCreateA] = reinterpret_cast<NvtxFunctionPointer>(create_domain);
  *table[NVTX_CBID_CORE2_DomainRangePushEx] = reinterpret_cast<NvtxFunctionPointer>(push);
  *table[NVTX_CBID_CORE2_DomainRangePop] = reinterpret_cast<NvtxFunctionPointer>(pop);
  return 1;
}
