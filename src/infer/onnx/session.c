/* Loads a graph for the CPU or for one GPU's stream, and reads its ports. */
#include "session.h"

#include "file.h"
#include "memory.h"

#include "codelets/shapes.h"

#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

ONNXTensorElementDataType onnx_element_type(yoke_type type)
{
    static const ONNXTensorElementDataType types[] = {[YOKE_FLOAT32] = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                                                      [YOKE_FLOAT64] = ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE,
                                                      [YOKE_INT32] = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32,
                                                      [YOKE_INT64] = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64};
    return types[type];
}

yoke_status onnx_read_shape(const OrtTensorTypeAndShapeInfo *tensor, yoke_shape *shape)
{
    size_t rank;
    ONNX_TRY(ort->GetDimensionsCount(tensor, &rank));
    if (rank > YOKE_MAX_RANK)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "has more than %d axes", YOKE_MAX_RANK);
    *shape = (yoke_shape){(int)rank, {0}};
    return onnx_check(ort->GetDimensions(tensor, shape->size, rank));
}

bool onnx_same_shape(const yoke_shape *a, const yoke_shape *b)
{
    return a->rank == b->rank && memcmp(a->size, b->size, a->rank * sizeof *a->size) == 0;
}

static yoke_status describe_port(const OrtTypeInfo *info, yoke_port *port, int64_t *fixed_batch)
{
    const OrtTensorTypeAndShapeInfo *tensor;
    ONNX_TRY(ort->CastTypeInfoToTensorInfo(info, &tensor));
    if (!tensor)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "is a sequence, a map or optional; export it as a tensor");
    ONNXTensorElementDataType type;
    ONNX_TRY(ort->GetTensorElementType(tensor, &type));
    for (port->type = YOKE_FLOAT32; onnx_element_type(port->type) != type; port->type++)
        if (port->type == YOKE_INT64)
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "is not float32, float64, int32 or int64; convert it inside the model");
    yoke_shape shape;
    YOKE_TRY(onnx_read_shape(tensor, &shape));
    if (shape.rank == 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "has no first axis to count the samples");
    if (shape.size[0] > 0 && *fixed_batch > 0 && shape.size[0] != *fixed_batch)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "has %" PRId64 " entries on its first axis where another port has %" PRId64
                         ", and that axis must count the samples in all",
                         shape.size[0], *fixed_batch);
    *fixed_batch = MAX(*fixed_batch, shape.size[0]);
    port->sample = sample_of(&shape);
    return YOKE_OK;
}

static yoke_status read_port(struct onnx_session *session, int port)
{
    const bool input = port < session->input_count;
    const size_t index = input ? port : port - session->input_count;
    ONNX_TRY((input ? ort->SessionGetInputName : ort->SessionGetOutputName)(
        session->handle, index, onnx_allocator(), &session->names[port]));
    const char *name = session->ports[port].name = session->names[port];
    /* ONNX Runtime would leave the caller's array for such an output unwritten. */
    for (int other = 0; other < port; other++)
        if (strcmp(session->names[other], name) == 0)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "two ports are both '%s'; put an Identity node between them",
                             name);
    OrtTypeInfo *info;
    ONNX_TRY((input ? ort->SessionGetInputTypeInfo : ort->SessionGetOutputTypeInfo)(session->handle, index,
                                                                                    &info));
    const yoke_status status = describe_port(info, &session->ports[port], &session->fixed_batch);
    ort->ReleaseTypeInfo(info);
    return status == YOKE_OK
               ? YOKE_OK
               : YOKE_FAIL(status, "the %s '%s' %s", input ? "input" : "output", name, yoke_error_message());
}

static yoke_status read_ports(struct onnx_session *session)
{
    size_t inputs, outputs;
    ONNX_TRY(ort->SessionGetInputCount(session->handle, &inputs));
    ONNX_TRY(ort->SessionGetOutputCount(session->handle, &outputs));
    if (MIN(inputs, outputs) < 1 || MAX(inputs, outputs) > YOKE_MAX_PORTS)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "it has %zu inputs and %zu outputs, and a model has 1 to %d of each", inputs,
                         outputs, YOKE_MAX_PORTS);
    session->input_count = (int)inputs;
    session->port_count = (int)(inputs + outputs);
    for (int port = 0; port < session->port_count; port++)
        YOKE_TRY(read_port(session, port));
    return YOKE_OK;
}

