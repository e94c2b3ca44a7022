/* The header of a .npy file: a magic string, a version, a length, and a Python dictionary literal. */
#include "src/io/npy_header.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_BYTES = 6, MAX_TEXT_BYTES = 1 << 20, WORD_BYTES = 32 };

struct parser {
    const struct input *input;
    const char *start, *next;
    bool integers;
};

static yoke_status malformed(const struct parser *parser)
{
    return BAD_INPUT(parser->input, "its .npy header is damaged at character %td",
                     parser->next - parser->start + 1);
}

static bool take(struct parser *parser, const char *token)
{
    parser->next += strspn(parser->next, " \t\r\n");
    if (strncmp(parser->next, token, strlen(token)) != 0)
        return false;
    parser->next += strlen(token);
    return true;
}

static bool take_string(struct parser *parser, char word[WORD_BYTES])
{
    if (!take(parser, "'") && !take(parser, "\""))
        return false;
    const char *end = strchr(parser->next, parser->next[-1]);
    if (!end || end - parser->next >= WORD_BYTES)
        return false;
    snprintf(word, WORD_BYTES, "%.*s", (int)(end - parser->next), parser->next);
    parser->next = end + 1;
    return true;
}

static yoke_status refuse_type(const struct parser *parser, const char *type)
{
    const char *contents = "values", *fix = parser->integers ? "convert it with array.astype('int64')"
                                                             : "convert it with array.astype('float32')";
    switch (type[strspn(type, "<>|=")]) {
    case 'f':
        contents = "floats";
        break;
    case 'i':
    case 'u':
        contents = "integers";
        break;
    case 'b':
        contents = "booleans";
        break;
    case 'c':
        contents = "complex numbers";
        fix = "save array.real or abs(array)";
        break;
    case 'O':
        contents = "Python objects";
        fix = "give its rows one length and save numpy.array(rows, 'float32')";
        break;
    case 'S':
    case 'U':
        contents = "text";
        break;
    }
    return BAD_INPUT(parser->input, "holds %s of type '%s', not %s; %s", contents, type,
                     parser->integers ? "integers" : "float16, float32 or float64", fix);
}

static yoke_status parse_type(struct parser *parser, struct encoding *encoding)
{
    char type[WORD_BYTES] = "";
    if (take(parser, "["))
        return BAD_INPUT(parser->input, "holds a structured array; save one field, as array['name']");
    if (!take_string(parser, type))
        return malformed(parser);
    const char *kind = type + (strspn(type, "<>|=") > 0);
    if (strlen(kind) != 2 || !strchr(parser->integers ? "iub" : "f", kind[0]) ||
        !strchr(parser->integers ? "1248" : "248", kind[1]))
        return refuse_type(parser, type);
    *encoding = (struct encoding){
        .bytes = kind[1] - '0', .big_endian = type[0] == '>', .is_unsigned = strchr("ub", kind[0])};
    return YOKE_OK;
}

static yoke_status parse_shape(struct parser *parser, yoke_shape *shape)
{
    shape->rank = 0;
    if (!take(parser, "("))
        return malformed(parser);
    for (bool more = true; !take(parser, ")"); more = take(parser, ",")) {
        if (!more || *parser->next < '0' || *parser->next > '9')
            return malformed(parser);
        if (shape->rank == YOKE_MAX_RANK)
            return BAD_INPUT(parser->input, "has more than %d axes", YOKE_MAX_RANK);
        char *end;
        shape->size[shape->rank++] = strtoll(parser->next, &end, 10); /* saturates; refused later */
        parser->next = end + (*end == 'L');                           /* Python 2 wrote 3L */
    }
    return YOKE_OK;
}

