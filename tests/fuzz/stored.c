/* The targets for models and learned state: each is loaded, and then used as the next run would use it. */
#include "tests/fuzz/target.h"

#include "apps/heat/model.h"
#include "schedulers/hash.h"
#include "schedulers/state.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void read_each_tensor(const yoke_tensors *file)
{
    for (int64_t i = 0; i < yoke_tensors_count(file); i++) {
        const yoke_tensor *tensor = yoke_tensors_at(file, i);
        holds(yoke_tensors_find(file, yoke_tensor_name(tensor)) == tensor);
        const int64_t count = yoke_shape_count(yoke_tensor_shape(tensor));
        float last;
        holds(count == 0 || yoke_tensor_read(tensor, count - 1, 1, &last) == YOKE_OK ||
              strstr(yoke_error_message(), "has type"));
    }
}

static void resume_training(const char *path)
{
    yoke_network *network;
    yoke_trainer *trainer;
    if (yoke_network_load(shared_runtime(), path, NULL, &network) != YOKE_OK)
        return;
    holds(yoke_trainer_create(network, &(yoke_trainer_options){.optimiser = YOKE_ADAM}, &trainer) == YOKE_OK);
    holds(yoke_trainer_resume(trainer, path) != YOKE_ERROR_SYSTEM);
    yoke_trainer_destroy(trainer);
    yoke_network_destroy(network);
}

yoke_status read_safetensors(const char *path)
{
    yoke_tensors *file;
    YOKE_TRY(yoke_tensors_open(path, &file));
    read_each_tensor(file);
    yoke_tensors_close(file);

    yoke_model *transformer = NULL;
    holds(yoke_model_load(shared_runtime(), path, NULL, &transformer) != YOKE_ERROR_SYSTEM);
    yoke_model_destroy(transformer);
    resume_training(path);
    struct model heat = {0};
    if (model_read(path, &heat) == YOKE_OK)
        holds(*conditions_describe(&heat.conditions).text);
    return YOKE_OK;
}

/* The header's length: to its closing brace and the spaces after it. */
void mend_safetensors(char *bytes, size_t size)
{
    int depth = 0;
    for (size_t at = sizeof(uint64_t); at < size; at++) {
        depth += (bytes[at] == '{') - (bytes[at] == '}');
        if (depth <= 0) {
            const uint64_t length = at + 1 + strspn(bytes + at + 1, " ") - sizeof length;
            memcpy(bytes, &length, sizeof length);
            return;
        }
    }
}

/* A damaged file is an empty state, with a warning that is of no use here. */
yoke_status read_state(const char *path)
{
    struct state state = {0};
    FILE *terminal = stderr;
    holds(stderr = fopen("/dev/null", "we"));
    state_load(&state, path);
    fclose(stderr);
    stderr = terminal;
    const size_t count = state.count;
    for (size_t i = 0; i < count; i++)
        for (int value = 0; value < STATE_VALUES; value++)
            holds(state.records[i].values[value] >= 0 && isfinite(state.records[i].values[value]));
    state_clear(&state);
    return count > 0 ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_INPUT, "%s has no records", path);
}

/* The last line is the checksum of those between it and the first. */
void mend_state(char *bytes, size_t size)
{
    enum { LINE_BYTES = sizeof "end 0123456789abcdef\n" - 1 };
    const size_t first = strcspn(bytes, "\n") + 1;
    if (size < first + LINE_BYTES)
        return;
    char *last = bytes + size - LINE_BYTES;
    *last = '\0';
    sprintf(last, "end %016" PRIx64 "\n", hash_text(HASH_SEED, bytes + first));
}
