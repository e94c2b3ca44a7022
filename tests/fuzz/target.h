/* The parsers as fuzz targets, which both libFuzzer (fuzzer.c) and the property tests (test_parsers.c) run.
 */
#ifndef YOKE_TESTS_FUZZ_TARGET_H
#define YOKE_TESTS_FUZZ_TARGET_H

#include <yoke/yoke.h>

#include <glob.h>

enum { MAX_INPUT_BYTES = 32768 };

struct target {
    const char *name;
    const char *seeds;        /* a pattern, in the source tree */
    const char *public_seeds; /* one in $YOKE_DATA, or NULL */
    /* Reads the file, and checks what is true of any result. */
    yoke_status (*read)(const char *path);
    /* Puts right a checksum or a length, so that a mutation gets past it. May be NULL. */
    void (*mend)(char *bytes, size_t size);
};

/* The last has no name. */
extern const struct target targets[];

/* Free the list with globfree. */
glob_t target_seeds(const struct target *target);
/* Reads the bytes as a file in the current folder; then again if mending changes them. True if it was valid.
 */
bool target_run(const struct target *target, const void *bytes, size_t size);

/* Aborts, as a sanitiser would, so that libFuzzer keeps the input. */
#define holds(property) ((property) ? (void)0 : property_broken(#property, __FILE__, __LINE__))
_Noreturn void property_broken(const char *property, const char *file, int line);

/* For formats of 64-bit words that end with a checksum. Bytes that are not whole words are left as they are.
 */
uint64_t sum_all_but_last_word(const char *bytes, size_t size, uint64_t (*add)(uint64_t sum, uint64_t word));
void set_last_word(char *bytes, size_t size, uint64_t word);

/* Of one core. It starts on the first call, and lasts until stop_shared_runtime. */
yoke_runtime *shared_runtime(void);
void stop_shared_runtime(void);

/* ---- The targets ---- */

yoke_status read_npy(const char *path), read_matrix(const char *path), read_table(const char *path),
    read_frames(const char *path), read_gmsh(const char *path), read_paje(const char *path),
    read_case(const char *path), read_onnx(const char *path);

yoke_status read_safetensors(const char *path), read_flow_checkpoint(const char *path),
    read_state(const char *path), read_history(const char *path);
void mend_safetensors(char *bytes, size_t size), mend_flow_checkpoint(char *bytes, size_t size),
    mend_state(char *bytes, size_t size), mend_history(char *bytes, size_t size);

#endif
