/* firtune's C API: pick the kernel for a problem from a dispatch table, and run it.
 *
 * Every struct begins with its own size and only ever grows. Zero one, set `struct_size` to its sizeof,
 * then fill it in; also one that a function is to fill. Every function may be called from any thread.
 * See docs/reference/c.md.
 */
#ifndef FIRTUNE_FIRTUNE_H_
#define FIRTUNE_FIRTUNE_H_

/* NOLINTBEGIN(modernize-*): this is C */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t firtune_status;
enum {
  FIRTUNE_OK = 0,
  FIRTUNE_BAD_INPUT = 1, /* an argument, or the table */
  FIRTUNE_NO_DEVICE = 2, /* the GPU, its driver or NVRTC is missing or unusable */
  FIRTUNE_OUT_OF_MEMORY = 3,
  FIRTUNE_NOT_CHECKED = 4, /* `strict` was set, and the kernel was not checked on this architecture */
  FIRTUNE_FAILED = 5       /* a compile or a launch */
};

enum {
  FIRTUNE_FLOAT32 = 0,
  FIRTUNE_FLOAT16 = 1,
  FIRTUNE_BFLOAT16 = 2,
  FIRTUNE_FLOAT64 = 3,
  FIRTUNE_UINT8 = 4
};

enum { FIRTUNE_MAX_RANK = 5 };

enum {
  FIRTUNE_NEAREST = 0,
  FIRTUNE_NEAREST_EXACT = 1,
  FIRTUNE_BILINEAR = 2,
  FIRTUNE_BICUBIC = 3,
  FIRTUNE_AREA = 4,
  FIRTUNE_LANCZOS = 5
};

/* A device is this, or the number of a CUDA device. */
enum { FIRTUNE_CPU = -1 };

enum {
  FIRTUNE_MATCH_EXACT = 0,        /* an entry for this problem on this device */
  FIRTUNE_MATCH_NEAREST = 1,      /* one for a problem like it */
  FIRTUNE_MATCH_OTHER_DEVICE = 2, /* one of those two, from another device */
  FIRTUNE_MATCH_DEFAULT = 3       /* no entry: the default rule */
};

typedef struct firtune_selector firtune_selector;
typedef struct firtune_problem firtune_problem;
typedef struct firtune_plan firtune_plan;

typedef struct firtune_selector_options {
  size_t struct_size;
  const char* table_path; /* NULL: FIRTUNE_TABLE, if it is set */
  const char* table_text; /* the table itself, in place of a path */
  const char* cache_dir;  /* for compiled kernels. NULL: FIRTUNE_CACHE, else the XDG cache */
  void (*log)(void* context, const char* message); /* for warnings. NULL: standard error */
  void* log_context;
  int64_t plan_cache_bytes;   /* 0: 16 MiB */
  int64_t ignore_environment; /* not 0: read no environment variable */
  const char* families;       /* folders of family files, between colons. NULL: FIRTUNE_FAMILIES */
} firtune_selector_options;

typedef struct firtune_plan_options {
  size_t struct_size;
  int64_t threads;                /* for a CPU plan. 0: all that the process may use */
  int32_t strict;                 /* not 0: fail unless the kernel was checked on this architecture */
  int32_t allow_nondeterministic; /* not 0: take table entries whose bits may differ between runs */
} firtune_plan_options;

/* One of an operator's fields, with the name and the values that it has in a workload file. Set one of the
 * three pointers. A flag is the integer 0 or 1. What the operands say, such as "shape" and "filter_shape", is
 * no field.
 */
typedef struct firtune_field {
  size_t struct_size;
  const char* name;
  const char* text;
  const int64_t* integers;
  const double* reals;
  int64_t count; /* of the integers or reals */
} firtune_field;

/* One of an operator's tensors. docs/reference/operators.md lists their names. */
typedef struct firtune_operand {
  size_t struct_size;
  const char* name;
  int32_t dtype;
  int32_t alignment; /* promised for the first element, in bytes. 16 is fastest. 0: the element's size */
  int32_t rank;      /* firtune_problem_operand gives 0 for one that is absent */
  int32_t written;   /* set by firtune_problem_operand, and never read */
  int64_t sizes[FIRTUNE_MAX_RANK];   /* N, C, then the axes of space, whatever the layout */
  int64_t strides[FIRTUNE_MAX_RANK]; /* in elements */
} firtune_operand;

/* The typed functions' tensor, of four axes. */
typedef struct firtune_tensor {
  size_t struct_size;
  int32_t dtype;
  int32_t alignment;  /* promised for the first element, in bytes. 16 is fastest. 0: the element's size */
  int64_t sizes[4];   /* N, C, H, W, whatever the layout */
  int64_t strides[4]; /* in elements */
} firtune_tensor;

typedef struct firtune_upfirdn2d {
  size_t struct_size;
  int64_t filter_rank;     /* 2: [h, w]. 1: [n], applied along both axes. 0: no filter */
  int64_t filter_shape[2]; /* the first `filter_rank` count; with no filter, neither is over 1 */
  int64_t up[2];           /* x, y */
  int64_t down[2];         /* x, y */
  int64_t padding[4];      /* left, right, top, bottom: give all four. A negative value crops */
  double gain;             /* 1 scales nothing. 0 is refused as left out, unless `gain_is_set` */
  int32_t filter_dtype;    /* float32; or float64, with float64 tensors */
  int32_t flip_filter;     /* not 0: correlate in place of convolving */
  int64_t gain_is_set;     /* not 0: `gain` is meant as given, even 0 */
} firtune_upfirdn2d;

