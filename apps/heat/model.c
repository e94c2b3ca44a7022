/* HEInex's layers, its file's metadata, and prediction in pieces. */
#include "model.h"

#define FORMAT_VERSION 1
#define SLOPE 0.1F
#define PIXELS_AT_ONCE (1 << 21)

yoke_network_options network_options(const struct run_settings *settings, uint64_t seed)
{
    return (yoke_network_options){seed, !isnan(settings->alpha),
                                  isnan(settings->alpha) ? 0 : settings->alpha};
}

yoke_status model_create_network(struct model *model, yoke_runtime *runtime, int width,
                                 const yoke_network_options *options)
{
    const int w = width;
    const yoke_layer layers[] = {
        {false, CHANNELS, w, 3, 1, 1, YOKE_LEAKY_RELU, SLOPE},
        {false, w, 2 * w, 4, 2, 1, YOKE_LEAKY_RELU, SLOPE},
        {false, 2 * w, 4 * w, 4, 2, 1, YOKE_LEAKY_RELU, SLOPE},
        {false, 4 * w, 4 * w, 3, 1, 1, YOKE_LEAKY_RELU, SLOPE},
        {true, 4 * w, 2 * w, 4, 2, 1, YOKE_LEAKY_RELU, SLOPE},
        {true, 2 * w, w, 4, 2, 1, YOKE_LEAKY_RELU, SLOPE},
        {false, w, 1, 3, 1, 1, YOKE_IDENTITY, 0},
    };
    return yoke_network_create(runtime, layers, sizeof layers / sizeof *layers, options, &model->network);
}

yoke_status model_save(const struct model *model, const char *path, yoke_trainer *trainer, json_t *training)
{
    const struct scaling *scaling = &model->scaling;
    const struct input_range *range = &model->range;
    json_t *mix = json_array();
    for (int f = 0; f < CHANNELS; f++)
        json_array_append_new(mix, json_numbers(scaling->mix[f], FEATURES + 1));
    json_auto_t *metadata = json_pack(
        "{si so si so sf s{sf sf sf so} sO*}", "version", FORMAT_VERSION, "conditions",
        conditions_to_json(&model->conditions), "blur_passes", scaling->blur_passes, "mix", mix, "flux_scale",
        scaling->flux_scale, "range", "coldest", range->coldest, "hottest", range->hottest, "noise",
        range->noise, "peaks", json_numbers(range->peaks, FEATURES), "training", training);
    char text[8192] = "";
    if (json_dumpb(metadata, text, sizeof text - 1, JSON_COMPACT) == 0)
        return YOKE_FAIL(YOKE_ERROR_NUMERICAL, "%s: the data's scales are not finite", path);
    const char *const pairs[] = {MODEL_KEY, text, NULL};
    return trainer ? yoke_trainer_save(trainer, path, pairs) : yoke_network_save(model->network, path, pairs);
}

yoke_status model_read_metadata(const char *path, json_t **metadata)
{
    yoke_tensors *file;
    YOKE_TRY(yoke_tensors_open(path, &file));
    const char *text = yoke_tensors_metadata(file, MODEL_KEY);
    *metadata = text ? json_loads(text, 0, NULL) : NULL;
    yoke_tensors_close(file);
    if (!*metadata)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "%s: was not written by 'yoke heat train': its metadata has no JSON under '%s'",
                         path, MODEL_KEY);
    const json_int_t version = json_integer_value(json_object_get(*metadata, "version"));
    if (version != FORMAT_VERSION)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "%s: has version %lld of the heat model's format, and this Yoke reads %d", path,
                         version, FORMAT_VERSION);
    return YOKE_OK;
}

yoke_status model_read(const char *path, struct model *model)
{
    struct scaling *scaling = &model->scaling;
    struct input_range *range = &model->range;
    json_auto_t *metadata = NULL;
    YOKE_TRY(model_read_metadata(path, &metadata));
    json_t *conditions, *mix, *peaks;
    bool whole = json_unpack(metadata, "{so si so sF s{sF sF sF so}}", "conditions", &conditions,
                             "blur_passes", &scaling->blur_passes, "mix", &mix, "flux_scale",
                             &scaling->flux_scale, "range", "coldest", &range->coldest, "hottest",
                             &range->hottest, "noise", &range->noise, "peaks", &peaks) == 0 &&
                 json_read_numbers(peaks, range->peaks, FEATURES);
    for (int f = 0; f < CHANNELS; f++)
        whole = whole && json_read_numbers(json_array_get(mix, f), scaling->mix[f], FEATURES + 1);
    if (!whole || scaling->blur_passes < 1 || scaling->blur_passes > MAX_BLUR_PASSES)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: its metadata under '%s' is damaged", path, MODEL_KEY);
    return conditions_from_json(conditions, path, &model->conditions);
}

yoke_status model_load_network(struct model *model, yoke_runtime *runtime, const char *path,
                               const yoke_network_options *options)
{
    YOKE_TRY(yoke_network_load(runtime, path, options, &model->network));
    int depth;
    const yoke_layer *layers = yoke_network_layers(model->network, &depth);
    if (layers[0].inputs != CHANNELS || layers[depth - 1].outputs != 1)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: its network turns %d channels into %d, not %d into 1", path,
                         layers[0].inputs, layers[depth - 1].outputs, CHANNELS);
    return YOKE_OK;
}

static yoke_status predict_piece(const struct model *model, const struct triples *piece, float *flux)
{
    const int64_t rows = padded(piece->rows), columns = padded(piece->columns);
    int64_t output_rows, output_columns;
    YOKE_TRY(yoke_network_output_size(model->network, rows, columns, &output_rows, &output_columns));
    if (output_rows != rows || output_columns != columns)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the model's network does not keep the size of a frame");
    SCOPED_ARRAY inputs = {0};
    SCOPED_ARRAY outputs = {0};
    YOKE_TRY(scaling_inputs(&model->scaling, piece, false, &inputs));
    YOKE_TRY(yoke_array_create(&(yoke_shape){3, {piece->count, rows, columns}}, YOKE_FLOAT32, &outputs));
    YOKE_TRY(yoke_network_predict(model->network, inputs.data, piece->count, rows, columns, outputs.data));
    scaling_flux(&model->scaling, outputs.data, piece->count, piece->rows, piece->columns, flux);
    for (int64_t i = 0; i < piece->count * piece->rows * piece->columns; i++)
        if (!isfinite(flux[i]))
            return YOKE_FAIL(YOKE_ERROR_NUMERICAL, "the network gives a flux that is not finite");
    return YOKE_OK;
}

yoke_status model_predict(const struct model *model, const struct triples *triples, yoke_array *flux)
{
    enum { MIN_PIECE = 8 };
    const int64_t pixels = triples->rows * triples->columns, most = MIN_PIECE + PIXELS_AT_ONCE / pixels;
    YOKE_TRY(yoke_array_create(&(yoke_shape){3, {triples->count, triples->rows, triples->columns}},
                               YOKE_FLOAT32, flux));
    for (int64_t done = 0; done < triples->count;) {
        struct triples piece = *triples;
        piece.frames = triple_at(triples, done);
        piece.count = triples->count - done < most ? triples->count - done : most;
        YOKE_TRY(predict_piece(model, &piece, (float *)flux->data + done * pixels));
        show_progress("predicting", done += piece.count, triples->count);
    }
    return YOKE_OK;
}
