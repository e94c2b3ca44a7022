/* Reads the grey pages of a TIFF file with libtiff, in strips or tiles, as floats. */
#include "src/io/frames.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>

/* No recording shrinks a thousandfold, so a header that says so is damaged. */
enum { MAX_PIXELS_PER_BYTE = 1000, SPARE_PIXELS = 1 << 24 };

struct reader {
    const char *path;
    int64_t bytes;
    TIFF *tiff;
    char error[256]; /* libtiff's first */
    void *block;
};

struct page {
    uint32_t rows, columns, block_rows, block_columns;
    uint16_t bits, format;
};

bool is_tiff(const struct input *input)
{
    char head[4];
    if (input_read(input, 0, sizeof head, head) != YOKE_OK)
        return false;
    const bool little = memcmp(head, "II", 2) == 0, big = memcmp(head, "MM", 2) == 0;
    return (little || big) && head[2 + little] == 0 && (head[2 + big] == 42 || head[2 + big] == 43);
}

static int keep_message(TIFF *tiff, void *context, const char *module, const char *format, va_list arguments)
{
    (void)tiff, (void)module;
    struct reader *reader = context;
    if (reader && !*reader->error)
        vsnprintf(reader->error, sizeof reader->error, format, arguments);
    return 1; /* so that libtiff prints nothing */
}

static yoke_status damaged(const struct reader *reader)
{
    return BAD_INPUT(reader, "cannot be read as TIFF: %s", *reader->error ? reader->error : "it is damaged");
}

static yoke_status describe_page(const struct reader *reader, struct page *page)
{
    uint16_t channels = 1;
    *page = (struct page){0};
    TIFFGetField(reader->tiff, TIFFTAG_IMAGELENGTH, &page->rows);
    TIFFGetField(reader->tiff, TIFFTAG_IMAGEWIDTH, &page->columns);
    TIFFGetFieldDefaulted(reader->tiff, TIFFTAG_SAMPLESPERPIXEL, &channels);
    TIFFGetFieldDefaulted(reader->tiff, TIFFTAG_BITSPERSAMPLE, &page->bits);
    TIFFGetFieldDefaulted(reader->tiff, TIFFTAG_SAMPLEFORMAT, &page->format);
    page->block_columns = page->columns;
    if (TIFFIsTiled(reader->tiff)) {
        TIFFGetField(reader->tiff, TIFFTAG_TILELENGTH, &page->block_rows);
        TIFFGetField(reader->tiff, TIFFTAG_TILEWIDTH, &page->block_columns);
    } else {
        TIFFGetFieldDefaulted(reader->tiff, TIFFTAG_ROWSPERSTRIP, &page->block_rows);
    }
    if (channels != 1)
        return BAD_INPUT(reader, "has %d colour channels; export the temperatures, with one number a pixel",
                         channels);
    const bool whole = page->format == SAMPLEFORMAT_UINT || page->format == SAMPLEFORMAT_INT;
    if (!(whole && (page->bits == 8 || page->bits == 16 || page->bits == 32)) &&
        !(page->format == SAMPLEFORMAT_IEEEFP && (page->bits == 32 || page->bits == 64)))
        return BAD_INPUT(reader,
                         "has %d-bit samples of a kind that cannot be read; export 8-, 16- or 32-bit "
                         "integers, or 32- or 64-bit floats",
                         page->bits);
    return page->rows && page->columns && page->block_rows && page->block_columns ? YOKE_OK : damaged(reader);
}

static yoke_status check_size(const struct reader *reader, const struct page *page, int64_t count)
{
    const double tile = TIFFIsTiled(reader->tiff) ? (double)page->block_rows * page->block_columns : 0;
    const double pixels = fmax((double)count * page->rows * page->columns, tile);
    if (pixels > SPARE_PIXELS + (double)reader->bytes * MAX_PIXELS_PER_BYTE)
        return BAD_INPUT(reader,
                         "is truncated or damaged: it claims %.3g pixels in %" PRId64
                         " bytes, and the limit is %d for each byte",
                         pixels, reader->bytes, MAX_PIXELS_PER_BYTE);
    return YOKE_OK;
}

