/* Stands in for libcuda.so.1, for one thread. It does the least that cuda.h allows: cuMemFree waits for
 * nothing, and no launch ends until the test says so. It aborts where a real driver might corrupt memory. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

enum { kNotReady = 600, kContextIsDestroyed = 709, kPrimary = 1, kGreen = 2 };

/* For the test to read and write. */
long fake_modules, fake_allocations, fake_launches, fake_launches_ended, fake_launch_context, fake_current;

static long life = 1; /* of the primary context */
static int active;
static long stack[16], depth;

typedef struct {
  long life, last_launch;
} Memory;

int cuDevicePrimaryCtxReset(void) {
  ++life;
  active = 0;
  return 0;
}
int cuDevicePrimaryCtxRetain(long* context) {
  *context = kPrimary;
  active = 1;
  return 0;
}
int cuCtxGetId(long context, long* id) {
  *id = life;
  return active && context ? 0 : kContextIsDestroyed;
}
int cuCtxGetCurrent(long* context) {
  *context = fake_current;
  return 0;
}
int cuCtxPushCurrent_v2(long context) {
  stack[depth++] = fake_current;
  fake_current = context;
  return 0;
}
int cuCtxPopCurrent_v2(void) {
  fake_current = stack[--depth];
  return 0;
}
int cuStreamGetGreenCtx(long stream, long* green) {
  *green = !stream && fake_current == kGreen;
  return 0;
}
int cuStreamGetId(long stream, long* id) {
  *id = stream;
  return 0;
}

int cuDriverGetVersion(int* version) {
  *version = 13000;
  return 0;
}
int cuDeviceGetCount(int* count) {
  *count = 1;
  return 0;
}
int cuDeviceGetName(char* name, int size) {
  snprintf(name, size, "Fake");
  return 0;
}
/* The capability's two digits, the multiprocessors, and else the shared memory. */
int cuDeviceGetAttribute(int* value, int which) {
  *value = which == 75 ? 8 : which == 76 ? 0 : which == 16 ? 108 : 163 << 10;
  return 0;
}

int cuModuleLoadData(void) {
  ++fake_modules;
  return 0;
}
int cuModuleGetFunction(long* function) {
  *function = life;
  return 0;
}

int cuMemAlloc_v2(Memory** memory) {
  *memory = calloc(1, sizeof **memory);
  (*memory)->life = life;
  ++fake_allocations;
  return 0;
}

int cuMemFree_v2(Memory* memory) {
  assert(memory->life == life && memory->last_launch <= fake_launches_ended);
  memory->life = 0;
  --fake_allocations;
  return 0;
}

/* A resize: its second parameter is the weights. */
int cuLaunchKernel(long function, int x, int y, int z, int i, int j, int k, int shared, long stream,
                   Memory*** parameters) {
  assert(function == life && (*parameters[1])->life == life);
  (*parameters[1])->last_launch = ++fake_launches;
  fake_launch_context = fake_current;
  return 0;
}

int cuEventCreate(long** event) {
  *event = calloc(1, sizeof **event);
  return 0;
}
int cuEventRecord(long* event) {
  *event = fake_launches;
  return 0;
}
int cuEventQuery(const long* event) { return *event <= fake_launches_ended ? 0 : kNotReady; }

/* NVRTC looks here for the cache of the driver. */
int cuGetExportTable(void) { return 1; }

/* The test makes a function that does nothing of each other name that firtune imports. */
