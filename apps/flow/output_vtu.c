/* Writes VTU and PVD files. Arrays are binary in base64, which unlike appended raw data is sound XML. */
#include "output_vtu.h"

#include "apps/shared.h"
#include "output_series.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define VTU_NAME "fields-%06d.vtu"
#define DATA_SET "<DataSet timestep=\""

enum { CHUNK_BYTES = 3 * 8 * 1024 };

/* VTK's type for each shape, and its order of the corners: only its prism runs the other way round. */
static const uint8_t vtk_types[YOKE_CELL_SHAPES] = {5, 9, 10, 12, 13, 14};
static const int prism_corners[] = {0, 2, 1, 3, 5, 4};

struct encoder {
    FILE *stream;
    size_t used;
    unsigned char bytes[CHUNK_BYTES + sizeof(double)];
    char pairs[4096][2]; /* the two letters for each 12 bits */
    char text[CHUNK_BYTES / 3 * 4];
};

static void encoder_init(struct encoder *encoder, FILE *stream)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    encoder->stream = stream;
    encoder->used = 0;
    for (int bits = 0; bits < 4096; bits++) {
        encoder->pairs[bits][0] = letters[bits >> 6];
        encoder->pairs[bits][1] = letters[bits & 63];
    }
}

/* Writes the first `count` bytes, which are whole threes unless they are the array's last. */
static void encode(struct encoder *encoder, size_t count)
{
    const size_t padding = (3 - count % 3) % 3;
    memset(encoder->bytes + count, 0, padding);
    char *text = encoder->text;
    for (const unsigned char *bytes = encoder->bytes; bytes < encoder->bytes + count; bytes += 3, text += 4) {
        const unsigned bits = bytes[0] << 16 | bytes[1] << 8 | bytes[2];
        memcpy(text, encoder->pairs[bits >> 12], 2);
        memcpy(text + 2, encoder->pairs[bits & 4095], 2);
    }
    memset(text - padding, '=', padding);
    fwrite(encoder->text, 1, text - encoder->text, encoder->stream);
    encoder->used -= count;
    memmove(encoder->bytes, encoder->bytes + count, encoder->used);
}

static inline void put(struct encoder *encoder, const void *value, size_t bytes)
{
    memcpy(encoder->bytes + encoder->used, value, bytes);
    if ((encoder->used += bytes) >= CHUNK_BYTES)
        encode(encoder, CHUNK_BYTES);
}

static void start_array(struct encoder *encoder, const char *name, const char *type, int components,
                        uint64_t bytes)
{
    fprintf(encoder->stream, "<DataArray Name=\"%s\" type=\"%s\" format=\"binary\"", name, type);
    if (components > 1)
        fprintf(encoder->stream, " NumberOfComponents=\"%d\"", components);
    fputc('>', encoder->stream);
    put(encoder, &bytes, sizeof bytes);
}

static void end_array(struct encoder *encoder)
{
    encode(encoder, encoder->used);
    fputs("</DataArray>\n", encoder->stream);
}

static void write_mesh(struct encoder *encoder, const yoke_mesh *mesh)
{
    fputs("<Points>\n", encoder->stream);
    start_array(encoder, "Points", "Float64", 3, mesh->points * sizeof *mesh->point);
    for (int64_t point = 0; point < mesh->points; point++)
        for (int axis = 0; axis < 3; axis++)
            put(encoder, &mesh->point[point][axis], sizeof(double));
    end_array(encoder);
    fputs("</Points>\n<Cells>\n", encoder->stream);
    start_array(encoder, "connectivity", "Int32", 1, mesh->corner_start[mesh->cells] * sizeof(int32_t));
    for (int64_t cell = 0; cell < mesh->cells; cell++)
        for (int64_t start = mesh->corner_start[cell], i = 0; start + i < mesh->corner_start[cell + 1]; i++)
            put(encoder,
                &mesh->cell_corners[start + (mesh->cell_shape[cell] == YOKE_PRISM ? prism_corners[i] : i)],
                sizeof(int32_t));
    end_array(encoder);
    start_array(encoder, "offsets", "Int32", 1, mesh->cells * sizeof(int32_t));
    for (int64_t cell = 0; cell < mesh->cells; cell++)
        put(encoder, &(int32_t){mesh->corner_start[cell + 1]}, sizeof(int32_t));
    end_array(encoder);
    start_array(encoder, "types", "UInt8", 1, mesh->cells);
    for (int64_t cell = 0; cell < mesh->cells; cell++)
        put(encoder, &vtk_types[mesh->cell_shape[cell]], 1);
    end_array(encoder);
    fputs("</Cells>\n", encoder->stream);
}