static float sample_at(const struct page *page, const void *block, int64_t i)
{
    if (page->format == SAMPLEFORMAT_IEEEFP)
        return page->bits == 32 ? ((const float *)block)[i] : (float)((const double *)block)[i];
    const bool has_sign = page->format == SAMPLEFORMAT_INT;
    if (page->bits == 8)
        return has_sign ? (float)((const int8_t *)block)[i] : (float)((const uint8_t *)block)[i];
    if (page->bits == 16)
        return has_sign ? (float)((const int16_t *)block)[i] : (float)((const uint16_t *)block)[i];
    return has_sign ? (float)((const int32_t *)block)[i] : (float)((const uint32_t *)block)[i];
}

static yoke_status read_page(struct reader *reader, const struct page *page, float *values)
{
    TIFF *tiff = reader->tiff;
    const bool tiled = TIFFIsTiled(tiff);
    const tmsize_t bytes = tiled ? TIFFTileSize(tiff) : TIFFStripSize(tiff);
    free(reader->block);
    if (!(reader->block = bytes > 0 ? malloc(bytes) : NULL))
        return bytes > 0 ? out_of_memory(reader->path) : damaged(reader);
    for (int64_t top = 0; top < page->rows; top += page->block_rows)
        for (int64_t left = 0; left < page->columns; left += page->block_columns) {
            const tmsize_t got =
                tiled ? TIFFReadTile(tiff, reader->block, left, top, 0, 0)
                      : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, 0), reader->block, bytes);
            const int64_t rows = page->rows - top < page->block_rows ? page->rows - top : page->block_rows;
            if (got < rows * page->block_columns * (page->bits / 8))
                return damaged(reader);
            for (int64_t y = 0; y < rows; y++)
                for (int64_t x = 0; x < page->block_columns && left + x < page->columns; x++)
                    values[(top + y) * page->columns + left + x] =
                        sample_at(page, reader->block, y * page->block_columns + x);
        }
    return YOKE_OK;
}

static bool is_thumbnail(TIFF *tiff)
{
    uint32_t kind = 0;
    return TIFFGetField(tiff, TIFFTAG_SUBFILETYPE, &kind) && kind & FILETYPE_REDUCEDIMAGE;
}

static yoke_status read_pages(struct reader *reader, yoke_array *frames)
{
    int64_t count = 0;
    do
        count += !is_thumbnail(reader->tiff);
    while (TIFFReadDirectory(reader->tiff));
    if (*reader->error || count == 0 || !TIFFSetDirectory(reader->tiff, 0))
        return damaged(reader);
    for (int64_t index = 0; index < count; index++) {
        for (bool skip = index > 0; skip || is_thumbnail(reader->tiff); skip = false)
            if (!TIFFReadDirectory(reader->tiff))
                return damaged(reader);
        struct page page;
        YOKE_TRY(describe_page(reader, &page));
        YOKE_TRY(check_size(reader, &page, count));
        if (index == 0)
            YOKE_TRY(
                yoke_array_create(&(yoke_shape){3, {count, page.rows, page.columns}}, YOKE_FLOAT32, frames));
        const int64_t *size = frames->shape.size;
        if (page.rows != size[1] || page.columns != size[2])
            return BAD_INPUT(reader,
                             "page %" PRId64 " has %u rows of %u pixels, but the first has %" PRId64
                             " of %" PRId64,
                             index + 1, page.rows, page.columns, size[1], size[2]);
        YOKE_TRY(read_page(reader, &page, (float *)frames->data + index * size[1] * size[2]));
    }
    return YOKE_OK;
}

yoke_status tiff_frames_read(const struct input *input, yoke_array *frames)
{
    struct reader reader = {input->path, .bytes = input->bytes};
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return out_of_memory(input->path);
    TIFFOpenOptionsSetErrorHandlerExtR(options, keep_message, &reader);
    TIFFOpenOptionsSetWarningHandlerExtR(options, keep_message, NULL);
    reader.tiff = TIFFOpenExt(input->path, "rm", options);
    TIFFOpenOptionsFree(options);
    if (!reader.tiff)
        return damaged(&reader);
    const yoke_status status = read_pages(&reader, frames);
    TIFFClose(reader.tiff);
    free(reader.block);
    return status;
}
