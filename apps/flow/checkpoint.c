/* The checkpoint: a header, the fields as little-endian doubles, and a checksum of both. */
#include "checkpoint.h"

#include "apps/shared.h"

#include <inttypes.h>

#define MAGIC "yokeflow"
#define FORMAT_VERSION 1
#define MAX_FIELDS (8 + HISTORY)
#define SAME_MESH 1e-9

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are written as they lie in memory");

struct header {
    char magic[8];
    int64_t version, dimensions, cells, faces, has_temperature;
    double fingerprint;
    struct numbers {
        struct clock clock;
        double base_temperature, gram[HISTORY][HISTORY];
    } numbers;
};

/* `stream` is NULL on all ranks but 0. */
struct file {
    const char *path;
    FILE *stream;
    uint64_t checksum;
};

static void add_to_checksum(struct file *file, const void *data, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)data + at, sizeof word);
        file->checksum = (file->checksum ^ file->checksum >> 32 ^ word) * 0x9e3779b97f4a7c15;
    }
}

/* Tells meshes apart by their faces and the order of those, but not by rounding. */
static double fingerprint_of(const yoke_mesh *mesh)
{
    double sum = 0;
    for (int64_t face = 0; face < mesh->faces; face++) {
        const double *centroid = mesh->face_centroid[face];
        const double place =
            centroid[0] - mesh->low[0] + 2 * (centroid[1] - mesh->low[1]) + 3 * (centroid[2] - mesh->low[2]);
        sum += place * length(mesh->face_area[face]) * (double)(1 + face % 7 + mesh->face_owner[face] % 11);
    }
    return sum;
}

static struct header header_of(const struct flow *flow)
{
    const yoke_mesh *mesh = flow->domain.mesh;
    struct header header = {.version = FORMAT_VERSION,
                            mesh->dimensions,
                            mesh->cells,
                            mesh->faces,
                            flow->heat.components,
                            fingerprint_of(mesh),
                            {flow->clock, .base_temperature = flow->base_temperature}};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    memcpy(header.numbers.gram, flow->coupling.poisson.gram, sizeof header.numbers.gram);
    return header;
}

static int list_fields(const struct flow *flow, yoke_vector *fields[MAX_FIELDS])
{
    int count = 0;
    for (int axis = 0; axis < flow->domain.dimensions; axis++)
        fields[count++] = flow->momentum.field[axis];
    if (flow->heat.components)
        fields[count++] = flow->heat.field[0];
    fields[count++] = flow->pressure;
    fields[count++] = flow->flux;
    fields[count++] = flow->previous_flux;
    fields[count++] = flow->coupling.poisson.solution;
    for (int i = 0; i < HISTORY; i++)
        fields[count++] = flow->coupling.poisson.history[i];
    return count;
}

static size_t bytes_of(const yoke_vector *field)
{
    return yoke_space_count(yoke_vector_space(field)) * sizeof(double);
}

static void put(struct file *file, const void *data, size_t bytes)
{
    add_to_checksum(file, data, bytes);
    if (file->stream)
        fwrite(data, 1, bytes, file->stream);
}

static yoke_status put_all(struct flow *flow, struct file *file)
{
    YOKE_TRY(poisson_settle(&flow->coupling.poisson));
    const struct header header = header_of(flow);
    put(file, &header, sizeof header);
    yoke_vector *fields[MAX_FIELDS];
    for (int i = 0, count = list_fields(flow, fields); i < count; i++) {
        YOKE_TRY(yoke_vector_get(fields[i], flow->scratch));
        put(file, flow->scratch, bytes_of(fields[i]));
    }
    put(file, &(uint64_t){file->checksum}, sizeof file->checksum);
    return YOKE_OK;
}

yoke_status checkpoint_write(struct flow *flow, const char *path)
{
    yoke_runtime *runtime = flow->algebra.runtime;
    yoke_output *output = NULL;
    YOKE_TRY(yoke_runtime_agree(
        runtime, yoke_runtime_rank(runtime, NULL) == 0 ? yoke_output_open(path, &output) : YOKE_OK));
    const yoke_status status =
        put_all(flow, &(struct file){path, .stream = output ? yoke_output_stream(output) : NULL});
    if (status == YOKE_OK)
        return yoke_runtime_agree(runtime, output ? yoke_output_commit(output) : YOKE_OK);
    yoke_output_discard(output);
    return status;
}