static yoke_status parse_dictionary(struct parser *parser, struct npy_header *header)
{
    bool has_type = false, has_order = false, has_shape = false;
    if (!take(parser, "{"))
        return malformed(parser);
    for (bool more = true; !take(parser, "}"); more = take(parser, ",")) {
        char key[WORD_BYTES];
        if (!more || !take_string(parser, key) || !take(parser, ":"))
            return malformed(parser);
        if (strcmp(key, "descr") == 0) {
            YOKE_TRY(parse_type(parser, &header->encoding));
            has_type = true;
        } else if (strcmp(key, "shape") == 0) {
            YOKE_TRY(parse_shape(parser, &header->shape));
            has_shape = true;
        } else if (strcmp(key, "fortran_order") == 0 &&
                   ((header->fortran_order = take(parser, "True")) || take(parser, "False"))) {
            has_order = true;
        } else {
            return malformed(parser);
        }
    }
    return has_type && has_order && has_shape ? YOKE_OK : malformed(parser);
}

static yoke_status check_size(const struct input *input, const struct npy_header *header)
{
    const yoke_shape_text shape = yoke_shape_format(&header->shape);
    const int64_t present = input->bytes - header->data_offset;
    int64_t needed;
    if (!shape_bytes(&header->shape, header->encoding.bytes, &needed))
        return BAD_INPUT(input, "its shape %s is too large for any array", shape.text);
    if (needed != present)
        return BAD_INPUT(input, "%s: its shape %s needs %" PRId64 " bytes of data, and it has %" PRId64,
                         needed > present ? "is truncated" : "is damaged or holds several arrays", shape.text,
                         needed, present);
    return YOKE_OK;
}

bool is_npy(const struct input *input)
{
    char magic[MAGIC_BYTES];
    const int present = input->bytes < MAGIC_BYTES ? (int)input->bytes : MAGIC_BYTES;
    return input_read(input, 0, present, magic) == YOKE_OK && memcmp(magic, MAGIC, present) == 0;
}

yoke_status npy_header_read(const struct input *input, bool integers, struct npy_header *header)
{
    if (!is_npy(input))
        return input_refuse(input, "a NumPy .npy file");

    unsigned char version[2];
    YOKE_TRY(input_read(input, MAGIC_BYTES, sizeof version, version));
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        return BAD_INPUT(input, "has .npy version %d.%d; 1.0, 2.0 and 3.0 can be read", version[0],
                         version[1]);
    const int length_offset = MAGIC_BYTES + sizeof version, length_bytes = version[0] == 1 ? 2 : 4;
    uint32_t length = 0;
    YOKE_TRY(input_read(input, length_offset, length_bytes, &length));
    if (length > MAX_TEXT_BYTES)
        return BAD_INPUT(input, "its .npy header is damaged: it claims %" PRIu32 " bytes", length);
    *header = (struct npy_header){.data_offset = length_offset + length_bytes + length};

    char *text = calloc(length + 1, 1);
    if (!text)
        return out_of_memory(input->path);
    yoke_status status = input_read(input, length_offset + length_bytes, length, text);
    if (status == YOKE_OK)
        status = parse_dictionary(&(struct parser){input, text, text, integers}, header);
    free(text);
    return status == YOKE_OK ? check_size(input, header) : status;
}

void npy_header_write(FILE *stream, const yoke_shape *shape, yoke_type type)
{
    enum { PREFIX_BYTES = MAGIC_BYTES + 4, ALIGNMENT = 64 };
    const yoke_shape_text list = yoke_shape_format(shape);
    char text[sizeof list.text + 64];
    const int used = sprintf(text, "{'descr': '<%c%d', 'fortran_order': False, 'shape': (%.*s%s), }",
                             yoke_type_is_integer(type) ? 'i' : 'f', yoke_type_bytes(type),
                             (int)strlen(list.text) - 2, list.text + 1, shape->rank == 1 ? "," : "");
    const int length = (PREFIX_BYTES + used + ALIGNMENT) / ALIGNMENT * ALIGNMENT - PREFIX_BYTES;
    fprintf(stream, MAGIC "%c%c%c%c%-*s\n", 1, 0, length % 256, length / 256, length - 1, text);
}