/* For images. Signals and volumes take firtune_problem_create. */
typedef struct firtune_interpolate {
  size_t struct_size;
  int32_t mode;
  int32_t backward; /* not 0: the transpose. Its input is the gradient of the forward's output */
  int32_t align_corners;
  int32_t antialias;
  int64_t size[2];        /* H and W of the forward's output; or zeros, and the next */
  double scale_factor[2]; /* for H and W */
  int64_t input_size[2];  /* for a backward: H and W of the forward's input */
} firtune_interpolate;

/* All pointers are to memory of the plan's device. The output overlaps nothing else. */
typedef struct firtune_run_arguments {
  size_t struct_size;
  const void* input;
  const void* filter; /* dense; read at each run */
  void* output;
  void* workspace; /* `workspace_bytes` of it, aligned to 16; one per run in flight */
  void* stream;    /* a cudaStream_t or CUstream; ignored on the CPU */
} firtune_run_arguments;

typedef struct firtune_plan_info {
  size_t struct_size;
  int64_t workspace_bytes;
  const char* config; /* for people, not for programs; lives as long as the plan */
  int32_t match;
  int32_t checked; /* whether this very kernel passed the tuner's checks on this architecture */
  /* The entry's table: its path, or "table_text". NULL for the default rule. Lives like `config`. */
  const char* table;
} firtune_plan_info;

const char* firtune_version(void);

/* Why this thread's latest failed call failed. Valid until its next one. */
const char* firtune_last_error(void);

/* Calls work(context) on up to `threads` threads at once, and returns when all have ended. `flags` is 0.
 * OpenMP's runtimes export such a function, GOMP_parallel.
 */
typedef void (*firtune_team)(void (*work)(void* context), void* context, unsigned threads, unsigned flags);

/* From now on, all CPU plans run on the program's threads; or with NULL, on firtune's own. A forked process
 * always uses firtune's own.
 */
void firtune_set_team(firtune_team team);

/* `options` may be NULL. Plans outlive their selector. */
firtune_status firtune_selector_create(const firtune_selector_options* options, firtune_selector** selector);
void firtune_selector_destroy(firtune_selector* selector);

/* A problem of any operator. Fields and operands come in any order. A field that is left out has its default.
 * An output that is left out is dense, in the input's memory format, and aligned to 16 bytes.
 */
firtune_status firtune_problem_create(const char* op, const firtune_field* fields, size_t field_count,
                                      const firtune_operand* operands, size_t operand_count,
                                      firtune_problem** problem);
void firtune_problem_destroy(firtune_problem* problem);

/* The operands in the operator's order: those that it reads, then those that it writes. Absent ones count
 * too. */
size_t firtune_problem_operand_count(const firtune_problem* problem);
firtune_status firtune_problem_operand(const firtune_problem* problem, size_t index,
                                       firtune_operand* operand);

/* May compile and allocate, also during a graph capture. `options` may be NULL. The plan outlives the
 * problem. */
firtune_status firtune_plan_problem(firtune_selector* selector, const firtune_problem* problem,
                                    int32_t device, const firtune_plan_options* options, firtune_plan** plan);

/* The typed functions do the same from an operator's own struct.
 *
 * Describes a dense output in the input's memory format, aligned to 16 bytes.
 */
firtune_status firtune_upfirdn2d_output(const firtune_upfirdn2d* op, const firtune_tensor* input,
                                        firtune_tensor* output);

/* The operator that takes the gradient of op's output to the gradient of `input`, with the same filter. */
firtune_status firtune_upfirdn2d_adjoint(const firtune_upfirdn2d* op, const firtune_tensor* input,
                                         firtune_upfirdn2d* adjoint);

/* Like firtune_plan_problem. */
firtune_status firtune_plan_upfirdn2d(firtune_selector* selector, const firtune_upfirdn2d* op,
                                      const firtune_tensor* input, const firtune_tensor* output,
                                      int32_t device, const firtune_plan_options* options,
                                      firtune_plan** plan);

/* The same three for interpolate. The adjoint of a forward is its backward, and the other way round. */
firtune_status firtune_interpolate_output(const firtune_interpolate* op, const firtune_tensor* input,
                                          firtune_tensor* output);
firtune_status firtune_interpolate_adjoint(const firtune_interpolate* op, const firtune_tensor* input,
                                           firtune_interpolate* adjoint);
firtune_status firtune_plan_interpolate(firtune_selector* selector, const firtune_interpolate* op,
                                        const firtune_tensor* input, const firtune_tensor* output,
                                        int32_t device, const firtune_plan_options* options,
                                        firtune_plan** plan);

firtune_status firtune_plan_describe(const firtune_plan* plan, firtune_plan_info* info);

/* Takes an address for each operand, in the operator's order, and NULL for an absent one; the rest is as in
 * firtune_run_arguments. Allocates no device memory, and on a GPU waits for nothing. May be captured in a
 * CUDA graph.
 */
firtune_status firtune_plan_run_operands(const firtune_plan* plan, const void* const* operands, size_t count,
                                         void* workspace, void* stream);

/* The same, for upfirdn2d and interpolate. */
firtune_status firtune_plan_run(const firtune_plan* plan, const firtune_run_arguments* arguments);

/* Safe while launches are in flight, and while a graph holds the plan. */
void firtune_plan_release(firtune_plan* plan);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
