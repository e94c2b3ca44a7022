/* Reads, checks and writes a data set's folder. */
#include "dataset.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT_VERSION 1
#define MAX_CONDITIONS_BYTES (1 << 20)
#define CONDITIONS_FILE "%s/conditions.json"
#define TEMPERATURE_FILE "%s/%s-temperature.npy"
#define FLUX_FILE "%s/%s-flux.npy"

const char *const part_names[PARTS] = {"train", "validation", "test"};

struct triples triples_of(const yoke_array *temperature)
{
    const int64_t *size = temperature->shape.size;
    return temperature->shape.rank == 4
               ? (struct triples){temperature->data, size[0], TRIPLE, size[2], size[3]}
               : (struct triples){temperature->data, size[0] - (TRIPLE - 1), 1, size[1], size[2]};
}

static yoke_status read_conditions(const char *path, struct conditions *conditions)
{
    *conditions = unknown_conditions();
    struct stat facts;
    if (stat(path, &facts) != 0)
        return YOKE_OK;
    if (!S_ISREG(facts.st_mode) || facts.st_size > MAX_CONDITIONS_BYTES)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: is not a file of up to 1 MiB", path);
    json_error_t error;
    json_auto_t *root = json_load_file(path, JSON_REJECT_DUPLICATES, &error);
    if (!root)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s:%d: %s", path, error.line, error.text);
    const json_int_t version = json_integer_value(json_object_get(root, "version"));
    if (version == 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: it needs \"version\": %d", path, FORMAT_VERSION);
    if (version != FORMAT_VERSION)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: has version %lld, and this Yoke reads %d", path, version,
                         FORMAT_VERSION);
    if (json_is_null(json_object_get(root, "conditions")))
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "%s: 'yoke heat generate' did not finish writing this set; run it again", path);
    return conditions_from_json(json_object_get(root, "conditions"), path, conditions);
}

yoke_status dataset_find_conditions(const char *temperature_path, struct conditions *conditions)
{
    const char *slash = strrchr(temperature_path, '/');
    const struct path folder =
        slash ? format_path("%.*s", (int)(slash - temperature_path), temperature_path) : format_path(".");
    const struct path whole = format_path("%s/%s", folder.text, slash ? slash + 1 : temperature_path);
    for (int part = 0; part < PARTS; part++)
        if (strcmp(whole.text, format_path(TEMPERATURE_FILE, folder.text, part_names[part]).text) == 0)
            return read_conditions(format_path(CONDITIONS_FILE, folder.text).text, conditions);
    *conditions = unknown_conditions();
    return YOKE_OK;
}

yoke_status dataset_prepare_folder(const char *folder)
{
    YOKE_TRY(make_folder(folder));
    const struct path path = format_path(CONDITIONS_FILE, folder);
    json_auto_t *earlier = json_load_file(path.text, 0, NULL);
    const bool generated = json_object_get(earlier, "generated");
    for (int part = 0; part <= PARTS; part++) {
        const char *name = part < PARTS ? part_names[part] : "recording";
        const struct path files[] = {format_path(TEMPERATURE_FILE, folder, name),
                                     format_path(FLUX_FILE, folder, name)};
        for (int i = 0; i < 2; i++) {
            if (!generated && access(files[i].text, F_OK) == 0)
                return YOKE_FAIL(
                    YOKE_ERROR_INPUT,
                    "%s was not made by 'yoke heat generate', and would be lost: name another folder",
                    files[i].text);
            YOKE_TRY(check_output(files[i].text, (const char *[]){NULL}));
        }
    }
    return check_output(path.text, (const char *[]){NULL});
}

yoke_status dataset_check_output(const char *folder, const char *path)
{
    for (int part = 0; part < PARTS; part++)
        YOKE_TRY(
            check_output(path, (const char *[]){format_path(TEMPERATURE_FILE, folder, part_names[part]).text,
                                                format_path(FLUX_FILE, folder, part_names[part]).text,
                                                format_path(CONDITIONS_FILE, folder).text, NULL}));
    return YOKE_OK;
}

/* The conditions twice, and the two arrays of each part and of the recording. */
struct outputs {
    yoke_output *files[2 + 2 * (PARTS + 1)];
    int count;
};

static yoke_status put_array(struct outputs *outputs, struct path path, const yoke_array *array)
{
    YOKE_TRY(yoke_output_open(path.text, &outputs->files[outputs->count]));
    return yoke_array_put(array, outputs->files[outputs->count++]);
}

