/* Keeps the folder snapshots/, which has a file for every few steps, named by the step. */
#include "snapshots.h"

#include "box_field.h"
#include "output.h"

#include "apps/shared.h"

static struct path folder_of(const struct flow *flow)
{
    return format_path("%s/snapshots", flow->domain.settings->output.directory);
}

static struct path name_of(double step)
{
    return format_path("step-%09.0f.npy", step);
}

static bool is_stale(const char *name, const void *context)
{
    const struct flow *flow = context;
    const double step = strtod(name + strcspn(name, "0123456789"), NULL);
    return strcmp(name, name_of(step).text) == 0 && step > flow->clock.steps;
}

static yoke_status prepare_folder(const struct flow *flow)
{
    YOKE_TRY(make_folder(folder_of(flow).text));
    return remove_files(folder_of(flow).text, is_stale, flow);
}

yoke_status snapshots_open(struct flow *flow, struct snapshots *snapshots)
{
    const struct flow_case *settings = flow->domain.settings;
    if (settings->output.snapshot_steps == 0)
        return YOKE_OK;
    const int64_t *size = settings->mesh.box.cells, cells = flow->domain.mesh->cells;
    const int components = box_field_components(flow);
    *snapshots = (struct snapshots){
        flow, .array = {{4, {components, size[2] ? size[2] : 1, size[1], size[0]}}, .type = YOKE_FLOAT32}};
    YOKE_TRY(box_field_create(flow, &snapshots->values));
    YOKE_TRY(new_array(&flow->algebra, components * cells, sizeof(float), (void *)&snapshots->array.data));
    YOKE_TRY(yoke_runtime_agree(flow->algebra.runtime, cells > 0 ? prepare_folder(flow) : YOKE_OK));
    return snapshots_write(snapshots);
}

static yoke_status write_array(const struct snapshots *snapshots)
{
    const struct flow *flow = snapshots->flow;
    float *narrow = snapshots->array.data;
    for (int64_t i = 0, count = yoke_shape_count(&snapshots->array.shape); i < count; i++)
        narrow[i] = (float)snapshots->values[i];
    return yoke_array_write(format_path("%s/%s", folder_of(flow).text, name_of(flow->clock.steps).text).text,
                            &snapshots->array);
}

yoke_status snapshots_write(struct snapshots *snapshots)
{
    const struct flow *flow = snapshots->flow;
    if (!flow || (int64_t)flow->clock.steps % flow->domain.settings->output.snapshot_steps != 0)
        return YOKE_OK;
    YOKE_TRY(box_field_get(flow, snapshots->values));
    return yoke_runtime_agree(flow->algebra.runtime,
                              flow->domain.mesh->cells > 0 ? write_array(snapshots) : YOKE_OK);
}
