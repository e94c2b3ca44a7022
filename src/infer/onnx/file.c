/* Walks the protocol buffer of an ONNX file, and edits it in place. Field numbers are those of onnx.proto. */
#include "file.h"

#include "src/io/input.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>

enum { WIRE_VARINT, WIRE_64_BITS, WIRE_BYTES, WIRE_32_BITS = 5 };
enum { MODEL_GRAPH = 7 };
enum {
    GRAPH_NODE = 1,
    GRAPH_UNUSED = 3,
    GRAPH_INITIALIZER = 5,
    GRAPH_INPUT = 11,
    GRAPH_OUTPUT,
    GRAPH_VALUE_INFO
};
enum { NODE_INPUT = 1, NODE_OPERATOR = 4, NODE_DOMAIN = 7 };
enum { TENSOR_SIZE = 1, TENSOR_NAME = 8, TENSOR_RAW_DATA };
enum {
    VALUE_TYPE = 2,
    TYPE_TENSOR = 1,
    TENSOR_TYPE_SHAPE = 2,
    SHAPE_AXIS = 1,
    AXIS_SIZE = 1,
    AXIS_UNUSED = 15
};

struct span {
    uint8_t *begin, *end;
};

struct field {
    uint8_t *tag;
    uint64_t number, integer;
    struct span contents; /* empty unless it holds bytes */
};

static bool take_varint(struct span *rest, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; shift < 64 && rest->begin != rest->end; shift += 7) {
        *value |= (uint64_t)(*rest->begin & 0x7f) << shift;
        if (*rest->begin++ < 0x80)
            return true;
    }
    return false;
}

/* False at the end, and at damage. */
static bool take_field(struct span *rest, struct field *field)
{
    uint64_t tag, length;
    *field = (struct field){.tag = rest->begin};
    if (!take_varint(rest, &tag))
        return false;
    field->number = tag >> 3;
    const int wire = tag & 7;
    if (wire == WIRE_VARINT)
        return take_varint(rest, &field->integer);
    if (wire == WIRE_64_BITS || wire == WIRE_32_BITS)
        length = wire == WIRE_64_BITS ? 8 : 4;
    else if (wire != WIRE_BYTES || !take_varint(rest, &length))
        return false;
    if (length > (uint64_t)(rest->end - rest->begin))
        return false;
    if (wire == WIRE_BYTES)
        field->contents = (struct span){rest->begin, rest->begin + length};
    rest->begin += length;
    return true;
}

static bool take_numbered(struct span *rest, uint64_t number, struct field *field)
{
    while (take_field(rest, field))
        if (field->number == number)
            return true;
    return false;
}

/* The contents of the first such field; empty if there is none. */
static struct span find(struct span message, uint64_t number)
{
    struct field field;
    return take_numbered(&message, number, &field) ? field.contents : (struct span){0};
}

static bool has_bytes(struct span span, const void *bytes, size_t size)
{
    return (size_t)(span.end - span.begin) == size && (size == 0 || memcmp(span.begin, bytes, size) == 0);
}

static bool has_text(struct span span, const char *text)
{
    return has_bytes(span, text, strlen(text));
}

/* A parser skips a field whose number it does not know. Both numbers are below 16, so the tag is one byte. */
static void hide(const struct field *field, int unused_number)
{
    *field->tag = (uint8_t)(unused_number << 3 | (*field->tag & 0x87));
}

static struct span find_graph(const struct onnx_file *file)
{
    return find((struct span){file->bytes, file->bytes + file->size}, MODEL_GRAPH);
}

static yoke_status map(const struct input *input, struct onnx_file *file)
{
    void *bytes = mmap(NULL, input->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE, input->descriptor, 0);
    if (bytes == MAP_FAILED)
        return input_failure(input->path);
    *file = (struct onnx_file){bytes, input->bytes};
    if (find_graph(file).begin)
        return YOKE_OK;
    const uint8_t version_tag = 1 << 3;
    return file->bytes[0] == version_tag
               ? BAD_INPUT(input, "is truncated or damaged: it holds no whole graph")
               : input_refuse(input, "an ONNX model");
}

yoke_status onnx_file_open(const char *path, struct onnx_file *file)
{
    *file = (struct onnx_file){0};
    struct input input;
    yoke_status status = input_open(path, &input);
    if (status == YOKE_OK)
        status = map(&input, file);
    input_close(&input);
    return status;
}

void onnx_file_close(struct onnx_file *file)
{
    if (file->bytes)
        munmap(file->bytes, file->size);
    *file = (struct onnx_file){0};
}

