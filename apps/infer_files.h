/* A model's arrays, from the .npy files that the user names as FILE, in the ports' order, or as PORT=FILE. */
#ifndef YOKE_APPS_INFER_FILES_H
#define YOKE_APPS_INFER_FILES_H

#include <yoke/yoke.h>

/* This rank's rows of each port's array, in the port's type. Start from zeroes. */
struct model_arrays {
    int64_t samples; /* of all ranks */
    const char *input_paths[YOKE_MAX_PORTS + 1];
    yoke_array inputs[YOKE_MAX_PORTS], outputs[YOKE_MAX_PORTS];
};

/* No function here involves another rank. `words` ends with NULL. */

/* paths[port] is NULL for an output that is left out, which only naming the others can do. */
yoke_status match_output_files(const yoke_model *model, const char *const *words, const char **paths);
yoke_status read_model_inputs(const yoke_runtime *runtime, const yoke_model *model, const char *const *words,
                              struct model_arrays *arrays);
/* One array for each output port, to suit the inputs of `arrays`. `steps` is as in yoke_model_output_shapes.
 */
yoke_status create_model_outputs(yoke_model *model, const struct model_arrays *arrays, int64_t steps,
                                 yoke_array *outputs);
void free_model_arrays(struct model_arrays *arrays);

#endif
