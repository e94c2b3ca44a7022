/* Frames are read as cameras and spreadsheets save them, and pictures show the values that they were given.
 */
#include "tests/heat/heat.h"

#include <png.h>
#include <sys/stat.h>

static void every_kind_of_tiff_gives_its_values(void **state)
{
    (void)state;
    static const char *const names[] = {"uint8.tif",        "uint16-imagej.tif", "uint32-thumbnail.tif",
                                        "int16-strips.tif", "float32-tiles.tif", "float64-big.tif"};
    for (size_t file = 0; file < sizeof names / sizeof *names; file++) {
        SCOPED_ARRAY frames;
        assert_ok(yoke_frames_read(fixture(names[file]), &frames));
        assert_shape(&frames, "[3, 5, 18]");
        for (int i = 0; i < 3 * 5 * 18; i++)
            assert_near(((float *)frames.data)[i], i % 100 - (*names[file] == 'u' ? 0 : 50), 0);
    }
}

static void a_tiff_that_is_no_recording_is_refused(void **state)
{
    (void)state;
    yoke_array frames;
    assert_fails(yoke_frames_read(fixture("colour.tif"), &frames), YOKE_ERROR_INPUT, "3 colour channels");
    assert_fails(yoke_frames_read(fixture("uneven.tif"), &frames), YOKE_ERROR_INPUT,
                 "page 2 has 4 rows of 18");
    size_t size;
    char *bytes = read_file(fixture("float64-big.tif"), &size);
    write_file("cut.tif", bytes, size / 2);
    free(bytes);
    assert_fails(yoke_frames_read("cut.tif", &frames), YOKE_ERROR_INPUT, "cut.tif: cannot be read as TIFF");
}

static yoke_status read_one(const char *text, yoke_array *frames)
{
    mkdir("one", 0777);
    write_text("one/frame.csv", text);
    return yoke_frames_read("one", frames);
}

static void every_form_of_text_gives_the_same_frame(void **state)
{
    (void)state;
    static const float expected[] = {55.125F, 56, -1.5F, 57.25F, 1, 2, 3, 4, 50, 60, 70, 1080.5F};
    static const char *const forms[] = {
        "55.125,56,-1.5,57.25\n1,2,3,4\n50,60,70,1080.5",
        "\ufeff55,125;56;-1,5;57,25;\r\n1;2;3;4;\r\n50;60;70;1.080,5;\r\n\r\n",
        "\"55,125\",\"56\",\"-1,5\",\"57,25\"\r1,2,3,4\r50,60,70,\"1080,5\"\r",
        ("[Settings]\nWidth=4\nUnit=\xb0"
         "C\nEmissivity\t0,95\n\n[Data]\n55,125\t56\t-1,5\t57,25\n1\t2\t3\t4\n50\t60\t70\t1080,5\n"),
        ("File:,C:\\run 7\\a.seq\n\nFrame "
         "1,55.125,56,-1.5,57.25\n,1,2,3,4\n,50,60,70,\"1,080.5\"\nMean,123.4\n"),
        ",0,1,2,3\n0,55.125,56,-1.5,57.25\n1,1,2,3,4\n2,50,60,70,1080.5\n",
        "# saved by NumPy\n  5.5125e+01  5.6e+01 -1.5e+00   5.725e+01\n 1 2 3 4 \n50 60 70 1.0805e+03\n",
        "55,125 56,0 -1,5 57,25\n1 2 3 4\n50,000 60,000 70,000 1080,500\n",
        "55.125, 56, -1.5, 57.25\n1, 2, 3, 4\n50, 60, 70, 1080.5\n",
        "a,55.125,56,\u22121.5,57.25\nb,1,2,3,4\nc,50,60,70,1080.5\nMean,35,39,24,381\nMax,55,60,70,1080\n",
    };
    for (size_t form = 0; form < sizeof forms / sizeof *forms; form++) {
        SCOPED_ARRAY frames;
        require(read_one(forms[form], &frames) == YOKE_OK, "form %zu: %s", form, yoke_error_message());
        assert_shape(&frames, "[1, 3, 4]");
        assert_memory_equal(frames.data, expected, sizeof expected);
    }
}

