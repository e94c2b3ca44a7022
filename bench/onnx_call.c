/* Times one model on the arrays in some files, through Yoke's C API or through ONNX Runtime's own.
 *
 *     onnx_call MODEL REPEAT THREADS CALLERS BATCH PATTERN INPUTS NAME FILE...
 *
 * THREADS 0 means Yoke. Else each of CALLERS threads runs its share, BATCH samples at a time, on a session
 * with a pool of THREADS and with or without memory patterns. The first INPUTS ports are inputs; the others'
 * files give the outputs' shapes and get their values. It prints the median seconds of a call. */
#include <yoke/yoke.h>

#include <dlfcn.h>
#include <onnxruntime_c_api.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#define PORTS (2 * YOKE_MAX_PORTS)

static const OrtApi *ort;
static OrtSession *session;
static yoke_model *model;
static const char *names[PORTS];
static yoke_array arrays[PORTS];
static int threads, callers, inputs, ports;
static int64_t batch, pieces;
static OrtValue *(*values)[PORTS]; /* made beforehand for each piece, so that the peer pays only for Run */

static void require(bool success, const char *message)
{
    if (!success) {
        fprintf(stderr, "onnx_call: %s\n", message);
        exit(1);
    }
}

static void check_yoke(yoke_status status)
{
    if (status != YOKE_OK)
        require(false, yoke_error_message());
}

static void check(OrtStatus *failure)
{
    if (failure)
        require(false, ort->GetErrorMessage(failure));
}

static void wrap_pieces(void)
{
    const int64_t samples = arrays->shape.size[0];
    OrtMemoryInfo *host;
    check(ort->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &host));
    pieces = (samples + batch - 1) / batch;
    require((values = calloc(pieces, sizeof *values)), "no memory");
    for (int64_t piece = 0; piece < pieces; piece++)
        for (int port = 0; port < ports; port++) {
            const yoke_array *array = &arrays[port];
            const int64_t bytes = yoke_shape_count(&array->shape) / samples * yoke_type_bytes(array->type);
            yoke_shape shape = array->shape;
            shape.size[0] = MIN(batch, samples - piece * batch);
            check(ort->CreateTensorWithDataAsOrtValue(host, (char *)array->data + piece * batch * bytes,
                                                      shape.size[0] * bytes, shape.size, shape.rank,
                                                      array->type == YOKE_INT64
                                                          ? ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64
                                                          : ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                                                      &values[piece][port]));
        }
}

static void start_peer(const char *path, bool pattern)
{
    void *library = dlopen(ONNXRUNTIME_LIBRARY, RTLD_NOW);
    require(library, "cannot load " ONNXRUNTIME_LIBRARY);
    const OrtApiBase *(*get_base)(void) = dlsym(library, "OrtGetApiBase");
    ort = get_base()->GetApi(ORT_API_VERSION);
    OrtEnv *environment;
    OrtSessionOptions *options;
    check(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "peer", &environment));
    check(ort->CreateSessionOptions(&options));
    check(ort->SetIntraOpNumThreads(options, threads));
    check(pattern ? ort->EnableMemPattern(options) : ort->DisableMemPattern(options));
    check(ort->CreateSession(environment, path, options, &session));
    wrap_pieces();
}

static void *run_share(void *caller)
{
    const int index = *(int *)caller;
    for (int64_t piece = pieces * index / callers; piece < pieces * (index + 1) / callers; piece++)
        check(ort->Run(session, NULL, names, (const OrtValue *const *)values[piece], inputs, names + inputs,
                       ports - inputs, values[piece] + inputs));
    return NULL;
}

static void call_peer(void)
{
    const int count = callers;
    pthread_t others[count];
    int indices[count];
    for (int caller = 1; caller < count; caller++) {
        indices[caller] = caller;
        require(pthread_create(&others[caller], NULL, run_share, &indices[caller]) == 0, "no thread");
    }
    run_share(&(int){0});
    for (int caller = 1; caller < count; caller++)
        pthread_join(others[caller], NULL);
}

static int compare(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* Two calls warm up: ONNX Runtime lays out its memory anew in the second. */
static double time_calls(int repeat)
{
    enum { WARM_UP = 2 };
    double *seconds = calloc(WARM_UP + repeat, sizeof *seconds);
    require(seconds, "no memory");
    for (int call = 0; call < WARM_UP + repeat; call++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        if (threads)
            call_peer();
        else
            check_yoke(yoke_model_run(model, arrays, arrays + inputs));
        clock_gettime(CLOCK_MONOTONIC, &end);
        seconds[call] = (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec);
    }
    qsort(seconds + WARM_UP, repeat, sizeof *seconds, compare);
    const double median = seconds[WARM_UP + repeat / 2];
    free(seconds);
    return median;
}

int main(int argc, char **argv)
{
    ports = (argc - 8) / 2;
    require(ports >= 2 && ports <= PORTS, "bench/run onnx runs this program");
    threads = atoi(argv[3]), callers = atoi(argv[4]), batch = atoll(argv[5]), inputs = atoi(argv[7]);
    require(callers > 0 && batch > 0, "CALLERS and BATCH must be positive");
    for (int port = 0; port < ports; port++) {
        names[port] = argv[8 + 2 * port];
        if (yoke_array_read(argv[9 + 2 * port], YOKE_FLOAT32, &arrays[port]) != YOKE_OK)
            check_yoke(yoke_array_read(argv[9 + 2 * port], YOKE_INT64, &arrays[port]));
    }
    yoke_runtime *runtime = NULL;
    if (threads) {
        start_peer(argv[1], atoi(argv[6]));
    } else {
        check_yoke(yoke_runtime_create(&(yoke_runtime_options){.devices = "cpu"}, &runtime));
        check_yoke(yoke_model_load(runtime, argv[1], NULL, &model));
    }
    printf("%g\n", time_calls(atoi(argv[2])));
    for (int port = inputs; port < ports; port++)
        check_yoke(yoke_array_write(argv[9 + 2 * port], &arrays[port]));
    yoke_model_destroy(model);
    return yoke_runtime_destroy(runtime);
}
