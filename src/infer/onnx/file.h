/* The bytes of an ONNX file, and the edit that frees a graph from the batch size it was exported with. */
#ifndef YOKE_SRC_INFER_ONNX_FILE_H
#define YOKE_SRC_INFER_ONNX_FILE_H

#include <yoke/status.h>

#include <stdbool.h>
#include <stdint.h>

/* A private mapping: edits do not reach the file. */
struct onnx_file {
    uint8_t *bytes;
    int64_t size;
};

/* Fails unless the file is a protocol buffer with a graph. Call onnx_file_close either way. */
yoke_status onnx_file_open(const char *path, struct onnx_file *file);
void onnx_file_close(struct onnx_file *file);

/* Roughly, with those in external data. */
int64_t onnx_file_weight_bytes(const struct onnx_file *file);

/* Makes the first axis, of size `batch`, free. False if an operator might mix samples only on some values,
 * which trials could miss. True does not promise that the result is the same model: try it. */
bool onnx_file_free_batch(struct onnx_file *file, int64_t batch);

#endif