static void write_field(struct encoder *encoder, int64_t cells, const struct output_field *field)
{
    const int components = field->components[1] ? 3 : 1;
    start_array(encoder, field->name, "Float64", components, cells * components * sizeof(double));
    for (int64_t cell = 0; cell < cells; cell++)
        for (int i = 0; i < components; i++)
            put(encoder, &(double){field->components[i] ? field->components[i][cell] : 0}, sizeof(double));
    end_array(encoder);
}

static void start_file(FILE *stream, const char *type)
{
    fprintf(stream,
            "<?xml version=\"1.0\"?>\n<VTKFile type=\"%s\" version=\"1.0\" byte_order=\"%sEndian\" "
            "header_type=\"UInt64\">\n<%s>\n",
            type, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? "Big" : "Little", type);
}

static yoke_status write_vtu(const char *path, const yoke_mesh *mesh, double time,
                             const struct output_field *fields)
{
    yoke_output *output;
    YOKE_TRY(yoke_output_open(path, &output));
    FILE *stream = yoke_output_stream(output);
    struct encoder encoder;
    encoder_init(&encoder, stream);
    start_file(stream, "UnstructuredGrid");
    fprintf(stream,
            "<FieldData><DataArray Name=\"TimeValue\" type=\"Float64\" NumberOfTuples=\"1\" "
            "format=\"ascii\">" TIME_FORMAT "</DataArray></FieldData>\n"
            "<Piece NumberOfPoints=\"%" PRId64 "\" NumberOfCells=\"%" PRId64 "\">\n",
            time, mesh->points, mesh->cells);
    write_mesh(&encoder, mesh);
    fputs("<CellData>\n", stream);
    for (const struct output_field *field = fields; field->name; field++)
        write_field(&encoder, mesh->cells, field);
    fputs("</CellData>\n</Piece>\n</UnstructuredGrid>\n</VTKFile>\n", stream);
    return yoke_output_commit(output);
}

static struct path vtu_path(const struct collection *collection, int number)
{
    return format_path("%s/" VTU_NAME, collection->directory, number);
}

static struct path pvd_path(const struct collection *collection)
{
    return format_path("%s/fields.pvd", collection->directory);
}

static yoke_status write_pvd(const struct collection *collection)
{
    yoke_output *output;
    YOKE_TRY(yoke_output_open(pvd_path(collection).text, &output));
    FILE *stream = yoke_output_stream(output);
    start_file(stream, "Collection");
    for (int i = 0; i < collection->count; i++)
        fprintf(stream, DATA_SET TIME_FORMAT "\" file=\"" VTU_NAME "\"/>\n", collection->times[i], i);
    fputs("</Collection>\n</VTKFile>\n", stream);
    return yoke_output_commit(output);
}

static yoke_status add_time(struct collection *collection, double time)
{
    double *times = reallocarray(collection->times, collection->count + 1, sizeof *times);
    if (!times)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory");
    collection->times = times;
    times[collection->count++] = time;
    return YOKE_OK;
}

static yoke_status read_pvd(FILE *stream, struct collection *collection)
{
    for (char line[256]; fgets(line, sizeof line, stream);)
        if (strncmp(line, DATA_SET, strlen(DATA_SET)) == 0)
            YOKE_TRY(add_time(collection, strtod(line + strlen(DATA_SET), NULL)));
    return ferror(stream) ? cannot_read(pvd_path(collection).text) : YOKE_OK;
}

yoke_status collection_open(const char *directory, double start_time, struct collection *collection)
{
    *collection = (struct collection){.directory = directory};
    FILE *stream = fopen(pvd_path(collection).text, "r");
    if (!stream && errno != ENOENT)
        return cannot_read(pvd_path(collection).text);
    const yoke_status status = stream ? read_pvd(stream, collection) : YOKE_OK;
    if (stream)
        fclose(stream);
    YOKE_TRY(status);
    const int listed = collection->count;
    while (collection->count &&
           !(start_time > 0 && not_later(collection->times[collection->count - 1], start_time)))
        collection->count--;
    YOKE_TRY(write_pvd(collection));
    for (int i = collection->count; i < listed; i++)
        unlink(vtu_path(collection, i).text);
    return YOKE_OK;
}

yoke_status collection_add(struct collection *collection, const yoke_mesh *mesh, double time,
                           const struct output_field *fields)
{
    if (collection->count && not_later(time, collection->times[collection->count - 1]))
        collection->count--;
    YOKE_TRY(write_vtu(vtu_path(collection, collection->count).text, mesh, time, fields));
    YOKE_TRY(add_time(collection, time));
    return write_pvd(collection);
}

void collection_close(struct collection *collection)
{
    free(collection->times);
}
