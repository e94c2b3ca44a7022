/* Keeps a flow run's folder: which files it has, and what their columns are. */
#include "output.h"

#include "output_series.h"
#include "output_slice.h"
#include "output_vtu.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { PROBES, FORCES, NUSSELT, SERIES_COUNT };

struct output {
    const struct flow_case *flow_case;
    const yoke_mesh *mesh;
    struct collection collection;
    struct slice slice; /* opened for the first picture */
    struct series series[SERIES_COUNT];
};

static void write_probe_columns(const struct flow_case *flow_case, FILE *stream)
{
    static const char *const quantities[] = {"u", "v", "w", "p", "T"};
    for (int64_t probe = 1; probe <= flow_case->probe_count; probe++)
        for (int i = 0; i < 4 + flow_case->temperature.solved; i++)
            fprintf(stream, ",%s:%" PRId64, quantities[i], probe);
}

static void write_force_columns(const struct flow_case *flow_case, FILE *stream)
{
    static const char *const quantities[] = {"fx", "fy", "fz", "cx", "cy", "cz"};
    for (int group = 0; group < flow_case->boundary_count; group++)
        for (int i = 0; i < 6 && flow_case->boundaries[group].forces; i++)
            series_write_column(stream, quantities[i], flow_case->boundaries[group].name);
}

static void write_nusselt_columns(const struct flow_case *flow_case, FILE *stream)
{
    for (int group = 0; group < flow_case->boundary_count; group++)
        if (flow_case->boundaries[group].nusselt)
            series_write_column(stream, "nusselt", flow_case->boundaries[group].name);
}

static yoke_status open_series(struct output *output, int kind, double start_time)
{
    static const struct {
        const char *name;
        void (*write_columns)(const struct flow_case *flow_case, FILE *stream);
    } kinds[SERIES_COUNT] = {
        {"probes", write_probe_columns}, {"forces", write_force_columns}, {"nusselt", write_nusselt_columns}};
    char *columns = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&columns, &length);
    if (stream)
        kinds[kind].write_columns(output->flow_case, stream);
    yoke_status status =
        stream && fclose(stream) == 0 ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory");
    if (status == YOKE_OK && length)
        status = series_open(output->flow_case->output.directory, kinds[kind].name, columns, start_time,
                             &output->series[kind]);
    free(columns);
    return status;
}

static yoke_status open_files(struct output *output, double start_time)
{
    const struct flow_case *flow_case = output->flow_case;
    const char *directory = flow_case->output.directory;
    YOKE_TRY(make_folder(directory));
    if (flow_case->output.probes)
        YOKE_TRY(check_output(format_path("%s/probes.csv", directory).text,
                              (const char *[]){flow_case->output.probes, NULL}));
    YOKE_TRY(collection_open(directory, start_time, &output->collection));
    for (int kind = 0; kind < SERIES_COUNT; kind++)
        YOKE_TRY(open_series(output, kind, start_time));
    return YOKE_OK;
}

yoke_status output_open(const struct flow_case *flow_case, const yoke_mesh *mesh, double start_time,
                        struct output **output)
{
    if (!(*output = calloc(1, sizeof **output)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory");
    (*output)->flow_case = flow_case;
    (*output)->mesh = mesh;
    const yoke_status status = open_files(*output, start_time);
    if (status != YOKE_OK) {
        output_close(*output, status);
        *output = NULL;
    }
    return status;
}

yoke_status output_write_fields(struct output *output, double time, const struct output_field *fields)
{
    const struct flow_case *flow_case = output->flow_case;
    YOKE_TRY(collection_add(&output->collection, output->mesh, time, fields));
    if (flow_case->output.slice_axis == NO_SLICE)
        return YOKE_OK;
    if (!output->slice.cells)
        YOKE_TRY(slice_open(output->mesh, flow_case->output.slice_axis, flow_case->output.slice_position,
                            &output->slice));
    return slice_draw(&output->slice, format_path("%s/slice.png", flow_case->output.directory).text, time,
                      fields);
}

yoke_status output_add_probes(struct output *output, double time, const struct probe_sample *samples)
{
    struct series *series = &output->series[PROBES];
    if (!series_start_row(series, time))
        return YOKE_OK;
    for (const struct probe_sample *sample = samples; sample < samples + output->flow_case->probe_count;
         sample++) {
        for (int axis = 0; axis < 3; axis++)
            series_add(series, sample->velocity[axis]);
        series_add(series, sample->pressure);
        if (output->flow_case->temperature.solved)
            series_add(series, sample->temperature);
    }
    return series_end_row(series);
}

yoke_status output_add_forces(struct output *output, double time, const double (*forces)[3])
{
    const struct flow_case *flow_case = output->flow_case;
    struct series *series = &output->series[FORCES];
    if (!series_start_row(series, time))
        return YOKE_OK;
    const double speed = flow_case->output.reference_velocity;
    const double scale = 2 / (speed * speed * flow_case->output.reference_area);
    for (int group = 0; group < flow_case->boundary_count; group++)
        for (int i = 0; i < 6 && flow_case->boundaries[group].forces; i++)
            series_add(series, forces[group][i % 3] * (i < 3 ? 1 : scale));
    return series_end_row(series);
}

yoke_status output_add_nusselt(struct output *output, double time, const double *gradients)
{
    const struct flow_case *flow_case = output->flow_case;
    struct series *series = &output->series[NUSSELT];
    if (!series_start_row(series, time))
        return YOKE_OK;
    for (int group = 0; group < flow_case->boundary_count; group++)
        if (flow_case->boundaries[group].nusselt)
            series_add(series, gradients[group] * flow_case->output.reference_length /
                                   flow_case->output.reference_temperature);
    return series_end_row(series);
}

yoke_status visit_files(const char *folder, file_visitor *visit, const void *context)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: cannot list it: %m", folder);
    yoke_status status = YOKE_OK;
    for (const struct dirent *entry; status == YOKE_OK && (entry = readdir(entries));)
        status = visit(folder, entry->d_name, context);
    closedir(entries);
    return status;
}

struct removal {
    bool (*chosen)(const char *name, const void *context);
    const void *context;
};

static yoke_status remove_if_chosen(const char *folder, const char *name, const void *context)
{
    const struct removal *removal = context;
    if (removal->chosen(name, removal->context) && unlink(format_path("%s/%s", folder, name).text) != 0)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s/%s: cannot remove it: %m", folder, name);
    return YOKE_OK;
}

yoke_status remove_files(const char *folder, bool (*chosen)(const char *name, const void *context),
                         const void *context)
{
    return visit_files(folder, remove_if_chosen, &(struct removal){chosen, context});
}

yoke_status output_sync(struct output *output)
{
    for (int kind = 0; kind < SERIES_COUNT; kind++)
        YOKE_TRY(series_sync(&output->series[kind]));
    return YOKE_OK;
}

yoke_status output_close(struct output *output, yoke_status status)
{
    if (!output)
        return status;
    if (status == YOKE_OK)
        status = output_sync(output);
    for (int kind = 0; kind < SERIES_COUNT; kind++)
        series_close(&output->series[kind]);
    collection_close(&output->collection);
    slice_close(&output->slice);
    free(output);
    return status;
}