static void missing_cells_are_nan_and_wrong_ones_are_named(void **state)
{
    (void)state;
    SCOPED_ARRAY frames;
    assert_fails(read_one("5,5,5,5\n5,5,hot,5\n5,5,5,5\n", &frames), YOKE_ERROR_INPUT,
                 "frame.csv:2: 'hot' in cell 3");
    assert_fails(read_one("5,5,5,5\n5,5,5\n5,5,5,5\n", &frames), YOKE_ERROR_INPUT,
                 "frame.csv:2: has 3 cells");
    assert_fails(read_one("5.5;5;5\n5;5,5;5\n", &frames), YOKE_ERROR_INPUT, "'5,5'", "decimal point");
    assert_fails(read_one("no numbers\n", &frames), YOKE_ERROR_INPUT, "has no rows of numbers");
    assert_fails(read_one("Camera\n;1;2;3;\n", &frames), YOKE_ERROR_INPUT, "has headings, but no rows");
    assert_fails(yoke_frames_read("one/frame.csv", &frames), YOKE_ERROR_INPUT, "name their folder");
    assert_ok(read_one(",5,5,5\n5,NaN,5,5\n5,5,#N/A,\n", &frames));
    assert_shape(&frames, "[1, 3, 4]");
    for (int i = 0; i < 12; i++)
        assert_int_equal(!!isnan(((float *)frames.data)[i]), i == 0 || i == 5 || i >= 10);
}

static void a_folder_is_read_in_natural_order_and_must_be_whole(void **state)
{
    (void)state;
    SCOPED_ARRAY frames;
    succeeds("mkdir run");
    assert_fails(yoke_frames_read("run", &frames), YOKE_ERROR_INPUT, "run: has no frames");
    succeeds("cd run && for i in 8 9 10 11; do echo \"$i,$i,$i\" >\"ir 7_$i.CSV\"; done && echo notes "
             ">notes.txt && "
             "echo junk >._ir.csv");
    assert_ok(yoke_frames_read("run", &frames));
    assert_shape(&frames, "[4, 1, 3]");
    for (int i = 0; i < 12; i++)
        assert_int_equal(((float *)frames.data)[i], 8 + i / 3);
    yoke_array_free(&frames);
    write_text("run/ir 7_12.csv", "5,5\n");
    assert_fails(yoke_frames_read("run", &frames), YOKE_ERROR_INPUT, "'ir 7_12.csv' has 1 rows of 2 values");
    succeeds("rm run/*_10.CSV");
    assert_fails(yoke_frames_read("run", &frames), YOKE_ERROR_INPUT, "'ir 7_11.CSV' follows 'ir 7_9.CSV'");
}

static void names_whose_order_is_unclear_are_refused(void **state)
{
    (void)state;
    static const char *const unclear[] = {"t0.0 t0.25 t0.5", "f_-3 f_-2 f_-1", "f-4 f-2 f0 f2"};
    static const char *const clear[] = {"t0.25 t0.50 t1.00", "f-8 f-9 f-10", "r1.8 r1.9 r1.10",
                                        "f.5 f.10 f.15"};
    const char *const make =
        "rm -rf run; mkdir run; i=0; for f in %s; do echo $i,$i >run/$f.csv; i=$((i+1)); done";
    for (size_t i = 0; i < sizeof unclear / sizeof *unclear; i++) {
        SCOPED_ARRAY frames;
        assert_int_equal(run_command(make, unclear[i]).status, 0);
        assert_fails(yoke_frames_read("run", &frames), YOKE_ERROR_INPUT, "it is unclear whether");
    }
    for (size_t i = 0; i < sizeof clear / sizeof *clear; i++) {
        SCOPED_ARRAY frames;
        assert_int_equal(run_command(make, clear[i]).status, 0);
        assert_ok(yoke_frames_read("run", &frames));
        for (int k = 0; k < 6; k++)
            assert_int_equal(((float *)frames.data)[k], k / 2);
    }
}

