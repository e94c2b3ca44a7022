/* CUDA kernels that are compiled from their text at run time, by NVRTC. */
#include "cuda_module.h"

#include "kernel_cache.h"

#include <cuda.h>
#include <dlfcn.h>
#include <nvrtc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* The driver's library is opened here, and not linked, so that Yoke also starts on nodes without it. */
struct cuda_module {
    void *driver;
    __typeof__(cuModuleLoadData) *load;
    __typeof__(cuModuleGetFunction) *find;
    __typeof__(cuModuleUnload) *unload;
    __typeof__(cuLaunchKernel) *launch;
    CUmodule loaded;
    int group_size;
    CUfunction kernels[];
};

/* NVRTC takes 30 MB and some milliseconds to load, so only a process that uses it does. It then stays. */
#define NVRTC(function) ((__typeof__(function) *)dlsym(nvrtc, #function))

static yoke_status take_binary(void *nvrtc, nvrtcProgram program, const char *option, const char *recipe,
                               char **binary)
{
    const bool compiled = NVRTC(nvrtcCompileProgram)(program, 1, &option) == NVRTC_SUCCESS;
    size_t bytes = 0;
    (compiled ? NVRTC(nvrtcGetCUBINSize) : NVRTC(nvrtcGetProgramLogSize))(program, &bytes);
    if (!(*binary = calloc(bytes + 1, 1)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a CUDA kernel");
    (compiled ? NVRTC(nvrtcGetCUBIN) : NVRTC(nvrtcGetProgramLog))(program, *binary);
    if (compiled)
        kernel_cache_keep(recipe, *binary, bytes);
    return compiled ? YOKE_OK
                    : YOKE_FAIL(YOKE_ERROR_SYSTEM, "NVRTC could not compile the kernels: %s", *binary);
}

static yoke_status compile(const char *recipe, int architecture, char **binary)
{
    char name[32], option[48];
    snprintf(name, sizeof name, "libnvrtc.so.%d", CUDA_VERSION / 1000);
    snprintf(option, sizeof option, "--gpu-architecture=sm_%d", architecture);
    void *nvrtc = dlopen(name, RTLD_NOW);
    if (!nvrtc)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "NVRTC did not load: %s", dlerror());
    nvrtcProgram program;
    const nvrtcResult error = NVRTC(nvrtcCreateProgram)(&program, recipe, "kernel.cu", 0, NULL, NULL);
    if (error != NVRTC_SUCCESS)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "NVRTC did not start: %s", NVRTC(nvrtcGetErrorString)(error));
    const yoke_status status = take_binary(nvrtc, program, option, recipe, binary);
    NVRTC(nvrtcDestroyProgram)(&program);
    return status;
}

yoke_status cuda_compile(const char *source, int architecture, char **binary)
{
    *binary = NULL;
    char *recipe;
    if (asprintf(&recipe, "/* CUDA %d, sm_%d */\n%s", CUDA_VERSION, architecture, source) < 0)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a CUDA kernel");
    *binary = kernel_cache_find(recipe);
    const yoke_status status = *binary ? YOKE_OK : compile(recipe, architecture, binary);
    free(recipe);
    return status;
}

static yoke_status check(CUresult error, const char *action)
{
    if (error == CUDA_SUCCESS)
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_SYSTEM, "the CUDA driver could not %s: error %d", action, (int)error);
}

yoke_status cuda_module_create(const struct program *program, int architecture, struct cuda_module **created)
{
    struct cuda_module *module = *created =
        calloc(1, sizeof *module + program->kernel_count * sizeof(CUfunction));
    if (!module)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a CUDA kernel");
    if (!(module->driver = dlopen("libcuda.so.1", RTLD_NOW)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "the CUDA driver did not load: %s", dlerror());
    module->group_size = program->group_size;
    module->load = dlsym(module->driver, "cuModuleLoadData");
    module->find = dlsym(module->driver, "cuModuleGetFunction");
    module->unload = dlsym(module->driver, "cuModuleUnload");
    module->launch = dlsym(module->driver, "cuLaunchKernel");

    char *binary;
    yoke_status status = cuda_compile(program->source, architecture, &binary);
    if (status == YOKE_OK)
        status = check(module->load(&module->loaded, binary), "load a kernel");
    free(binary);
    for (int i = 0; status == YOKE_OK && i < program->kernel_count; i++)
        status = check(module->find(&module->kernels[i], module->loaded, program->kernel_names[i]),
                       "find a kernel");
    return status;
}

void cuda_module_destroy(struct cuda_module *module)
{
    if (module && module->loaded)
        module->unload(module->loaded);
    if (module && module->driver)
        dlclose(module->driver);
    free(module);
}

yoke_status cuda_module_launch(const struct cuda_module *module, int kernel, int64_t groups, void *stream,
                               void **parameters)
{
    return check(module->launch(module->kernels[kernel], groups, 1, 1, module->group_size, 1, 1, 0, stream,
                                parameters, NULL),
                 "start a kernel");
}
