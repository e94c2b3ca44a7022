/* The target for Yoke's own walk over an ONNX file, which comes before ONNX Runtime sees it. */
#include "tests/fuzz/target.h"

#include "src/infer/onnx/file.h"

#include <stdlib.h>
#include <string.h>

enum { SEEDS_BATCH = 5 }; /* of tests/onnx/data/cnn-batch5.onnx */

/* On the heap, as a sanitiser cannot see past the end of a mapping. */
static void walk_a_copy(const struct onnx_file *file)
{
    struct onnx_file copy = {malloc(file->size), file->size};
    holds(copy.bytes);
    memcpy(copy.bytes, file->bytes, file->size);
    holds(onnx_file_weight_bytes(&copy) >= copy.size);
    onnx_file_free_batch(&copy, SEEDS_BATCH);
    holds(onnx_file_weight_bytes(&copy) == onnx_file_weight_bytes(file));
    free(copy.bytes);
}

yoke_status read_onnx(const char *path)
{
    struct onnx_file file;
    const yoke_status status = onnx_file_open(path, &file);
    if (status == YOKE_OK)
        walk_a_copy(&file);
    onnx_file_close(&file);
    return status;
}