struct picture {
    png_image image;
    uint8_t *pixels;
};

static struct picture draw(yoke_panel panel)
{
    assert_ok(yoke_picture_write("p.png", &panel, 1, 1));
    struct picture picture = {{.version = PNG_IMAGE_VERSION}, NULL};
    assert_true(png_image_begin_read_from_file(&picture.image, "p.png"));
    picture.image.format = PNG_FORMAT_RGB;
    picture.pixels = malloc(PNG_IMAGE_SIZE(picture.image));
    assert_true(png_image_finish_read(&picture.image, NULL, picture.pixels, 0, NULL));
    return picture;
}

static const uint8_t *pixel_at(const struct picture *picture, int x, int y)
{
    return picture->pixels + 3 * (y * picture->image.width + x);
}

static void a_picture_shows_the_field_in_its_scales_colours(void **state)
{
    (void)state;
    enum {
        LEFT = 100,
        RIGHT = 300,
        TOP = 100,
        BOTTOM = 350,
        BAR = 435,
        BAR_TOP = 42,
        BAR_BOTTOM = 441,
        LABELS = 455
    };
    const float values[] = {-2, 2, 0, NAN}, tenfold[] = {-20, 20, 0, NAN};
    struct picture a = draw((yoke_panel){"Error", "K", values, 2, 2, .diverging = true});
    assert_memory_equal(pixel_at(&a, LEFT, TOP), pixel_at(&a, BAR, BAR_BOTTOM), 3);
    assert_memory_equal(pixel_at(&a, RIGHT, TOP), pixel_at(&a, BAR, BAR_TOP), 3);
    assert_true(pixel_at(&a, LEFT, TOP)[2] > 2 * pixel_at(&a, LEFT, TOP)[0]);
    assert_true(pixel_at(&a, RIGHT, TOP)[0] > 2 * pixel_at(&a, RIGHT, TOP)[2]);
    assert_memory_equal(pixel_at(&a, LEFT, BOTTOM), "\xfa\xfa\xfa", 3);
    assert_memory_equal(pixel_at(&a, RIGHT, BOTTOM), "\x96\x96\x96", 3);

    struct picture b = draw((yoke_panel){"Error", "K", tenfold, 2, 2, .diverging = true});
    for (int y = 0; y < (int)a.image.height; y++)
        assert_memory_equal(pixel_at(&a, 0, y), pixel_at(&b, 0, y), 3 * LABELS);
    assert_memory_not_equal(a.pixels, b.pixels, PNG_IMAGE_SIZE(a.image));
    free(a.pixels);
    free(b.pixels);
    assert_fails(yoke_picture_write("p.png", &(yoke_panel){"", "", values, 2, 2, .low = 1}, 1, 1),
                 YOKE_ERROR_INPUT, "from 1 to 0");
    assert_fails(yoke_picture_write("/dev/full", &(yoke_panel){.values = values, 2, 2}, 1, 1),
                 YOKE_ERROR_SYSTEM, "No space");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_tiff_gives_its_values),
        cmocka_unit_test(a_tiff_that_is_no_recording_is_refused),
        cmocka_unit_test(every_form_of_text_gives_the_same_frame),
        cmocka_unit_test(missing_cells_are_nan_and_wrong_ones_are_named),
        cmocka_unit_test(a_folder_is_read_in_natural_order_and_must_be_whole),
        cmocka_unit_test(names_whose_order_is_unclear_are_refused),
        cmocka_unit_test(a_picture_shows_the_field_in_its_scales_colours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
