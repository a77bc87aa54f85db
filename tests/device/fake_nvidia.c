/* Stands in for NVML, and for an old NVRTC.
 *
 * The card 0000:01:00.0 runs three processes and is throttled. Its UUID begins with 01, and those of its MIG
 * instances with 02 (one process), 03 (no permission) and 04 (none visible). */
#include <locale.h>
#include <stdint.h>
#include <string.h>

enum { kSuccess = 0, kNoPermission = 4, kNotFound = 6, kInsufficientSize = 7 };

int nvmlInit_v2(void) { return kSuccess; }

int nvmlDeviceGetHandleByPciBusId_v2(const char* id, intptr_t* device) {
  *device = 1;
  return strcmp(id, "0000:01:00.0") == 0 ? kSuccess : kNotFound;
}

int nvmlDeviceGetHandleByUUID(const char* uuid, intptr_t* device) {
  *device = uuid[5] - '0';
  const int known = strncmp(uuid, *device == 1 ? "GPU-0" : "MIG-0", 5) == 0 && *device <= 4 &&
                    strcmp(uuid + 6, "ab0000-0000-0000-0000-000000000000") == 0;
  return known ? kSuccess : kNotFound;
}

int nvmlDeviceGetCurrentClocksEventReasons(intptr_t device, unsigned long long* reasons) {
  *reasons = 0x4;
  return device == 1 ? kSuccess : kNoPermission;
}

int nvmlDeviceGetComputeRunningProcesses_v3(intptr_t device, unsigned* count, void* details) {
  (void)details;
  if (device == 3) return kNoPermission;
  *count = device == 1 ? 3 : device == 2 ? 1 : 0;
  return *count > 0 ? kInsufficientSize : kSuccess;
}

/* The rest of NVRTC comes from the real one, which this is linked to. */
int nvrtcCompileProgram(void* program, int count, const char* const* options) {
  (void)program, (void)count, (void)options;
  uselocale(newlocale(LC_ALL_MASK, "C", 0));
  return kSuccess;
}