static yoke_status add_cuda(const struct onnx_source *source, OrtCUDAProviderOptionsV2 *cuda,
                            OrtSessionOptions *options)
{
    char device[16];
    sprintf(device, "%d", source->gpu->device_id);
    /* The default search times every convolution algorithm at each new batch size, and the arena doubles. */
    const char *keys[] = {"device_id", "use_tf32", "cudnn_conv_algo_search", "arena_extend_strategy"};
    const char *values[] = {device, source->tf32 ? "1" : "0", "HEURISTIC", "kSameAsRequested"};
    ONNX_TRY(ort->UpdateCUDAProviderOptions(cuda, keys, values, sizeof keys / sizeof *keys));
    ONNX_TRY(ort->UpdateCUDAProviderOptionsWithValue(cuda, "user_compute_stream", source->gpu->queue));
    return onnx_check(ort->SessionOptionsAppendExecutionProvider_CUDA_V2(options, cuda));
}

static yoke_status set_options(const struct onnx_source *source, OrtSessionOptions *options)
{
    /* With one thread there is no pool: the caller of a run computes it. */
    ONNX_TRY(ort->SetIntraOpNumThreads(options, 1));
    ONNX_TRY(ort->SetInterOpNumThreads(options, 1));
    ONNX_TRY(ort->SetSessionLogSeverityLevel(options, ORT_LOGGING_LEVEL_FATAL));
    /* A pattern is kept for every shape ever seen, and looked up under a lock. */
    ONNX_TRY(ort->DisableMemPattern(options));
    ONNX_TRY(ort->DisableCpuMemArena(options));
    ONNX_TRY(ort->AddSessionConfigEntry(options, "session.use_env_allocators", "1"));
    if (source->prepared)
        ONNX_TRY(ort->SetSessionGraphOptimizationLevel(options, ORT_DISABLE_ALL));
    if (source->prepared_path) {
        ONNX_TRY(ort->SetOptimizedModelFilePath(options, source->prepared_path));
        ONNX_TRY(ort->AddSessionConfigEntry(
            options, "session.optimized_model_external_initializers_file_name", ONNX_PREPARED_WEIGHTS));
        ONNX_TRY(ort->AddSessionConfigEntry(options, "session.save_external_prepacked_constant_initializers",
                                            "1"));
    }
    if (!source->gpu)
        return YOKE_OK;
    OrtCUDAProviderOptionsV2 *cuda;
    ONNX_TRY(ort->CreateCUDAProviderOptions(&cuda));
    const yoke_status status = add_cuda(source, cuda, options);
    ort->ReleaseCUDAProviderOptions(cuda);
    return status;
}

static yoke_status load_freed(const struct onnx_source *source, struct onnx_file *file,
                              OrtSessionOptions *options, OrtSession **handle)
{
    YOKE_TRY(onnx_file_open(source->path, file));
    if (!onnx_file_free_batch(file, source->freed_batch))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "its batch size cannot be changed");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", source->path);
    ONNX_TRY(ort->AddSessionConfigEntry(options, "session.model_external_initializers_file_folder_path",
                                        dirname(path)));
    return onnx_check(
        ort->CreateSessionFromArray(onnx_environment, file->bytes, file->size, options, handle));
}

static yoke_status load(const struct onnx_source *source, OrtSessionOptions *options,
                        struct onnx_session *session)
{
    YOKE_TRY(set_options(source, options));
    struct onnx_file file = {0};
    const yoke_status status =
        source->freed_batch
            ? load_freed(source, &file, options, &session->handle)
            : onnx_check(ort->CreateSession(onnx_environment, source->path, options, &session->handle));
    onnx_file_close(&file);
    return status;
}

yoke_status onnx_session_open(const struct onnx_source *source, struct onnx_session *session)
{
    *session = (struct onnx_session){0};
    OrtSessionOptions *options;
    ONNX_TRY(ort->CreateSessionOptions(&options));
    const yoke_status status = load(source, options, session);
    ort->ReleaseSessionOptions(options);
    return status == YOKE_OK ? read_ports(session) : status;
}

void onnx_session_close(struct onnx_session *session)
{
    for (int port = 0; port < session->port_count; port++)
        onnx_allocator()->Free(onnx_allocator(), session->names[port]);
    if (session->handle)
        ort->ReleaseSession(session->handle);
    *session = (struct onnx_session){0};
}
