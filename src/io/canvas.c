/* Draws rectangles and a dot font, and hands the picture to libpng. */
#include "src/io/canvas.h"

#include <yoke/io.h>

#include <png.h>

enum { DOT = 2, GLYPH_COLUMNS = 5 };

/* A glyph's rows from the top, each five dots written as one digit of base 32. */
static const char *const glyphs[128] = {
    ['0'] = "ehhlhhe",   ['1'] = "4ck444v",   ['2'] = "eh168gv",   ['3'] = "u11e11u", ['4'] = "26aiv22",
    ['5'] = "vgu111u",   ['6'] = "egguhhe",   ['7'] = "v122444",   ['8'] = "ehhehhe", ['9'] = "ehhf11e",
    ['A'] = "4ahhvhh",   ['B'] = "uhhuhhu",   ['C'] = "fgggggf",   ['D'] = "uhhhhhu", ['E'] = "vgguggv",
    ['F'] = "vgguggg",   ['G'] = "fggjhhf",   ['H'] = "hhhvhhh",   ['I'] = "v44444v", ['J'] = "71111he",
    ['K'] = "hikokih",   ['L'] = "ggggggv",   ['M'] = "hrllhhh",   ['N'] = "hppljjh", ['O'] = "ehhhhhe",
    ['P'] = "uhhuggg",   ['Q'] = "ehhhhhe3",  ['R'] = "uhhuihh",   ['S'] = "fgge11u", ['T'] = "v444444",
    ['U'] = "hhhhhhe",   ['V'] = "hhhaa44",   ['W'] = "hhhllrh",   ['X'] = "hha4ahh", ['Y'] = "hha4444",
    ['Z'] = "v1248gv",   ['a'] = "00e1fhf",   ['b'] = "gguhhhu",   ['c'] = "00fgggf", ['d'] = "11fhhhf",
    ['e'] = "00ehvgf",   ['f'] = "78u8888",   ['g'] = "00fhhhf1e", ['h'] = "gguhhhh", ['i'] = "40c444e",
    ['j'] = "20622222s", ['k'] = "ggiksih",   ['l'] = "c444443",   ['m'] = "00ullll", ['n'] = "00uhhhh",
    ['o'] = "00ehhhe",   ['p'] = "00uhhhugg", ['q'] = "00fhhhf11", ['r'] = "00noggg", ['s'] = "00fge1u",
    ['t'] = "88u8887",   ['u'] = "00hhhhf",   ['v'] = "00hhaa4",   ['w'] = "00hhlla", ['x'] = "00ha4ah",
    ['y'] = "00hhhhf1e", ['z'] = "00v248v",   [' '] = "0",         ['.'] = "0000044", [','] = "00000448",
    [':'] = "0440044",   ['-'] = "000v",      ['+'] = "044v44",    ['='] = "00v0v",   ['/'] = "11248gg",
    ['('] = "2488842",   [')'] = "8422248",   ['['] = "e88888e",   [']'] = "e22222e", ['%'] = "pp248jj",
    ['^'] = "4ah",       ['_'] = "0000000v",  ['|'] = "4444444",   ['?'] = "eh16404", ['<'] = "024842",
    ['>'] = "084248",
};

void canvas_fill(const struct canvas *canvas, struct box box, struct colour colour)
{
    for (int y = box.y < 0 ? 0 : box.y; y < box.y + box.height && y < canvas->height; y++)
        for (int x = box.x < 0 ? 0 : box.x; x < box.x + box.width && x < canvas->width; x++)
            canvas->pixels[(int64_t)y * canvas->width + x] = colour;
}

void canvas_text(const struct canvas *canvas, int x, int y, const char *text, int most)
{
    for (int i = 0; text && text[i] && i < most; i++, x += CHARACTER_WIDTH) {
        const unsigned char code = text[i];
        const char *glyph = glyphs[code < 128 && glyphs[code] ? code : '?'];
        for (int row = 0; glyph[row]; row++) {
            const int dots = glyph[row] <= '9' ? glyph[row] - '0' : glyph[row] - 'a' + 10;
            for (int column = 0; column < GLYPH_COLUMNS; column++)
                if (dots >> (GLYPH_COLUMNS - 1 - column) & 1)
                    canvas_fill(canvas, (struct box){x + DOT * column, y + DOT * row, DOT, DOT},
                                (struct colour){32, 32, 32});
        }
    }
}

yoke_status canvas_write_png(const struct canvas *canvas, const char *path)
{
    yoke_output *output;
    YOKE_TRY(yoke_output_open(path, &output));
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = canvas->width,
                       .height = canvas->height,
                       .format = PNG_FORMAT_RGB};
    /* A failed write is left to the commit, which knows its cause. */
    if (png_image_write_to_stdio(&image, yoke_output_stream(output), 0, canvas->pixels, 0, NULL) ||
        ferror(yoke_output_stream(output)))
        return yoke_output_commit(output);
    yoke_output_discard(output);
    return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: cannot write it: %s", path, image.message);
}
