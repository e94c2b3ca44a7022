/* ONNX models and their files on several ranks. */
#include "cases.h"

#include "tests/support/ranks.h"

#include <malloc.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static yoke_runtime *runtime;

static int start(void **state)
{
    (void)state;
    return yoke_runtime_create(&(yoke_runtime_options){"cpu", .cores = 1, .join_launcher = true}, &runtime);
}

static int stop(void **state)
{
    (void)state;
    return yoke_runtime_destroy(runtime);
}

static void uneven_and_empty_ranks_get_their_own_answers(void **state)
{
    (void)state;
    static const char *const names[] = {"two", "cnn", "peaked"};
    static const int64_t counts[] = {6001, 0, 3};
    for (int i = 0; i < 3; i++) {
        yoke_model *model = load_fixture(runtime, names[i], NULL);
        for (int call = 0; call < 3; call++)
            check_call(model, names[i], test_rank() * 7, counts[(test_rank() + call) % 3], call == 2);
        yoke_model_destroy(model);
    }
}

static void one_ranks_failure_is_everyones(void **state)
{
    (void)state;
    const bool is_last = test_rank() == test_ranks() - 1;
    yoke_model *model = load_fixture(runtime, "two", NULL);
    struct call call = make_call(model, "two", 0, 50, false);
    ((int64_t *)call.inputs[1].data)[49] = is_last ? -11 : 0;
    assert_fails(yoke_model_run(model, call.inputs, call.outputs), YOKE_ERROR_INPUT, "out of");
    free_call(&call);
    yoke_model_destroy(model);
    assert_fails(yoke_model_load(runtime, fixture(is_last ? "bad-total.onnx" : "mlp.onnx"), NULL, &model),
                 YOKE_ERROR_INPUT, "bad-total.onnx");
    assert_fails(yoke_model_load(runtime, fixture(test_rank() ? "mlp.onnx" : "absent.onnx"), NULL, &model),
                 YOKE_ERROR_INPUT, "absent.onnx");
}

enum { WIDTH = 2048, WEIGHT_BYTES = WIDTH * WIDTH * sizeof(float) };

/* The matrix is symmetric, whichever way the export stores it: y[i] = (1 + i % 5) x[i] + x[WIDTH - 1 - i]. */
static void write_large_model(void)
{
    size_t size;
    char *graph = read_file(fixture("large.onnx"), &size);
    write_file("large.onnx", graph, size);
    free(graph);
    float(*weights)[WIDTH] = calloc(1, WEIGHT_BYTES);
    require(weights, "no memory");
    for (int i = 0; i < WIDTH; i++) {
        weights[i][i] = (float)(1 + i % 5);
        weights[i][WIDTH - 1 - i] = 1;
    }
    write_file("large.onnx.data", weights, WEIGHT_BYTES);
    free(weights);
}

/* Returns the private memory that it takes, in copies of the weights. */
static double run_large_model(void)
{
    malloc_trim(0);
    const double before = process_figure("status", "RssAnon:");
    yoke_model *model;
    assert_ok(yoke_model_load(runtime, "large.onnx", NULL, &model));
    static float x[3][WIDTH], y[3][WIDTH];
    for (int i = 0; i < 3 * WIDTH; i++)
        x[i / WIDTH][i % WIDTH] = (float)((i + test_rank()) % 101);
    assert_ok(yoke_model_run(model, &(yoke_array){{2, {3, WIDTH}}, YOKE_FLOAT32, x},
                             &(yoke_array){{2, {3, WIDTH}}, YOKE_FLOAT32, y}));
    for (int sample = 0; sample < 3; sample++)
        for (int i = 0; i < WIDTH; i++)
            assert_near(y[sample][i], (1 + i % 5) * x[sample][i] + x[sample][WIDTH - 1 - i], 0);
    const double copies = (process_figure("status", "RssAnon:") - before) * 1024 / WEIGHT_BYTES;
    yoke_model_destroy(model);
    return copies;
}

static void a_node_holds_one_copy_of_the_weights(void **state)
{
    (void)state;
    skip_if_sanitised();
    need_onnx();
    if (test_rank() == 0) {
        write_large_model();
        mkdir("temporary", 0700);
    }
    ranks_meet();
    setenv("TMPDIR", "temporary", 1);
    const double copies = run_large_model();
    require(copies < (test_ranks() > 1 ? 0.25 : 1.25), "this rank has %.2f copies to itself", copies);
    if (test_rank() == 0)
        assert_int_equal(rmdir("temporary"), 0); /* nothing was left in it */
    ranks_meet();
    assert_true(run_large_model() > 0.75); /* with nowhere to put the shared copy, it still runs */
    unsetenv("TMPDIR");
}

static void ranks_with_one_graph_but_other_weights_are_refused(void **state)
{
    (void)state;
    need_onnx();
    if (test_ranks() == 1)
        skip_because("one rank cannot differ");
    char path[64];
    snprintf(path, sizeof path, "own-%d", test_rank());
    mkdir(path, 0700);
    for (int is_data = 1; is_data >= 0; is_data--) {
        const char *name = is_data ? "small-batch1.onnx.data" : "small-batch1.onnx";
        size_t size;
        char *bytes = read_file(fixture("%s", name), &size);
        bytes[0] = (char)(bytes[0] + (is_data && test_rank() == 1));
        snprintf(path, sizeof path, "own-%d/%s", test_rank(), name);
        write_file(path, bytes, size);
        free(bytes);
    }
    yoke_model *model;
    assert_fails(yoke_model_load(runtime, path, NULL, &model), YOKE_ERROR_INPUT, "different models");
}

static void rows_of_all_ranks_make_one_file(void **state)
{
    (void)state;
    static const int64_t counts[] = {5, 0, 1500000}; /* the last takes more than one piece */
    int64_t first = 0, total = 0;
    for (int rank = 0; rank < test_ranks(); total += counts[rank++ % 3])
        first = rank == test_rank() ? total : first;
    yoke_array rows, whole;
    assert_ok(yoke_array_create(&(yoke_shape){2, {counts[test_rank() % 3], 3}}, YOKE_INT32, &rows));
    for (int64_t i = 0; i < rows.shape.size[0] * 3; i++)
        ((int32_t *)rows.data)[i] = (int32_t)(3 * first + i - 7);
    for (int attempt = 0; attempt < 1 + (test_ranks() > 1); attempt++) {
        yoke_output *output = NULL;
        if (test_rank() == 0)
            assert_ok(yoke_output_open("rows.npy", &output));
        rows.shape.size[1] = attempt == 1 && test_rank() == 1 ? 2 : 3;
        assert_int_equal(yoke_array_commit_rows(runtime, &rows, output),
                         attempt ? YOKE_ERROR_INPUT : YOKE_OK);
    }
    assert_ok(yoke_array_read("rows.npy", YOKE_INT64, &whole));
    assert_int_equal(whole.shape.size[0], total);
    for (int64_t i = 0; i < 3 * total; i++)
        require(((int64_t *)whole.data)[i] == i - 7, "value %ld is wrong", (long)i);
    yoke_array_free(&whole);
    yoke_array_free(&rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uneven_and_empty_ranks_get_their_own_answers),
        cmocka_unit_test(one_ranks_failure_is_everyones),
        cmocka_unit_test(a_node_holds_one_copy_of_the_weights),
        cmocka_unit_test(ranks_with_one_graph_but_other_weights_are_refused),
        cmocka_unit_test(rows_of_all_ranks_make_one_file),
    };
    return run_on_ranks(tests, start, stop, 1, 4);
}
