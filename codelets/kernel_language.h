/* The few words in which OpenCL C and CUDA differ, so that a device kernel is written once.
 * A program's kernels run in groups of GROUP_SIZE threads, and takes its buffers and then one struct. */
#ifndef YOKE_CODELETS_KERNEL_LANGUAGE_H
#define YOKE_CODELETS_KERNEL_LANGUAGE_H

#ifndef GROUP_SIZE
#define GROUP_SIZE 64
#endif
#define UNROLL _Pragma("unroll")

#if defined(__OPENCL_VERSION__)
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define DEVICE_FUNCTION static inline
#define GLOBAL __global
#define SHARED __local
#define SHARED_POINTER __local
#define GROUP ((long)get_group_id(0))
#define THREAD ((int)get_local_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define GLOBAL_BARRIER() barrier(CLK_GLOBAL_MEM_FENCE)
#define READ_ONCE(pointer) (*(pointer))
#define RESTRICT restrict
#elif defined(__CUDACC__)
#ifdef __CUDACC_RTC__
#ifndef MIN_GROUPS
#define MIN_GROUPS 0 /* that must fit on a multiprocessor, which limits their registers; 0: no demand */
#endif
#define KERNEL extern "C" __global__ void __launch_bounds__(GROUP_SIZE, MIN_GROUPS)
#define INFINITY __int_as_float(0x7f800000)
/* What the host's <math.h> macros have become in the text of a user's kernel. */
#define __builtin_inff() INFINITY
#define __builtin_huge_val() ((double)INFINITY)
#define __builtin_nanf(payload) __int_as_float(0x7fc00000)
#define __builtin_isinf_sign(x) isinf(x)
#define __builtin_signbit(x) signbit(x)
#define __builtin_isgreater(a, b) ((a) > (b))
#define __builtin_isgreaterequal(a, b) ((a) >= (b))
#define __builtin_isless(a, b) ((a) < (b))
#define __builtin_islessequal(a, b) ((a) <= (b))
#else
#define KERNEL static __global__ void
#endif
#define DEVICE_FUNCTION static __device__ inline
#define GLOBAL
#define SHARED __shared__
#define SHARED_POINTER
#define GROUP ((long)blockIdx.x)
#define THREAD ((int)threadIdx.x)
#define BARRIER() __syncthreads()
#define GLOBAL_BARRIER() __syncthreads()
#define RESTRICT __restrict__
#define READ_ONCE(pointer) __ldcs(pointer) /* leaves the cache to what is read again */
#endif

#endif
