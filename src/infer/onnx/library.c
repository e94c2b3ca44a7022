/* Finds and starts ONNX Runtime, with no log and no telemetry. */
#include "library.h"

#include "memory.h"

#include "src/runtime/environment.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const OrtApi *ort;
OrtEnv *onnx_environment;
const OrtMemoryInfo *onnx_host_memory;
static char library_name[64];

yoke_status onnx_failure(OrtStatus *failure)
{
    const char *text = ort->GetErrorMessage(failure);
    const bool system = strstr(text, "bad_alloc") || strstr(text, "Failed to allocate") ||
                        strstr(text, "CUDA failure") || strstr(text, "CUDNN failure") ||
                        strstr(text, "CUBLAS failure");
    int length = (int)strlen(text);
    while (length > 0 && strchr(" \n", text[length - 1]))
        length--;
    yoke_error_set("ONNX Runtime: %.*s", length, text);
    ort->ReleaseStatus(failure);
    return system ? YOKE_ERROR_SYSTEM : YOKE_ERROR_INPUT;
}

static void discard_log(void *context, OrtLoggingLevel level, const char *category, const char *id,
                        const char *place, const char *message)
{
    (void)context, (void)level, (void)category, (void)id, (void)place, (void)message;
}

/* The user's, or the one that Yoke was configured with, or after a move to another machine the system's. */
static const char *library_path(void)
{
    const char *chosen = getenv("YOKE_ONNXRUNTIME");
    if (chosen && *chosen)
        return chosen;
    return access(ONNXRUNTIME_LIBRARY, F_OK) == 0 ? ONNXRUNTIME_LIBRARY : "libonnxruntime.so.1";
}

static yoke_status find_interface(const char *path)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const OrtApiBase *(*get_base)(void) = library ? dlsym(library, "OrtGetApiBase") : NULL;
    if (!get_base)
        return YOKE_FAIL(
            YOKE_ERROR_SYSTEM,
            "cannot load ONNX Runtime: %s; set YOKE_ONNXRUNTIME to the path of libonnxruntime.so", dlerror());
    const char *version = get_base()->GetVersionString();
    /* GetApi would print its refusal. */
    if (strncmp(version, "1.", 2) == 0 && strtol(version + 2, NULL, 10) < ONNX_API_VERSION)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s is ONNX Runtime %s, and Yoke needs 1.%d or later", path,
                         version, ONNX_API_VERSION);
    snprintf(library_name, sizeof library_name, "onnxruntime %s", version);
    ort = get_base()->GetApi(ONNX_API_VERSION);
    return ort ? YOKE_OK
               : YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s lacks version %d of the C interface", path,
                           ONNX_API_VERSION);
}

static yoke_status start(void)
{
    YOKE_TRY(find_interface(library_path()));
    OrtMemoryInfo *host;
    ONNX_TRY(ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &host));
    onnx_host_memory = host;
    ONNX_TRY(ort->CreateEnvWithCustomLogger(discard_log, NULL, ORT_LOGGING_LEVEL_FATAL, "yoke",
                                            &onnx_environment));
    /* This fails if the program uses ONNX Runtime too and has registered an allocator, which then serves. */
    ort->ReleaseStatus(ort->RegisterAllocator(onnx_environment, onnx_allocator()));
    return onnx_check(ort->DisableTelemetryEvents(onnx_environment));
}

yoke_status onnx_library_load(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    yoke_status status = YOKE_OK;
    pthread_mutex_lock(&lock);
    if (!onnx_environment) {
        /* Official builds otherwise store an identifier, and report their start before they can be told not
         * to. */
        struct environment changes = {0};
        environment_set(&changes, "ORT_DISABLE_TELEMETRY", "1");
        status = start();
        environment_restore(&changes);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

const char *onnx_library_name(void)
{
    return library_name;
}

bool onnx_library_has_cuda(void)
{
    char **providers;
    int count;
    if (onnx_check(ort->GetAvailableProviders(&providers, &count)) != YOKE_OK)
        return false;
    bool found = false;
    for (int i = 0; i < count; i++)
        found |= strcmp(providers[i], "CUDAExecutionProvider") == 0;
    ort->ReleaseStatus(ort->ReleaseAvailableProviders(providers, count));
    return found;
}