/* A writer may list the sizes one by one, or pack them into one field. */
static double count_elements(struct span tensor)
{
    double count = 1;
    for (struct field size; take_numbered(&tensor, TENSOR_SIZE, &size);) {
        if (!size.contents.begin)
            count *= (double)size.integer;
        while (take_varint(&size.contents, &size.integer))
            count *= (double)size.integer;
    }
    return count;
}

int64_t onnx_file_weight_bytes(const struct onnx_file *file)
{
    double bytes = 0;
    struct span graph = find_graph(file);
    for (struct field tensor; take_numbered(&graph, GRAPH_INITIALIZER, &tensor);)
        bytes += sizeof(float) * count_elements(tensor.contents);
    return (int64_t)fmin(fmax(bytes, (double)file->size), 0x1p60);
}

/* No reductions, branches or quantisation: with those, one sample's extreme value can change the others. */
static bool is_plain(struct span node)
{
    static const char *const operators[] = {"Abs",
                                            "Add",
                                            "AveragePool",
                                            "BatchNormalization",
                                            "Cast",
                                            "Celu",
                                            "Clip",
                                            "Concat",
                                            "Constant",
                                            "Conv",
                                            "ConvTranspose",
                                            "Cos",
                                            "Div",
                                            "Elu",
                                            "Erf",
                                            "Exp",
                                            "Flatten",
                                            "Gather",
                                            "Gelu",
                                            "Gemm",
                                            "GlobalAveragePool",
                                            "GlobalMaxPool",
                                            "GroupNormalization",
                                            "HardSigmoid",
                                            "HardSwish",
                                            "Identity",
                                            "InstanceNormalization",
                                            "LayerNormalization",
                                            "LeakyRelu",
                                            "Log",
                                            "LogSoftmax",
                                            "MatMul",
                                            "MaxPool",
                                            "Mish",
                                            "Mul",
                                            "Neg",
                                            "PRelu",
                                            "Pad",
                                            "Pow",
                                            "Reciprocal",
                                            "Relu",
                                            "Reshape",
                                            "Resize",
                                            "Selu",
                                            "Sigmoid",
                                            "Sin",
                                            "Slice",
                                            "Softmax",
                                            "Softplus",
                                            "Split",
                                            "Sqrt",
                                            "Squeeze",
                                            "Sub",
                                            "Tanh",
                                            "Transpose",
                                            "Unsqueeze"};
    for (size_t i = 0; i < sizeof operators / sizeof *operators; i++)
        if (has_text(find(node, NODE_OPERATOR), operators[i]))
            return has_text(find(node, NODE_DOMAIN), "");
    return false;
}

/* A Reshape to the constant [batch, ...] becomes one to [-1, ...]. */
static void free_reshape(struct span graph, struct span node, int64_t batch)
{
    struct field data, shape, tensor;
    if (!take_numbered(&node, NODE_INPUT, &data) || !take_numbered(&node, NODE_INPUT, &shape))
        return;
    while (take_numbered(&graph, GRAPH_INITIALIZER, &tensor)) {
        const struct span sizes = find(tensor.contents, TENSOR_RAW_DATA);
        if (has_bytes(find(tensor.contents, TENSOR_NAME), shape.contents.begin,
                      shape.contents.end - shape.contents.begin) &&
            sizes.end - sizes.begin >= (int)sizeof batch && memcmp(sizes.begin, &batch, sizeof batch) == 0)
            memcpy(sizes.begin, &(int64_t){-1}, sizeof batch);
    }
}

static void free_first_axis(struct span port)
{
    struct span axis = find(find(find(find(port, VALUE_TYPE), TYPE_TENSOR), TENSOR_TYPE_SHAPE), SHAPE_AXIS);
    struct field size;
    if (take_numbered(&axis, AXIS_SIZE, &size))
        hide(&size, AXIS_UNUSED);
}

bool onnx_file_free_batch(struct onnx_file *file, int64_t batch)
{
    const struct span graph = find_graph(file);
    struct field field;
    for (struct span rest = graph; take_field(&rest, &field);)
        if (field.number == GRAPH_INPUT || field.number == GRAPH_OUTPUT)
            free_first_axis(field.contents);
        else if (field.number == GRAPH_VALUE_INFO)
            hide(&field, GRAPH_UNUSED);
        else if (field.number == GRAPH_NODE && !is_plain(field.contents))
            return false;
        else if (field.number == GRAPH_NODE && has_text(find(field.contents, NODE_OPERATOR), "Reshape"))
            free_reshape(graph, field.contents, batch);
    return true;
}
