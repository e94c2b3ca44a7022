/* Lists the targets and their seeds, and checks what every reader promises. */
#include "tests/fuzz/target.h"

#include "apps/shared.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Where a folder of frames would have it. */
#define FOLDER "input"
#define INPUT FOLDER "/0.csv"

const struct target targets[] = {
    {"npy", "tests/io/fixtures/*.{npy,npz}", .read = read_npy},
    {"safetensors", "tests/*/{data,fixtures}/*.safetensors", NULL, read_safetensors, mend_safetensors},
    {"matrix", "tests/fuzz/seeds/{matrix,vector}*", "matri*/*.mtx", .read = read_matrix},
    {"table", "{examples/flow/*.csv,tests/fuzz/seeds/table*}", .read = read_table},
    {"frames", "tests/{heat/data/*.tif,fuzz/seeds/frame*}", .read = read_frames},
    {"gmsh", "tests/mesh/data/*.msh", "meshes/*.msh", .read = read_gmsh},
    {"paje", "tests/fuzz/seeds/*.trace", .read = read_paje},
    {"case", "{examples/flow,tests/fuzz/seeds}/*.ini", .read = read_case},
    {"flow-checkpoint", "tests/flow/data/*.yoke", NULL, read_flow_checkpoint, mend_flow_checkpoint},
    {"state", "tests/schedulers/data/*.state", NULL, read_state, mend_state},
    {"history", "tests/coupler/data/*.yoke", NULL, read_history, mend_history},
    {"onnx", "tests/onnx/data/*.onnx", .read = read_onnx},
    {0}};

void property_broken(const char *property, const char *file, int line)
{
    fprintf(stderr, "%s:%d: %s does not hold; the latest message is: %s\n", file, line, property,
            yoke_error_message());
    abort();
}

glob_t target_seeds(const struct target *target)
{
    const char *source = getenv("YOKE_SOURCE_DIR"), *data = getenv("YOKE_DATA");
    glob_t seeds;
    holds(source && glob(format_path("%s/%s", source, target->seeds).text, GLOB_BRACE, NULL, &seeds) == 0);
    if (data && target->public_seeds)
        glob(format_path("%s/%s", data, target->public_seeds).text, GLOB_APPEND, NULL, &seeds);
    return seeds;
}

static yoke_runtime *runtime;

yoke_runtime *shared_runtime(void)
{
    if (!runtime)
        holds(yoke_runtime_create(&(yoke_runtime_options){.devices = "cpu", .cores = 1}, &runtime) ==
              YOKE_OK);
    return runtime;
}

void stop_shared_runtime(void)
{
    holds(yoke_runtime_destroy(runtime) == YOKE_OK);
    runtime = NULL;
}

static bool read_once(const struct target *target, const void *bytes, size_t size)
{
    mkdir(FOLDER, 0777);
    /* With O_TRUNC, ext4 would write each input to the disk. */
    const int file = open(INPUT, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    holds(write(file, bytes, size) == (ssize_t)size && ftruncate(file, (off_t)size) == 0 && close(file) == 0);
    yoke_error_set("%s", "");
    const yoke_status status = target->read(INPUT);
    /* A small file is never a reason to run out of memory. */
    holds(status == YOKE_OK || (status == YOKE_ERROR_INPUT && strstr(yoke_error_message(), FOLDER)));
    return status == YOKE_OK;
}

bool target_run(const struct target *target, const void *bytes, size_t size)
{
    bool is_valid = read_once(target, bytes, size);
    if (target->mend && size <= MAX_INPUT_BYTES) {
        char mended[MAX_INPUT_BYTES + 1];
        *(char *)mempcpy(mended, bytes, size) = '\0';
        target->mend(mended, size);
        if (memcmp(mended, bytes, size) != 0)
            is_valid |= read_once(target, mended, size);
    }
    return is_valid;
}

uint64_t sum_all_but_last_word(const char *bytes, size_t size, uint64_t (*add)(uint64_t sum, uint64_t word))
{
    uint64_t sum = 0, word;
    for (size_t at = 0; at + sizeof word < size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        sum = add(sum, word);
    }
    return sum;
}

void set_last_word(char *bytes, size_t size, uint64_t word)
{
    if (size > 0 && size % sizeof word == 0)
        memcpy(bytes + size - sizeof word, &word, sizeof word);
}