static yoke_status take(struct file *file, void *data, size_t bytes)
{
    if (file->stream && fread(data, 1, bytes, file->stream) != bytes)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: the checkpoint is cut short", file->path);
    add_to_checksum(file, data, bytes);
    return YOKE_OK;
}

/* A step that is lost in the time's rounding would never reach the end. */
static bool is_possible(const struct clock *clock)
{
    const double numbers[] = {clock->time,          clock->steps, clock->step,
                              clock->previous_step, clock->pace,  clock->longest_step};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (!(numbers[i] >= 0 && isfinite(numbers[i])))
            return false;
    return clock->steps == 0 ? clock->time == 0 : clock->time + clock->pace / 2 > clock->time;
}

static yoke_status open_and_check(const struct flow *flow, struct file *file, struct header *header)
{
    if (!(file->stream = fopen(file->path, "rb")))
        return cannot_read(file->path);
    const yoke_status status = take(file, header, sizeof *header);
    if (memcmp(header->magic, MAGIC, sizeof header->magic) != 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s is not a checkpoint of a flow", file->path);
    YOKE_TRY(status);
    if (header->version != FORMAT_VERSION)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s has version %" PRId64 ", but this Yoke reads version %d",
                         file->path, header->version, FORMAT_VERSION);
    const struct header own = header_of(flow);
    if (header->dimensions != own.dimensions || header->cells != own.cells || header->faces != own.faces ||
        !(fabs(header->fingerprint - own.fingerprint) <= SAME_MESH * own.fingerprint))
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "%s is from another mesh, of %" PRId64 " cells; this one has %" PRId64, file->path,
                         header->cells, own.cells);
    if (header->has_temperature != own.has_temperature)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s has %s temperature, unlike this case", file->path,
                         header->has_temperature ? "a" : "no");
    if (!is_possible(&header->numbers.clock))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s is damaged: its time or its step is impossible", file->path);
    return YOKE_OK;
}

static yoke_status check_end(struct file *file)
{
    const uint64_t expected = file->checksum;
    uint64_t stored = expected;
    YOKE_TRY(take(file, &stored, sizeof stored));
    return stored == expected
               ? YOKE_OK
               : YOKE_FAIL(YOKE_ERROR_INPUT, "%s is damaged: its checksum is wrong", file->path);
}

static yoke_status take_all(struct flow *flow, struct file *file)
{
    yoke_runtime *runtime = flow->algebra.runtime;
    struct header header = {0};
    struct numbers *numbers = &header.numbers;
    YOKE_TRY(yoke_runtime_agree(
        runtime, yoke_runtime_rank(runtime, NULL) == 0 ? open_and_check(flow, file, &header) : YOKE_OK));
    YOKE_TRY(yoke_runtime_broadcast(runtime, (double *)numbers, sizeof *numbers / sizeof(double)));
    flow->clock = numbers->clock;
    memcpy(flow->coupling.poisson.gram, numbers->gram, sizeof numbers->gram);
    yoke_vector *fields[MAX_FIELDS];
    for (int i = 0, count = list_fields(flow, fields); i < count; i++) {
        YOKE_TRY(yoke_runtime_agree(runtime, take(file, flow->scratch, bytes_of(fields[i]))));
        for (int64_t cell = 0; fields[i] == flow->heat.field[0] && cell < header.cells; cell++)
            flow->scratch[cell] += numbers->base_temperature - flow->base_temperature;
        YOKE_TRY(yoke_vector_set(fields[i], flow->scratch));
    }
    return yoke_runtime_agree(runtime, check_end(file));
}

yoke_status checkpoint_read(struct flow *flow, const char *path)
{
    struct file file = {.path = path};
    const yoke_status status = take_all(flow, &file);
    if (file.stream)
        fclose(file.stream);
    return status;
}