static yoke_status put_conditions(struct outputs *outputs, const char *folder, const json_t *root)
{
    YOKE_TRY(yoke_output_open(format_path(CONDITIONS_FILE, folder).text, &outputs->files[outputs->count]));
    FILE *stream = yoke_output_stream(outputs->files[outputs->count++]);
    json_dumpf(root, stream, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    fputc('\n', stream);
    return YOKE_OK;
}

/* While the arrays are being replaced the conditions are null, so not even a kill leaves a readable mixture.
 */
static yoke_status put_files(struct outputs *outputs, const struct dataset *dataset, const char *folder,
                             json_t *origin)
{
    json_auto_t *root = json_pack("{si sn sO}", "version", FORMAT_VERSION, "conditions", "generated", origin);
    YOKE_TRY(put_conditions(outputs, folder, root));
    for (int part = 0; part <= PARTS; part++) {
        const char *name = part < PARTS ? part_names[part] : "recording";
        const struct samples *samples = part < PARTS ? &dataset->parts[part] : &dataset->recording;
        YOKE_TRY(put_array(outputs, format_path(TEMPERATURE_FILE, folder, name), &samples->temperature));
        YOKE_TRY(put_array(outputs, format_path(FLUX_FILE, folder, name), &samples->flux));
    }
    json_object_set_new(root, "conditions", conditions_to_json(&dataset->conditions));
    return put_conditions(outputs, folder, root);
}

yoke_status dataset_write(const struct dataset *dataset, const char *folder, json_t *origin)
{
    struct outputs outputs = {0};
    const yoke_status status = put_files(&outputs, dataset, folder, origin);
    if (status == YOKE_OK)
        return yoke_output_commit_all(outputs.files, outputs.count);
    while (outputs.count > 0)
        yoke_output_discard(outputs.files[--outputs.count]);
    return status;
}

static yoke_status check_finite(const char *path, const yoke_array *array)
{
    const float *values = array->data;
    const int64_t count = yoke_shape_count(&array->shape), columns = array->shape.size[array->shape.rank - 1],
                  rows = array->shape.size[array->shape.rank - 2];
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "%s: sample %" PRId64 " has %g in row %" PRId64 ", column %" PRId64, path,
                             i / (count / array->shape.size[0]), values[i], i / columns % rows, i % columns);
    return YOKE_OK;
}

yoke_status samples_check_flux(const struct samples *samples, const char *temperature_path,
                               const char *flux_path)
{
    const struct triples triples = triples_of(&samples->temperature);
    const yoke_shape expected = {3, {triples.count, triples.rows, triples.columns}},
                     *actual = &samples->flux.shape;
    if (actual->rank != 3 || memcmp(actual->size, expected.size, 3 * sizeof *actual->size) != 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s has the shape %s, but %s has %s, so it must be %s", flux_path,
                         yoke_shape_format(actual).text, temperature_path,
                         yoke_shape_format(&samples->temperature.shape).text,
                         yoke_shape_format(&expected).text);
    return check_finite(flux_path, &samples->flux);
}

static yoke_status read_samples(const char *folder, const char *name, struct samples *samples)
{
    const struct path frames = format_path(TEMPERATURE_FILE, folder, name),
                      flux = format_path(FLUX_FILE, folder, name);
    YOKE_TRY(yoke_array_read(frames.text, YOKE_FLOAT32, &samples->temperature));
    YOKE_TRY(yoke_array_read(flux.text, YOKE_FLOAT32, &samples->flux));
    const yoke_shape *shape = &samples->temperature.shape;
    if (shape->rank != 4 || shape->size[0] < 1 || shape->size[1] != TRIPLE || shape->size[2] < MIN_SIDE ||
        shape->size[3] < MIN_SIDE)
        return YOKE_FAIL(
            YOKE_ERROR_INPUT,
            "%s has the shape %s, but must be [N, 3, H, W], with N at least 1 and H and W at least %d",
            frames.text, yoke_shape_format(shape).text, MIN_SIDE);
    YOKE_TRY(samples_check_flux(samples, frames.text, flux.text));
    return check_finite(frames.text, &samples->temperature);
}

yoke_status dataset_read(const char *folder, struct dataset *dataset)
{
    *dataset = (struct dataset){0};
    YOKE_TRY(read_conditions(format_path(CONDITIONS_FILE, folder).text, &dataset->conditions));
    for (int part = 0; part < PARTS; part++)
        YOKE_TRY(read_samples(folder, part_names[part], &dataset->parts[part]));
    return YOKE_OK;
}

void dataset_free(struct dataset *dataset)
{
    for (int part = 0; part <= PARTS; part++) {
        struct samples *samples = part < PARTS ? &dataset->parts[part] : &dataset->recording;
        yoke_array_free(&samples->temperature);
        yoke_array_free(&samples->flux);
    }
}

static uint64_t add_to_checksum(uint64_t sum, const yoke_array *array)
{
    const int64_t count = yoke_shape_count(&array->shape);
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, (const float *)array->data + i, sizeof bits);
        sum = ((sum << 23 | sum >> 41) ^ bits) * 0x9e3779b97f4a7c15;
    }
    return sum + array->shape.size[array->shape.rank - 1];
}

uint64_t dataset_checksum(const struct dataset *dataset)
{
    uint64_t sum = 1;
    for (const struct samples *part = dataset->parts; part < dataset->parts + PARTS; part++)
        sum = add_to_checksum(add_to_checksum(sum, &part->temperature), &part->flux);
    return (sum ^ sum << 32) >> 12;
}
