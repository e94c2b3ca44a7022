/* Which graphs are freed from their fixed batch size: the answers are the same either way, and only speed
 * shows it. */
#include "cases.h"

#include "src/infer/onnx/file.h"
#include "src/infer/onnx/graph.h"

#include <string.h>

static void only_plain_graphs_lose_their_batch_size(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        int64_t freed_batch, fixed_batch;
    } cases[] = {{"mlp", 0, 0},        {"small-batch1", 1, 0}, {"small-batch200", 200, 0},
                 {"cnn-batch1", 1, 0}, {"cnn-batch5", 5, 0},   {"clipped", 0, 1},
                 {"peaked", 0, 4}};
    struct comm comm;
    assert_ok(comm_open(&comm, NULL, false));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct onnx_graph graph;
        assert_ok(onnx_graph_open(&comm, fixture("%s.onnx", cases[i].name), &graph));
        assert_int_equal(graph.freed_batch, cases[i].freed_batch);
        assert_int_equal(graph.session.fixed_batch, cases[i].fixed_batch);
        onnx_session_close(&graph.session);
    }
    comm_close(&comm);
}

/* Their size decides on the batches, and on sharing. */
static void weights_in_external_data_are_counted(void **state)
{
    (void)state;
    struct onnx_file file;
    assert_ok(onnx_file_open(fixture("large.onnx"), &file));
    assert_int_equal(onnx_file_weight_bytes(&file), sizeof(float[2048][2048]));
    onnx_file_close(&file);
}

/* The edit has no way to report damage, so this looks for a crash, or a write past the end. */
static void editing_a_damaged_graph_stays_inside_it(void **state)
{
    (void)state;
    size_t size;
    char *good = read_file(fixture("cnn-batch5.onnx"), &size), *bytes = malloc(size + 8);
    require(bytes, "no memory");
    for (size_t place = 0; place < size; place++)
        for (int bit = 0; bit < 8; bit++) {
            memcpy(mempcpy(bytes, good, size), "\5\0\0\0\0\0\0", 8);
            bytes[place] = (char)(bytes[place] ^ 1 << bit);
            onnx_file_free_batch(&(struct onnx_file){(uint8_t *)bytes, (int64_t)size}, 5);
            assert_memory_equal(bytes + size, "\5\0\0\0\0\0\0", 8);
        }
    free(bytes);
    free(good);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_plain_graphs_lose_their_batch_size),
        cmocka_unit_test(weights_in_external_data_are_counted),
        cmocka_unit_test(editing_a_damaged_graph_stays_inside_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
